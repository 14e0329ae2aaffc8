"""Fatal errors in Node.js and V8: failed checks, exhausted memory and native stacks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.crash.formats.base import Evidence, Trace
from bot.crash.formats.frames import darwin_frame, execinfo_frame
from bot.crash.formats.runs import frame_runs, known, sections
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Match, Pattern

TRIGGERS = (
    r"FATAL ERROR: ",
    r"Fatal (?:error in|JavaScript|javascript|process)",
    r"\[\d+\]: .* at \S+\.(?:cc|h):\d",
    r"\.(?:cc|h):\d+:\S.*: Assertion ",
    r"\d: (?:0x)?[0-9A-Fa-f]+ (?:node|v8)::",
    r"- Native stack trace -",
)
_BANNER = Pattern(
    r"(?m)FATAL ERROR: (?P<fatal>.*(?:Allocation failed|out of memory|v8::|napi_|Error::|Handle).*)"
    r"|^(?:# *)?Fatal (?P<memory>(?i:javascript|process) (?:OOM|out of memory|invalid).*)"
    r"|^(?:# *)?Fatal error in (?P<file>\S*), line (?P<line>\d+)$"
    # Unlike libc, Node puts no space between the line and the function.
    r"|(?P<source>\S+\.(?:cc|h):\d+):[^\s\d].*: Assertion [`'](?P<assertion>.*)' failed"
    r"|\[\d+\]: .* at (?P<place>\S+\.(?:cc|h):\d+)$"
)
_FRAME = Pattern(r"\d+: (?:0x[0-9a-f]+|[0-9A-F]{8,16})(?:\s+|$)(.*?)\s*(?:\[([^\[\]]+)\])?$")
_ADDRESSLESS_FRAME = Pattern(r"\d+: (.*?) \[([^\[\]]+)\]$")
_NODE_FRAME = Pattern(r"(?m)^\d+: (?:0x)?[0-9A-Fa-f]+ (?:node|v8)::|-+ Native stack trace -")
_FAILED_CHECK = Pattern(r"(?:Debug check|Check|Assertion) failed: (.*?)\.?$")
_MAX_LINES_TO_STACK = 40


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    """Each fatal error, or failing that a native stack that lost its banner."""
    reports = sections(_BANNER, lines)
    for banner, start, end in reports:
        if trace := _report(banner, lines, start, end):
            yield trace
    for _, first, _ in [] if reports else sections(_NODE_FRAME, lines)[:1]:
        trace = Trace("node", "abort", Fault.ABORT, Evidence.ERROR, first, first)
        _add_stack(trace, lines, len(lines))
        if trace.frames:
            yield trace


def _report(banner: Match, lines: Sequence[str], start: int, end: int) -> Trace | None:
    trace = Trace("node", "fatal error", Fault.INTERNAL_ERROR, Evidence.BANNER, start, start + 1)
    trace.message = banner["fatal"] or banner["memory"] or banner["assertion"]
    if not trace.message:
        trace.end = min(start + 2, end)
        trace.message = "".join(lines[start + 1 : trace.end]).lstrip("# ")
    check = _FAILED_CHECK.match(trace.message)
    if banner["place"] and not check:
        return None
    location = (
        banner["source"]
        or banner["place"]
        or (banner["file"] and f"{banner['file']}:{banner['line']}")
    )
    assertion = check[1] if check else banner["assertion"]
    trace.facts = known(runtime="V8", runtime_fault="yes", location=location, assertion=assertion)
    if banner["source"] or banner["place"]:
        trace.facts["runtime"] = "Node.js"
    if assertion:
        trace.kind, trace.fault, trace.message = "assertion failure", Fault.ASSERTION, assertion
    trace.message = trace.message or None
    _add_stack(trace, lines, end)
    return trace


def _add_stack(trace: Trace, lines: Sequence[str], end: int) -> None:
    runs = frame_runs(lines[trace.end : end], _read_frame, lambda line: "stack trace" in line)
    if (run := next(runs, None)) and run.start <= _MAX_LINES_TO_STACK:
        trace.frames, trace.end = run.frames, trace.end + run.end
    clues = [trace.message or "", *(frame.function or "" for frame in trace.frames[:6])]
    if any(word in clue for clue in clues for word in ("out of memory", "OOM", "OutOfMemory")):
        trace.kind, trace.fault = "out of memory", Fault.OUT_OF_MEMORY
        trace.facts.pop("runtime_fault", None)
        # Whichever allocation came last is no more to blame than those before it.
        trace.frames = [replace(frame, skipped="memory allocation") for frame in trace.frames]


def _read_frame(line: str) -> Frame | None:
    if not (match := _FRAME.match(line) or _ADDRESSLESS_FRAME.match(line)):
        return execinfo_frame(line) or darwin_frame(line)
    function, plus, offset = match[1].rpartition("+")
    if plus and offset.isdecimal() and len(offset) < 16:
        # On Windows the name is that of the nearest exported symbol.
        return Frame(function, offset=int(offset))
    name = None if match[1].startswith("0x") else match[1]
    return Frame(name or None, module=match[2] or None)
