"""What a repository's history says about a new crash."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    LIKELY = "likely"
    RELATED = "related"
    WEAK = "weak"


@dataclass(frozen=True, slots=True)
class IssueMatch:
    """An earlier issue that resembles this one."""

    number: int
    title: str
    score: float
    verdict: Verdict
    reason: str
    """Plain text that a person can check. It quotes reporters, so it must be escaped."""
    closed: bool = False
    state_reason: str | None = None
    anchor: int | None = None
    """For a likely match, the report of its group that this one was tied to."""


@dataclass(frozen=True, slots=True)
class LearnedLabel:
    """One of the repository's own labels, which people gave to similar crashes."""

    name: str
    reason: str
    """Plain text that quotes reporters, like `IssueMatch.reason`."""
    issues: tuple[int, ...] = ()
    """The earlier issues that carry the label."""


@dataclass(frozen=True, slots=True)
class Findings:
    matches: tuple[IssueMatch, ...] = ()
    """At most ten, best first."""
    learned_labels: tuple[LearnedLabel, ...] = ()

    @property
    def likely(self) -> IssueMatch | None:
        """The original of the group that the report joins."""
        return next((match for match in self.matches if match.verdict is Verdict.LIKELY), None)


def known_match(number: int) -> IssueMatch:
    return IssueMatch(number, "", 1.0, Verdict.LIKELY, "a known crash in the config")
