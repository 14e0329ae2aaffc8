"""Say what is wrong with a config in one line: the file, the line, the key and the near miss."""

from collections.abc import Sequence
from difflib import get_close_matches

from pydantic_core import ErrorDetails

from bot.triage.comment.escape import shorten

KeyPath = tuple[str | int, ...]

_EXPECTED = {
    "bool_parsing": "expected true or false",
    "bool_type": "expected true or false",
    "dict_type": "expected keys and values",
    "int_parsing": "expected a whole number",
    "int_type": "expected a whole number",
    "missing": "this key is required",
    "model_type": "expected keys and values",
    "string_pattern_mismatch": "expected up to 40 letters, digits and hyphens",
    "string_type": "expected text",
}


class ConfigError(ValueError):
    """A mistake in a config. Its text quotes the file, so Markdown needs it escaped."""


def located(filename: str, line: int | None, problem: str, path: KeyPath = ()) -> ConfigError:
    place = f"{filename}:{line}" if line else filename
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return ConfigError(shorten(": ".join(filter(None, [place, key.lstrip("."), problem])), 600))


def explain(error: ErrorDetails) -> tuple[KeyPath, str]:
    """The key that a validation error is about, and the problem in plain words."""
    path = tuple(part for part in error["loc"] if part != "[key]")
    context = error.get("ctx", {})
    if error["type"] == "unknown":
        hint = _hint(context["word"], context["known"])
        if context["at"] is not None:
            return (*path, str(context["at"])), f"unknown {context['what']}; {hint}"
        return path, f"unknown {context['what']} `{shorten(context['word'], 60)}`; {hint}"
    if error["type"] == "too_long":
        return path, f"more than {context['max_length']} entries"
    message = error["msg"].removeprefix("Value error, ")
    return path, _EXPECTED.get(error["type"], message[0].lower() + message[1:])


def _hint(word: str, known: Sequence[str]) -> str:
    if len(known) == 1:
        return f"did you mean `{known[0]}`?"
    typed = word[:100].lower()
    longer = [each for each in known if len(typed) > 2 and typed in each]
    alike = [name for name in known if name[:1] == typed[:1]]  # `clang` is no slip for `erlang`.
    if near := get_close_matches(typed, alike, n=1, cutoff=0.7) or longer:
        return f"did you mean `{near[0]}`?"
    return f"expected one of: {', '.join(known)}"
