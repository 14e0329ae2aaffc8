"""Whose a version is, by the words before it, its label and the heading above it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from bot.crash.patterns import Pattern
from bot.triage.versions.names import Names
from bot.triage.versions.words import (
    CUES,
    FILLERS,
    PARTS,
    PLATFORMS,
    SECTIONS,
    SELF,
    UNITS,
    VERSION,
    words_of,
)

_HEADING = Pattern(r"#{1,6} .*|[-* ]*\*\*[^*]+\*\*:?|[^:]*[:?](?: *\(.*\))?|[A-Z][A-Za-z ]{1,30}")
_NOT_A_VALUE = ("$", "```", "~~~", "<", "--", "==")
_SKIPPED = FILLERS | VERSION | SELF | PARTS
_NAMING_LABELS = {"name", "package", "identifier", "path", "process", "vendor"}


class Evidence(IntEnum):
    """Why a version is taken for the project's, weakest first."""

    FOREIGN = 0
    """It is something else's."""
    NONE = 1
    PROSE = 2
    """A sentence gives it no owner: "crashes on 4.2"."""
    PART = 3
    """Its label may mean the project: "Engine version"."""
    NAME = 4
    """It follows the project's name."""
    LABEL = 5
    """Its label or heading says so."""
    FIELD = 6
    """It is in the field that the config names."""


def is_apples_compiler(text: str) -> bool:
    """Whether a text names Apple's build of clang, which has version numbers of its own."""
    return "Apple clang" in text or "Apple LLVM" in text


@dataclass(frozen=True)
class Place:
    """What surrounds a version in a report."""

    before: str
    after: str
    above: Sequence[str]
    """The lines before its own that are not blank, nearest first."""

    @cached_property
    def words(self) -> list[str]:
        """Those before it in its sentence."""
        return words_of(self.before if "e.g. " in self.before else self.before.rpartition(". ")[2])

    @property
    def following(self) -> list[str]:
        return words_of(self.after[:40]) if self.after.lstrip(" ])")[:1].isalpha() else []

    @property
    def is_value(self) -> bool:
        """Whether it comes straight after a label."""
        return self.before.rstrip(" \t*`").endswith((":", "|", "：", "="))  # noqa: RUF001


@dataclass(frozen=True, slots=True)
class Heading:
    words: Sequence[str] = ()
    is_adjacent: bool = False
    """Whether the version is on the first line under it."""


@dataclass(frozen=True, slots=True)
class Owners:
    """Tells the project's versions from others. `field` is the words of the configured label."""

    names: Names
    field: list[str]

    def heading(self, place: Place) -> Heading:
        """The label on a version's own line if that announces one, else the heading above."""
        label, colon, _ = place.before.partition(":")
        if colon and self._announced(words := words_of(label)) >= Evidence.LABEL:
            return Heading(words, is_adjacent=True)
        lines = (line for line in place.above if not line.startswith(_NOT_A_VALUE))
        for distance, line in enumerate(lines):
            if (self.field and words_of(line) == self.field) or _HEADING.fullmatch(line):
                reaches = distance == 0 or line.startswith(("#", "**"))
                return Heading(words_of(line) if reaches else (), distance == 0)
        return Heading()

    def evidence(self, place: Place, heading: Heading) -> Evidence:
        words, following = place.words, place.following
        if is_apples_compiler(place.before):
            return Evidence.FOREIGN
        if following[:1] == ["of"]:
            return max(self._owner(following[1:end], is_value=False) for end in (2, 3))
        if following and following[0] in UNITS:
            return Evidence.NONE
        owner = self._owner(words, is_value=place.is_value)
        announced = self._announced(heading.words)
        is_bare = all(word in VERSION or word[0].isdigit() for word in words)
        if words and is_bare and announced is not Evidence.FIELD and self._continues_other(place):
            return Evidence.FOREIGN
        if announced >= Evidence.PART:
            return self._in_field(place, heading, owner, announced)
        is_under_other = announced is Evidence.FOREIGN and heading.is_adjacent
        if is_under_other and (is_bare or owner <= Evidence.PROSE):
            return Evidence.FOREIGN
        if owner is Evidence.NONE and following and following[0] in CUES | FILLERS:
            return Evidence.PROSE
        return owner

    def _in_field(
        self, place: Place, heading: Heading, owner: Evidence, announced: Evidence
    ) -> Evidence:
        if owner is not Evidence.FOREIGN:
            return max(announced, owner) if heading.is_adjacent or owner > Evidence.NONE else owner
        # The first value may call the project by a name that we do not know, such as an acronym.
        is_first = heading.is_adjacent and not any(map(str.isdigit, place.before))
        is_explicit = announced is Evidence.FIELD or self.names.occur_in(heading.words)
        is_trusted = is_first and (is_explicit or not self.names)
        return announced if is_trusted and not self._is_platform(place.words) else owner

    def _owner(self, before: Sequence[str], *, is_value: bool) -> Evidence:
        """Whose a version is by the words before it, read backwards up to a name or a verb."""
        words, passed = list(before), set[str]()
        while words and not self.names.ending(words):
            is_listed = words[-1][0].isdigit() and "." in words[-1]
            if not (words[-1] in _SKIPPED or is_listed or (is_value and words[-1] in CUES)):
                break
            passed.add(words.pop())
        is_labelled = is_value and bool(passed & VERSION)
        if self.names.ending(words):
            return Evidence.LABEL if is_labelled else Evidence.NAME
        if words and words[-1] not in CUES:
            may_be_project = is_labelled and not self.names and not self._is_platform(words)
            return Evidence.PART if may_be_project else Evidence.FOREIGN
        if passed & VERSION and self._is_platform(words[-2:]):  # "A driver in version 2.1".
            return Evidence.FOREIGN
        if passed & PARTS:
            return Evidence.PART if is_labelled and not passed & PLATFORMS else Evidence.FOREIGN
        if is_labelled:
            return Evidence.LABEL
        return Evidence.PROSE if words or passed else Evidence.NONE

    def _announced(self, label: Sequence[str]) -> Evidence:
        """Whose version a label or a heading announces."""
        if label and label == self.field:
            return Evidence.FIELD
        rest = set(self.names.removed_from(label)) - FILLERS - CUES - SELF
        if not rest & VERSION:
            return Evidence.FOREIGN if rest and rest <= PLATFORMS else Evidence.NONE
        rest -= VERSION
        if not rest or (rest <= PARTS and self.names.occur_in(label)):
            return Evidence.LABEL
        may_be_project = rest <= PARTS or (not self.names and len(rest) <= 2)
        return Evidence.PART if may_be_project and not rest & PLATFORMS else Evidence.FOREIGN

    def _continues_other(self, place: Place) -> bool:
        """Whether a bare "Version" belongs to what the line above names, such as a browser."""
        above = next(iter(place.above), "").strip("= ")
        label, colon, value = above.partition(":")
        words = words_of(label)
        if not words or self.names.occur_in(words_of(above)):
            return False
        if not colon:
            is_name = all(word[0].isupper() for word in above.split()) and above[-1].isalnum()
            is_name |= PLATFORMS.issuperset(words)
            return (
                is_name and (CUES | SECTIONS).isdisjoint(words) and not _SKIPPED.issuperset(words)
            )
        if words[-1] in _NAMING_LABELS:
            return bool(self.names)
        if any(map(str.isdigit, value)) and "browser" not in words:
            return place.words == ["release"] and self._is_platform(words_of(value))
        return self._is_platform(words)

    def _is_platform(self, words: Sequence[str]) -> bool:
        return not PLATFORMS.isdisjoint(self.names.removed_from(words[-3:]))
