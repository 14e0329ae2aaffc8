"""Shortens a long text to the parts that decide which crash it reports.

Parsing takes seconds a megabyte, and searching a hundredth of that. So a long text is cut into
pieces and each is searched for landmarks: the lines by which the formats find a report and choose
among its threads. The pieces with a landmark are kept, with their surroundings.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from heapq import heapify, heappop, heappush
from itertools import groupby, islice
from typing import NamedTuple

from bot.crash import modules
from bot.crash.formats import all_formats
from bot.crash.formats.toolkit.threads import DYING_CALLS, WAITING_CALL
from bot.crash.patterns import Pattern, PatternSet, encode
from bot.crash.traceless import OUTPUT

MAX_PARSED = 256 * 1024
"""How many characters of any one text are parsed."""
_PIECE = 2048
# A text whose line breaks are escaped or lost is cut at the next best place.
_BREAKS = ("\n", "\r", "\\n", "<br />", "<br>", ",")
_PLAIN_SPELLINGS = {
    "\r\n": "\n", "\r": "\n", "<br />": "\n", "<br>": "\n", "&quot;": '"', '\\"': '"',
    "\t": " ", "\xa0": " ",
}  # fmt: skip
# The line that opens an exception or a warning, unless it is another's cause.
_EXCEPTION = r"(?:^|[^:>\s]\s+|(?:[^dy]|[^b]y):\s+)\s*[\w.$]*(?:Exception|Error|Warning)(?:: |\r?$)"
_MAX_REMEMBERED_LINES = 100_000
_MAX_REPEATS = 8
_MAX_THREADS_CHECKED = 8
_MAX_RUNNING = 64

# Pieces are kept in order of their cost, which grows with each step away from a landmark.
_STEP_IN_STACK = 1
_STEP_TO_NEXT_STACK = 8
_STEP_IN_OTHER_TEXT = 16
_MAX_COST = 256


class _Piece(NamedTuple):
    """A part of a text, `text[start:end]`."""

    start: int
    end: int
    opens_stack: bool
    """Whether it begins with a heading. If not, it continues the stack of the piece before."""


class _Patterns(NamedTuple):
    """What the formats search a long text for."""

    landmarks: PatternSet
    through_last_heading: Pattern
    thread: Pattern
    waiting_thread: Pattern


def excerpt(text: str, limit: int = MAX_PARSED) -> str:
    """`text` if it fits in `limit` characters, else the parts of it that give the same crash."""
    if len(text) <= limit:
        return text
    pieces = list(_cut(text))
    finds = _search(text[piece.start : piece.end] for piece in pieces)
    kept = _choose(text, pieces, finds, limit)
    names = [name for each in all_formats() for name in each.crashed_thread_names(_plain(kept))]
    for name in list(dict.fromkeys(names))[:_MAX_REPEATS]:
        finds.append([n for n, piece in enumerate(pieces) if name in text[piece.start : piece.end]])
    return _choose(text, pieces, finds, limit) if names else kept


@cache
def _patterns() -> _Patterns:
    formats = all_formats()
    landmarks = [source for each in formats for source in (*each.triggers, *each.landmarks)]
    landmarks += [*DYING_CALLS, *modules.LANDMARKS, OUTPUT.source, r"(?:Exception|Error)(?:: |$)"]
    heading = "|".join(each.thread_heading for each in formats if each.thread_heading)
    thread = "|".join(each.thread_heading for each in formats if each.infers_crashed_thread)
    return _Patterns(
        PatternSet([f"(?m){source}" for source in dict.fromkeys(landmarks)], by_words=True),
        Pattern(rf"(?m)(?s:.*)(?:{heading}|{_EXCEPTION})"),
        Pattern(thread),
        Pattern(rf"(?m)(?:{thread})(?:.*\n){{1,3}}?.*{WAITING_CALL}"),
    )


def _cut(text: str) -> Iterator[_Piece]:
    """The text in pieces. Each ends above its last heading, so that short stacks stay whole."""
    through_last_heading = _patterns().through_last_heading
    start = 0
    while start < len(text):
        window = text[start : start + _PIECE]
        line_break = next((each for each in _BREAKS if each in window), window[-1])
        first_line, _, _ = window.partition(line_break)
        heading_end = through_last_heading.length(window)
        if (cut := window.rfind(line_break, 0, heading_end)) < 0:
            cut = window.rfind(line_break)
        end = start + cut + len(line_break)
        yield _Piece(start, end, heading_end > 0 and through_last_heading.length(first_line) > 0)
        start = end


def _search(pieces: Iterator[str]) -> list[list[int]]:
    """The numbers of the pieces that hold each landmark, and of those with a running thread.

    A line counts only the first few times, so one real error stands out among many warnings.
    """
    finds: defaultdict[int, list[int]] = defaultdict(list)
    running: list[int] = []
    seen: Counter[bytes] = Counter()
    for number, piece in enumerate(pieces):
        for landmark in _patterns().landmarks.matching(_plain(_rare_lines(piece, seen))):
            finds[landmark].append(number)
        if len(running) < _MAX_RUNNING and _has_running_thread(piece):
            running.append(number)
    return [*finds.values(), running]


def _plain(text: str) -> str:
    """`text` without colours, common escapes or runs of spaces. Far quicker than cleaning."""
    for spelling, plain in _PLAIN_SPELLINGS.items():
        if spelling[0] in text:
            text = text.replace(spelling, plain)
    first, *rest = text.split("\x1b[")
    text = first + "".join([part.partition("m")[2] for part in rest])
    while "  " in text:
        text = text.replace("    ", " ").replace("  ", " ")
    return text


def _rare_lines(piece: str, seen: Counter[bytes]) -> str:
    """The lines that few earlier pieces held, numbers aside. Counts them in `seen`."""
    if len(seen) > _MAX_REMEMBERED_LINES:
        seen.clear()
    lines = dict.fromkeys(piece.split("\n"))
    shapes = encode("\n".join(lines)).translate(None, b"0123456789abcdef").split(b"\n")
    seen.update(set(shapes))
    pairs = zip(lines, shapes, strict=True)
    return "\n".join([line for line, shape in pairs if seen[shape] <= _MAX_REPEATS])


def _has_running_thread(piece: str) -> bool:
    """Whether more threads begin in `piece` than are found to be waiting."""
    _, _, thread, waiting_thread = _patterns()
    if thread.find(piece) < 0:
        return False
    piece = _plain(piece)
    waiting = list(islice(waiting_thread.finditer(piece), _MAX_THREADS_CHECKED))
    return any(islice(thread.finditer(piece), len(waiting), None))


def _choose(text: str, pieces: Sequence[_Piece], finds: list[list[int]], limit: int) -> str:
    """The cheapest pieces that fit in `limit`, growing outwards from the landmarks and the ends."""
    stack_ends = _stack_ends(pieces)
    queue = [(0, 0), (0, len(pieces) - 1), *(seed for each in finds for seed in _seeds(each))]
    heapify(queue)
    kept: set[int] = set()
    visited: set[int] = set()
    while queue:
        cost, number = heappop(queue)
        if number in visited:
            continue
        # Without both its ends, what is kept of a stack would join another's heading or frames.
        added = {number, *stack_ends[number]} - kept
        limit -= sum(pieces[each].end - pieces[each].start for each in added)
        if limit < 0 or cost > _MAX_COST:
            break
        kept |= added
        visited.add(number)
        for neighbour in {max(number - 1, 0), min(number + 1, len(pieces) - 1)} - visited:
            start, end, _ = pieces[neighbour]
            if not _patterns().landmarks.matching(_plain(text[start:end])):
                # Parsing costs by the line, so short lines cost more.
                step = _STEP_IN_OTHER_TEXT + text.count("\n", start, end) // 16
            else:
                is_same = stack_ends[neighbour] == stack_ends[number]
                step = _STEP_IN_STACK if is_same else _STEP_TO_NEXT_STACK
            heappush(queue, (cost + step, neighbour))
    return "".join(text[pieces[number].start : pieces[number].end] for number in sorted(kept))


def _seeds(numbers: list[int]) -> Iterator[tuple[int, int]]:
    """The cost and number of the pieces at both ends of each run of one landmark's finds.

    Earlier runs are cheaper, since the first of equal traces is the primary one.
    """
    runs = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    for rank, (_, run) in zip(range(0, _MAX_COST, _STEP_TO_NEXT_STACK), runs, strict=False):
        members = [number for _, number in run]
        yield rank, members[0]
        yield rank + _STEP_TO_NEXT_STACK, members[-1]
    yield from ((2 * _STEP_TO_NEXT_STACK, last) for last in numbers[-1:])


def _stack_ends(pieces: Sequence[_Piece]) -> list[tuple[int, int]]:
    """For each piece, the first and the last piece between the headings above and below it."""
    firsts = [number for number, piece in enumerate(pieces) if piece.opens_stack or not number]
    spans = zip(firsts, [*firsts[1:], len(pieces)], strict=True)
    return [(first, end - 1) for first, end in spans for _ in range(first, end)]
