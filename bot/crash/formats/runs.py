"""Runs of frames among other lines, and the messages above them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from bot.crash.formats.frames import number
from bot.crash.formats.scanning import find_lines
from bot.crash.model import Frame
from bot.crash.patterns import Match, Pattern

OPENING = r'(?:^"?|[a-z]: "?)'
"""What may precede a line of a report: nothing, a quotation mark, or "Here is the log: "."""

# Wrapping and interleaved output put a few foreign lines between the frames of one stack.
_MAX_GAP = 4
_MAX_MESSAGE_LINES = 3


@dataclass(slots=True)
class Run:
    """The frames printed in `lines[start:end]`, in the order printed."""

    start: int
    end: int
    frames: list[Frame] = field(default_factory=list)
    indexes: list[int] = field(default_factory=list)
    """The line of each frame."""


class Section(NamedTuple):
    """A heading at `lines[start]`, and what follows up to the next."""

    heading: Match
    start: int
    end: int


def sections(heading: Pattern, lines: Sequence[str]) -> list[Section]:
    """Split a text at each line that holds `heading`, which must not match a line break."""
    found: dict[int, Match] = {}
    for index, match in find_lines(heading, lines):
        found.setdefault(index, match)
    return [Section(found[start], start, end) for start, end in pairwise([*found, len(lines)])]


def frame_runs(
    lines: Sequence[str],
    read: Callable[[str], Frame | None],
    ends_run: Callable[[str], object],
) -> Iterator[Run]:
    """Each stack whose frames `read` knows. A line that `ends_run` separates two stacks."""
    run: Run | None = None
    gap = 0
    for index, line in enumerate(lines):
        if not line:
            continue
        if frame := read(line):
            run = run or Run(index, index)
            run.frames.append(frame)
            run.indexes.append(index)
            run.end, gap = index + 1, 0
        elif run and ((gap := gap + 1) > _MAX_GAP or ends_run(line)):
            yield run
            run = None
    if run:
        yield run


def lines_above(lines: Sequence[str], index: int, floor: int, count: int) -> list[int]:
    """The indexes of up to `count` lines with text above `index`, nearest first, from `floor`."""
    reach = max(floor, index - 2 * count)
    return [above for above in range(index - 1, reach - 1, -1) if lines[above]][:count]


def join_message(lines: Sequence[str]) -> str | None:
    """The start of a message that spans lines, as one line. A blank line ends it."""
    kept: list[str] = []
    for line in lines[: _MAX_MESSAGE_LINES + 1]:
        if text := line.strip():
            kept.append(text)
        elif kept:
            break
    return " ".join(kept[:_MAX_MESSAGE_LINES]) or None


def line_number(digits: str) -> int | None:
    """A printed line number. Runtimes print 0 for one that they do not know."""
    return number(digits) or None


def known(**facts: str | None) -> dict[str, str]:
    """The facts that have a value."""
    return {key: value for key, value in facts.items() if value}
