"""`Explanation` and its parts. They are stored: add a key with a default, and rename none."""

from dataclasses import dataclass
from datetime import datetime

from bot.crash.model import Frame
from bot.triage.source.model import Source


@dataclass(frozen=True, slots=True)
class Reasoned:
    """A link, a label, a request or a text that was read, with what the bot made of it."""

    subject: str
    """Plain text."""
    reason: str
    """Inert Markdown."""
    state: str = ""
    """A word, such as a link's verdict or a request's state."""


@dataclass(frozen=True, slots=True)
class Given:
    """A command that someone gave."""

    login: str
    at: datetime
    command: str
    ran: bool
    reason: str = ""
    """Why it did not run, in plain text."""


@dataclass(frozen=True, slots=True)
class Explanation:
    silence: str = ""
    """Why the bot has no comment on the issue; empty if it has. Inert Markdown."""
    is_withheld: bool = False
    """Whether the bot may not write here what it has found."""
    dry_run: bool = False
    was_cut_short: bool = False
    """Whether a write failed, so that the issue may not look as this says."""
    read: tuple[Reasoned, ...] = ()
    headline: str = ""
    blamed: Frame | None = None
    skipped: tuple[Frame, ...] = ()
    """The frames further in than the blamed one."""
    source: Source | None = None
    findings: tuple[Reasoned, ...] = ()
    """The version, how it stands to a fix, and what the config's rules add."""
    links: tuple[Reasoned, ...] = ()
    """The subject of each is an issue's number."""
    too_weak: tuple[int, ...] = ()
    """The nearest issues that are not linked. Their edits revisit nobody, so none is quoted."""
    labels: tuple[Reasoned, ...] = ()
    requests: tuple[Reasoned, ...] = ()
    unasked: str = ""
    """Why nothing is asked for, unless it is that nothing is missing."""
    commands: tuple[Given, ...] = ()
    next_steps: tuple[str, ...] = ()
