"""Which frames are never to blame, from the lists in `data/plumbing/`."""

from collections.abc import Iterable
from enum import Enum
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from bot.crash.datafiles import DATA_DIR, read_lines
from bot.crash.patterns import PatternSet, escape

_COMMON = "native.txt"
_FIELDS = ("function", "file", "module", "!function", "!file")


class Mode(Enum):
    """What follows from a frame's being plumbing."""

    PLAIN = ""
    BOUNDARY = "boundary"
    """The program was already dying here, so every frame further in is plumbing too."""
    LIBRARY = "library"
    """Blamed after all where the stack holds nothing else."""


class Rule(NamedTuple):
    reason: str
    mode: Mode = Mode.PLAIN


class Globs:
    """Globs in which `*` is the only wildcard, since names hold `?` and `[` themselves."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._exact: dict[str, int] = {}
        self._wild: dict[str, int] = {}
        for index, glob in enumerate(globs):
            (self._wild if "*" in glob else self._exact).setdefault(glob, index)
        self._indexes = list(self._wild.values())

    @cached_property
    def _patterns(self) -> PatternSet:
        sources = ("^" + ".*".join(map(escape, glob.split("*"))) + "$" for glob in self._wild)
        return PatternSet([source.removeprefix("^.*").removesuffix(".*$") for source in sources])

    def first(self, name: str) -> int | None:
        """The position of the first glob that matches `name`."""
        found = self._patterns.matching(name)[:1] if self._wild else []
        indexes = [self._indexes[index] for index in found]
        if name in self._exact:
            indexes.append(self._exact[name])
        return min(indexes, default=None)


class PlumbingList:
    """One file of rules. docs/formats.md describes the syntax."""

    def __init__(self, path: Path) -> None:
        self.formats: list[str] = []
        entries: dict[str, list[tuple[str, Rule]]] = {field: [] for field in _FIELDS}
        rule = Rule("plumbing")
        for line in read_lines(path):
            field, _, value = line.partition(": ")
            if field == "formats":
                self.formats += value.split()
            elif line.startswith("["):
                reason, _, mode = line[1:].partition("]")
                rule = Rule(reason, Mode(mode.strip()))
            elif field in ("module", "file", "!file"):
                entries[field].append((value.lower(), rule))
            elif line.startswith("!"):
                entries["!function"].append((line[1:], rule))
            else:
                entries["function"].append((line, rule))
        self._rules = {field: [rule for _, rule in pairs] for field, pairs in entries.items()}
        self._globs = {field: Globs(glob for glob, _ in pairs) for field, pairs in entries.items()}

    def lookup(self, field: str, value: str | None) -> Rule | None:
        index = self._globs[field].first(value) if value else None
        return None if index is None else self._rules[field][index]


@cache
def _all_lists() -> tuple[PlumbingList, ...]:
    paths = sorted((DATA_DIR / "plumbing").glob("*.txt"), key=lambda p: (p.name == _COMMON, p.name))
    return tuple(map(PlumbingList, paths))


@cache
def _lists(format_key: str) -> tuple[PlumbingList, ...]:
    return tuple(rules for rules in _all_lists() if format_key in rules.formats)


@lru_cache(maxsize=16384)
def rule_for(
    format_key: str, function: str | None, file: str | None, module: str | None
) -> Rule | None:
    """The first rule about a frame's function, else about its file or its module."""
    file = file and file.replace("\\", "/").lower()
    module = module and module.replace("\\", "/").rpartition("/")[2].lower()
    for field, value in (("function", function), ("file", file), ("module", module)):
        for rules in _lists(format_key) if value else ():
            rule = rules.lookup(field, value)
            if rule and not (rules.lookup("!function", function) or rules.lookup("!file", file)):
                return rule
    return None
