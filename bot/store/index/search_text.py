"""What the dashboard's search sees of a report, and the terms that a query stands for."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.crash.model import Crash
from bot.crash.patterns import Pattern
from bot.crash.symbols import demangle, native_name

SEARCHED_FRAMES = 10
"""How many innermost frames a search sees. Outer ones are much the same in every crash."""
MAX_TERMS = 12

_MAX_NAME = 200
_FRAME_START = Pattern(r"(?:(?:frame )?#\d+:? |\d+: |at )(?:0x[0-9a-fA-F]+ )?(?:in |- |\S+`)?")
_PYTHON_FRAME = Pattern(r'File "([^"]+)", line \d+,? in (\S+)')
_MANAGED_FRAME = Pattern(r"at (?:\(wrapper [^)]*\) )?([^ (]+\.[^ (]+) ?\(.*")
_TYPE_ARGUMENTS = Pattern(r"`\d+|\[[^\]]*\]|<[^<>]*>+$")
_CALL = Pattern(
    r'([^=!|"]*?[\w>\]]\(.*\))(?: const| noexcept)*(?: (?:at|from|in) .*| \S*[/\\.+].*)?'
)
_PATH = Pattern(r"(.*[/\\])?([^/\\]+\.[A-Za-z]\w{0,5})(?:(?::\d+)*|\(\d+(?:,\d+)?\))")
_RUST_HASH = Pattern(r"::h[0-9a-f]{16}\w*$")
_NUMBER = Pattern(r"\W*(?:0x[0-9a-f]+|\d+)\W*")
_AROUND_A_WORD = "`'\"\u2018\u2019\u201c\u201d*,;:"


class Field(NamedTuple):
    """A searched part of a report."""

    name: str
    text: str


def searched_fields(title: str, crash: Crash) -> Iterator[Field]:
    """The parts, the most telling first."""
    frames, facts = crash.meaningful_frames, crash.facts
    functions = list(dict.fromkeys(frame.function or "" for frame in frames))[:SEARCHED_FRAMES]
    paths = [facts.get("location", "").rstrip("0123456789:")]
    paths += (frame.file or frame.module or "" for frame in frames[:SEARCHED_FRAMES])
    assertion, message = facts.get("assertion", ""), crash.message or ""
    fields = [
        *(Field("function", name[:_MAX_NAME]) for name in functions),
        Field("assertion", assertion),
        Field("message", message if message != assertion else ""),
        *(Field("file", path) for path in dict.fromkeys(map(_tail, filter(None, paths)))),
        Field("pass", facts.get("pass", "")[:_MAX_NAME]),
        Field("kind", crash.kind),
        Field("title", title[:_MAX_NAME]),
    ]
    return (Field(name, " ".join(text.split())) for name, text in fields if text)


def search_text(title: str, crash: Crash) -> str:
    return "\n".join(field.text for field in searched_fields(title, crash)).casefold()


def search_terms(query: str, crash: Crash | None = None) -> list[str]:
    """What a report must hold to match. `crash` is what the parser found in the query.

    Whatever a tool prints around a name or an assertion, and the index leaves out, is dropped.
    """
    query = " ".join(query.split())
    if crash and crash.format and (terms := _of_crash(crash)):
        return _tidy(terms)
    if frame := _PYTHON_FRAME.fullmatch(query):
        return _tidy([_word(frame[1]), frame[2]])
    if frame := _MANAGED_FRAME.fullmatch(query):
        return _tidy(_TYPE_ARGUMENTS.sub(" ", frame[1].rpartition("/")[2]).split())
    if start := _FRAME_START.length(query):
        query = query[start:].replace(" (", "(", 1) or query
    call = None if _is_file_and_line(query) else _CALL.fullmatch(query)
    if call and (name := native_name(call[1])):
        return _tidy([name])
    if _RUST_HASH.search(query) and (name := native_name(query)):
        return _tidy([name])
    return _tidy([_word(word) for word in query.split()])


def _is_file_and_line(query: str) -> bool:
    """Whether it is like `lexer.cpp(12)`, which would pass for a call."""
    return " " not in query and _PATH.fullmatch(query) is not None


def _of_crash(crash: Crash) -> list[str]:
    if assertion := crash.facts.get("assertion"):
        return [" ".join(assertion.split())[:_MAX_NAME]]
    # Sizes, indexes and addresses differ from one report of a crash to the next.
    words = [word for word in (crash.message or "").split() if not _NUMBER.fullmatch(word)]
    place = crash.top or crash.facts.get("location")
    return words or ([_word(place)] if place else [])


def _word(word: str) -> str:
    word = demangle(word.strip(_AROUND_A_WORD) or word)
    if path := _PATH.fullmatch(word):
        return f"/{path[2]}" if path[1] else path[2]  # Build folders differ by machine.
    return (native_name(word) or word) if "::" in word else word


def _tail(path: str) -> str:
    return "/" + "/".join(path.replace("\\", "/").strip("/").split("/")[-3:])[-_MAX_NAME:]


def _tidy(terms: list[str]) -> list[str]:
    """The longest terms first, since those rule out most reports."""
    distinct = dict.fromkeys(term.casefold() for term in terms)
    return sorted(distinct, key=len, reverse=True)[:MAX_TERMS]
