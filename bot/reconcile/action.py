"""One run inside GitHub Actions, where the database is a cache that may be old or missing.

GitHub lets a run that an issue or a comment started restore the cache but not save it. So such a
run reads only what its own triage needs, and scheduled runs do the lasting work.
"""

import logging
import time
from concurrent.futures import Executor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

import sqlalchemy as sa

from bot.github import Client
from bot.github.attachments import AttachmentFetcher
from bot.github.errors import GitHubError, RetryLater
from bot.github.pacing import retry_transient
from bot.reconcile.api.payloads import time_from
from bot.reconcile.api.reader import Reader
from bot.reconcile.extras import Answering
from bot.reconcile.history.backfill import LIVE_SHARE, Backfill
from bot.reconcile.history.catchup import unseen_changes
from bot.reconcile.history.waiting import schedule_waiting
from bot.reconcile.issue.parsing import Parser
from bot.reconcile.issue.reconciler import Outcome, Reconciler
from bot.reconcile.projects import DELIVERY_DELAY, Projects
from bot.reconcile.source import SourceAnswers
from bot.reconcile.symbols import SymbolAnswers
from bot.store.index.crashes import CrashIndex
from bot.store.links import Links
from bot.store.repositories import Repositories
from bot.store.timers import Timers
from bot.triage.changes import IndexDecisions
from bot.triage.groups.model import SUMMARY_DELAY

log = logging.getLogger(__name__)

RECENT_REQUESTS = 30
"""What a triage may spend on history: 3,000 first posts, of a token's 1,000 requests an hour."""
RECENT_SECONDS = 60.0
REFRESH_SECONDS = 15 * 60.0
RETRY_SECONDS = 180.0
CATCH_UP_DELAY = timedelta(minutes=15)
"""How old a change must be for a scheduled run. Newer ones may still have runs of their own."""

_retry = partial(retry_transient, on_wait=log.info, seconds=RETRY_SECONDS)


@dataclass(frozen=True, slots=True)
class Trigger:
    """The event that started a workflow run."""

    cause: str
    repository_id: int
    name: str
    at: datetime
    number: int | None = None
    """The issue, or None for a run that refreshes the cache."""


@dataclass(slots=True)
class RunReport:
    """What a run did, for the job's summary."""

    outcomes: dict[int, Outcome] = field(default_factory=dict)
    indexed: int = 0
    is_complete: bool = False
    """Whether the index held the whole history."""
    config_error: str | None = None
    awaits_config: bool = False


class ActionRun:
    """The work of one workflow run. `executor` is where text is parsed."""

    def __init__(
        self,
        client: Client,
        engine: sa.Engine,
        trigger: Trigger,
        fetcher: AttachmentFetcher,
        executor: Executor,
        source: SourceAnswers,
        symbols: SymbolAnswers,
        *,
        dry_run: bool,
    ) -> None:
        self._client = client
        self._engine = engine
        self._trigger = trigger
        self._executor = executor
        self._parser = Parser(fetcher, executor)
        self._links = Links(engine)
        self._projects = Projects(engine, dry_run=dry_run)
        self._source, self._symbols = source, symbols
        self._answering = Answering(engine, source.answerers | symbols.answerers)
        self._reconciler = Reconciler(engine, self._projects, self._parser, self._answering)
        self._report = RunReport()
        self._retries: list[int] = []

    async def run(self) -> RunReport:
        trigger, report = self._trigger, self._report
        # With no cache, this run's event is all that dates the installation. The margin takes in
        # the commands of runs that it displaced from its concurrency group.
        since = trigger.at - DELIVERY_DELAY
        Repositories(self._engine).record(trigger.repository_id, 0, trigger.name, since)
        load = partial(self._projects.load, self._client, trigger.repository_id)
        project = await _retry(load)
        report.config_error, report.awaits_config = project.config_error, project.awaits_config
        reader = Reader(self._client, project)
        history = Backfill(reader, self._engine, self._parser, self._executor)
        if trigger.number is None:
            report.is_complete = await self._refresh(history)
            await self._catch_up()
            await self._source.follow_releases(reader)
            await self._symbols.follow_sources(reader)
            await self._revisit()
            if report.is_complete:
                schedule_waiting(self._engine, project)
            await self._run_timers()
            self._links.revisit(project.id, self._retries)
        else:
            # Those from the cache are for a run that can save it, or every run would repeat them.
            cached = set(self._links.to_revisit(project.id))
            report.is_complete = await self._index_recent(history)
            linking = self._links.linking(project.id, trigger.number)
            cached |= set(self._links.to_revisit(project.id)) - linking
            for number in cached:  # Unless this run's own issue calls for them.
                self._links.revisited(project.id, number)
            self._projects.set_indexed(project.id, report.is_complete)
            await self._reconcile(trigger.number, trigger.cause)
            await self._revisit()
            await self._update_group(reader, trigger.number)
            self._links.revisit(project.id, cached)
        report.indexed = CrashIndex(self._engine).count(project.id)
        return report

    async def _index_recent(self, history: Backfill) -> bool:
        try:
            return await history.index_recent(RECENT_SECONDS, RECENT_REQUESTS)
        except GitHubError as error:
            log.warning("triage goes on without the latest history: %s", error)
            return False

    async def _refresh(self, history: Backfill) -> bool:
        deadline = time.monotonic() + REFRESH_SECONDS
        try:
            while time.monotonic() < deadline:
                if (await _retry(history.step)).done:
                    return True
        except RetryLater as error:
            log.info("the next run goes on with the history: %s", error)
        return False

    async def _catch_up(self) -> None:
        """Make up for runs that failed or never started."""
        settled = datetime.now(UTC) - CATCH_UP_DELAY
        changes = unseen_changes(self._client, self._engine, self._trigger.repository_id)
        try:
            async for changed_at, number in changes:
                if changed_at > settled or self._is_quota_low():
                    return
                await self._reconcile(number, "catch-up")
        except RetryLater as error:
            log.info("the next run goes on catching up: %s", error)

    async def _revisit(self) -> None:
        """Reconcile the issues that link a changed or deleted one, or waited for the config."""
        repository_id, seen = self._trigger.repository_id, set[int]()
        while not self._report.awaits_config and not self._is_quota_low():
            number = next((n for n in self._links.to_revisit(repository_id) if n not in seen), None)
            if number is None:
                return
            seen.add(number)
            await self._reconcile(number, "requeue")
            self._links.revisited(repository_id, number)

    async def _run_timers(self) -> None:
        """Reconcile the issues whose timers have run out, or would long before the next run."""
        timers = Timers(self._engine)
        for timer in timers.due(datetime.now(UTC) + SUMMARY_DELAY):
            if timer.repository_id == self._trigger.repository_id and not self._is_quota_low():
                timers.clear(timer)
                await self._reconcile(timer.number, "timer")

    async def _update_group(self, reader: Reader, number: int) -> None:
        """Complete the report of a `/group` command, and update an original that has been quiet."""
        changes = self._report.outcomes[number].changes
        if changes is None or self._is_quota_low():
            return
        if (
            any(isinstance(write, IndexDecisions) for write in changes.writes)
            and changes.look_again_at
        ):
            await self._reconcile(number, "timer", is_reported=False)
        if changes.steps and changes.original and changes.original not in self._report.outcomes:
            original = await _retry(partial(reader.issue_if_any, changes.original))
            if original and datetime.now(UTC) - time_from(original["updated_at"]) > SUMMARY_DELAY:
                await self._reconcile(changes.original, "timer")

    async def _reconcile(self, number: int, cause: str, *, is_reported: bool = True) -> None:
        issue = self._client, self._trigger.repository_id, number
        outcome = await _retry(partial(self._reconciler.reconcile, *issue, cause=cause))
        if outcome.changes and await self._answer(number, outcome.changes.original):
            self._links.revisited(self._trigger.repository_id, number)
            later = await _retry(partial(self._reconciler.reconcile, *issue, cause=cause))
            outcome = outcome.followed_by(later)
        if is_reported:
            self._report.outcomes[number] = outcome
        # An upload that failed is tried once more by the next scheduled run.
        if outcome.changes and outcome.changes.retry and cause == "catch-up":
            self._retries.append(number)

    async def _answer(self, *numbers: int | None) -> bool:
        """Answer what the issues have asked of the extras. Whether any answer came."""
        repository_id = self._trigger.repository_id
        if not self._answering.waiting(repository_id, *numbers):
            return False
        try:
            project = await self._projects.get(self._client, repository_id)
            return await self._answering.answer_all(Reader(self._client, project), *numbers)
        except GitHubError as error:
            log.warning("triage goes on without its extras: %s", error)
            return False

    def _is_quota_low(self) -> bool:
        quota = self._client.rate_limit
        return quota is not None and quota.remaining < quota.limit * LIVE_SHARE / 2
