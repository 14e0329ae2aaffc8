"""Compares stacks without names: within one build, a module and an offset are one instruction."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from bot.crash.formats.toolkit.native import is_library
from bot.crash.model import Fingerprint
from bot.crash.platforms import Platform
from bot.triage.matching.quoting import code
from bot.triage.matching.words import term

_SHOWN = 3
# Three digits of an address, where that is all there is, agree by chance once in 4,096 times.
_FEWEST_ADDRESSES = 3


class Overlap(NamedTuple):
    """The places that two stacks of one build start with."""

    places: Sequence[tuple[str, str]]
    is_decisive: bool
    build: str
    """What shows the build to be the same, in words."""

    def __str__(self) -> str:
        # Once is enough for a module, and a message has room for three offsets.
        modules = [None, *(module for module, _ in self.places)]
        named = (
            offset if module in ("", before) else f"{module}+{offset}"
            for before, (module, offset) in zip(modules, self.places[:_SHOWN], strict=False)
        )
        noun = "offsets" if self.places[1:] else "offset"
        return f"same {noun} {', '.join(map(code, named))} in {self.build}"


def overlap(ours: Sequence[Fingerprint], theirs: Sequence[Fingerprint]) -> Overlap | None:
    """The best overlap of two reports' stacks, or None if no stripped one shares a known build."""
    return max(
        _overlaps(ours, theirs), key=lambda each: (each.is_decisive, len(each.places)), default=None
    )


def have_same_offsets(ours: Sequence[Fingerprint], theirs: Sequence[Fingerprint]) -> bool:
    return any(each.is_decisive for each in _overlaps(ours, theirs))


def of_known_builds(fingerprints: Sequence[Fingerprint]) -> tuple[Fingerprint, ...]:
    return tuple(each for each in fingerprints if each.build_id or each.commit or each.version)


def offset_terms(fingerprints: Sequence[Fingerprint]) -> list[int]:
    """The terms by which a stack finds its like. The last is that of all its decisive places."""
    starts = (each.places[:depth] for each in fingerprints for depth in (_SHOWN, each.decisive))
    return [term("offsets", " ".join(offset for _, offset in start)) for start in starts]


def _overlaps(ours: Sequence[Fingerprint], theirs: Sequence[Fingerprint]) -> Iterator[Overlap]:
    for one, other in product(ours, theirs):
        if (one.is_stripped or other.is_stripped) and (build := _same_build(one, other)):
            shared = _shared(one, other)
            yield Overlap(shared, _is_decisive(shared, one, other), build)


def _same_build(one: Fingerprint, other: Fingerprint) -> str | None:
    """The surest mark of a build that both have, if they agree on it."""
    if one.build_id and other.build_id:
        return f"build {code(one.build_id[:12])}" if one.build_id == other.build_id else None
    platforms = (Platform(each.system, each.processor) for each in (one, other))
    if next(platforms).differs_from(next(platforms)):
        return None
    if one.commit and other.commit:
        short, long = sorted((one.commit, other.commit), key=len)
        return f"a build of commit {code(short[:9])}" if long.startswith(short) else None
    if one.version and one.version == other.version:
        return f"version {code(one.version)}"
    return None


def _shared(one: Fingerprint, other: Fingerprint) -> list[tuple[str, str]]:
    """The places that both start with. People rename a program, and seldom a library."""
    has_same_id = one.build_id is not None and one.build_id == other.build_id
    shared = []
    for (ours, offset), (theirs, their_offset) in zip(one.places, other.places, strict=False):
        are_programs = not (is_library(ours) or is_library(theirs))
        is_same_module = has_same_id or are_programs or ours.lower() == theirs.lower()
        if offset != their_offset or not is_same_module:
            break
        shared.append((ours, offset))
    return shared


def _is_decisive(shared: Sequence[tuple[str, str]], one: Fingerprint, other: Fingerprint) -> bool:
    is_whole = len(shared) == len(one.places) == len(other.places)
    lacks_offsets = any(not offset.startswith("0x") for _, offset in shared)
    # A lone place says enough only if it is the very instruction that faulted.
    fewest = _FEWEST_ADDRESSES if lacks_offsets else 1 if one.decisive <= _SHOWN else 2
    return len(shared) >= max(one.decisive, other.decisive) or (is_whole and len(shared) >= fewest)
