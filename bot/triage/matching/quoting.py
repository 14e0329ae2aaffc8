"""Names and messages as a match's reason quotes them."""

from collections.abc import Sequence

from bot.triage.comment.escape import shorten

_MOST_LISTED = 3


def code(text: str) -> str:
    plain = text.replace("`", "'")
    return f"`{shorten(plain, 60)}`"


def listed(names: Sequence[str]) -> str:
    return ", ".join(code(_shortened(name)) for name in names[:_MOST_LISTED])


def _shortened(name: str) -> str:
    """A long function name without its namespaces."""
    separator = "::" if "::" in name else "."
    return separator.join(name.split(separator)[-2:]) if len(name) > 40 else name
