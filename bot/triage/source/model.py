"""`Source`: what a repository shows about a crash. It is stored, so add keys and rename none."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from pydantic import TypeAdapter

from bot.crash.model import Crash


@dataclass(frozen=True, slots=True)
class Place:
    path: str
    line: int | None = None
    """None where the printed line cannot be trusted."""
    function: str | None = None
    snippet: tuple[int, int] | None = None
    """The lines to show: those around `line`, or else the function's first."""


@dataclass(frozen=True, slots=True)
class Change:
    commit: str
    subject: str
    reason: str = ""
    """Plain text, which names the project's functions and files."""
    shown: bool = False
    """Whether it is more likely than not to have brought the crash."""


class PassedOver(StrEnum):
    """Why the repository clears a frame of blame."""

    FOREIGN = "not in this repository"
    VENDORED = "vendored"
    GENERATED = "generated"
    HELPER = "a general helper"


@dataclass(frozen=True, slots=True)
class Source:
    revision: str
    exact: bool = False
    """Whether the report or the user named the revision. Otherwise it is the default branch."""
    tag: str | None = None
    good: str | None = None
    """The tag or commit that the report says did not crash. No change is older."""
    places: tuple[Place, ...] = ()
    changes: tuple[Change, ...] = ()
    owners: tuple[str, ...] = ()
    frames: dict[int, Place] = field(default_factory=dict)
    """Where the crashed stack's frames are, by position."""
    passed_over: dict[int, PassedOver] = field(default_factory=dict)
    """The innermost frames that are not to blame after all, by position."""
    later_change: Change | None = None
    """The newest commit since `revision` to change the first place's function."""
    question: str = ""
    """A digest of the question that this answers."""

    def dump(self) -> str:
        return _SOURCE.dump_json(self, exclude_defaults=True).decode()

    @staticmethod
    def load(text: str) -> "Source":
        return _SOURCE.validate_json(text)

    def reblamed(self, crash: Crash) -> Crash:
        """The crash with the blame moved past the frames that the repository clears."""
        if not self.passed_over:
            return crash
        frames = tuple(
            replace(frame, skipped=self.passed_over.get(index, frame.skipped))
            for index, frame in enumerate(crash.frames)
        )
        blamed = (frame.function for frame in frames if frame.function and not frame.skipped)
        return replace(crash, frames=frames, top=next(blamed, crash.top))


_SOURCE = TypeAdapter(Source)
