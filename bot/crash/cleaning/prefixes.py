"""Removing what logs put before each line, and untangling the streams that it names."""

from collections import Counter
from functools import lru_cache
from itertools import pairwise

from bot.crash.cleaning.landmarks import find_starts
from bot.crash.patterns import Pattern, escape

_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d+)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?"
_DATE = r"(?:\d+[-/.]\d\d?(?:[-/.]\d+)?[T ,]|(?:[A-Z][a-z]{2} ){1,2}\d\d? )"
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|[VDIWEF])"
_SHAPES = (
    r">+ ?",  # A quotation
    r"\d+> ?",  # A numbered job
    rf"(?:{_LEVEL} \[|[IWEF]\d{{4}} )?{_DATE}?{_CLOCK}\]?:?(?: \d+ \d+ [VDIWEF] [^:]*:| \|)?(?: |$)",
    r"[VDIWEF]/[^\s(:][^(:]*(?:\( ?\d+\))?:(?: |$)",  # Level, tag and process
    r"(?:[\w.-]+ )?[\w.:-]+(?:\[[0-9a-fx:]+\])+(?::| <\w+>:)(?: |$)",  # Host, name and process
    r"[A-Za-z][\w.-]+ \|(?: |$)",  # A service in a column
    r"##\[\w+\]",
)
# A bracketed tag is a prefix unless it is one that tools open their own lines with.
_TAG = r"\[[^\[\]]*\]:?(?: |$)"
_OWN_TAG = Pattern(
    r"\[(?:signal |Inline|External Code|Frames |Switching |Current thread|Thread |New |Previous line"
    r"|createdump|recovered|0x[0-9a-f]+\]|\.\.\.|error occurred|Managed to|Native to|[ xX]\])"
)
_ANY = Pattern(f"(?:{'|'.join(_SHAPES)}|{_TAG}|\\[[^\\[\\]]*\\]\\[[^\\[\\]]*\\])+")
_ANY_LINE = Pattern(f"(?m)^{_ANY.source}")
_TIME = Pattern(r"\d+(?:[-/:.,T]\d+)+")
_NUMBER = Pattern(r" ?(?:0x[0-9a-f]+|\d+)")
_SKELETON = str.maketrans("", "", "0123456789 ")
# These look like prefixes but belong to pytest, exception groups, HotSpot and the debuggers.
_OWN_MARKS = frozenset({"E", "|", "+", "| +", "#", "*", "(gdb)", "(lldb)"})
_MAX_PREFIX = 300
_MAX_LEARNED = 8
_MAX_INTRUSION = 20


def strip_prefixes(lines: list[str]) -> tuple[list[str], list[int]]:
    """The lines without prefixes, and where a tool's line still begins in each (see `find_starts`).

    Prefixes of a common shape go first. Any other is learned from what precedes the frames.
    """
    bare = _strip_common(lines)
    starts = find_starts(bare)
    if learned := _learn(bare, starts):
        bare = _strip_common([_cut(learned, line) for line in bare])
        starts = find_starts(bare)
    if bare is lines:
        return lines, starts
    order = _untangled(lines, bare, starts)
    return [bare[index] for index in order], [starts[index] for index in order]


def _strip_common(lines: list[str]) -> list[str]:
    if _ANY_LINE.find("\n".join(lines)) < 0:
        return lines
    return [line and _without_common(line) for line in lines]


def _without_common(line: str) -> str:
    found = _ANY.match(line)
    if not found:
        return line
    prefix = found[0]
    if "[" in prefix and (own := _OWN_TAG.find(prefix)) >= 0:
        return line[own:]
    return line[len(prefix) :]


def _cut(prefix: Pattern, line: str) -> str:
    found = prefix.match(line)
    return line[found.end() :] if found else line


def _learn(lines: list[str], starts: list[int]) -> Pattern | None:
    """A pattern for the texts that precede a tool's line and also open the line beside it."""
    samples: dict[str, set[str]] = {}
    for index, start in enumerate(starts):
        if not 0 < start <= _MAX_PREFIX:
            continue
        prefix = lines[index][:start].rstrip()
        skeleton = prefix.translate(_SKELETON)
        if skeleton in samples or (prefix not in _OWN_MARKS and _recurs(prefix, lines, index)):
            samples.setdefault(skeleton, set()).add(prefix)
    shapes = [_shape(prefixes) for prefixes in list(samples.values())[:_MAX_LEARNED]]
    return _compile("|".join(sorted(shapes, key=len, reverse=True))) if shapes else None


def _recurs(prefix: str, lines: list[str], index: int) -> bool:
    skeleton = prefix.translate(_SKELETON)
    nearby = lines[max(index - 2, 0) : index] + lines[index + 1 : index + 3]
    heads = (
        line[: len(prefix) + 8] for line in nearby if line[:1].isdigit() == prefix[0].isdigit()
    )
    return any(head and head.translate(_SKELETON).startswith(skeleton) for head in heads)


def _shape(prefixes: set[str]) -> str:
    """Any numbers may stand for the samples', unless a number is all that there is to go by."""
    sample = min(prefixes)
    if len(prefixes) == 1 and sample.rstrip(":").isdigit():
        return escape(sample) + "(?: |$)"
    shape = r" ?(?:0x[0-9a-f]+|\d+)".join(map(escape, _NUMBER.split(sample)))
    return shape + ("(?: |$)" if sample[-1].isalnum() else " ?")


@lru_cache(maxsize=128)
def _compile(source: str) -> Pattern:
    return Pattern(source)


def _untangled(lines: list[str], bare: list[str], starts: list[int]) -> list[int]:
    """An order of the lines in which other streams' lines follow the trace that they interrupt."""
    prefixes = [line[: len(line) - len(rest)] for line, rest in zip(lines, bare, strict=True)]
    order = list(range(len(lines)))
    streams = [prefix and _stream(prefix) for prefix in prefixes]
    votes = Counter(stream for stream, start in zip(streams, starts, strict=True) if start == 0)
    main = max(votes, key=votes.__getitem__, default="")
    own = [index for index, stream in enumerate(streams) if stream == main]
    if not main:
        return order
    intruders: set[int] = set()
    for before, after in pairwise(own):
        between = range(before + 1, after)
        if len(between) <= _MAX_INTRUSION and all(streams[index] for index in between):
            intruders.update(between)
    return sorted(order, key=lambda index: own[-1] + 0.5 if index in intruders else index)


@lru_cache(maxsize=256)
def _stream(prefix: str) -> str:
    """What a prefix says of its writer: all of it but the time and the quotation marks."""
    return _TIME.sub("", prefix).strip("> ")
