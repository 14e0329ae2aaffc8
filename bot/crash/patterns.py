"""Regular expressions for text that strangers wrote: RE2, so matching takes linear time.

This calls the binding under `re2.compile` directly. The wrapper above it builds a generator
and an offset table for each call, which costs several times the match itself on a short line.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import re2

_RE2 = re2._re2.RE2
_ANYWHERE = _RE2.Anchor.UNANCHORED
_AT_START = _RE2.Anchor.ANCHOR_START
_WHOLE = _RE2.Anchor.ANCHOR_BOTH

_Spans = list[tuple[int, int]]


def encode(text: str) -> bytes:
    """UTF-8, with `?` for each lone surrogate, which JSON can carry and UTF-8 cannot."""
    return text.encode("utf-8", "replace")


def escape(literal: str) -> str:
    """A pattern that matches exactly `literal`."""
    return str(_RE2.QuoteMeta(encode(literal)).decode())


def _options() -> Any:
    options = re2.Options()
    options.log_errors = False
    return options


class Match:
    """Like `re.Match`, except that a group which took no part is "" rather than None."""

    __slots__ = ("_data", "_names", "_origin", "_spans")

    def __init__(
        self, data: bytes, spans: _Spans, names: dict[str, int], origin: tuple[int, int] = (0, 0)
    ) -> None:
        self._data = data
        self._spans = spans
        self._names = names
        self._origin = origin  # An earlier position, in bytes and in characters.

    def __getitem__(self, group: int | str) -> str:
        start, end = self._spans[self._names[group] if isinstance(group, str) else group]
        return self._data[start:end].decode()

    def groups(self) -> tuple[str, ...]:
        data = self._data
        return tuple([data[start:end].decode() for start, end in self._spans[1:]])

    def groupdict(self) -> dict[str, str]:
        return {name: self[index] for name, index in self._names.items()}

    def start(self, group: int | str = 0) -> int:
        return self._position(group, 0)

    def end(self, group: int | str = 0) -> int:
        return self._position(group, 1)

    def _position(self, group: int | str, side: int) -> int:
        offset = self._spans[self._names[group] if isinstance(group, str) else group][side]
        if offset < 0:
            return -1
        known_bytes, known_characters = self._origin
        return known_characters + len(self._data[known_bytes:offset].decode())


class Pattern:
    """An RE2 pattern, compiled on first use so that importing a format costs nothing.

    Flags go inline, as in `(?i)`. Look-around and back-references do not exist, and `\\w`,
    `\\d`, `\\s` and `\\b` are ASCII only.
    """

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def _compiled(self) -> Any:
        compiled = _RE2(encode(self.source), _options())
        if not compiled.ok():
            raise ValueError(f"bad pattern {self.source!r}: {compiled.error().decode()}")
        return compiled

    @cached_property
    def _run(self) -> Callable[[Any, bytes, int, int], _Spans]:
        run: Callable[[Any, bytes, int, int], _Spans] = self._compiled.Match
        return run

    @cached_property
    def _names(self) -> dict[str, int]:
        return {name.decode(): index for name, index in self._compiled.NamedCapturingGroups()}

    def search(self, text: str) -> Match | None:
        data = text.encode("utf-8", "replace")
        spans = self._run(_ANYWHERE, data, 0, len(data))
        return Match(data, spans, self._names) if spans[0][0] >= 0 else None

    def match(self, text: str) -> Match | None:
        data = text.encode("utf-8", "replace")
        spans = self._run(_AT_START, data, 0, len(data))
        return Match(data, spans, self._names) if spans[0][0] >= 0 else None

    def fullmatch(self, text: str) -> Match | None:
        data = text.encode("utf-8", "replace")
        spans = self._run(_WHOLE, data, 0, len(data))
        return Match(data, spans, self._names) if spans[0][0] >= 0 else None

    def finditer(self, text: str) -> Iterator[Match]:
        data = encode(text)
        known_bytes = known_characters = 0
        for spans in self._scan(data):
            start = spans[0][0]
            known_characters += len(data[known_bytes:start].decode())
            known_bytes = start
            yield Match(data, spans, self._names, (known_bytes, known_characters))

    def findall(self, text: str) -> list[str]:
        """The first group of each match, or the whole match where there is no group."""
        data = encode(text)
        found = (spans[1] if len(spans) > 1 else spans[0] for spans in self._scan(data))
        return [data[start:end].decode() for start, end in found]

    def sub(self, replacement: str | Callable[[Match], str], text: str) -> str:
        """Replace every match. A string is taken literally: `\\1` means nothing in it."""
        data = encode(text)
        pieces, kept_from = [], 0
        for spans in self._scan(data):
            pieces.append(data[kept_from : spans[0][0]].decode())
            if isinstance(replacement, str):
                pieces.append(replacement)
            else:
                pieces.append(replacement(Match(data, spans, self._names)))
            kept_from = spans[0][1]
        return "".join(pieces) + data[kept_from:].decode() if pieces else text

    def split(self, text: str) -> list[str]:
        """The text between matches; groups are not included."""
        data = encode(text)
        pieces, kept_from = [], 0
        for spans in self._scan(data):
            pieces.append(data[kept_from : spans[0][0]].decode())
            kept_from = spans[0][1]
        return [*pieces, data[kept_from:].decode()]

    def find(self, text: str) -> int:
        """Where the first match begins, or -1. Quicker than `search`."""
        data = text.encode("utf-8", "replace")
        start = self._run(_ANYWHERE, data, 0, len(data))[0][0]
        return start if start <= 0 or len(data) == len(text) else len(data[:start].decode())

    def length(self, text: str) -> int:
        """How many characters at the start of `text` match: 0 if none do."""
        data = text.encode("utf-8", "replace")
        end = self._run(_AT_START, data, 0, len(data))[0][1]
        return max(end, 0) if end <= 0 or len(data) == len(text) else len(data[:end].decode())

    def _scan(self, data: bytes) -> Iterator[_Spans]:
        run, position, size = self._run, 0, len(data)
        while position <= size:
            spans = run(_ANYWHERE, data, position, size)
            start, position = spans[0]
            if start < 0:
                return
            yield spans
            if start == position:
                position += 1
                while position < size and data[position] & 0xC0 == 0x80:
                    position += 1


class PatternSet:
    """Many patterns searched for in one pass."""

    def __init__(self, sources: Sequence[str]) -> None:
        self._sources = sources

    @cached_property
    def _compiled(self) -> Any:
        compiled = re2._re2.Set(_ANYWHERE, _options())
        for source in self._sources:
            if compiled.Add(encode(source)) < 0:
                raise ValueError(f"bad pattern {source!r}")
        if not compiled.Compile():
            raise ValueError("the patterns are too large to be searched for together")
        return compiled

    def matching(self, text: str) -> list[int]:
        """The indexes of the patterns that occur in `text`, ascending."""
        return sorted(self._compiled.Match(encode(text)))


class PatternFilter(PatternSet):
    """A `PatternSet` for long texts and loose patterns.

    One automaton for many patterns with `.*` has more states than RE2 can cache, and then runs
    a hundred times slower. This looks for their literal words, and tries only those it finds.
    """

    @cached_property
    def _compiled(self) -> Any:
        compiled = re2.Filter()
        for source in self._sources:
            compiled.Add(source, _options())
        compiled.Compile()
        return compiled

    def matching(self, text: str) -> list[int]:
        return sorted(self._compiled.Match(encode(text)) or ())
