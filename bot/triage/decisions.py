"""What people have decided about an issue. People outrank the bot."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from bot.triage.groups.model import BulkCommand, Fix, Known
from bot.triage.thread import Thread


@dataclass(frozen=True, slots=True)
class Choice:
    """A person's last word on a label or a request."""

    wanted: bool
    at: datetime
    by_command: bool = False


@dataclass(frozen=True, slots=True)
class Decisions:
    """The sum of an issue's commands and label events, so a lost database loses none."""

    ignored: bool = False
    asked_at: datetime | None = None
    """When a command last asked the bot to look at the issue."""
    triage_comment_ids: tuple[int, ...] = ()
    """The `/triage` comments. The last trace among them replaces the issue's own."""
    duplicate_of: int | None = None
    past_closings: int = 0
    """How many `/duplicate` commands have been carried out."""
    not_duplicates: frozenset[int] = frozenset()
    unlinked: bool = False
    """After a bare `/not-duplicate`, no earlier issue is suggested again."""
    labels: Mapping[str, Choice] = field(default_factory=dict)
    """By case-folded name."""
    requests: Mapping[str, Choice] = field(default_factory=dict)
    """By request key, from `/need` and `/provided`."""
    questions: Mapping[str, str] = field(default_factory=dict)
    """What `/need` has asked in free text, by request key."""
    known: Known | None = None
    fix: Fix | None = None
    bulk_commands: tuple[BulkCommand, ...] = ()
    """Each `/group close` and `/group reopen`, oldest first and without its members."""

    # What the commands that are not yet acknowledged still call for.
    asked_now: bool = False
    commanded_labels: frozenset[str] = frozenset()
    close_at: datetime | None = None
    """The time of the `/duplicate` that has yet to close the issue."""
    reopen: bool = False
    by_group: bool = False
    """Whether the close or reopen comes from a `/group` command, on whichever issue."""

    def label_changes(self, thread: Thread) -> dict[str, bool]:
        """The labels that commands have yet to add (True) or remove."""
        names = sorted(self.commanded_labels)
        wanted = {name: self.labels[name.casefold()].wanted for name in names}
        return {name: want for name, want in wanted.items() if want != thread.has_label(name)}

    def carried_out(self, thread: Thread) -> Thread:
        """The issue as it will be once the commands are carried out."""
        changes = self.label_changes(thread)
        if changes:
            removed = {name.casefold() for name, wanted in changes.items() if not wanted}
            kept = (name for name in thread.labels if name.casefold() not in removed)
            thread = replace(thread, labels=(*kept, *filter(changes.get, changes)))
        if self.close_at:
            return replace(thread, closed_at=self.close_at, state_reason="duplicate")
        return replace(thread, closed_at=None, state_reason=None) if self.reopen else thread
