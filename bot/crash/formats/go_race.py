"""Reports of Go's race detector."""

from collections.abc import Sequence
from itertools import pairwise

from bot.crash.formats.base import Evidence, Trace
from bot.crash.formats.go_frames import read_stacks
from bot.crash.formats.runs import find_lines, known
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
    sections = [start + offset for offset in find_lines(_SECTION, lines[start:end])]
    for first, last in pairwise([*sections, end]):
        section = _SECTION.match(lines[first])
        if not section or not section["access"]:
            break
        stack = next(read_stacks(lines, first + 1, last), None)
        frames, trace.end = (stack.frames, stack.end) if stack else ([], first + 1)
        if section["previous"]:
            trace.other_stacks["previous"] = frames
            break
        trace.frames = frames
        trace.facts = known(
            access=section["access"].upper(), address=section["address"], thread=section["thread"]
        )
    return trace
