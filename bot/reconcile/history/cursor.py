"""How far a backfill has come. It is stored as JSON, so earlier field names stay readable."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum

from pydantic import AliasChoices, BaseModel, Field

FULL_LISTING_INTERVAL = timedelta(days=7)
"""The longest time between full listings, which show deletions whose webhook was lost."""


class Phase(StrEnum):
    """A backfill's phases, in order. Cheap ones come first, so a long history is useful early."""

    START = "start"
    POSTS = "first posts"
    """A hundred issues a request, newest first."""
    DELETED = "deleted issues"
    MARKS = "duplicate marks"
    THREADS = "replies and uploads"
    """A request or two for each issue that has replies."""
    REINDEX = "re-indexing"
    GROUPS = "grouping"
    DONE = "done"


class Cursor(BaseModel):
    """The position of one backfill run, and what it hands on to the next."""

    phase: Phase = Phase.START
    page: str | None = None
    """The phase's next page, as GitHub named it."""
    handled: set[int] = set()
    """The issues of that page that are dealt with."""
    since: datetime | None = None
    """What last changed before this was indexed by an earlier run."""
    newest_change: datetime | None = None
    """By GitHub's clock, when this run began. It is the next run's `since`."""
    lists_all: bool = Field(default=True, validation_alias=AliasChoices("lists_all", "calls_roll"))
    """Whether this run lists every issue, to find those that were deleted."""
    listed_all_at: datetime | None = Field(
        default=None, validation_alias=AliasChoices("listed_all_at", "roll_called_at")
    )
    listed: str = "0"
    """A bit for each issue that the full listing has met, in hexadecimal."""
    surplus: int | None = None
    """How many more issues the index held than GitHub counted, after the last full listing."""
    has_all_marks: bool = False
    """Whether some run has read every duplicate mark. Until then each run starts them anew."""
    highest: int = 0
    reached: int = 0
    """Issue numbers, for a progress bar: a listing runs down from `highest`."""

    @classmethod
    def load(cls, stored: str | None) -> "Cursor":
        return cls.model_validate_json(stored) if stored else cls()

    def next_run(self) -> "Cursor":
        """A run over what has changed since this one began."""
        last = self.listed_all_at
        is_due = last is None or datetime.now(UTC) - last > FULL_LISTING_INTERVAL
        return Cursor(
            surplus=self.surplus,
            since=self.newest_change,
            lists_all=is_due,
            listed_all_at=last,
            has_all_marks=self.has_all_marks,
        )

    def turn_page(self, page: str | None) -> None:
        """Go on to `page`, or with None to the next phase."""
        self.page, self.handled = page, set()
        if page is None:
            phases = list(Phase)
            self.phase, self.reached = phases[phases.index(self.phase) + 1], self.highest

    def note_listed(self, numbers: list[int]) -> None:
        bits = int(self.listed, 16)
        for number in numbers:
            bits |= 1 << number
        self.listed = f"{bits:x}"

    def unlisted(self, numbers: set[int]) -> list[int]:
        bits = f"{int(self.listed, 16):b}"[::-1]
        return sorted(number for number in numbers if bits[number : number + 1] != "1")
