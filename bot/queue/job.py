"""A job as it is stored. It holds ids and a cause, never an issue's text."""

import time
import uuid
from dataclasses import asdict, dataclass, field, fields, replace
from enum import StrEnum
from typing import Any, Self

from bot.logs import LoggableError

VERSION = 1
"""The stored shape, which every later release must read. A new key with a default needs no bump."""

REQUEUE, TIMER = "requeue", "timer"
"""The causes of a job for an issue that has not changed itself."""


class Kind(StrEnum):
    ISSUE = "issue"
    """Reconcile one issue."""
    INSTALLATION = "installation"
    """Read which repositories an installation has, and queue their backfill and catch-up."""
    CATCH_UP = "catch-up"
    """Queue a repository's issues that changed since the last look."""
    BACKFILL = "backfill"
    """Index one more slice of a repository's history."""
    EXTRAS = "extras"
    """Answer what an issue has asked of the extras, such as its source."""
    RELEASES = "releases"
    """Look for a repository's known fixes in its new tags, and for new debug files."""
    SWEEP = "sweep"
    """Visit every installation, and prune finished jobs."""


class UnreadableJob(LoggableError):
    """A job that a newer release queued."""


@dataclass(frozen=True, slots=True)
class Job:
    key: str
    """Identifies the job across its attempts. A second job with this key is dropped."""
    kind: Kind
    cause: str
    installation_id: int = 0
    repository_id: int = 0
    number: int = 0
    repository: str = ""
    """`owner/name` when the job was made, for the first look and for logs."""
    delivery: str | None = None
    """The webhook delivery that led to this job, directly or through others."""
    attempt: int = 1
    failures: int = 0
    """Failed attempts. Waiting for a rate limit takes an attempt, but is no failure."""
    created_at: float = field(default_factory=time.time)

    @property
    def id(self) -> str:
        return self.key if self.attempt == 1 else f"{self.key}:{self.attempt}"

    def again(self, *, failed: bool = False) -> Self:
        return replace(self, attempt=self.attempt + 1, failures=self.failures + failed)

    def about_issue(self, key: str, number: int, cause: str) -> "Job":
        """A job for an issue of this job's repository."""
        place = self.installation_id, self.repository_id, number, self.repository
        return Job(key, Kind.ISSUE, cause, *place, delivery=self.delivery)

    def to_json(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self), "kind": self.kind.value}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        if stored["version"] > VERSION or stored["kind"] not in tuple(Kind):
            raise UnreadableJob("queued by a newer crashbot: upgrade this worker")
        known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        return replace(cls(**known), kind=Kind(stored["kind"]))


def recurring_job(
    kind: Kind, cause: str, installation_id: int = 0, repository_id: int = 0, *, round_id: str = ""
) -> Job:
    """One round of a recurring job."""
    series = f"{recurring_prefix(installation_id)}{kind}/{repository_id}"
    key = f"{series}/{round_id or uuid.uuid4().hex[:8]}"
    return Job(key, kind, cause, installation_id, repository_id)


def recurring_prefix(installation_id: int) -> str:
    """How the keys of an installation's recurring jobs start. Stored jobs have it too."""
    return f"chore/{installation_id}/"


def series_of(job_id: str) -> str:
    """What all rounds and attempts of one recurring job have in common."""
    return job_id.rpartition("/")[0]
