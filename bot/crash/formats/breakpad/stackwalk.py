"""The output of Breakpad's minidump_stackwalk and of rust-minidump."""

from collections.abc import Iterator, Sequence

from bot.crash import signals
from bot.crash.formats.base import Stack, Trace
from bot.crash.formats.toolkit import native, scan, threads
from bot.crash.model import Frame
from bot.crash.patterns import Pattern

_THREAD = r"Thread \d+ (?:\S.* )?"
_PARTS = {
    "reason": r"Crash reason: +(?:[A-Z]{3,}|0x|Unhandled C|Out of Mem)",
    "crashed": rf"{_THREAD}\(crashed\)",
    # Machine-readable output: the reason, the address and the crashed thread's number.
    "piped": r"\bCrash\|[^|\n]+\|0x[0-9a-f]+\|\d+",
}
TRIGGERS = (*_PARTS.values(), r"Found by: (?:given as|call frame|previous frame|stack scan)")
_ANY_PART = scan.any_part(_PARTS)
_REASON = Pattern(r"Crash(?: reason: |\|)([^|]+)")
_ACCESS = Pattern(r"_(READ|WRITE|EXEC)\b")
_REQUESTED = ("DUMP_REQUESTED", "Simulated Exception")
_OTHER_THREAD = Pattern(r"Thread \d+\b")
_FRAME = Pattern(r"\d{1,4} (?:0x[0-9a-f]+|([^!]+) \+ 0x[0-9a-f]+|([^!]+)!(\S.*))")
_SOURCE = Pattern(r" \[([^\[\]]+) : (\d+)(?: \+ 0x[0-9a-f]+)?\]$")
_FACTS = (
    Pattern(r"Crash(?: address: |\|[^|]+\|)(?P<address>0x[0-9a-f]+)"),
    Pattern(r"Thread \d+ (?P<thread>\S.*) \(crashed\)"),
)
_PROCESSOR = Pattern(r"(?m)^CPU(?:: |\|)(?P<arch>\w+)")
_PIPED_COLUMNS = 7


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    reports = list(scan.find_reports(_ANY_PART, lines, openers=("reason", "piped")))
    if not reports and not any(line == "No crash" or "did not crash)" in line for line in lines):
        stacks = list(scan.find_stacks(_frame, lines))
        # With a heading for each thread and none marked, the crashed one was left out.
        if not any(_OTHER_THREAD.match(lines[stack.start - 1]) for stack in stacks):
            yield from threads.unannounced("breakpad", lines, stacks)
    for report in reports:
        trace = Trace("breakpad", report.first, report.last + 1)
        if found := _REASON.search(lines[report.first]):
            if is_requested(found[1]):
                continue
            add_reason(trace, found[1])
        trace.attach(_crashed_stack(lines, report))
        trace.facts |= scan.facts_in("\n".join(lines[report.first : report.last + 2]), _FACTS)
        trace.facts |= scan.facts_in("\n".join(lines[report.start : report.first]), [_PROCESSOR])
        yield trace


def is_requested(reason: str) -> bool:
    """Whether the process asked for the dump, and ran on."""
    return any(words in reason for words in _REQUESTED)


def add_reason(trace: Trace, reason: str) -> None:
    """Decode a reason such as `SIGSEGV / SEGV_MAPERR` or `EXCEPTION_ACCESS_VIOLATION_READ`."""
    trace.set_cause(signals.from_text(_ACCESS.sub("", reason)))
    trace.message = None if reason == trace.kind else reason
    trace.note(access=next(iter(_ACCESS.findall(reason)), None))


def _crashed_stack(lines: Sequence[str], report: scan.Report) -> Stack | None:
    if (index := report.parts.get("piped")) is not None:
        prefix = lines[index].rpartition("|")[2] + "|"
        return scan.first_stack(lambda line: _piped_frame(line, prefix), lines, index, report.end)
    stack = scan.first_stack(_frame, lines, report.last, report.end)
    between = lines[report.last + 1 : stack.start] if stack else ()
    return None if any(map(_OTHER_THREAD.match, between)) else stack


def _frame(line: str) -> Frame | None:
    """Read `1 module!name(int) [file.cc : 7 + 0x4]`, `1 module + 0x1f` or `1 0x4f2a`."""
    if not line[0].isdecimal() or not (found := _FRAME.fullmatch(line)):
        return None
    if found[1]:
        offset = native.hexadecimal(line.rpartition(" ")[2])
        return native.make_frame("", found[1], module_offset=offset)
    symbol, location = found[3], ""
    if source := _SOURCE.search(symbol):
        symbol, location = symbol[: source.start()], f"{source[1]}:{source[2]}"
    return native.make_frame(symbol.replace("<name omitted>", ""), found[2], location)


def _piped_frame(line: str, thread_prefix: str) -> Frame | None:
    """Read `thread|frame|module|name|file|line|offset`."""
    if not line.startswith(thread_prefix) or len(columns := line.split("|")) != _PIPED_COLUMNS:
        return None
    _, _, module, symbol, file, number, distance = columns
    offset = native.hexadecimal(distance) if module and not symbol else None
    return native.make_frame(symbol, module, f"{file}:{number}" if file else "", None, offset)
