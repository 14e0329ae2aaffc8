"""The reporter's own words."""

from collections.abc import Iterator
from functools import lru_cache

from bot.crash.cleaning import decode
from bot.crash.cleaning.landmarks import line_start
from bot.crash.patterns import Pattern

_MAX_READ = 64 * 1024
_NOT_PROSE = Pattern(
    r"^(?:[>$#@%|{}\[=]|//|/\*|[-*] \[[ xX]\]|_No response_|\*\*[^*]*\*\*:?$|at \S+ ?\(|\d+: )"
    r"|[{};]$|^\S+:\d+(?::\d+)?:? |^\S*\d\d:\d\d|^\S+ \d\d:\d\d:|^[A-Z]/\S+ ?[(:]"
    r"|^(?:error|warning|note|help)(?:\[\w+\])?: |^\w+=|^\d+\.\t"
)
_WORDS = Pattern(r"(?:^|\s)[A-Za-z][a-z']*,? [a-z][a-z']*(?:[\s.,:!?]|$)|[^\x00-\x7f]{4}")
# Tools print a few words beside an address too.
_MANY_WORDS = Pattern(r"(?:[A-Za-z']+[,.]? ){8}")
_MARKUP = Pattern(r"!\[[^\]]*\]\([^)]*\)|\]\([^)\s]*\)|https?://\S+|<img [^>]*>")


def prose_of(text: str) -> str:
    """The sentences of a report, a line of them to a line, without traces, code or markup."""
    return _prose_of(text[:_MAX_READ])


@lru_cache(maxsize=4)  # Finding the crash and matching it both ask.
def _prose_of(text: str) -> str:
    lines = (line.strip() for line in _outside_fences(decode(text)))
    prose = "\n".join(line for line in lines if " " in line and _is_prose(line))
    return _MARKUP.sub("", prose).replace("`", "").replace("**", "").replace("[", "")


def _is_prose(line: str) -> bool:
    if _NOT_PROSE.find(line) >= 0 or line_start().find(line) == 0:
        return False
    return (_MANY_WORDS if "0x" in line else _WORDS).find(line) >= 0


def _outside_fences(text: str) -> Iterator[str]:
    for part in text.replace("\n~~~", "\n```").split("```")[::2]:
        yield from part.split("\n")
