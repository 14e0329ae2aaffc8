"""Removing what logs put before each line."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from bot.crash.cleaning.landmarks import find_starts
from bot.crash.cleaning.streams import untangle
from bot.crash.patterns import Pattern, escape

_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d+)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?"
_DATE = r"(?:\d+[-/.]\d\d?(?:[-/.]\d+)?[T ,]|(?:[A-Z][a-z]{2} ){1,2}\d\d? )"
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|[VDIWEFA])"
_BEFORE_TIME = rf"(?:{_LEVEL} \[|[IWEF]\d{{4}} )"
_PROCESS = r" \d+-\d+(?:/\S+| \S+ \S+ [VDIWEFA])"
_AFTER_TIME = rf"(?: \d+ \d+ [VDIWEFA] [^:]*:| \| {_LEVEL} \||{_PROCESS}| std(?:err|out) [FP])"
_TAG = r"\[[^\[\]]*\]"
_SHAPES = (
    r">+ ?",  # A quotation
    r"\d+> ?",  # A numbered job
    r"#\d+ \d+\.\d+(?: |$)",  # A step and its seconds so far
    rf"{_BEFORE_TIME}?{_DATE}?{_CLOCK}\]?:?{_AFTER_TIME}?(?: |$)",
    r"[VDIWEFA]/[^\s(:][^(:]*(?:\( ?\d+\))?:(?: |$)",  # Level, tag and process
    r"(?:[\w.-]+ )?[\w.:-]+(?:\[[0-9a-fx:]+\])+(?::| <\w+>:)(?: |$)",  # Host, name and process
    r"[A-Za-z][\w.-]+ \|(?: |$)",  # A service in a column
    rf"(?:{_TAG})+:?(?: |$)",
    rf"##{_TAG}",
    r"[a-z]+::?[a-z]+= ?",  # A directive to the build tool
)
_COMMON = Pattern(f"(?:{'|'.join(_SHAPES)})+")
_COMMON_ANYWHERE = Pattern("(?m)^" + _COMMON.source.replace("[^", r"[^\n"))
# Tags that tools open their own lines with.
_OWN_TAG = Pattern(
    r"\[(?:signal |Inline|External Code|Frames |Switching |Current thread|Thread |New |cause\]"
    r"|Previous line|createdump|recovered|0x[0-9a-f]+\]|\.\.\.|error occurred|Managed to|Native to"
    r"|[\d:/.]+:FATAL:)"
)
_PYTHON_START = ('File "', "Traceback", "Exception Group")
_DELIMITERS = (" ", ">", "|", "]", ")", ":")
_PROMPTS = ("(gdb) ", "(lldb) ")
_LABEL = Pattern(r"\d+:|[^\s=#]\S*[\w\]][>|~)\]]|[A-Za-z][\w./-]*\d:")
_NUMBER = Pattern(r" ?(?:0x[0-9a-f]+|\d+)")
_SKELETON = str.maketrans("", "", "0123456789 ")
_MAX_PREFIX = 300
_MAX_LEARNED = 8
_MAX_ROUNDS = 3
_MIN_LABELLED = 4


def strip_prefixes(lines: list[str]) -> tuple[list[str], list[int]]:
    """The lines without prefixes, and where a tool's line begins in each (see `find_starts`).

    Prefixes of a common shape go first. Any other is learned from the text itself, in as many
    rounds as it takes to get through stacked ones.
    """
    if _COMMON_ANYWHERE.find("\n".join(lines)) >= 0:
        lines, starts = untangle(lines, [line and _without_common(line) for line in lines])
    else:
        starts = find_starts(lines)
    for _ in range(_MAX_ROUNDS):
        if not (learned := _learn(lines, starts)):
            break
        bare = [_without_common(line[learned.length(line) :].lstrip()) for line in lines]
        lines, starts = untangle(lines, bare)
    return lines, starts


def _without_common(line: str) -> str:
    length = _COMMON.length(line)
    # A wrapped C++ name may go on with the end of its template parameters.
    if not length or (line[0] == ">" and line.startswith(("::", ",", ")"), length)):
        return line
    own = _OWN_TAG.find(line[:length]) if "[" in line[:length] else -1
    return line[length if own < 0 else own :].lstrip()


def _learn(lines: list[str], starts: list[int]) -> Pattern | None:
    samples: dict[str, set[str]] = {}
    for index, prefix in _before_starts(lines, starts):
        skeleton = prefix.translate(_SKELETON)
        if skeleton in samples or _recurs(prefix, lines, index):
            samples.setdefault(skeleton, set()).add(prefix)
    if not samples and 0 not in starts:
        samples = {label: {label} for label in _labels(lines)}
    shapes = [_shape(prefixes) for prefixes in list(samples.values())[:_MAX_LEARNED]]
    return _compile("|".join(sorted(shapes, key=len, reverse=True))) if shapes else None


def _before_starts(lines: list[str], starts: list[int]) -> Iterator[tuple[int, str]]:
    """Each text that precedes a tool's line, less the margins of pytest and exception groups."""
    for index, start in enumerate(starts):
        if not 0 < start <= _MAX_PREFIX:
            continue
        prefix, text = lines[index][:start], lines[index][start:]
        if text.startswith(_PYTHON_START):
            while f" {prefix}".endswith((" | ", " + ", " E ")):
                prefix = prefix[:-2]
        # In `file.c:12 +0x4 0x5f00`, what precedes the number is no prefix.
        is_parted = prefix.endswith(_DELIMITERS) and not (prefix[-1] == ":" and text[0].isdigit())
        if is_parted and prefix not in _PROMPTS:
            yield index, _uncommon_part(prefix)


@lru_cache(maxsize=256)
def _uncommon_part(prefix: str) -> str:
    """`prefix` less a tail of a common shape, which may differ on other writers' lines."""
    words = prefix.split(" ")
    for count in range(1, min(len(words) - 1, 4)):
        head = " ".join(words[:count]) + " "
        if len(head) + _COMMON.length(prefix[len(head) :]) == len(prefix):
            return head
    return prefix


def _recurs(prefix: str, lines: list[str], index: int) -> bool:
    """Whether a line nearby opens with `prefix` too, give or take its numbers."""
    skeleton = prefix.translate(_SKELETON)
    nearby = lines[max(index - 2, 0) : index] + lines[index + 1 : index + 3]
    heads = (line[: len(prefix) + 8] for line in nearby if line)
    return any(
        head[0].isdigit() == prefix[0].isdigit() and head.translate(_SKELETON).startswith(skeleton)
        for head in heads
    )


def _labels(lines: list[str]) -> Iterator[str]:
    """Where nothing marks a tool's lines: a label, such as `17:`, that opens line after line."""
    for word, run in groupby(line.partition(" ")[0] for line in lines):
        if word and len(list(run)) >= _MIN_LABELLED and _LABEL.fullmatch(word):
            yield f"{word} "


def _shape(prefixes: set[str]) -> str:
    """Any numbers may stand for the samples', unless one number is all that there is to go by."""
    sample = min(prefixes)
    ending = "(?: |$)" if sample.endswith(" ") else ""
    sample = sample.rstrip()
    if len(prefixes) == 1 and sample.rstrip(":").isdigit():
        return escape(sample) + ending
    return f"(?:{_NUMBER.source})".join(map(escape, _NUMBER.split(sample))) + ending


@lru_cache(maxsize=128)
def _compile(source: str) -> Pattern:
    return Pattern(source)
