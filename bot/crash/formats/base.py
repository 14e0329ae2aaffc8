"""What a trace format declares, and what its parser returns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from bot.crash.model import Fault, Frame
from bot.crash.signals import Cause
from bot.crash.symbols import native_name


class Certainty(IntEnum):
    """How surely a trace shows a crash. The surest becomes the primary trace."""

    FRAMES = 1
    """Only frames: the header was lost, or nothing says that the program died."""
    ERROR = 2
    """An error with its trace, which may have been handled or may follow from another crash."""
    BANNER = 3
    """The tool or runtime announces a crash."""


class Addresses(Enum):
    """Which instructions a tool's addresses are those of."""

    RETURNS = auto()
    """Those that calls return to, from the code that printed the stack outwards."""
    FAULT_THEN_RETURNS = auto()
    """The one that faulted, and then those that calls return to."""
    CALLS = auto()
    """The one that faulted, and then the calls themselves."""


@dataclass(slots=True)
class Stack:
    """The frames printed in `lines[start:end]`."""

    start: int
    end: int
    frames: list[Frame] = field(default_factory=list)
    indexes: list[int] = field(default_factory=list)
    """The line of each frame that came through `add`."""

    def add(self, frame: Frame, index: int) -> None:
        self.frames.append(frame)
        self.indexes.append(index)
        self.end = index + 1


@dataclass(slots=True)
class Trace:
    """The report in `lines[start:end]`, before blame. The other fields are those of `Crash`."""

    format: str
    start: int
    end: int
    kind: str = "crash"
    fault: Fault = Fault.UNKNOWN
    message: str | None = None
    certainty: Certainty = Certainty.BANNER
    frames: list[Frame] = field(default_factory=list)
    """The crashing thread of the root cause, innermost first."""
    origin: Frame | None = None
    """The place and function that the message gives as its own."""
    other_stacks: dict[str, list[Frame]] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    module_lines: set[int] = field(default_factory=set)
    """The lines, anywhere in the text, that gave the frames' modules an address or an id."""

    def cover(self, start: int, end: int) -> None:
        """Extend the report to include `lines[start:end]`."""
        self.start, self.end = min(self.start, start), max(self.end, end)

    def attach(self, stack: Stack | None) -> None:
        """Make `stack` the crashing stack, if there is one."""
        if stack:
            self.frames = stack.frames
            self.cover(stack.start, stack.end)

    def set_cause(self, cause: Cause | None) -> None:
        """Take the kind and fault from the signal or exception code, if it is known."""
        if cause:
            self.kind, self.fault = cause
            self.note(signal=cause.kind if cause.kind.startswith("SIG") else None)

    def note(self, **facts: str | None) -> None:
        """Add the facts that have a value. Write `pass_` for `pass`."""
        self.facts |= {key.rstrip("_"): value for key, value in facts.items() if value}


@dataclass(frozen=True, slots=True)
class Format:
    """One tool's reports: how to find and parse them, and how to treat what they say."""

    name: str
    """The tool's name as people write it."""
    triggers: tuple[str, ...]
    """Patterns that find a line of every report. `parse` runs only on a text that holds one.

    Each needs a literal word or two, and no `^`, since a log's prefix may precede the line.
    """
    parse: Callable[[Sequence[str]], Iterator[Trace]]
    """Yields each report in cleaned lines: no markup, log prefixes, indentation or tabs."""
    normalize: Callable[[str], str] = native_name
    """Strips a function's name of its arguments, type parameters and other decoration."""
    plumbing: tuple[str, ...] = ("native",)
    """The lists in `data/plumbing/` of frames that are never to blame. The first to match wins."""
    advice: Mapping[str, str] = field(default_factory=dict)
    """How to supply each built-in request, in Markdown, by `REQUEST` or by `REQUEST FAULT`."""

    addresses: Addresses = Addresses.RETURNS
    is_checker: bool = False
    """Whether findings are headed by the tool's name and own words, as a sanitizer's are."""
    is_debugger: bool = False
    """Whether its stack stands in when another tool's report of the crash has none."""
    takes_debugger_stack: bool = True
    """False where a native stack would show only the interpreter."""
    identifies_compilers: bool = False
    """Whether `parse` decides the fact `compiler`. If not, `data/compilers.txt` does."""

    landmarks: tuple[str, ...] = ()
    """Patterns for lines, other than triggers, that must be kept when a long text is shortened."""
    thread_heading: str = ""
    """A pattern, without groups, for the line above each thread's frames in a dump."""
    infers_crashed_thread: bool = False
    """Whether `parse` may pick a thread for being the one that is dying, or is not waiting."""
    crashed_thread_names: Callable[[str], Iterable[str]] = lambda text: ()
    """Given a report that names its crashed thread, the words in that thread's heading."""
