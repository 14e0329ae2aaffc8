"""The parts of a long log that are worth parsing."""

from collections.abc import Iterator

from bot.crash.patterns import PatternFilter

MAX_PARSED = 384 * 1024
"""Characters parsed of any one text. The rest is only searched, which is a hundred times faster."""
_CHUNK = 16 * 1024
# A report's banner may lie a little above the line that was found, and its stacks well below.
_AROUND = (0, 1, -1, 2, 3)


def excerpt(text: str, triggers: PatternFilter) -> str:
    """`text` if it is short; else its two ends, and the surroundings of what the triggers find.

    Each trigger's first and last find are kept, the rarest trigger's before the others', so
    thousands of handled exceptions cannot crowd out the one banner that announces the crash.
    """
    if len(text) <= MAX_PARSED:
        return text
    bounds = list(_chunk_bounds(text))
    finds: dict[int, list[int]] = {}
    for number, (start, end) in enumerate(bounds):
        for trigger in triggers.matching(_without_colours(text[start:end])):
            finds.setdefault(trigger, []).append(number)
    wanted = [0, len(bounds) - 1]
    for numbers in sorted(finds.values(), key=len):
        wanted += [number + step for number in (numbers[0], numbers[-1]) for step in _AROUND]
    distinct = [number for number in dict.fromkeys(wanted) if 0 <= number < len(bounds)]
    kept = set(distinct[: MAX_PARSED // _CHUNK])
    return "".join(
        text[slice(*bounds[number])] + ("" if number + 1 in kept else "\n\n")
        for number in sorted(kept)
    )


def _chunk_bounds(text: str) -> Iterator[tuple[int, int]]:
    """Chunks that end where a line does, unless the line is longer than half of one."""
    start = 0
    while start < len(text):
        end = text.rfind("\n", start + _CHUNK // 2, start + _CHUNK) + 1 or start + _CHUNK
        yield start, end
        start = end


def _without_colours(chunk: str) -> str:
    first, *rest = chunk.split("\x1b[")
    return first + "".join([piece.partition("m")[2] for piece in rest])
