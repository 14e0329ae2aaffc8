"""A worker's periodic tasks: its heartbeat, taking over dead workers' jobs, sweeps and timers."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from dbos import DBOS
from filelock import FileLock, Timeout

from bot.logs import describe_error
from bot.queue.job import TIMER, Job, Kind, recurring_job
from bot.queue.jobs import Jobs
from bot.reconcile.source import remove_abandoned_clones
from bot.reconcile.symbols import remove_abandoned_symbols
from bot.settings import Settings
from bot.store.timers import Timers
from bot.store.workers import Workers

LONGEST_INTERVAL = 2.0

log = logging.getLogger(__name__)


class Heartbeat:
    def __init__(
        self, worker_id: str, settings: Settings, jobs: Jobs, metrics: Callable[[], str]
    ) -> None:
        self._id = worker_id
        self._jobs = jobs
        self._settings, self._clones = settings, settings.clones()
        self._metrics = metrics
        self._interval = min(settings.worker_timeout / 4, LONGEST_INTERVAL)
        self._sweep_interval = settings.catch_up_interval
        self._workers = Workers(jobs.engine, settings.worker_timeout)
        # All that share a SQLite file share its folder, even from one container to the next.
        file = jobs.engine.url.database if jobs.engine.dialect.name == "sqlite" else None
        self._locks = Path(file).resolve().parent if file else Path(tempfile.gettempdir())
        self._lock = FileLock(self._lock_file(worker_id), thread_local=False)
        self._lock.acquire()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)

    def announce(self) -> None:
        """Record a heartbeat. Do so before taking a job, or others would take the job over."""
        self._workers.beat(self._id, self._metrics())

    def start(self) -> None:
        self._take_over()
        self._jobs.add([recurring_job(Kind.SWEEP, "start")])
        self._thread.start()

    def stop(self) -> None:
        """Deregister the worker, which frees the jobs that it still holds."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        self._workers.remove(self._id)
        self._lock.release()
        self._lock_file(self._id).unlink(missing_ok=True)

    def _run(self) -> None:
        last_round = self._round()
        was_connected = True
        while not self._stopping.wait(self._interval):
            try:
                self.announce()
                # After an outage everyone looks dead, until their next heartbeat.
                if was_connected:
                    self._take_over()
                if (this_round := self._round()) != last_round:
                    sweep = recurring_job(Kind.SWEEP, "schedule", round_id=str(this_round))
                    self._jobs.add_recurring(0, [sweep])
                    last_round = this_round
                    # The job that saw an uninstall may have run on another machine.
                    remove_abandoned_clones(self._jobs.engine, self._clones)
                    remove_abandoned_symbols(self._jobs.engine, self._settings)
                self._start_timers()
                was_connected = True
            except Exception as error:
                if was_connected:
                    log.error("missed a heartbeat: %s", describe_error(error))
                was_connected = False

    def _start_timers(self) -> None:
        """Queue the issues whose timers have run out. The job's key drops another worker's copy."""
        timers = Timers(self._jobs.engine)
        for timer in timers.due(datetime.now(UTC)):
            issue = timer.installation_id, timer.repository_id, timer.number, timer.name
            key = f"timer/{timer.repository_id}/{timer.number}/{timer.due_at.timestamp()}"
            self._jobs.add([Job(key, Kind.ISSUE, TIMER, *issue)])
            timers.clear(timer)

    def _round(self) -> int:
        """When the sweep interval began. All workers agree on it, so they queue one sweep."""
        return int(time.time() // self._sweep_interval * self._sweep_interval)

    def _take_over(self) -> None:
        # In this order, a worker that starts between the two reads is not taken for dead.
        busy = self._jobs.busy_workers()
        alive = set(self._workers.alive()) | {self._id}
        for worker_id in filter(self._has_died, alive - {self._id}):
            self._workers.remove(worker_id)
            alive.remove(worker_id)
        for worker_id in busy - alive:
            if recovered := DBOS.recover_workflows([worker_id]):
                log.warning("took over %d jobs from worker %s", len(recovered), worker_id)
        for worker_id in self._workers.remove_dead():
            self._has_died(worker_id)

    def _has_died(self, worker_id: str) -> bool:
        """Whether a worker on this machine has let go of its lock file, which is then deleted.

        That shows a death at once and, unlike a process id, cannot mislead between containers.
        """
        file = self._lock_file(worker_id)
        if not file.exists():
            return False
        try:
            with FileLock(file, blocking=False):
                file.unlink(missing_ok=True)
        except Timeout:
            return False
        return True

    def _lock_file(self, worker_id: str) -> Path:
        return self._locks / f".crashbot-worker-{worker_id}.lock"
