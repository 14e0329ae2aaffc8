"""An issue as triage sees it, whether it came from GitHub, an export or a file."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Author:
    login: str
    is_bot: bool = False
    is_us: bool = False


GHOST = Author("ghost")
"""Stands for a deleted or unknown account, as it does on GitHub."""


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    author: Author
    body: str
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, slots=True)
class Attachment:
    """The text of an uploaded file or of one archive member, or why it was not read."""

    name: str
    text: str = ""
    problem: str | None = None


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
    attachments: tuple[Attachment, ...] = ()
