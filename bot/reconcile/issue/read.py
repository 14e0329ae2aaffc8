"""Read: an issue's thread, and then whatever the thread names. Nothing here writes or decides."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bot.crash.patterns import Pattern
from bot.reconcile.api.graphql import duplicate_mark, revisions
from bot.reconcile.api.payloads import Json, events_from, is_pull_request, thread_from
from bot.reconcile.api.reader import Reader
from bot.reconcile.projects import Projects
from bot.store.index.crashes import CrashIndex
from bot.store.memos import Memos
from bot.triage.commands.catalogue import HANDLERS
from bot.triage.commands.review import (
    command_comments,
    permitted,
    recorded_receipts,
    review_commands,
    role_of,
)
from bot.triage.comment.hidden import our_comments
from bot.triage.requests import catalogue
from bot.triage.state import IssueState, Target
from bot.triage.thread import GHOST, Thread

_DUPLICATE_COMMENT = Pattern(r"(?i)\s*duplicate of #([1-9]\d{0,8})\b")


@dataclass(frozen=True, slots=True)
class Needs:
    """What a thread names that has not been read yet."""

    reactions: frozenset[int] = frozenset()
    """Ids of comments."""
    roles: frozenset[str] = frozenset()
    labels: bool = False
    targets: frozenset[int] = frozenset()


def needs_of(state: IssueState) -> Needs:
    """What to read next. Each answer narrows the rest, so a stranger's command costs little."""
    recorded = recorded_receipts(state)
    unsure = [
        each
        for each in state.commands
        if not (receipt := recorded.get(each.comment.id))
        # Its run may have stopped just before its reaction.
        or (each.is_due and receipt.accepted and receipt not in state.memo.receipts)
    ]
    asked = {each.comment.id for each in unsure if each.is_due or each.comment.has_reactions}
    if state.server_has_reactions and (unread := asked - state.reactions.keys()):
        return Needs(reactions=frozenset(unread))
    new = [each for each in unsure if each.comment.id not in recorded]
    live = [each for each in new if each.is_due or state.reactions.get(each.comment.id)]
    authors = {each.comment.author for each in live} - {GHOST}
    logins = {*(author.login for author in authors), *(login for login, _ in _marks(state.thread))}
    roles = frozenset(logins - state.is_triager.keys())
    if roles or (live and state.labels is None):
        return Needs(roles=roles, labels=bool(live) and state.labels is None)
    commands = (
        command
        for each in live
        if each.is_due
        for command in permitted(each.lines, role_of(each.comment, state), state)
    )
    named = {int(each.argument) for each in commands if HANDLERS[each.name].names_issues}
    return Needs(targets=frozenset(named - state.targets.keys()))


def needs_revisions(state: IssueState) -> bool:
    """Whether a person has opened a request, which only a later edit of the first post answers."""
    decisions = review_commands(state).decisions
    wanted = {name for name, choice in decisions.labels.items() if choice.wanted}
    items = catalogue(state.project.config).values() if wanted else ()
    by_label = any(item.label and item.label.casefold() in wanted for item in items)
    return by_label or any(choice.wanted for choice in decisions.requests.values())


class IssueReader:
    """Builds an `IssueState` from an issue's payloads."""

    def __init__(self, projects: Projects, memos: Memos, index: CrashIndex) -> None:
        self._projects = projects
        self._memos = memos
        self._index = index

    async def for_triage(self, reader: Reader, issue: Json, comments: Sequence[Json]) -> IssueState:
        state = await self._with_events(reader, await self._thread(reader, issue, comments))
        state = replace(state, labels=await self._projects.labels(reader.client, reader.project))
        state = await self._with_what_it_names(reader, state)
        if needs_revisions(state):
            edits = await revisions(reader.client, reader.project.name, state.thread.number)
            state = replace(state, thread=replace(state.thread, revisions=edits))
        if state.thread.state_reason == "duplicate":
            native = await duplicate_mark(reader.client, reader.project.name, state.thread.number)
            return replace(state, marked_original=native or state.marked_original)
        return state

    async def for_index(self, reader: Reader, issue: Json, comments: Sequence[Json]) -> IssueState:
        """The state with only the commands that have run. An old issue seldom costs a request."""
        state = await self._thread(reader, issue, comments)
        state = replace(state, commands=tuple(c._replace(is_due=False) for c in state.commands))
        thread, installed_at = state.thread, reader.project.installed_at
        is_new = (thread.created_at or installed_at) >= installed_at
        # Where we have never written, every label is a person's and the events would add nothing.
        has_our_labels = thread.labels and (is_new or our_comments(thread))
        if state.commands or has_our_labels or issue.get("state_reason") == "reopened":
            state = await self._with_events(reader, state)
        return await self._with_what_it_names(reader, state)

    async def _thread(self, reader: Reader, issue: Json, comments: Sequence[Json]) -> IssueState:
        project = reader.project

        def build() -> IssueState:
            thread = thread_from(issue, comments, project.account)
            commands = tuple(command_comments(project, thread, datetime.now(UTC)))
            return IssueState(project, thread, self._memos.get(project.id, thread.number), commands)

        return await asyncio.to_thread(build)

    async def _with_events(self, reader: Reader, state: IssueState) -> IssueState:
        thread = state.thread
        events = events_from(await reader.events(thread.number), thread, state.project.account)
        thread = replace(thread, events=tuple(events))
        # A command from before a transfer was about another repository's issues.
        moves = [each.at for each in thread.events if each.kind == "transferred"]
        commands = tuple(
            each._replace(is_due=False) if moves and each.comment.created_at < moves[-1] else each
            for each in state.commands
        )
        return replace(state, thread=thread, commands=commands)

    async def _with_what_it_names(self, reader: Reader, state: IssueState) -> IssueState:
        while (needs := needs_of(state)) != Needs():
            state = await self._with(needs, reader, state)
        marks = (number for login, number in _marks(state.thread) if state.is_triager[login])
        original = next(marks, None)
        return replace(state, marked_original=None if original == state.thread.number else original)

    async def _with(self, needs: Needs, reader: Reader, state: IssueState) -> IssueState:
        reactions = dict(state.reactions)
        for comment_id in sorted(needs.reactions):
            if (given := await reader.our_reactions(comment_id)) is None:
                return replace(state, reactions=reactions, server_has_reactions=False)
            reactions[comment_id] = given
        if needs.labels:
            labels = await self._projects.labels(reader.client, reader.project)
            state = replace(state, labels=labels)
        roles = {login: await reader.is_triager(login) for login in sorted(needs.roles)}
        targets = {number: await self._target(reader, number) for number in sorted(needs.targets)}
        return replace(
            state,
            reactions=reactions,
            is_triager={**state.is_triager, **roles},
            targets={**state.targets, **targets},
        )

    async def _target(self, reader: Reader, number: int) -> Target | None:
        if (issue := await reader.issue_if_any(number)) is None:
            return None
        chain = await asyncio.to_thread(self._index.duplicate_chain, reader.project.id, number)
        if not chain and issue.get("state_reason") == "duplicate":  # The index may not know yet.
            marked = await duplicate_mark(reader.client, reader.project.name, number)
            chain = [marked] if marked else []
        return Target(issue["id"], is_pull_request(issue), tuple(chain))


def _marks(thread: Thread) -> list[tuple[str, int]]:
    """The author and number of each `Duplicate of #N` on a closed issue, newest first."""
    comments = reversed(thread.comments if thread.closed_at else ())
    marks = ((each.author, _DUPLICATE_COMMENT.match(each.body)) for each in comments)
    return [(author.login, int(mark[1])) for author, mark in marks if mark and not author.is_bot]
