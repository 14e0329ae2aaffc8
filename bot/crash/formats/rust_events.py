"""The lines by which a Rust program, rustc or Cargo announces a failure."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from bot.crash import signals
from bot.crash.formats.runs import join_message, sections
from bot.crash.model import Fault
from bot.crash.patterns import Match, Pattern


class Role(IntEnum):
    """What an announcement adds to its report. The lowest describes the report."""

    CAUSE = 1
    ECHO = 2
    """A panic with nothing to say, raised to stop after an error was printed."""
    NOTICE = 3
    """rustc's closing words, the same for every bug."""
    EXIT = 4
    """How the process ended."""


@dataclass(slots=True)
class Event:
    """One announcement, in `lines[start:end]`."""

    start: int
    end: int
    role: Role = Role.CAUSE
    kind: str = "panic"
    fault: Fault = Fault.PANIC
    message: str | None = None
    location: str | None = None
    thread: str | None = None
    is_compiler: bool = False


_THREAD = r"(?:thread|task) (?:'(?P<thread>[^'\n]*)'|<\w+>|[0-9a-f]+)(?: \(\d+\))?"
_QUOTE_END = Pattern(r"', +(\S[^']*?:\d+)(?::\d+)?")
_SOURCE_PREFIX = Pattern(r"(\S+\.rs:\d+)(?::\d+)?: ")
_EMPTY_PANIC = Pattern(
    r"(?:Box<(?:dyn )?Any>|Box|~Any|explicit (?:failure|panic)|aborting due to `-Z treat-err.*"
    r"|(?:receiving|sending) on (?:a )?closed channel|killed by linked failure"
    r"|panic in a (?:function that cannot unwind|destructor during cleanup))$"
)
_GENERIC_BUG = Pattern(r"unexpected (?:failure|panic)|the following error was constructed")
_MESSAGE_END = ("note: ", "stack backtrace:", "error: ", "thread '", "task '", "Location: ")
_MAX_QUOTE_LINES = 8


def _panic(event: Event, match: Match, lines: Sequence[str]) -> None:
    """Since 1.73: `panicked at src/main.rs:1:2:`, and the message below."""
    below = _message_lines(lines, event.end)
    event.thread, event.location = match["thread"] or None, match["location"]
    event.end += 0 if match["rest"] else len(below)
    _set_panic_message(event, match["rest"] or join_message(below))


def _quoted_panic(event: Event, match: Match, lines: Sequence[str]) -> None:
    """Before: `panicked at 'message', src/main.rs:1`, with any number of lines in the quotes."""
    event.thread = match["thread"] or None
    quoted = [match["rest"], *lines[event.end : event.end + _MAX_QUOTE_LINES]]
    for count, line in enumerate(quoted):
        if ends := list(_QUOTE_END.finditer(line)):
            event.location, event.end = ends[-1][1], event.end + count
            return _set_panic_message(
                event, join_message([*quoted[:count], line[: ends[-1].start()]])
            )
        if count and line.startswith(_MESSAGE_END):
            break
    return _set_panic_message(event, match["rest"].removesuffix(",").removesuffix("'"))


def _hooked_panic(event: Event, match: Match, lines: Sequence[str]) -> None:
    """The panic hook of color-eyre and color-backtrace."""
    fields = dict(line.partition(":")[::2] for line in lines[event.end : event.end + 3])
    event.location = fields.get("Location", "").strip() or None
    event.end = min(event.end + 2, len(lines))
    _set_panic_message(event, fields.get("Message", "").strip())


def _compiler_bug(event: Event, match: Match, lines: Sequence[str]) -> None:
    event.is_compiler = True
    event.kind, event.fault = "internal compiler error", Fault.INTERNAL_ERROR
    message = match["rest"]
    if source := _SOURCE_PREFIX.match(message):
        event.location, message = source[1], message[source.end() :]
    if message and not _GENERIC_BUG.match(message):
        event.message = message
    else:
        event.role = Role.NOTICE


def _overflow(event: Event, match: Match, lines: Sequence[str]) -> None:
    event.kind, event.fault = "stack overflow", Fault.STACK_OVERFLOW
    event.thread = match["thread"] or None


def _allocation(event: Event, match: Match, lines: Sequence[str]) -> None:
    event.kind, event.fault, event.message = "out of memory", Fault.OUT_OF_MEMORY, match[0]


def _runtime_error(event: Event, match: Match, lines: Sequence[str]) -> None:
    event.role, event.message = Role.ECHO, match["rest"].removesuffix(", aborting")
    event.kind, event.fault = "fatal runtime error", Fault.ABORT
    if event.message == "stack overflow":
        event.kind, event.fault, event.message = event.message, Fault.STACK_OVERFLOW, None


def _compiler_signal(event: Event, match: Match, lines: Sequence[str]) -> None:
    cause = signals.from_name(match["signal"])
    event.kind, event.fault = match["signal"], cause.fault if cause else Fault.UNKNOWN
    event.is_compiler = True


def _exit(event: Event, match: Match, lines: Sequence[str]) -> None:
    _compiler_signal(event, match, lines)
    event.role = Role.EXIT
    event.is_compiler = match["program"].removesuffix(".exe").endswith("rustc")
    if cause := signals.from_name(event.kind):
        event.kind = cause.kind


def _message_lines(lines: Sequence[str], start: int) -> Sequence[str]:
    below = lines[start : start + _MAX_QUOTE_LINES]
    ends = (n for n, line in enumerate(below) if line.startswith(_MESSAGE_END) or (n and not line))
    # With no end in sight, the lines after the first may be the reporter's own.
    return below[: next(ends, 1 if len(below) == _MAX_QUOTE_LINES else len(below))]


def _set_panic_message(event: Event, message: str | None) -> None:
    if message and _EMPTY_PANIC.match(message):
        event.role = Role.ECHO
    elif message and message.lower().startswith("assertion"):
        event.fault = Fault.ASSERTION
    event.message = None if not message or message.startswith(("Box", "~Any")) else message


_Reader = Callable[[Event, Match, Sequence[str]], None]
_READERS: dict[str, _Reader] = {
    rf"(?:(?:{_THREAD}|task) (?:failed|panicked) at|panicked at|upcall fail) '(?P<rest>.*)": (
        _quoted_panic
    ),
    rf"(?:{_THREAD} )?panicked at (?P<location>[^'\n]+?\.rs:\d+):\d+:? ?(?P<rest>.*)": _panic,
    r"The application panicked \(crashed\)": _hooked_panic,
    r"error: internal compiler error(?:\[E\d+\])?:? ?(?P<rest>.*)": _compiler_bug,
    r"(?:compiler unexpectedly panicked|compiler hit an unexpected failure path"
    r"|query stack during panic:)(?P<rest>)": _compiler_bug,
    rf"{_THREAD} (?:has overflowed its stack|ran out of stack)": _overflow,
    r"memory allocation of \d+ bytes failed": _allocation,
    r"fatal runtime error: (?P<rest>.+)": _runtime_error,
    r"rustc interrupted by (?P<signal>SIG[A-Z]+)": _compiler_signal,
    r"rocess didn't exit successfully: `(?P<program>[^\s`]+).*\((?:signal: \d+|exit code: 0x\w+), "
    r"(?P<signal>SIG(?:SEGV|BUS|ILL|ABRT|FPE|TRAP)|STATUS_(?:ACCESS|STACK|HEAP|ILLEGAL)\w+)": _exit,
}
EVENT_PATTERNS = tuple(_READERS)
_PATTERNS = [(Pattern(source), reader) for source, reader in _READERS.items()]
_ANY_EVENT = Pattern("|".join(EVENT_PATTERNS))


def read_events(lines: Sequence[str]) -> Iterator[Event]:
    """Each announcement, in order."""
    for _, index, _ in sections(_ANY_EVENT, lines):
        for pattern, describe in _PATTERNS:
            if match := pattern.search(lines[index]):
                event = Event(index, index + 1)
                describe(event, match, lines)
                yield event
                break
