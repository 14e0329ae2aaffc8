"""Maintainers' globs and regular expressions, both matched in linear time."""

from collections.abc import Iterable
from functools import lru_cache

from bot.crash.patterns import Pattern, escape


def check_pattern(pattern: str) -> None:
    """Raises `ValueError`, with the reason, unless RE2 accepts the pattern."""
    try:
        Pattern(pattern).search("")
    except ValueError as error:
        reason = str(error).rpartition(f"{pattern!r}: ")[2]
        raise ValueError(f"not an RE2 regular expression ({reason})") from None


def search(pattern: str, text: str) -> str | None:
    """The first match. `^` and `$` apply to each line."""
    found = _by_line(pattern).search(text)
    return found[0] if found else None


def matching(globs: tuple[str, ...], values: Iterable[str | None]) -> str | None:
    """The first value that one of the globs covers whole, in any letter case.

    Only `*` and `?` are special, since brackets are common in function names.
    """
    pattern = _any_of(globs)
    return next((value for value in values if value and pattern.fullmatch(value)), None)


@lru_cache(maxsize=1024)
def _by_line(pattern: str) -> Pattern:
    return Pattern(f"(?m){pattern}")


@lru_cache(maxsize=1024)
def _any_of(globs: tuple[str, ...]) -> Pattern:
    choices = (escape(glob).replace(r"\*", ".*").replace(r"\?", ".") for glob in globs)
    return Pattern(f"(?is){'|'.join(choices)}")
