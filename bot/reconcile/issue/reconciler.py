"""Reconcile one issue: read, examine, decide, apply."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

import sqlalchemy as sa

from bot.crash.patterns import Pattern
from bot.github import Client
from bot.github.errors import Forbidden, Gone, Invalid, Moved, NotFound, Suspended, Unavailable
from bot.reconcile.api.payloads import Json, is_pull_request, time_from
from bot.reconcile.api.reader import Reader
from bot.reconcile.extras import Answering
from bot.reconcile.issue.apply import Applier, Raced, Stores
from bot.reconcile.issue.examiner import Examiner
from bot.reconcile.issue.parsing import Parser
from bot.reconcile.issue.read import IssueReader
from bot.reconcile.lifecycle import forget_issue
from bot.reconcile.projects import Projects
from bot.store.extras import Extras
from bot.triage.changes import Changes, CreateLabel, Step
from bot.triage.comment.hidden import has_spoken
from bot.triage.decide import decide

log = logging.getLogger(__name__)

NOT_FOUND_WAITS = (1.0, 2.0, 4.0)
"""Seconds between tries after a 404, since a webhook can outrun GitHub's replicas."""

_SLASH_WORD = Pattern(r"(?m)^ {0,3}/[\w-]+[^\w/.-]|^ {0,3}/[\w-]+\.?$")


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a reconciliation ended."""

    summary: str
    """One line, free of anyone's text."""
    changes: Changes | None = None
    steps: tuple[Step, ...] = ()
    """What was written, or in a dry run would have been."""
    refused: bool = False
    """Whether GitHub would not let the run finish, so that asking again will not help."""
    not_found: bool = False
    """Whether the issue is hidden from us, or has yet to show up."""

    def followed_by(self, later: "Outcome") -> "Outcome":
        """This run and the next, as one. In a dry run the next repeats what this one would do."""
        if later.changes is None or later.refused:
            return self
        steps = later.steps if later.changes.dry_run else (*self.steps, *later.steps)
        return Outcome(
            _summary(later.changes, list(steps)),
            self.changes and replace(self.changes, assessment=later.changes.assessment),
            steps,
        )


class Reconciler:
    """Reconciles issues for a whole process, on one event loop, and keeps the caches.

    With `answering`, an edit of our comment waits for the extras. That is for an Action, whose
    cache may lack the answers that the comment already shows.
    """

    def __init__(
        self,
        engine: sa.Engine,
        projects: Projects,
        parser: Parser,
        answering: Answering | None = None,
    ) -> None:
        self._answering = answering
        self._engine = engine
        self._projects = projects
        self._stores = stores = Stores(engine)
        self._reader = IssueReader(projects, stores.memos, stores.index)
        self._examiner = Examiner(
            stores.index, stores.links, Extras(engine), parser, self._reader.for_index
        )

    async def reconcile(
        self,
        client: Client,
        repository_id: int,
        number: int,
        *,
        cause: str,
        name: str | None = None,
    ) -> Outcome:
        """Bring an issue up to date. It is safe to repeat or interrupt.

        It raises only what another try may cure. `cause` is for the logs alone, and `name` is the
        repository's full name, if a recent webhook gave it.
        """
        try:
            project = await self._projects.get(client, repository_id, name)
            name = project.name
            outcome = await self._run_until_found(Reader(client, project), number, cause)
        except (Forbidden, Gone, Invalid, Moved, NotFound, Suspended) as reason:
            outcome = Outcome(f"stopped: {reason}", refused=True)
        level = logging.WARNING if outcome.refused else logging.INFO
        log.log(level, "%s#%d (%s): %s", name or repository_id, number, cause, outcome.summary)
        return outcome

    async def _run(self, reader: Reader, number: int, cause: str) -> Outcome:
        issue = await reader.issue(number)
        if is_pull_request(issue):
            return Outcome("a pull request")
        comments = await reader.comments_of(issue)
        if self._may_hold_new_command(reader, comments):
            # Someone who has just changed the config or made a label expects it to be known.
            reader = await self._reloaded(reader)

        state = await self._reader.for_triage(reader, issue, comments)
        facts = await self._examiner.examine(reader, state)
        asking = number, facts.group.original if facts.group else None
        answering = self._answering if has_spoken(state.thread) else None
        if answering and await answering.answer_all(reader, *asking):
            facts = await self._examiner.examine(reader, state)
        changes = decide(state, facts)
        applier = Applier(reader, self._stores, state, facts)
        try:
            await applier.apply(changes, cause)
        except (Forbidden, Invalid) as reason:
            return Outcome(f"stopped: {reason}", changes, tuple(applier.steps), refused=True)
        finally:
            if not changes.dry_run and any(isinstance(w, CreateLabel) for w in changes.writes):
                self._projects.forget_labels(reader.project)
        return Outcome(_summary(changes, applier.steps), changes, tuple(applier.steps))

    async def _run_until_found(self, reader: Reader, number: int, cause: str) -> Outcome:
        """Run, and forget the issue if it has left. A rename or a new issue can look the same."""
        waits = list(NOT_FOUND_WAITS)
        while True:
            try:
                with suppress(Raced):
                    return await self._run(reader, number, cause)
                return await self._run(reader, number, cause)
            except (Gone, Moved, NotFound) as error:
                reason, old_name = error, reader.project.name
            reader = await self._reloaded(reader)
            if not reader.project.has_issues:
                return Outcome("the repository's issues are switched off")
            if reader.project.name != old_name:
                continue
            if not (isinstance(reason, NotFound) and waits):
                break
            await asyncio.sleep(waits.pop(0))
        if await reader.issue_if_any(number):
            raise Unavailable(str(reason))
        await asyncio.to_thread(forget_issue, self._engine, reader.project.id, number)
        summary = "the issue was deleted or moved: deleted what was stored for it"
        return Outcome(summary, not_found=isinstance(reason, NotFound))

    async def _reloaded(self, reader: Reader) -> Reader:
        return Reader(reader.client, await self._projects.load(reader.client, reader.project.id))

    def _may_hold_new_command(self, reader: Reader, comments: list[Json]) -> bool:
        since = self._projects.loaded_at(reader.project).replace(microsecond=0)
        recent = (each for each in comments if time_from(each["updated_at"]) >= since)
        return any(_SLASH_WORD.search(each.get("body") or "") for each in recent)


def _summary(changes: Changes, steps: list[Step]) -> str:
    crash = changes.assessment.crash
    found = f"crash ({crash.format or 'no trace'})" if crash else "no crash"
    counts = Counter(step.action for step in steps)
    done = ", ".join(action + f" x{count}" * (count > 1) for action, count in counts.items())
    if done:
        return f"{found}; {'dry run, would ' if changes.dry_run else ''}{done}"
    if crash and changes.withheld:
        return f"{found}; left alone, since {changes.withheld}"
    return f"{found}; no change"
