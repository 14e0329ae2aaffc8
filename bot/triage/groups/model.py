"""`Group`, and what commands record about one. The `Notes` are stored: add a key, rename none."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

SUMMARY_DELAY = timedelta(minutes=2)
"""How long the original's comment waits after its group changes, to take in what follows."""


@dataclass(frozen=True, slots=True)
class Known:
    """A `/known`, which makes an issue the original."""

    issue: int
    comment_id: int
    at: datetime
    text: str = ""
    """Plain text for later reports."""


@dataclass(frozen=True, slots=True)
class Fix:
    """The first fixed version of each release line, as recorded on one issue."""

    issue: int
    at: datetime
    versions: tuple[str, ...]
    """Newest first."""


class Action(StrEnum):
    CLOSE = "close"
    REOPEN = "reopen"


@dataclass(frozen=True, slots=True)
class BulkCommand:
    """A `/group close` or a `/group reopen`."""

    action: Action
    comment_id: int
    at: datetime
    excepted: frozenset[int] = frozenset()
    members: frozenset[int] = frozenset()
    """The issues that it acts on, which were settled when it was answered."""
    is_over: bool = False
    """Whether it has been reported as done, or its comment was deleted."""


@dataclass(frozen=True, slots=True)
class Notes:
    """What one issue's thread says about its whole group."""

    known: Known | None = None
    fix: Fix | None = None
    bulk: BulkCommand | None = None
    """The last one. A close also holds the members of those since the last reopen."""
    seen_in: tuple[str, ...] = ()
    """The versions on which replies have shown the crash again."""
    was_closed: tuple[datetime, datetime] | None = None
    """From when until when it last stood closed as completed, if it has been reopened since."""
    released: Fix | None = None
    """The releases that hold the commit that closed it. It lasts until the issue is reopened."""
    answered: str | None = None
    """The latest version that crashes, by the reporter's replies."""
    is_distinct: bool = False
    """Whether a person has taken the duplicate label off, by hand or by a command."""


@dataclass(frozen=True, slots=True)
class Details:
    """What one report adds to its group."""

    version: str | None = None
    supplies: frozenset[str] = frozenset()
    """The keys of the requestable items that its thread holds."""
    notes: Notes | None = field(default_factory=Notes)
    """None where its replies were not read."""


@dataclass(frozen=True, slots=True)
class Group:
    """The reports of one crash."""

    original: int
    reports: int = 1
    open: int = 0
    first_seen: datetime | None = None
    versions: Mapping[str, int] = field(default_factory=dict)
    """How many reports name each. Likewise `platforms`."""
    platforms: Mapping[str, int] = field(default_factory=dict)
    supplied: frozenset[str] = frozenset()
    """The keys of the requestable items that its other reports hold."""
    notes: Mapping[int, Notes] = field(default_factory=dict)
    """By issue."""

    @property
    def known(self) -> Known | None:
        """The latest `/known`."""
        known = (each.known for each in self.notes.values() if each.known)
        return max(known, key=lambda each: (each.at, each.comment_id), default=None)

    @property
    def fixes(self) -> list[Fix]:
        """Oldest first. A crash that came back may have been fixed again.

        What closed the original counts only while no command has recorded a fix.
        """
        fixes = [each.fix for each in self.notes.values() if each.fix]
        released = self.notes.get(self.original, Notes()).released
        if released and not fixes:
            return [released]
        return sorted(fixes, key=lambda fix: (fix.at, fix.issue))

    def fix_on(self, number: int) -> Fix | None:
        return next((fix for fix in self.fixes if fix.issue == number), None)

    @property
    def bulk_commands(self) -> list[BulkCommand]:
        """Oldest first. The last is in force."""
        commands = (each.bulk for each in self.notes.values() if each.bulk)
        return sorted(commands, key=lambda command: (command.at, command.comment_id))


@dataclass(frozen=True, slots=True)
class Member:
    """One report of a group."""

    number: int
    is_open: bool
    version: str | None = None
    is_likely: bool = True
    """False while only its signature ties it to the group."""
    objection: str = ""
    """What a person has done that keeps it open, such as `assigned`."""
    created_at: datetime | None = None
