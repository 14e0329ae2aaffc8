"""The summary of a minidump that Socorro writes into a new bug report."""

from collections.abc import Iterator, Sequence

from bot.crash.formats.base import Stack, Trace
from bot.crash.formats.breakpad import stackwalk
from bot.crash.formats.toolkit import native, scan
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Pattern

HEADING = Pattern(r"(?m)\bTop \d+ frames?(?: of crashing thread)?:$")
_REASON = Pattern(r"(MOZ_CRASH )?Reason: `*(.*[^`])")
_ASSERTION = Pattern(r"MOZ_\w*ASSERT\((.*?)\)(?: \(.*\))?")
_FRAME = Pattern(r"\d{1,2} (?:(\S+) )?(.+?)(?: (\S+\.\w+:\d+|\S+/\S+\.\w+))?")
_REASON_REACH = 4


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    for _, start, end in scan.sections(HEADING, lines):
        stack = _stack(lines, start + 1, end)
        above = scan.lines_above(lines, start, 0, _REASON_REACH)
        reasons = ((index, found) for index in above if (found := _REASON.match(lines[index])))
        index, reason = next(reasons, (start, None))
        # Profilers list their top frames too.
        if not stack.frames or not (reason or "crashing" in lines[start]):
            continue
        trace = Trace("breakpad", index, stack.end, frames=stack.frames)
        if reason and reason[1]:
            _add_deliberate_crash(trace, reason[2])
        elif reason:
            stackwalk.add_reason(trace, reason[2])
        if not (reason and stackwalk.is_requested(reason[2])):
            yield trace


def _add_deliberate_crash(trace: Trace, message: str) -> None:
    trace.kind, trace.fault, trace.message = "MOZ_CRASH", Fault.ABORT, message
    if failed := _ASSERTION.fullmatch(message):
        trace.kind, trace.fault = "assertion failure", Fault.ASSERTION
        trace.note(assertion=failed[1])


def _stack(lines: Sequence[str], start: int, end: int) -> Stack:
    """The unbroken run of frames from `start`. Inlined calls repeat their caller's number."""
    stack = Stack(start, start)
    for index in range(start, end):
        if frame := _frame(lines[index]):
            stack.add(frame, index)
        elif lines[index] or stack.frames:
            break
    return stack


def _frame(line: str) -> Frame | None:
    """Read `1 module name(int) path/file.cpp:7` or `1 module module@0x1f`."""
    if not (found := _FRAME.fullmatch(line)):
        return None
    module, symbol, location = found.groups()
    if "@0x" not in symbol:
        return native.make_frame(symbol, module.strip("?"), location)
    image, _, offset = symbol.rpartition("@")
    place = (None, native.hexadecimal(offset)) if image else (native.hexadecimal(offset), None)
    return native.make_frame("", module.strip("?"), location, *place)
