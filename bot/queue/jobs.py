"""The durable queue: add jobs, count them, and list or retry those that were parked."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, EnqueueOptions, WorkflowSerializationFormat, WorkflowStatus

from bot.queue.job import Job, Kind, recurring_job, recurring_prefix, series_of

# These names are stored with every job, so no release may change them.
APPLICATION = "crashbot"
APPLICATION_VERSION = "1"
WORKFLOW = "job"
LIVE = "live"
BACKGROUND = "background"
EXTRAS = "extras"

LANES = 16
"""The queue partitions ("lanes") that an installation's issues share. Each runs one job at a time.

So no issue is handled twice at once, and since workers pick lanes at random, an installation
with a thousand jobs waiting gets no more of them than one with sixteen.
"""
RETENTION = timedelta(days=1)
"""How long finished jobs are kept. A delivery repeated later costs a run that writes nothing."""

_STATES = {
    "ENQUEUED": "waiting",
    "PENDING": "running",
    "DELAYED": "delayed",
    "ERROR": "parked",
    "MAX_RECOVERY_ATTEMPTS_EXCEEDED": "parked",
}
_PARKED = [status for status, state in _STATES.items() if state == "parked"]
_PRUNE_BATCH = 500
_QUEUES = {Kind.BACKFILL: BACKGROUND, Kind.EXTRAS: EXTRAS, Kind.RELEASES: EXTRAS}


@dataclass(frozen=True, slots=True)
class Backlog:
    count: int = 0
    age: float = 0.0
    """Seconds since the oldest of them was queued."""


@dataclass(frozen=True, slots=True)
class ParkedJob:
    """A job that ran out of attempts, and waits for someone to retry it."""

    id: str
    kind: str
    cause: str
    installation_id: int
    repository_id: int
    repository: str
    number: int
    error: str
    parked_at: datetime


def prepare_queue(engine: sa.Engine) -> None:
    """Create or migrate DBOS's own tables. Several processes may do so at once."""
    DBOS.migrate(engine.url.render_as_string(hide_password=False))


class Jobs:
    """The queue's client. It needs `prepare_queue` first, and raises at once in an outage."""

    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self.on_added: Callable[[set[str]], None] = lambda queues: None
        """Called with the queues that have new jobs, so that a worker here need not poll first."""
        # DBOS's documented table: its client can neither count nor delete in a transaction.
        schema = None if engine.dialect.name == "sqlite" else "dbos"
        self._table = sa.table("workflow_status", sa.column("workflow_uuid"), schema=schema)
        self._client = DBOSClient(
            system_database_engine=engine,
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def register_queues(self) -> None:
        # A worker has room for more live jobs than one installation can give it.
        queues = (LIVE, LANES + 8, 0.4), (BACKGROUND, 2, 1.0), (EXTRAS, 2, 1.0)
        for name, concurrency, interval in queues:
            self._client.register_queue(
                name,
                worker_concurrency=concurrency,
                partition_concurrency=1,
                polling_interval_sec=interval,
            )

    def add(self, jobs: Iterable[Job], *, delay: float = 0) -> None:
        """Queue all of these jobs or none. One whose id is already known is dropped."""
        queues = set()
        with self.engine.begin() as connection:
            for job in jobs:
                self._client.enqueue_in_transaction(connection, _options(job, delay), job.to_json())
                queues.add(queue_of(job))
        if not delay:
            self.on_added(queues)

    def check_writable(self) -> None:
        """Raise unless a job can be stored, by committing one that is deleted at once."""
        job = recurring_job(Kind.SWEEP, "health check")
        with self.engine.begin() as connection:
            self._client.enqueue_in_transaction(connection, _options(job, 0), job.to_json())
            connection.execute(self._table.delete().filter_by(workflow_uuid=job.id))

    def add_recurring(self, installation_id: int, jobs: Iterable[Job]) -> None:
        """Add recurring jobs, unless an earlier round is under way. A parked one is deleted."""
        earlier = self._find(list(_STATES), workflow_id_prefix=recurring_prefix(installation_id))
        under_way = {series_of(old.workflow_id) for old in earlier if old.status not in _PARKED}
        due = {series_of(job.id): job for job in jobs if series_of(job.id) not in under_way}
        self.add(due.values())
        self._delete([old for old in earlier if series_of(old.workflow_id) in due])

    def backlog(self) -> dict[str, Backlog]:
        """The unfinished jobs by state: waiting, running, delayed and parked."""
        status, created_at = sa.column("status", sa.Text), sa.column("created_at", sa.BigInteger)
        query = (
            sa.select(status, sa.func.count(), sa.func.min(created_at))
            .select_from(self._table)
            .where(status.in_(_STATES))
            .group_by(status)
        )
        totals = dict.fromkeys(_STATES.values(), Backlog())
        with self.engine.connect() as connection:
            for name, count, oldest_ms in connection.execute(query):
                total = totals[_STATES[name]]
                age = max(total.age, time.time() - oldest_ms / 1000)
                totals[_STATES[name]] = Backlog(total.count + count, age)
        return totals

    def is_idle(self) -> bool:
        """Whether nothing is running or will run by itself."""
        return not any(jobs.count for state, jobs in self.backlog().items() if state != "parked")

    def parked(self, *, limit: int | None = None, offset: int | None = None) -> list[ParkedJob]:
        """The jobs that gave up, newest first."""
        found = self._find(_PARKED, load=True, sort_desc=True, limit=limit, offset=offset)
        return [_describe(status) for status in found]

    def retry(self, job_id: str) -> bool:
        """Give a parked job a fresh set of attempts. False if none has this id.

        Raises `UnreadableJob` for one that a newer release queued.
        """
        found = self._find(_PARKED, load=True, workflow_ids=[job_id])
        for status in found:
            self.add([replace(Job.from_json(_stored(status)).again(), failures=0)])
        self._delete(found)
        return bool(found)

    def busy_workers(self) -> set[str]:
        """The workers, alive or not, that hold a job."""
        return {status.executor_id for status in self._find(["PENDING"]) if status.executor_id}

    def prune(self) -> None:
        """Forget the jobs that finished more than `RETENTION` ago."""
        before = (datetime.now(UTC) - RETENTION).isoformat()
        while finished := self._find(["SUCCESS"], completed_before=before, limit=_PRUNE_BATCH):
            self._delete(finished)

    def _find(self, states: list[str], *, load: bool = False, **where: Any) -> list[WorkflowStatus]:
        return self._client.list_workflows(
            status=states, load_input=load, load_output=load, **where
        )

    def _delete(self, found: Sequence[WorkflowStatus]) -> None:
        if found:
            self._client.delete_workflows([status.workflow_id for status in found])


def queue_of(job: Job) -> str:
    return _QUEUES.get(job.kind, LIVE)


def _options(job: Job, delay: float) -> EnqueueOptions:
    lane = (job.repository_id + job.number) % LANES if job.kind is Kind.ISSUE else job.kind
    if queue_of(job) == EXTRAS:
        lane = job.repository_id  # Its jobs share one clone.
    options: EnqueueOptions = {
        "workflow_name": WORKFLOW,
        "workflow_id": job.id,
        "app_version": APPLICATION_VERSION,
        "queue_name": queue_of(job),
        "queue_partition_key": f"{job.installation_id}/{lane}",
        # Within a lane, what someone just did goes before what a sweep found.
        "priority": 1 if job.delivery == job.key else 2,
        "serialization_type": WorkflowSerializationFormat.PORTABLE,
    }
    if delay:
        options["delay_seconds"] = delay
    return options


def _stored(status: WorkflowStatus) -> dict[str, Any]:
    assert status.input is not None
    return dict(status.input["args"][0])


def _describe(status: WorkflowStatus) -> ParkedJob:
    stored = _stored(status)
    return ParkedJob(
        id=status.workflow_id,
        kind=stored["kind"],
        cause=stored.get("cause", ""),
        installation_id=stored.get("installation_id", 0),
        repository_id=stored.get("repository_id", 0),
        repository=stored.get("repository", ""),
        number=stored.get("number", 0),
        error=str(status.error or "its worker died every time that it ran"),
        parked_at=datetime.fromtimestamp((status.updated_at or 0) / 1000, UTC),
    )
