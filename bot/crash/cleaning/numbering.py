"""Removing the line numbers of `cat -n`, an editor or a log viewer."""

from itertools import pairwise

from bot.crash.patterns import Match, Pattern

_NUMBERED = Pattern(r"(?m)(?:^ *\d{1,9}(?:\t.*)?(?:\n|\z)){2,}")
# Apple's frames are numbered too, and some viewers part their columns with tabs.
_FRAME_COLUMNS = Pattern(r"\s*[A-Za-z?][\w.+ -]{2,}\s+0x[0-9a-f]{8}")


def strip_line_numbers(text: str) -> str:
    """Drop each count that rises line by line and is set off by a tab."""
    return _NUMBERED.sub(_unnumbered, text) if "\t" in text else text


def _unnumbered(block: Match) -> str:
    rows = [line.partition("\t") for line in block[0].removesuffix("\n").split("\n")]
    is_count = all(int(below[0]) == int(above[0]) + 1 for above, below in pairwise(rows))
    if not is_count or all(_FRAME_COLUMNS.match(rest) for _, _, rest in rows[:3]):
        return block[0]
    return "".join(f"{rest}\n" for _, _, rest in rows)
