"""An issue as triage sees it, whether it came from GitHub, an export or a file."""

from dataclasses import dataclass, field
from datetime import datetime

from bot.crash.model import Crash
from bot.crash.patterns import Pattern

_FENCE_OR_QUOTE = Pattern(r"(?m)(^```(?s:.*?)^```)|^>(?:[ >].*|\r)?$")


@dataclass(frozen=True, slots=True)
class Author:
    login: str
    is_bot: bool = False
    is_us: bool = False


GHOST = Author("ghost")
"""A deleted or unknown account, as GitHub shows one."""


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    author: Author
    body: str
    created_at: datetime
    updated_at: datetime
    has_reactions: bool = True
    """False only where GitHub has said that it has none."""

    @property
    def unquoted(self) -> str:
        """The body without the lines that quote someone."""
        has_quote = self.body.startswith(">") or "\n>" in self.body
        return _FENCE_OR_QUOTE.sub(lambda m: m[1] or "", self.body) if has_quote else self.body


@dataclass(frozen=True, slots=True)
class Event:
    """A change to an issue's labels or state."""

    kind: str
    """GitHub's word, such as `labeled`, `unlabeled`, `closed` or `reopened`."""
    at: datetime
    by_us: bool = False
    label: str = ""
    reason: str | None = None
    """Why the issue was closed, where GitHub says so."""


@dataclass(frozen=True, slots=True)
class Revision:
    """One version of an issue's first post."""

    at: datetime
    body: str


@dataclass(frozen=True, slots=True)
class Attachment:
    """What was found in an uploaded file or in one archive member, or why it was not read."""

    name: str
    crash: Crash | None = None
    characters: int = 0
    """The length of its text."""
    has_unread_stack: bool = False
    """Whether it holds a stack although no crash with frames was found in it."""
    problem: str | None = None
    may_retry: bool = False
    """Whether the problem is temporary."""
    is_dump: bool = False
    media_type: str = ""
    """The kind of a file that is not text, such as `image/png`."""
    link: str = field(default="", compare=False)
    """The address of the upload that it came from."""


@dataclass(frozen=True, slots=True)
class Thread:
    number: int
    title: str
    body: str
    author: Author = GHOST
    labels: tuple[str, ...] = ()
    created_at: datetime | None = None
    closed_at: datetime | None = None
    state_reason: str | None = None
    """Why it was closed: `completed`, `not_planned` or `duplicate`, where that is known."""
    comments: tuple[Comment, ...] = ()
    """Oldest first, the bot's own included."""
    events: tuple[Event, ...] = ()
    """Oldest first."""
    revisions: tuple[Revision, ...] = ()
    """Oldest first, and read only where a person has opened a request."""
    is_locked: bool = False
    is_untouched: bool = False
    """Whether nothing has happened to it since it was opened."""

    @property
    def replies(self) -> list[Comment]:
        """The comments that people wrote."""
        return [each for each in self.comments if not (each.author.is_bot or each.author.is_us)]

    def uploader(self, attachment: Attachment) -> Author:
        """Who posted an upload: the reporter, unless only others did."""
        posters = [each.author for each in self.comments if attachment.link in each.unquoted]
        is_own = attachment.link in self.body or self.author in posters
        return self.author if is_own or not posters else posters[0]

    def has_label(self, name: str) -> bool:
        return any(label.casefold() == name.casefold() for label in self.labels)
