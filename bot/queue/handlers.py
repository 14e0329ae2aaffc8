"""What each kind of job does. Any of them may be cut short and run again from its start."""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncIterator
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from cachetools import TTLCache

from bot.github import GitHub
from bot.github.attachments import AttachmentFetcher
from bot.github.errors import NotFound, Uninstalled
from bot.queue.job import REQUEUE, TIMER, Job, Kind, recurring_job
from bot.queue.jobs import Jobs
from bot.reconcile.api.reader import Reader
from bot.reconcile.extras import Answering
from bot.reconcile.history.backfill import Backfill
from bot.reconcile.history.catchup import unseen_changes
from bot.reconcile.history.waiting import schedule_waiting
from bot.reconcile.issue.parsing import Parser
from bot.reconcile.issue.reconciler import Reconciler
from bot.reconcile.lifecycle import admit_repository, forget_repository, sync_installation
from bot.reconcile.projects import Projects
from bot.reconcile.source import SourceAnswers, remove_abandoned_clones
from bot.reconcile.symbols import SymbolAnswers, remove_abandoned_symbols
from bot.settings import Settings, github_url_of
from bot.store.activity import Activity
from bot.store.links import Links
from bot.store.repositories import Repositories, StoredRepository
from bot.store.workers import save_bot_login

ACTIVITY_RETENTION = timedelta(days=90)
CLOCK_SKEW = timedelta(minutes=1)
RETRY_DELAYS = (5, 60, 600)
"""Seconds between tries for an upload or a new issue that is out of reach, perhaps for good."""
LANE_SECONDS = 0.5
"""How long a job waits for large texts. Then it frees its lane, and returns for the result."""
MERGE_MARGIN = 1.0
"""Seconds by which two machines' clocks, or GitHub's replicas, may disagree."""

log = logging.getLogger(__name__)


class Handlers:
    """Runs jobs. Text is parsed by `quick` and, where there is much of it, by `bulk`."""

    def __init__(
        self, settings: Settings, github: GitHub, jobs: Jobs, quick: Executor, bulk: Executor
    ) -> None:
        self._settings = settings
        self._github = github
        self._jobs = jobs
        self._engine = engine = jobs.engine
        self._repositories = Repositories(engine)
        self._links = Links(engine)
        self._projects = Projects(
            engine,
            dry_run=settings.dry_run,
            start_in_dry_run=settings.start_in_dry_run,
            report_errors=True,
        )
        fetcher = AttachmentFetcher(settings.attachment_hosts)
        parser = Parser(fetcher, quick, bulk, seconds=LANE_SECONDS)
        self._reconciler = Reconciler(engine, self._projects, parser)
        # A parser of its own, so that history does not push live issues out of the cache.
        self._history_parser, self._quick = Parser(fetcher, quick, bulk), quick
        self._last_start: TTLCache[tuple[int, int], float] = TTLCache(2000, 600)
        self._login_saved = False
        self._clones = settings.clones()
        self._source = SourceAnswers(engine, self._clones, github_url_of(settings.github_api_url))
        self._symbols = SymbolAnswers(engine, settings, settings.attachment_hosts)
        self._answering = Answering(engine, self._source.answerers | self._symbols.answerers)

    def close(self) -> None:
        self._source.close()
        self._symbols.close()

    async def run(self, job: Job) -> None:
        handler = {
            Kind.ISSUE: self._reconcile,
            Kind.INSTALLATION: self._sync,
            Kind.CATCH_UP: self._catch_up,
            Kind.BACKFILL: self._backfill,
            Kind.EXTRAS: self._answer,
            Kind.RELEASES: self._follow_releases,
            Kind.SWEEP: self._sweep,
        }[job.kind]
        try:
            await handler(job)
        except Uninstalled:
            await self._sync(job)

    async def _reconcile(self, job: Job) -> None:
        if self._is_superseded(job):
            return
        await self._save_login()
        received_at = (
            datetime.fromtimestamp(job.created_at, UTC) if job.delivery == job.key else None
        )
        repository = job.installation_id, job.repository_id, job.repository
        if await admit_repository(self._github, self._engine, *repository, received_at):
            await asyncio.to_thread(self._start_recurring, job)
        async with self._working_on_repository(job):
            outcome = await self._reconciler.reconcile(
                self._github.installation(job.installation_id),
                job.repository_id,
                job.number,
                cause=job.cause,
                name=job.repository,
            )
        changes = outcome.changes
        # A requeued issue is unchanged, so it has no news for the issues after it.
        if changes and changes.requeue and job.cause not in {REQUEUE, TIMER}:
            newer = [job.about_issue(f"{job.key}/{n}", n, REQUEUE) for n in changes.requeue]
            await self._add(*newer)
        if changes:
            await asyncio.to_thread(self._queue_extras, job, job.number, changes.original)
        is_early = outcome.not_found and job.cause == "issues.opened"
        if (is_early or (changes and changes.retry)) and job.failures < len(RETRY_DELAYS):
            await self._add(job.again(failed=True), delay=RETRY_DELAYS[job.failures])

    def _queue_extras(self, job: Job, *numbers: int | None) -> None:
        for number in self._answering.waiting(job.repository_id, *numbers):
            about = job.about_issue(f"{job.id}/extras/{number}", number, job.cause)
            self._jobs.add([replace(about, kind=Kind.EXTRAS)])

    async def _answer(self, job: Job) -> None:
        async with self._working_on_repository(job):
            reader = await self._reader_for(job)
            is_settled = reader is None or await self._answering.answer(reader, job.number)
        if not is_settled and job.failures < len(RETRY_DELAYS):
            await self._add(job.again(failed=True), delay=RETRY_DELAYS[job.failures])

    async def _follow_releases(self, job: Job) -> None:
        async with self._working_on_repository(job):
            if reader := await self._reader_for(job):
                await self._source.follow_releases(reader)
                await self._symbols.follow_sources(reader)

    async def _reader_for(self, job: Job) -> Reader | None:
        """None if the repository has left since the job was queued."""
        if await asyncio.to_thread(self._repositories.get, job.repository_id) is None:
            return None
        client = self._github.installation(job.installation_id)
        return Reader(client, await self._projects.get(client, job.repository_id))

    def _is_superseded(self, job: Job) -> bool:
        """Whether another job for the issue has begun since this one was queued.

        That one reads all that this one would, and is retried until it is done.
        """
        issue = job.repository_id, job.number
        if job.attempt == 1 and job.created_at + MERGE_MARGIN < self._last_start.get(issue, 0):
            return True
        if job.cause not in {REQUEUE, TIMER}:
            self._last_start[issue] = time.time()
        return False

    async def _sync(self, job: Job) -> None:
        await sync_installation(self._github, self._engine, job.installation_id)
        await asyncio.to_thread(self._remove_abandoned_files)
        await asyncio.to_thread(self._start_recurring, job)

    async def _catch_up(self, job: Job) -> None:
        client = self._github.installation(job.installation_id)
        async for updated_at, number in unseen_changes(client, self._engine, job.repository_id):
            # The latest change is reported at every sweep, and its key drops the repeats. But
            # GitHub's times are whole seconds, so a fresh one may yet be joined by another.
            now = datetime.now(UTC)
            seen_at = updated_at if now - updated_at > CLOCK_SKEW else now
            key = f"catch-up/{job.repository_id}/{number}/{seen_at.timestamp():.3f}"
            await self._add(job.about_issue(key, number, "catch-up"))

    async def _backfill(self, job: Job) -> None:
        repository = await asyncio.to_thread(self._repositories.get, job.repository_id)
        if repository is None:
            return
        client = self._github.installation(job.installation_id)
        async with self._working_on_repository(job):
            reader = Reader(client, await self._projects.load(client, repository.id))
            backfill = Backfill(reader, self._engine, self._history_parser, self._quick)
            progress = await backfill.step()
            if progress.done:
                await asyncio.to_thread(schedule_waiting, self._engine, reader.project)
        if not progress.done:
            await self._add(replace(job.again(), failures=0))
        elif repository.backfilled_at is None:
            log.info("indexed the history of %s", repository.name)
            await self._add(_recurring_for(repository, Kind.CATCH_UP, job))

    async def _sweep(self, job: Job) -> None:
        await asyncio.to_thread(self._prune)
        known = await asyncio.to_thread(self._repositories.all)
        installations = {repository.installation_id for repository in known}
        try:
            async for installation in self._github.app.items("/app/installations?per_page=100"):
                installations.add(installation["id"])
        except NotFound:
            log.warning("this server lists no installations: visiting only those that we know")
        for installation_id in installations:
            visit = recurring_job(Kind.INSTALLATION, job.cause, installation_id)
            await asyncio.to_thread(self._jobs.add_recurring, installation_id, [visit])

    async def _add(self, *jobs: Job, delay: float = 0) -> None:
        await asyncio.to_thread(self._jobs.add, jobs, delay=delay)

    def _start_recurring(self, job: Job) -> None:
        due = []
        for repository in self._repositories.of_installation(job.installation_id):
            # A later run reads what has changed, and re-indexes what an upgrade has outdated.
            due.append(_recurring_for(repository, Kind.BACKFILL, job))
            # The first catch-up revisits every issue since the installation. With half an index
            # it would withdraw good links; with a whole one it adds those that were missed.
            if repository.backfilled_at is not None:
                due.append(_recurring_for(repository, Kind.CATCH_UP, job))
            if self._source.has_fixes(repository.id) or self._symbols.has_questions(repository.id):
                due.append(_recurring_for(repository, Kind.RELEASES, job))
        self._jobs.add_recurring(job.installation_id, due)

    @asynccontextmanager
    async def _working_on_repository(self, job: Job) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await asyncio.to_thread(self._follow_up, job)

    def _follow_up(self, job: Job) -> None:
        """Queue the issues to revisit, or delete what was stored if the repository has left."""
        repository = self._repositories.get(job.repository_id)
        if repository is None:
            forget_repository(self._engine, job.repository_id)
            self._remove_abandoned_files()
        elif not repository.awaits_config:
            for number in self._links.to_revisit(repository.id):
                self._jobs.add([job.about_issue(f"revisit/{uuid.uuid4().hex}", number, REQUEUE)])
                self._links.revisited(repository.id, number)

    def _remove_abandoned_files(self) -> None:
        remove_abandoned_clones(self._engine, self._clones)
        remove_abandoned_symbols(self._engine, self._settings)

    def _prune(self) -> None:
        self._jobs.prune()
        Activity(self._engine).prune(datetime.now(UTC) - ACTIVITY_RETENTION)

    async def _save_login(self) -> None:
        """Store the bot's login, by which receivers skip the events of its own writes."""
        if not self._login_saved:
            login = await self._github.app.bot_login()
            await asyncio.to_thread(save_bot_login, self._engine, login)
            self._login_saved = True


def _recurring_for(repository: StoredRepository, kind: Kind, parent: Job) -> Job:
    job = recurring_job(kind, parent.cause, repository.installation_id, repository.id)
    return replace(job, repository=repository.name, delivery=parent.delivery)
