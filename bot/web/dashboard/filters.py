"""The filters that the dashboard's templates use."""

from collections.abc import Callable, Sequence
from datetime import datetime

from markupsafe import Markup, escape

from bot.crash.patterns import Pattern
from bot.crash.patterns import escape as literal
from bot.triage.comment import escape as escaping
from bot.triage.comment import wording

_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600))
_SEPARATOR = Pattern(r"::|[./]")
_CONTEXT = 80
_CAUSES = {"catch-up": "catching up", "requeue": "news of its group, source or symbols"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun + 's'}"


def day(time: datetime) -> str:
    return f"{time.day} {time:%b} {time.year}"


def age(time: datetime, now: datetime) -> str:
    seconds = int((now - time).total_seconds())
    for unit, length in _UNITS:
        if seconds >= 2 * length:
            return counted(seconds // length, unit)
    return counted(max(1, seconds // 60), "minute")


def clip(text: str, limit: int = 300) -> str:
    """One line of a reporter's text, without the characters that reorder or hide a page's."""
    line = escaping.printable(text[: limit * 4])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def symbol(name: str) -> Markup:
    """A function's name, which may wrap between its parts."""
    return Markup(_SEPARATOR.sub(lambda separator: f"{separator[0]}<wbr>", str(escape(clip(name)))))


def highlight(text: str, terms: Sequence[str]) -> Markup:
    """A reporter's text with each of the terms marked, from shortly before the first."""
    line, pattern = escaping.printable(text), Pattern(f"(?i){'|'.join(map(literal, terms))}")
    start = max(0, pattern.find(line) - _CONTEXT)
    line = ("…" if start else "") + clip(line[start:])
    parts, end = [], 0
    for found in pattern.finditer(line):
        parts += [escape(line[end : found.start()]), Markup("<mark>{}</mark>").format(found[0])]
        end = found.end()
    return Markup().join([*parts, line[end:]])


def cause(key: str) -> str:
    """A job's cause in words: `issue_comment.created` becomes `comment created`."""
    event = key.replace("issue_comment.", "comment ").replace("issues.", "issue ")
    return _CAUSES.get(key, event)


FILTERS: dict[str, Callable[..., object]] = {
    "age": age,
    "base_name": wording.base_name,
    "cause": cause,
    "clip": clip,
    "counted": counted,
    "day": day,
    "headline": wording.headline,
    "highlight": highlight,
    "markdown_text": escaping.text,
    "symbol": symbol,
    "thousands": "{:,}".format,
    "tool": wording.tool_name,
}
