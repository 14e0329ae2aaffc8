"""Rust: panics, stack overflows, aborts and rustc's internal errors, from 2011 to today."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise

from bot.crash import signals
from bot.crash.formats.base import Certainty, Format, Stack, Trace
from bot.crash.formats.toolkit import native, scan
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Match, Pattern

_NOTE = Pattern(
    r"(?m)^(?:note: )?rustc (?P<version>\d\S*)(?: \(.*\))?(?: running on (?P<target>\S+))?$"
    r"|^#0 \[(?P<query>\w+)\] (?:[^`\n]*`(?P<item>[^`\n]+)`)?"
    r"|please attach the file at `(?P<file>[^`\n]+)`"
    r"|(?P<overflow>rustc unexpectedly overflowed its stack)"
)
_COMPILER_SOURCE = Pattern(
    r"(?:compiler[/\\]rustc_|\blib(?:rustc|syntax)\w*[/\\]|\bsrc[/\\](?:comp|rustc)[/\\])"
)
_RUST_FRAME = Pattern(r"\d+: (?:0x[0-9a-f]+ - \S*::|<*(?:std|core|alloc|rustc_\w+)(?:\[\w+\])?::)")
_MAX_LINES_TO_BACKTRACE = 30
_MIN_BARE_FRAMES = 3


class _Role(IntEnum):
    """What an announcement adds to its report."""

    CAUSE = 1
    FOLLOW_UP = 2
    """A panic with nothing to say, raised to stop after an error was printed."""
    NOTICE = 3
    """rustc's closing words, the same for every bug."""
    EXIT = 4
    """How the process ended."""


@dataclass(slots=True)
class _Event(Trace):
    """One announcement of a failure. The one with the lowest role becomes its report's trace."""

    role: _Role = _Role.CAUSE
    is_compiler: bool = False


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    reports = _group(_events(lines))
    bounds = [*(events[0].start for events in reports), len(lines)]
    for events, (start, end) in zip(reports, pairwise(bounds), strict=True):
        # Where only rustc's closing words survive, what is left of the backtrace is above them.
        is_tail = start == bounds[0] and events[0].role is _Role.NOTICE
        yield _trace(lines, events, 0 if is_tail else start, end)
    if not reports:
        yield from _headless(lines)


def _group(events: Iterator[_Event]) -> list[list[_Event]]:
    """The announcements of each failure: rustc says why, panics, then says that it did."""
    reports: list[list[_Event]] = []
    for event in events:
        if not reports or _is_new_failure(reports[-1], event):
            reports.append([])
        reports[-1].append(event)
    return reports


def _is_new_failure(report: list[_Event], event: _Event) -> bool:
    if event.role is not _Role.CAUSE:
        return False
    causes = [earlier for earlier in report if earlier.role is _Role.CAUSE]
    is_panic_for_bug = len(causes) == 1 and causes[0].is_compiler and event.kind == "panic"
    return bool(causes) and not (is_panic_for_bug and causes[0].kind != "panic")


def _trace(lines: Sequence[str], events: list[_Event], start: int, end: int) -> Trace:
    trace = min(events, key=lambda event: event.role)
    trace.start, trace.end = events[0].start, events[-1].end
    if trace.fault is Fault.ASSERTION and trace.message:
        trace.facts["assertion"] = trace.message.removeprefix("assertion failed: ")
    backtrace = _backtrace(lines, start, end)
    if backtrace and backtrace.start - trace.end <= _MAX_LINES_TO_BACKTRACE:
        trace.attach(backtrace)
    if any(_is_from_compiler(event) for event in events):
        _describe_compiler(trace, lines, end)
    return trace


def _is_from_compiler(event: _Event) -> bool:
    in_compiler = _COMPILER_SOURCE.search(event.facts.get("location", ""))
    return bool(event.is_compiler or event.facts.get("thread") == "rustc" or in_compiler)


def _describe_compiler(trace: Trace, lines: Sequence[str], end: int) -> None:
    trace.facts |= {"tool": "rustc", "compiler": "yes"}
    if trace.kind == "panic":
        trace.kind = "internal compiler error"
        trace.fault = Fault.INTERNAL_ERROR if trace.fault is Fault.PANIC else trace.fault
    for note, offset, _ in scan.sections(_NOTE, lines[trace.start : end]):
        earlier = dict(trace.facts)
        trace.note(version=note["version"], target=note["target"])
        trace.note(compiling=note["item"], pass_=note["query"])
        trace.facts |= earlier
        trace.files += filter(None, [note["file"]])
        if note["overflow"]:
            trace.fault = Fault.STACK_OVERFLOW
        trace.end = max(trace.end, trace.start + offset + 1)


def _headless(lines: Sequence[str]) -> Iterator[Trace]:
    """The trace of a backtrace without its announcement."""
    first = next((n for n, line in enumerate(lines) if _RUST_FRAME.match(line)), None)
    if first is None:
        return
    backtrace = _backtrace(lines, max(0, first - _MAX_LINES_TO_BACKTRACE), len(lines))
    if backtrace and len(backtrace.frames) >= _MIN_BARE_FRAMES:
        trace = scan.bare_trace("rust", backtrace, "panic", Fault.PANIC)
        if any((frame.function or "").startswith("rustc_") for frame in trace.frames):
            _describe_compiler(trace, lines, len(lines))
        yield trace


# The lines by which a program, rustc or Cargo announces a failure.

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


def _panic(event: _Event, match: Match, lines: Sequence[str]) -> None:
    """Read the form since 1.73: `panicked at src/main.rs:1:2:`, and the message below."""
    below = _message_lines(lines, event.end)
    event.note(location=match["location"])
    event.end += 0 if match["rest"] else len(below)
    _set_panic_message(event, match["rest"] or scan.join_message(below))


def _quoted_panic(event: _Event, match: Match, lines: Sequence[str]) -> None:
    """Read the older `panicked at 'message', src/main.rs:1`, whose message may span lines."""
    quoted = [match["rest"], *lines[event.end : event.end + _MAX_QUOTE_LINES]]
    for count, line in enumerate(quoted):
        if ends := list(_QUOTE_END.finditer(line)):
            event.facts["location"], event.end = ends[-1][1], event.end + count
            message = scan.join_message([*quoted[:count], line[: ends[-1].start()]])
            return _set_panic_message(event, message)
        if count and line.startswith(_MESSAGE_END):
            break
    return _set_panic_message(event, match["rest"].removesuffix(",").removesuffix("'"))


def _hooked_panic(event: _Event, match: Match, lines: Sequence[str]) -> None:
    """Read the panic hook of color-eyre and color-backtrace."""
    fields = dict(line.partition(":")[::2] for line in lines[event.end : event.end + 3])
    event.note(location=fields.get("Location", "").strip())
    event.end = min(event.end + 2, len(lines))
    _set_panic_message(event, fields.get("Message", "").strip())


def _compiler_bug(event: _Event, match: Match, lines: Sequence[str]) -> None:
    event.is_compiler = True
    event.kind, event.fault = "internal compiler error", Fault.INTERNAL_ERROR
    message = match["rest"]
    if source := _SOURCE_PREFIX.match(message):
        event.facts["location"], message = source[1], message[source.end() :]
    if message and not _GENERIC_BUG.match(message):
        event.message = message
    else:
        event.role = _Role.NOTICE


def _overflow(event: _Event, match: Match, lines: Sequence[str]) -> None:
    event.kind, event.fault = "stack overflow", Fault.STACK_OVERFLOW


def _allocation(event: _Event, match: Match, lines: Sequence[str]) -> None:
    event.kind, event.fault, event.message = "out of memory", Fault.OUT_OF_MEMORY, match[0]


def _runtime_error(event: _Event, match: Match, lines: Sequence[str]) -> None:
    event.role, event.message = _Role.FOLLOW_UP, match["rest"].removesuffix(", aborting")
    event.kind, event.fault = "fatal runtime error", Fault.ABORT
    if event.message == "stack overflow":
        event.kind, event.fault, event.message = event.message, Fault.STACK_OVERFLOW, None


def _compiler_signal(event: _Event, match: Match, lines: Sequence[str]) -> None:
    event.kind, event.fault = signals.from_name(match["signal"]) or (match["signal"], Fault.UNKNOWN)
    event.note(signal=event.kind if event.kind.startswith(("SIG", "EXCEPTION_")) else None)
    event.is_compiler = True


def _exit(event: _Event, match: Match, lines: Sequence[str]) -> None:
    _compiler_signal(event, match, lines)
    event.role, event.certainty = _Role.EXIT, Certainty.ERROR
    event.is_compiler = match["program"].removesuffix(".exe").endswith("rustc")


def _message_lines(lines: Sequence[str], start: int) -> Sequence[str]:
    below = lines[start : start + _MAX_QUOTE_LINES]
    ends = (n for n, line in enumerate(below) if line.startswith(_MESSAGE_END) or (n and not line))
    # With no end in sight, the lines after the first may be the reporter's own.
    return below[: next(ends, 1 if len(below) == _MAX_QUOTE_LINES else len(below))]


def _set_panic_message(event: _Event, message: str | None) -> None:
    if message and _EMPTY_PANIC.match(message):
        event.role = _Role.FOLLOW_UP
    elif message and message.lower().startswith("assertion"):
        event.fault = Fault.ASSERTION
    event.message = None if not message or message.startswith(("Box", "~Any")) else message


_READERS: dict[str, Callable[[_Event, Match, Sequence[str]], None]] = {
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
_PATTERNS = [(Pattern(source), reader) for source, reader in _READERS.items()]
_ANY_EVENT = Pattern("|".join(_READERS))


def _events(lines: Sequence[str]) -> Iterator[_Event]:
    """Each announcement, in order."""
    for _, index, _ in scan.sections(_ANY_EVENT, lines):
        for pattern, describe in _PATTERNS:
            if match := pattern.search(lines[index]):
                event = _Event("rust", index, index + 1, "panic", Fault.PANIC)
                event.note(thread=match.groupdict().get("thread"))
                describe(event, match, lines)
                yield event
                break


# Backtraces, in the syntax of every release.

_NUMBERED = Pattern(r"^\d+:\s+(?:0x[0-9a-f]+(?:\s+-\s+|$)|\S*::|<|[\w.$@]+$)")
_PLACE = Pattern(r"at (.+?):(\d+)(?::\d+)?$")
# Before 1.0, a symbol ended in a hash with a few more characters, or in a hash and a version.
_OLD_HASH = Pattern(r"::(?:h[0-9a-f]{16,}\w{0,4}|_[0-9a-f]{12,16}\w{0,3})(?:::v?_?\d[\w.]*)?$")
_OLD_METHOD = Pattern(r"(?:__extensions__::)?meth_?\d+::|__extensions__::")
_MAX_GAP = 3


def _backtrace(lines: Sequence[str], start: int, end: int) -> Stack | None:
    """The first backtrace in `lines[start:end]`."""
    stack: Stack | None = None
    gap = 0
    for index in range(start, end):
        line = lines[index]
        if stack and len(stack.frames) > 1 and line.startswith(("0: ", "stack backtrace:")):
            break
        if frame := _read_frame(line):
            stack = stack or Stack(index, index)
            stack.add(frame, index)
        elif not stack or not line:
            continue
        elif line.startswith("at ") and (place := _PLACE.match(line)):
            file, number = place[1], scan.line_number(place[2])
            stack.frames[-1] = replace(stack.frames[-1], file=file, line=number)
        elif (gap := gap + 1) > _MAX_GAP:
            break
        else:
            continue
        stack.end, gap = index + 1, 0
    return stack


def _read_frame(line: str) -> Frame | None:
    if line[:1].isdigit() and _NUMBERED.find(line) == 0:
        name, address = line.partition(":")[2].lstrip(), None
        if name.startswith("0x"):
            name, address = name.partition("- ")[2].lstrip(), native.hexadecimal(name.split()[0])
        is_nameless = name in ("", "<unknown>") or name.startswith("fn 0x")
        return Frame(None if is_nameless else _without_old_marks(name), address=address)
    # The first runtime, and rustc's signal handler today, print through backtrace_symbols.
    if "0x" in line and (frame := native.execinfo_frame(line) or native.darwin_frame(line)):
        return replace(frame, function=frame.function and _without_old_marks(frame.function))
    return None


def _without_old_marks(name: str) -> str:
    if name.startswith(("_ZN", "__ZN")) and (path := _old_path(name)):
        name = _OLD_METHOD.sub("", path)
    return _OLD_HASH.sub("", name)


def _old_path(symbol: str) -> str | None:
    """Decode `_ZN3str4find17_9397a03c2e16f8243_06E`, whose hash today's demanglers would keep."""
    rest = symbol.partition("ZN")[2]
    parts = []
    while digits := len(rest) - len(rest.lstrip("0123456789")):
        stop = digits + int(rest[: min(digits, 4)])
        parts.append(rest[digits:stop])
        rest = rest[stop:]
    is_old = rest == "E" and len(parts) > 2 and parts[-1].startswith(("_0", "v0"))
    return "::".join(parts[:-2]) if is_old else None


FORMAT = Format(
    name="Rust",
    triggers=(*_READERS, r"\d:\s+0x[0-9a-f]+ - ", r"\d: +<*(?:std|core|rustc_\w+)::"),
    parse=parse,
    plumbing=("llvm", "rust", "native"),
    advice={
        "reproducer": "Post the code that triggers this, inline or as a playground or repository "
        "link, and the output of `rustc -Vv`.",
        "backtrace": "Run again with `RUST_BACKTRACE=1` and paste the whole output.",
    },
    identifies_compilers=True,
)
