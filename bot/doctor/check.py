"""The outcome of one check."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    WARNING = "warn"
    """The bot works, though perhaps not as meant."""
    FAILURE = "FAIL"


@dataclass(frozen=True, slots=True)
class Check:
    status: Status
    subject: str
    finding: str
    fix: str = ""


def ok(subject: str, finding: str) -> Check:
    return Check(Status.OK, subject, finding)


def warning(subject: str, finding: str, fix: str) -> Check:
    return Check(Status.WARNING, subject, finding, fix)


def failure(subject: str, finding: str, fix: str) -> Check:
    return Check(Status.FAILURE, subject, finding, fix)
