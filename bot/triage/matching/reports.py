"""The two sides of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

from bot.crash.model import Crash
from bot.crash.patterns import Pattern
from bot.triage.matching.profile import Profile, profile_of
from bot.triage.thread import Thread

_MOST_MENTIONS = 5
_SEARCHED_CHARACTERS = 20_000
# Debuggers number their threads and frames in the same way, which the first two choices use up.
_MENTION = Pattern(
    r"(?im)(?:thread|frame|pass|^[\s>*]*) ?#\d+|#\d+\s+(?:0x|pc )"
    r"|(?:[ (]#|\bissues/|\b(?:issue|bug) )(\d{1,9})\b"
)


@dataclass(frozen=True, slots=True)
class Subject:
    """The report being triaged."""

    thread: Thread
    crash: Crash
    profile: Profile
    mentions: Sequence[int] = ()
    """The issues that its text refers to, as in "looks like #12"."""

    @classmethod
    def of(cls, thread: Thread, crash: Crash, profile: Profile | None = None) -> "Subject":
        profile = profile or profile_of(thread.title, thread.body, crash)
        found = _MENTION.findall(f"{thread.title}\n{thread.body[:_SEARCHED_CHARACTERS]}")
        mentions = list(dict.fromkeys(map(int, filter(None, found))))
        return cls(thread, crash, profile, mentions[:_MOST_MENTIONS])

    @property
    def emphasis(self) -> dict[int, int]:
        """The terms that count extra in retrieval: those that name the crash."""
        bags = self.profile.bags
        return dict.fromkeys(chain(bags.title, bags.message, bags.top), 3)


@dataclass(slots=True)
class Candidate:
    """An indexed crash."""

    number: int
    title: str
    profile: Profile
    created_at: datetime | None
    closed_at: datetime | None
    labels: list[str]
    """The learnable labels that people gave it."""
