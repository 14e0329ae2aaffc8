"""Tell at once that a worker on this machine has died, without waiting for its heartbeat to lapse.

Each worker locks a file, and the system releases the lock however the process ends. Unlike a
process id, this cannot mislead between containers. SQLite serves as a portable file lock.
"""

import sqlite3
import tempfile
from pathlib import Path

from sqlalchemy import URL


class Presence:
    def __init__(self, database: URL, worker_id: str) -> None:
        # All that share a SQLite file share its folder, even from one container to the next.
        on_disk = database.drivername == "sqlite" and database.database
        self._folder = Path(on_disk).resolve().parent if on_disk else Path(tempfile.gettempdir())
        self._id = worker_id
        self._lock = _lock(self._path(worker_id), "rwc")

    def has_died(self, worker_id: str) -> bool:
        """False also for a worker elsewhere, of which we cannot know."""
        try:
            _lock(self._path(worker_id), "rw").close()
        except sqlite3.OperationalError:
            return False
        return True

    def forget(self, worker_id: str) -> None:
        self._path(worker_id).unlink(missing_ok=True)

    def leave(self) -> None:
        self._lock.close()
        self.forget(self._id)

    def _path(self, worker_id: str) -> Path:
        return self._folder / f".crashbot-worker-{worker_id}.lock"


def _lock(path: Path, mode: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, timeout=0)
    try:
        connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
