"""Examine an issue on GitHub: parse its posts and uploads, index it, and check its links."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from cachetools import TTLCache

from bot.github.errors import Gone, Moved, NotFound
from bot.reconcile.api.graphql import last_deletion
from bot.reconcile.api.payloads import Json, is_pull_request, thread_from
from bot.reconcile.api.reader import Reader
from bot.reconcile.issue.asking import ask_for_fix, ask_for_names, is_newly_named, with_source
from bot.reconcile.issue.examine import examine_history, examine_text
from bot.reconcile.issue.members import with_members
from bot.reconcile.issue.parsing import Parser
from bot.store.extras import Extras
from bot.store.index.crashes import CrashIndex
from bot.store.links import Links
from bot.triage.commands.catalogue import HANDLERS
from bot.triage.commands.review import review_commands
from bot.triage.comment.hidden import FINDING, hidden_state, our_comments
from bot.triage.comment.sections import MAX_MATCHES
from bot.triage.findings import IssueMatch, Verdict, known_match
from bot.triage.groups.notes import notes_of
from bot.triage.state import Facts, IssueState

ReadState = Callable[[Reader, Json, list[Json]], Awaitable[IssueState]]


class Examiner:
    """Builds the `Facts` of an issue on GitHub. `read_state` reads another issue for the index."""

    def __init__(
        self, index: CrashIndex, links: Links, extras: Extras, parser: Parser, read_state: ReadState
    ) -> None:
        self._read_state = read_state
        self._index = index
        self._links = links
        self._extras = extras
        self._parser = parser
        self._read_whole: TTLCache[tuple[int, int], bool] = TTLCache(2000, 600)

    async def index(
        self, state: IssueState, *, uploads: bool = True, is_whole: bool = False
    ) -> Facts:
        """Examine an issue's own text, and store it as it is now.

        `is_whole` says that the state holds every post.
        """
        decisions = review_commands(state).decisions
        parse, attachments = await self._parser.parse(state, decisions, uploads=uploads)

        def examine() -> Facts:
            facts = examine_text(state, attachments, parse)
            if names := ask_for_names(self._extras, state, facts, is_whole=is_whole):
                facts = examine_text(state, attachments, parse, names)
            self._store(state, facts)
            return facts

        return await asyncio.to_thread(examine)

    async def examine(self, reader: Reader, state: IssueState) -> Facts:
        """All the facts. The issue is indexed first, so that two that arrive together both link."""
        facts = await self.index(state, is_whole=True)
        self._read_whole[state.project.id, state.thread.number] = True
        gone = await self._index_linked(reader, state)
        own, facts = facts, await asyncio.to_thread(examine_history, state, facts, self._index)
        if not state.project.is_indexed and await self._index_original(reader, state, facts):
            facts = await asyncio.to_thread(examine_history, state, own, self._index)
        facts = await self._with_live_links(reader, state, replace(facts, gone=gone))
        facts = await with_members(reader, self._index, state, facts)
        facts = await asyncio.to_thread(self._with_extras, state, facts)
        thread = state.thread
        has_history = thread.comments or any(event.by_us for event in thread.events)
        is_fresh = thread.is_untouched and not has_history
        is_missing = (facts.crash or facts.requests) and not our_comments(thread, FINDING)
        may_have_had_notice = facts.replies or facts.fix_status(state)
        if not is_missing or is_fresh or (state.knows_last_comment and not may_have_had_notice):
            return facts
        deleted_at = await last_deletion(reader.client, state.project, thread.number)
        return replace(facts, comment_deleted_at=deleted_at)

    def _with_extras(self, state: IssueState, facts: Facts) -> Facts:
        if is_newly_named(self._extras, state, facts):  # As an edit would.
            self._links.revisit(state.project.id, facts.newer)
        ask_for_fix(self._extras, self._index, state, facts)
        return with_source(self._extras, state, facts)

    def _store(self, state: IssueState, facts: Facts) -> None:
        """Index what is so already. New commands count once they are carried out."""
        project, thread, decisions = state.project, state.thread, facts.review.decisions
        if facts.review.pending:
            ran = tuple(each._replace(is_due=False) for each in state.commands)
            decisions = review_commands(replace(state, commands=ran)).decisions
        lacks_upload = facts.crash is None or hidden_state(thread).from_upload
        if not (facts.is_incomplete and lacks_upload):
            answered = facts.details.notes.answered if facts.details.notes else None
            notes = notes_of(thread, decisions, project.config, facts.replies, answered)
            details = replace(facts.details, notes=notes)
            self._index.put(
                project.id, thread, facts.crash, project.config, decisions, facts.profile, details
            )
        if state.marked_original or any(event.kind == "reopened" for event in thread.events):
            self._index.mark_duplicate(project.id, thread.number, state.marked_original)

    async def _index_linked(self, reader: Reader, state: IssueState) -> frozenset[int]:
        """Index the issues that our comments link and the index lacks. Returns those that are gone.

        Otherwise a run with part of the history, as in a new Action, would withdraw good links.
        """
        project = state.project
        linked = {number for each in our_comments(state.thread) for number in each.hidden.links}
        if linked:
            linked -= await asyncio.to_thread(self._index.numbers, project.id, linked)
        gone = set()
        for number in sorted(linked):
            if (issue := await reader.issue_if_any(number)) is None:
                gone.add(number)
            elif not is_pull_request(issue):
                await self.index(IssueState(project, thread_from(issue, (), project.account)))
        return frozenset(gone)

    async def _index_original(self, reader: Reader, state: IssueState, facts: Facts) -> bool:
        """Index the original with its replies, which may record a fix. Whether it has any."""
        if facts.group is None or (state.project.id, facts.group.original) in self._read_whole:
            return False
        issue = await reader.issue_if_any(facts.group.original)
        if issue is None or is_pull_request(issue) or issue.get("comments") == 0:
            return False
        await self.index(await self._read_state(reader, issue, await reader.comments_of(issue)))
        # Its own events keep it current from here on, so a flood reads it once.
        self._read_whole[state.project.id, facts.group.original] = True
        return True

    async def _with_live_links(self, reader: Reader, state: IssueState, facts: Facts) -> Facts:
        """The facts with the matches to be shown as GitHub has them now, less any that is gone."""
        project, duplicate_of = state.project, facts.duplicate_of(state)
        commands = (command for each in facts.review.pending for command in each.receipt.accepted)
        shows_all = any(HANDLERS[command.name].lists_matches for command in commands)
        matches: list[IssueMatch] = []
        outdated, shown = [], 0
        for match in facts.findings.matches:
            is_shown = match.verdict is Verdict.LIKELY or shown < MAX_MATCHES
            if not shows_all and (match.verdict is Verdict.WEAK or duplicate_of or not is_shown):
                matches.append(match)
            elif issue := await reader.issue_if_any(match.number):
                matches.append(_as_it_is(match, issue))
                shown += 1
            else:
                outdated.append(match.number)
        if outdated:  # Their own jobs tell a deletion from a rename or a brief 404.
            await asyncio.to_thread(self._links.revisit, project.id, outdated)
        known = facts.known.issue if facts.known else None
        named = {number: await _named(reader, number) for number in (known, duplicate_of) if number}
        deleted = {number for number, issue in named.items() if issue is None}
        if known and (issue := named[known]):
            facts = replace(facts, known_issue=_as_it_is(known_match(known), issue))
        gone = (facts.gone - named.keys()) | deleted | set(outdated)
        return replace(facts, findings=replace(facts.findings, matches=tuple(matches)), gone=gone)


def _as_it_is(match: IssueMatch, issue: Json) -> IssueMatch:
    closed = issue.get("state") == "closed"
    reason = issue.get("state_reason") if closed else None
    return replace(match, title=issue.get("title") or "", closed=closed, state_reason=reason)


async def _named(reader: Reader, number: int) -> Json | None:
    """An issue that people named, or None if it has left. It is empty after a mere 404."""
    try:
        return await reader.issue(number)
    except (Gone, Moved, NotFound) as error:
        return {} if isinstance(error, NotFound) else None
