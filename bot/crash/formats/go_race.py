"""Reports of Go's race detector."""

from collections.abc import Sequence

from bot.crash.formats.base import Evidence, Trace
from bot.crash.formats.go_frames import read_stacks
from bot.crash.formats.runs import known, sections
from bot.crash.model import Fault
from bot.crash.patterns import Pattern

RACE_BANNER = "WARNING: DATA RACE"

_SECTION = Pattern(
    r"(?mi)^(?:(?P<previous>previous )?(?P<access>(?:atomic )?(?:read|write))"
    r"(?: at (?P<address>0x[0-9a-f]+))? by (?P<thread>main goroutine|goroutine \d+):"
    r"|goroutine \d+ \(\w+\) created at:|={10})"
)


def read_race(lines: Sequence[str], start: int, end: int) -> Trace:
    """The report that begins at `lines[start]`: the access that was caught, and its rival."""
    trace = Trace("go", "DATA RACE", Fault.RACE, Evidence.BANNER, start, start + 1)
    report = lines[start:end]
    for section, first, last in sections(_SECTION, report):
        if not section["access"]:
            break
        stack = next(read_stacks(report, first + 1, last), None)
        frames, trace.end = (stack.frames, start + stack.end) if stack else ([], start + first + 1)
        if section["previous"]:
            trace.other_stacks["previous"] = frames
            break
        trace.frames = frames
        trace.facts = known(
            access=section["access"].upper(), address=section["address"], thread=section["thread"]
        )
    return trace
