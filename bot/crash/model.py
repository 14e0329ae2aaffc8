"""The parser's result and options: `Crash`, its `Frame`s and `Fault`, and `ParseOptions`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from operator import attrgetter
from typing import Literal, NamedTuple

MAX_TEXT = 500
"""The longest message, fact or path that a crash keeps."""
PAGE = 4096
"""Loading moves a module by a multiple of this."""
FIXED_ADDRESSES = 1 << 31
"""A program that is linked at a fixed address lies below this, and 64-bit libraries above."""
SIGNAL_HANDLING = "signal handling"
NO_SYMBOL = "no symbol"
DISTANT_SYMBOL = "too far from its symbol for the name to be trusted"


class Fault(StrEnum):
    """What went wrong, in terms that do not depend on the tool that noticed."""

    SEGFAULT = "segfault"
    MEMORY_ERROR = "memory-error"
    STACK_OVERFLOW = "stack-overflow"
    ASSERTION = "assertion"
    ABORT = "abort"
    PANIC = "panic"
    EXCEPTION = "exception"
    INTERNAL_ERROR = "internal-error"
    ARITHMETIC = "arithmetic"
    ILLEGAL_INSTRUCTION = "illegal-instruction"
    UNDEFINED_BEHAVIOR = "undefined-behavior"
    RACE = "race"
    DEADLOCK = "deadlock"
    LEAK = "leak"
    OUT_OF_MEMORY = "out-of-memory"
    KILLED = "killed"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Frame:
    """One call in a stack."""

    function: str | None = None
    """The name: as the tool printed it until blame has run, then spelled like `Crash.top`."""
    file: str | None = None
    line: int | None = None
    module: str | None = None
    offset: int | None = None
    """Bytes past the start of `function`. A huge one means that the name is a neighbour's."""
    repeats: int = 1
    """How often recursion repeated this frame."""
    skipped: str | None = None
    """Why the frame says nothing about the bug, such as "signal handling"."""
    address: int | None = None
    """Where the code was in the process's memory."""
    module_offset: int | None = None
    """Where the code is in `module`, as the tool printed it. docs/symbols.md has the variations."""
    build_id: str | None = None
    """The module's ELF build id, Mach-O UUID or Breakpad id, as small hexadecimal digits."""

    @property
    def lacks_symbol(self) -> bool:
        """Whether the frame may be the program's own but has no name that can be trusted."""
        return self.skipped in (NO_SYMBOL, DISTANT_SYMBOL)

    def renamed(self, function: str | None, skipped: str | None) -> "Frame":
        """The same call under another name or reason. Several times quicker than `replace`."""
        if function == self.function and skipped == self.skipped:
            return self
        called = self.file, self.line, self.module, self.offset, self.repeats
        return Frame(function, *called, skipped, self.address, self.module_offset, self.build_id)

    def __reduce__(self) -> tuple[type["Frame"], tuple[object, ...]]:
        # Whole stacks come from a child process, and a frozen dataclass's own pickling is slow.
        return Frame, _FRAME_VALUES(self)


_FRAME_VALUES = attrgetter(*(each.name for each in fields(Frame)))


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """Where a stack's calls are within their modules. It means something only in one build."""

    places: tuple[tuple[str, str], ...]
    """The module and offset of each frame that is not the system's, innermost first."""
    decisive: int
    """How many places another crash must start with to be the same."""
    is_stripped: bool
    """Whether the stack came without a name for its innermost frame."""
    build_id: str | None = None
    """That of the innermost place's module."""
    commit: str | None = None
    version: str | None = None
    system: str | None = None
    processor: str | None = None


class NamedFrame(NamedTuple):
    """A frame as a debug file gives it."""

    function: str
    file: str | None
    line: int | None


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a debug file came from. It may be shown in public, so it names no host or folder."""

    source: Literal["folder", "server", "release"]
    file: str | None = None
    release: str | None = None
    platform: str | None = None
    """The platform that it was chosen for, where the trace has no build id to choose it by."""


@dataclass(frozen=True, slots=True)
class Names:
    """What debug files say of a crash's addresses."""

    frames: Mapping[str, tuple[NamedFrame, ...]]
    """For each call's key, its function after any that were inlined there."""
    origins: tuple[Origin, ...]


@dataclass(frozen=True, slots=True)
class Crash:
    """The primary crash of a text. Stacks run from the innermost frame outwards."""

    format: str | None
    """The reporting tool's key, or None for a crash that is reported without a trace."""
    kind: str
    """The tool's own word: `SIGSEGV`, `heap-use-after-free`, `KeyError`."""
    fault: Fault
    signature: str
    """A hash that is equal for equal crashes, whatever their addresses, paths and lines."""
    top: str | None = None
    message: str | None = None
    frames: tuple[Frame, ...] = ()
    other_stacks: Mapping[str, tuple[Frame, ...]] = field(default_factory=dict)
    """Stacks that explain the fault: `allocated`, `freed`, `previous` (in a race)."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """Short findings by key; docs/formats.md lists the keys."""
    files: tuple[str, ...] = ()
    """Paths of the dumps and reproducers that the tool says it wrote."""
    others: tuple["Crash", ...] = ()
    """Different crashes in the same text."""
    source: str = ""
    """A bounded excerpt that parses to this same crash, kept for re-indexing."""
    fingerprints: tuple[Fingerprint, ...] = ()
    """That of its stack, and those of any stripped captures of the same crash."""
    names: Names | None = None
    """What debug files added to its stacks, kept for re-indexing."""

    @property
    def meaningful_frames(self) -> tuple[Frame, ...]:
        """The named frames that are not plumbing."""
        return tuple(frame for frame in self.frames if frame.function and not frame.skipped)

    @property
    def top_frame(self) -> Frame | None:
        named = (frame for frame in self.frames if frame.function == self.top)
        return next(named, None) if self.top else None

    @property
    def is_stripped(self) -> bool:
        """Whether the innermost frame that may be the program's own has no name."""
        own = (frame for frame in self.frames if frame.lacks_symbol or not frame.skipped)
        return next(own, Frame()).lacks_symbol


@dataclass(frozen=True, slots=True)
class ParseOptions:
    """A repository's settings that change what is found, and therefore its signatures."""

    plumbing: tuple[str, ...] = ()
    """Globs for further functions that are never to blame."""
    ignored_formats: frozenset[str] = frozenset()
