"""Finding banners, stacks and facts among the lines of a text."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from bot.crash.formats.base import Evidence, Trace
from bot.crash.formats.frames import number
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Match, Pattern
from bot.crash.signals import Cause

# Lines of other output that may part two frames of one stack. Consecutive numbers vouch for
# more, such as the local variables of `bt full`.
_GAP = 3
_NUMBERED_GAP = 200
_LIBC = (
    "libc.so",
    "libc-2.",
    "libpthread",
    "libthr.",
    "libsystem_platform",
    "linux-vdso",
    "[vdso]",
    "ld-musl",
)
_HANDLER_DEPTH = 8
_EVENT_LOOPS = ("UIApplicationMain", "NSApplicationMain", "-[NSApplication run]", "mono_main")


class Stack(NamedTuple):
    """The frames of `lines[start:end]`."""

    frames: list[Frame]
    start: int
    end: int


class Report(NamedTuple):
    """The lines `start:end`, in which one report's landmarks lie between `first` and `last`."""

    start: int
    end: int
    first: int
    last: int
    marks: dict[str, int]
    """The line of each landmark, by the name of its group."""


def find_lines(
    pattern: Pattern, lines: Sequence[str], start: int = 0, end: int | None = None
) -> Iterator[tuple[int, Match]]:
    """Each match of a multi-line pattern in `lines[start:end]`, with the index of its line."""
    text, position = "\n".join(lines[start:end]), 0
    for found in pattern.finditer(text):
        start += text.count("\n", position, found.start())
        position = found.start()
        yield start, found


def any_landmark(sources: Mapping[str, str]) -> Pattern:
    """The pattern for `find_reports`: a group of the given name for each source."""
    return Pattern("|".join(f"(?P<{name}>{source})" for name, source in sources.items()))


def find_reports(
    landmarks: Pattern, lines: Sequence[str], openers: Container[str] = ()
) -> Iterator[Report]:
    """Split a text where a landmark repeats, so that any of a report's may be missing.

    Each named group of `landmarks` matches a line that a report holds once. Those among
    `openers` come first in their report, so they always split.
    """
    groups: list[dict[str, int]] = []
    seen: set[tuple[str, int]] = set()
    for index, found in find_lines(landmarks, lines):
        name = next(name for name, text in found.groupdict().items() if text)
        if (name, index) in seen:
            continue  # A report for each repeat within one line would read that line for each.
        seen.add((name, index))
        if not groups or name in groups[-1] or name in openers:
            groups.append({})
        groups[-1][name] = index
    starts = [0, *(min(marks.values()) for marks in groups[1:]), len(lines)]
    for marks, (start, end) in zip(groups, pairwise(starts), strict=False):
        yield Report(start, end, min(marks.values()), max(marks.values()), marks)


def find_stacks(
    read: Callable[[str], Frame | None],
    lines: Sequence[str],
    start: int = 0,
    end: int | None = None,
) -> Iterator[Stack]:
    """Each run of frames in `lines[start:end]`. A new one starts where the numbering does."""
    frames: list[Frame] = []
    first = last = gap = 0
    previous = None
    for index, line in enumerate(lines[start:end], start):
        if not line:
            continue
        frame = read(line)
        if frame is None:
            gap += 1
            continue
        position = _position(line)
        if frames and not _continues(previous, position, gap):
            yield Stack(frames, first, last + 1)
            frames = []
        if not frames:
            first = index
        frames.append(frame)
        previous, last, gap = position, index, 0
    if frames:
        yield Stack(frames, first, last + 1)


def _position(line: str) -> int | None:
    word = line.removeprefix("* ").removeprefix("frame ").split(None, 1)[0]
    # WinDbg counts in hexadecimal, which a leading zero gives away.
    return number(word.strip("#:")) if word[0] == "#" or word == "0" or word[0] != "0" else None


def _continues(previous: int | None, position: int | None, gap: int) -> bool:
    if previous is None or position is None:
        return gap <= _GAP
    if position == previous + 1:
        return gap <= _NUMBERED_GAP
    return position >= max(previous, 1) and gap <= _GAP


def facts_in(text: str, patterns: Iterable[Pattern]) -> dict[str, str]:
    """The named groups of each pattern's first match. An earlier pattern wins a shared name."""
    facts: dict[str, str] = {}
    for pattern in patterns:
        if found := pattern.search(text):
            facts = {key: value for key, value in found.groupdict().items() if value} | facts
    return facts


def trace_of(key: str, cause: Cause | None, evidence: Evidence, start: int, end: int) -> Trace:
    """A trace that has only its cause of death so far, if that is known."""
    trace = Trace(key, "crash", Fault.UNKNOWN, evidence, start, end)
    set_cause(trace, cause)
    return trace


def set_cause(trace: Trace, cause: Cause | None) -> None:
    if cause:
        trace.kind, trace.fault = cause.kind, cause.fault
        if cause.kind.startswith("SIG"):
            trace.facts["signal"] = cause.kind


def attach(trace: Trace, stack: Stack | None) -> None:
    """Make `stack` the trace's crashing stack."""
    if stack:
        trace.frames = stack.frames
        trace.start, trace.end = min(trace.start, stack.start), max(trace.end, stack.end)


def skip_handler(frames: list[Frame]) -> list[Frame]:
    """Mark the signal handler of a stack that it printed itself.

    A stripped libc has no name for the trampoline, but it is the first frame of libc's, and
    unlike the start-up code it has the program's frames on both sides.
    """
    in_libc = [(frame.module or "").startswith(_LIBC) for frame in frames]
    if True not in in_libc[:_HANDLER_DEPTH]:
        return frames
    depth = in_libc.index(True)
    is_started = all(
        inside or frame.function in (None, "_start")
        for frame, inside in zip(frames[depth:], in_libc[depth:], strict=True)
    ) and any(frame.function for frame in frames[depth:])
    if depth == 0 or is_started or frames[depth].function not in (None, "__restore_rt"):
        return frames
    handler = [replace(frame, skipped="signal handling") for frame in frames[: depth + 1]]
    return handler + frames[depth + 1 :]


def skip_launch(frames: list[Frame]) -> list[Frame]:
    """Mark whatever started Cocoa's event loop, which is on every stack of the main thread."""
    for depth, frame in enumerate(frames):
        if frame.function and any(loop in frame.function for loop in _EVENT_LOOPS):
            return frames[:depth] + [replace(outer, skipped="start-up") for outer in frames[depth:]]
    return frames
