"""What people have decided about an issue. People outrank the bot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Choice:
    """A person's last word on a label or a request."""

    wanted: bool
    at: datetime


@dataclass(frozen=True, slots=True)
class Decisions:
    """Derived from an issue's commands and label events, so a lost database loses none."""

    ignored: bool = False
    triage_comment_ids: tuple[int, ...] = ()
    """The `/triage` comments. The last trace among them replaces the issue's own."""
    duplicate_of: int | None = None
    not_duplicates: frozenset[int] = frozenset()
    unlinked: bool = False
    """After a bare `/not-duplicate`, no earlier issue is suggested again."""
    labels: Mapping[str, Choice] = field(default_factory=dict)
    """By case-folded name."""
    requests: Mapping[str, Choice] = field(default_factory=dict)
    """By request key, from `/need` and `/provided`."""
