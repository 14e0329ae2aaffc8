"""Ranks the located frames by how likely the fix is there."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from posixpath import basename, dirname
from typing import NamedTuple

from bot.crash.helpers import Callee, is_helper
from bot.crash.model import Fault
from bot.crash.patterns import Pattern, escape
from bot.source import paths
from bot.source.functions import words_of
from bot.source.locating import Site
from bot.source.model import chances
from bot.triage.matching.model import Linear

_TINY = 8
"""The most lines of a function that only wraps another, or reads a field."""
_USUAL_LINES = 30
_MOST_LINES = 100
_UTILITY = Pattern(
    r"\w*(?:alloc|buf|hash|heap|list|map|queue|strdup|tree)|array|assert|atomic|buffer|common"
    r"|event|helpers?|io|json|lock|log|\w*loop|mem|memory|mutex|printf|set|str|stream|string"
    r"|table|task|thread|utils?|vec|vector|wrapper"
)


class PlaceSignals(NamedTuple):
    """What speaks for or against one frame. The frames further in are those that it called."""

    code_further_in: float
    """How many lines of the project's own lie between it and the fault, as a logarithm."""
    innermost: bool
    undefined_here: bool
    """Undefined behaviour is reported where it happens, more often than other faults are."""
    borrowed: bool
    """Plumbing, an allocation wrapper, or vendored or generated code."""
    tiny: bool
    utility: int
    """How many of its file and its name speak of a container, a string or the like."""
    header: bool
    private: bool
    is_main: bool
    dispatches: bool
    """It called through a pointer, so it knows little of what it called."""
    calls_other_file: bool
    calls_other_directory: bool
    called_from_other_file: bool
    stacks_meet: bool
    """The innermost function that is in both stacks of a race, or of a use after free."""
    in_allocation: bool
    returns_leak: bool
    """It hands the leaked memory to its caller."""


class Ranked(NamedTuple):
    site: Site
    signals: PlaceSignals
    chance: float


def rank_sites(sites: Sequence[Site], fault: Fault, weights: Linear) -> list[Ranked]:
    """The sites in their own order, each with the chance that the fix is there."""
    stacks: dict[str | None, set[str]] = defaultdict(set)
    for site in sites:
        if site.stack != "allocated":
            stacks[site.function].add(site.stack)
    by_stack = (list(stack) for _, stack in groupby(sites, lambda site: site.stack))
    signals = [each for stack in by_stack for each in _signals(stack, fault, stacks)]
    return list(map(Ranked, sites, signals, chances(weights, signals)))


def likeliest(ranked: Sequence[Ranked], limit: int) -> list[Site]:
    """The likeliest files, each by its likeliest frame in its likeliest function."""
    files: dict[str, float] = defaultdict(float)
    functions: dict[tuple[str, str | None], float] = defaultdict(float)
    for site, _, chance in ranked:
        files[site.path] += chance
        functions[site.path, site.function] += chance

    def order(each: Ranked) -> tuple[float, float]:
        return functions[each.site.path, each.site.function], each.chance

    return [
        max((each for each in ranked if each.site.path == path), key=order).site
        for path, _ in Counter(files).most_common(limit)
    ]


def _signals(
    stack: Sequence[Site], fault: Fault, stacks: Mapping[str | None, set[str]]
) -> Iterator[PlaceSignals]:
    lines_further_in = 0
    for inner, site, outer in zip([None, *stack], stack, [*stack[1:], None], strict=False):
        size = site.extent.last - site.extent.first + 1 if site.extent else 1
        borrowed = _is_borrowed(site)
        innermost = not (lines_further_in or borrowed)
        is_shared, inner_is_shared = (
            each is not None and len(stacks[each.function]) > 1 for each in (site, inner)
        )
        yield PlaceSignals(
            code_further_in=math.log1p(lines_further_in / _USUAL_LINES),
            innermost=innermost,
            undefined_here=innermost and fault is Fault.UNDEFINED_BEHAVIOR,
            borrowed=borrowed,
            tiny=size <= _TINY,
            utility=_is_utility(basename(site.path).partition(".")[0]) + _is_utility(site.name),
            header=site.path.endswith((".h", ".hh", ".hpp", ".hxx", ".inl")),
            private=any(line.startswith("static") for line in site.header),
            is_main=site.name == "main",
            dispatches=bool(inner and site.extent and site.callee and not site.calls),
            calls_other_file=inner is not None and inner.path != site.path,
            calls_other_directory=inner is not None and dirname(inner.path) != dirname(site.path),
            called_from_other_file=outer is not None and outer.path != site.path,
            stacks_meet=is_shared and inner is not None and not inner_is_shared,
            in_allocation=site.stack == "allocated",
            returns_leak=fault is Fault.LEAK and _returns_pointer(site),
        )
        lines_further_in += 0 if borrowed else min(size, _MOST_LINES)


def _is_borrowed(site: Site) -> bool:
    if site.is_plumbing or is_helper(site.name, Callee.ALLOCATOR):
        return True
    return paths.is_vendored(site.path) or paths.is_generated(site.path, site.file.text)


def _is_utility(name: str) -> bool:
    return any(_UTILITY.fullmatch(word) for word in words_of(name))


def _returns_pointer(site: Site) -> bool:
    declared = Pattern(rf"\*\s*(?:\w+::)*{escape(site.name)}\s*\(")
    returns = site.file.line(site.line or 0).lstrip().startswith("return")
    return returns or declared.find(" ".join(site.header)) >= 0
