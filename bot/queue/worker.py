"""A worker: DBOS claims jobs on its threads, and one event loop runs them all."""

import asyncio
import contextvars
import logging
import threading
import uuid
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from dbos import DBOS, WorkflowSerializationFormat
from dbos import error as dbos_error

from bot.children import ChildExecutor
from bot.github.pacing import Pacer
from bot.queue.handlers import Handlers
from bot.queue.heartbeat import Heartbeat
from bot.queue.job import Job
from bot.queue.jobs import APPLICATION, APPLICATION_VERSION, WORKFLOW, Jobs, queue_of
from bot.queue.metrics import WorkerMetrics
from bot.queue.runner import Parked, Runner
from bot.settings import Settings
from bot.store.workers import locked_write_schedule

T = TypeVar("T")

PARSERS = 4
REFILL_AT = 4
"""The number of running jobs at which a worker polls at once, since polling is slow otherwise."""
LANE_RELEASE = 0.03
"""Seconds for DBOS to record that a job has ended, which frees its lane."""
MAX_RECOVERIES = 10
"""A job is parked after its worker has died under it this often."""
GRACE = 4
"""Seconds that running jobs get to finish when the worker is told to stop."""

log = logging.getLogger(__name__)


@contextmanager
def working(settings: Settings, jobs: Jobs) -> Iterator[str]:
    """Run jobs in the background until the block ends. Yields the worker's id."""
    worker_id = uuid.uuid4().hex[:12]
    github = settings.github(pacer=Pacer(partial(locked_write_schedule, jobs.engine)))
    metrics = WorkerMetrics()

    async def report() -> str:
        return metrics.render(github.installations)

    with ExitStack() as stack:
        loop = stack.enter_context(_background_loop())
        _call(loop, github.__aenter__())
        stack.callback(lambda: _call(loop, github.__aexit__()))
        quick, bulk = (stack.enter_context(ChildExecutor(count)) for count in (PARSERS, 1))
        handlers = Handlers(settings, github, jobs, quick, bulk)
        stack.callback(handlers.close)
        runner = Runner(handlers.run, jobs, metrics, settings.max_attempts)
        # By way of the loop, so that a worker whose loop is stuck sends no heartbeat.
        heartbeat = Heartbeat(worker_id, settings, jobs, lambda: _call(loop, report()))
        stack.callback(heartbeat.stop)
        heartbeat.announce()
        stack.callback(_drain, loop, runner)
        _launch(worker_id, jobs, loop, runner)
        heartbeat.start()
        log.info("worker %s started", worker_id)
        yield worker_id


def _launch(worker_id: str, jobs: Jobs, loop: asyncio.AbstractEventLoop, runner: Runner) -> None:
    # The workflow has no steps, so a recovered job just runs again, and a release cannot strand
    # one by changing them.
    @DBOS.workflow(
        name=WORKFLOW,
        max_recovery_attempts=MAX_RECOVERIES,
        serialization_type=WorkflowSerializationFormat.PORTABLE,
    )
    def run_job(stored: dict[str, Any]) -> None:
        job = Job.from_json(stored)
        _call(loop, runner.attempt(job))
        loop.call_soon_threadsafe(loop.call_later, LANE_RELEASE, refill, {queue_of(job)})

    def refill(queues: set[str]) -> None:
        if runner.running <= REFILL_AT:
            with suppress(dbos_error.DBOSException):  # It has been stopped.
                for name in queues:
                    DBOS.wake_queue(name)

    DBOS(
        config={
            "name": APPLICATION,
            "application_version": APPLICATION_VERSION,
            "executor_id": worker_id,
            "system_database_engine": jobs.engine,
            "run_migrations": False,
            "use_listen_notify": False,
            "log_level": "WARNING",
        }
    )
    logging.getLogger("dbos").addFilter(_should_log)
    jobs.register_queues()
    DBOS.launch()
    jobs.on_added = refill


def _should_log(record: logging.LogRecord) -> bool:
    """False for DBOS's report of a parked job, which the runner has logged already."""
    return not (record.exc_info and isinstance(record.exc_info[1], Parked))


def _drain(loop: asyncio.AbstractEventLoop, runner: Runner) -> None:
    loop.call_soon_threadsafe(loop.call_later, GRACE, runner.interrupt)
    DBOS.destroy(workflow_completion_timeout_sec=GRACE + 2)


@contextmanager
def _background_loop() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(8))
    threading.Thread(target=loop.run_forever, name="jobs", daemon=True).start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)


def _call(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, T]) -> T:
    # In the workflow's own context, DBOS would record our every use of the queue as a step.
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, coroutine, loop).result()
