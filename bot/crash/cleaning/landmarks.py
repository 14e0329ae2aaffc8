"""Where a tool's own line begins, from `data/line-starts.txt`."""

from functools import cache

from bot.crash.datafiles import DATA_DIR, read_lines
from bot.crash.patterns import Pattern


@cache
def _pattern(*kinds: str) -> Pattern:
    entries = (line.partition(": ") for line in read_lines(DATA_DIR / "line-starts.txt"))
    return Pattern("|".join(f"(?:{source})" for kind, _, source in entries if kind in kinds))


def frame_start() -> Pattern:
    return _pattern("frame")


def line_start() -> Pattern:
    return _pattern("frame", "other")


def find_starts(lines: list[str]) -> list[int]:
    """For each line, where in it a tool's line begins, or -1."""
    find = line_start().find
    return [find(line) if line else -1 for line in lines]
