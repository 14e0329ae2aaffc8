"""Rust: panics, stack overflows, aborts and rustc's internal errors, from 2011 to today."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from bot.crash.formats.base import Evidence, Format, Trace
from bot.crash.formats.runs import known, sections
from bot.crash.formats.rust_events import EVENT_PATTERNS, Event, Role, read_events
from bot.crash.formats.rust_frames import read_backtrace
from bot.crash.model import Fault
from bot.crash.patterns import Pattern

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


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    reports = list(_group(read_events(lines)))
    bounds = [*(events[0].start for events in reports), len(lines)]
    for events, (start, end) in zip(reports, pairwise(bounds), strict=True):
        # Where only rustc's closing words survive, what is left of the backtrace is above them.
        is_tail = start == bounds[0] and events[0].role is Role.NOTICE
        yield _trace(lines, events, 0 if is_tail else start, end)
    if not reports:
        yield from _headless(lines)


def _group(events: Iterator[Event]) -> Iterator[list[Event]]:
    """One failure is announced several times: rustc says why, panics, then says that it did."""
    report: list[Event] = []
    for event in events:
        if report and _is_new_failure(report, event):
            yield report
            report = []
        report.append(event)
    if report:
        yield report


def _is_new_failure(report: list[Event], event: Event) -> bool:
    if event.role is not Role.CAUSE:
        return False
    causes = [earlier for earlier in report if earlier.role is Role.CAUSE]
    is_panic_for_bug = len(causes) == 1 and causes[0].is_compiler and event.kind == "panic"
    return bool(causes) and not (is_panic_for_bug and causes[0].kind != "panic")


def _trace(lines: Sequence[str], events: list[Event], start: int, end: int) -> Trace:
    cause = min(events, key=lambda event: event.role)
    evidence = Evidence.ERROR if cause.role is Role.EXIT else Evidence.BANNER
    trace = Trace("rust", cause.kind, cause.fault, evidence, events[0].start, events[-1].end)
    trace.message = cause.message
    trace.facts = known(thread=cause.thread, location=cause.location)
    if cause.fault is Fault.ASSERTION and cause.message:
        trace.facts["assertion"] = cause.message.removeprefix("assertion failed: ")
    if cause.kind.startswith(("SIG", "EXCEPTION_")):
        trace.facts["signal"] = cause.kind
    backtrace = read_backtrace(lines, start, end)
    if backtrace and backtrace.start - trace.end <= _MAX_LINES_TO_BACKTRACE:
        trace.frames = backtrace.frames
        trace.start, trace.end = min(trace.start, backtrace.start), max(trace.end, backtrace.end)
    if any(_is_from_compiler(event) for event in events):
        _describe_compiler(trace, lines, end)
    return trace


def _is_from_compiler(event: Event) -> bool:
    in_compiler = event.location and _COMPILER_SOURCE.search(event.location)
    return bool(event.is_compiler or event.thread == "rustc" or in_compiler)


def _describe_compiler(trace: Trace, lines: Sequence[str], end: int) -> None:
    trace.facts |= {"tool": "rustc", "compiler": "yes"}
    if trace.kind == "panic":
        trace.kind = "internal compiler error"
        trace.fault = Fault.INTERNAL_ERROR if trace.fault is Fault.PANIC else trace.fault
    for note, offset, _ in sections(_NOTE, lines[trace.start : end]):
        found = known(version=note["version"], target=note["target"], compiling=note["item"])
        trace.facts = found | known(**{"pass": note["query"]}) | trace.facts
        trace.files += filter(None, [note["file"]])
        if note["overflow"]:
            trace.fault = Fault.STACK_OVERFLOW
        trace.end = max(trace.end, trace.start + offset + 1)


def _headless(lines: Sequence[str]) -> Iterator[Trace]:
    if (
        first := next((n for n, line in enumerate(lines) if _RUST_FRAME.match(line)), None)
    ) is None:
        return
    backtrace = read_backtrace(lines, max(0, first - _MAX_LINES_TO_BACKTRACE), len(lines))
    if backtrace and len(backtrace.frames) >= _MIN_BARE_FRAMES:
        trace = Trace("rust", "panic", Fault.PANIC, Evidence.FRAMES, backtrace.start, backtrace.end)
        trace.frames = backtrace.frames
        if any((frame.function or "").startswith("rustc_") for frame in trace.frames):
            _describe_compiler(trace, lines, len(lines))
        yield trace


FORMAT = Format(
    triggers=(*EVENT_PATTERNS, r"\d:\s+0x[0-9a-f]+ - ", r"\d: +<*(?:std|core|rustc_\w+)::"),
    parse=parse,
)
