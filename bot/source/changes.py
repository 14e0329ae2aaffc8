"""Ranks the last commits to the stacks' functions, by how likely each brought the crash."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from bot.crash.patterns import Pattern
from bot.source.functions import words_of
from bot.source.locating import Site
from bot.source.model import chances
from bot.source.places import Ranked, likeliest
from bot.source.repository import Commit
from bot.triage.matching.model import Linear
from bot.triage.source.model import Change

MAX_FILES = 3
MIN_CHANCE = 0.03
"""Blame is most of a report's cost, so it is spent only on the likelier files and frames."""
MAX_FILES_IN_RANGE = 20
"""Blame stops at the start of a range, which makes it cheap."""
_NEARBY_LINES = 4
_MEDIAN_AGE = 365
"""A guess at how many days old a culprit is that blame does not find."""

_IDENTIFIER = Pattern(r"[A-Za-z_]\w{2,}")
_KEYWORD = Pattern(
    r"int|char|const|struct|void|return|for|while|else|unsigned|static|sizeof|NULL|null|nullptr"
    r"|nil|None|true|false|size_t|bool|auto|let|var|self|this|new"
)
_TIDYING = Pattern(
    r"(?i)\b(?:refactor\w*|clean ?ups?|renam\w+|(?:re)?(?:indent|format)\w*|style|typos?|spelling"
    r"|whitespace|comments?|move[sd]?|convert|replace|remove|const\w*|warnings?|treewide"
    r"|simplify|split|factor|extract)\b"
)
_ROLES = {"freed": " (where it was freed)", "allocated": " (where it was allocated)"}


class ChangeSignals(NamedTuple):
    involvement: float
    """How much of the likely frames' code is the commit's, as a logarithm."""
    age: float
    """In months before the revision, as a logarithm."""
    tidies: bool
    """Its subject speaks of formatting, renaming or moving."""
    names_stack: bool
    """Its subject shares two words with the stacks' functions."""


class Touch(NamedTuple):
    """A commit's part in one frame's function."""

    weight: float
    site: Site
    wrote_line: bool


@dataclass(frozen=True, slots=True)
class Suspect:
    commit: Commit
    signals: ChangeSignals
    touches: Sequence[Touch]
    days: int


def worth_blaming(ranked: Sequence[Ranked], *, has_range: bool = False) -> list[Ranked]:
    files = {
        site.path for site in likeliest(ranked, MAX_FILES_IN_RANGE if has_range else MAX_FILES)
    }
    least = 0 if has_range else MIN_CHANCE
    return [each for each in ranked if each.site.path in files and each.chance >= least]


def find_suspects(
    sites: Sequence[Site],
    ranked: Sequence[Ranked],
    blamed: Mapping[str, Mapping[int, Commit]],
    now: datetime,
) -> list[Suspect]:
    """Every commit with a line in a function of `ranked`. `now` is the revision's date."""
    touches: dict[Commit, list[Touch]] = defaultdict(list)
    for each in ranked:
        for commit, touch in _touches(each, blamed.get(each.site.path, {})):
            touches[commit].append(touch)
    stack_words = {word for site in sites for word in words_of(site.name)}
    suspects = []
    for commit, its in touches.items():
        days = max(0, (now - commit.date).days)
        signals = ChangeSignals(
            involvement=math.log(0.01 + sum(touch.weight for touch in its)),
            age=math.log1p(days / 30),
            tidies=_TIDYING.find(commit.subject) >= 0,
            names_stack=len(stack_words.intersection(words_of(commit.subject))) > 1,
        )
        suspects.append(Suspect(commit, signals, its, days))
    return suspects


def rank_changes(
    suspects: Sequence[Suspect], weights: Linear, range_days: int | None = None
) -> list[Change]:
    """Likeliest first. A range of `range_days` leaves fewer other commits to be the culprit."""
    other = 1 if range_days is None else (range_days + 1) / (range_days + _MEDIAN_AGE)
    odds = chances(weights, [suspect.signals for suspect in suspects], other)
    return [
        Change(suspect.commit.hash, suspect.commit.subject, _reason(suspect), chance > 0.5)
        for suspect, chance in sorted(zip(suspects, odds, strict=True), key=lambda pair: -pair[1])
    ]


def _touches(ranked: Ranked, blamed: Mapping[int, Commit]) -> Iterator[tuple[Commit, Touch]]:
    """Each commit's share of the frame's line, of those near it, of those that use the same
    variables, and of the whole function."""
    site = ranked.site
    if site.extent is None:
        return
    body = range(site.extent.first, site.extent.last + 1)
    lines = [number for number in body if len(site.file.line(number).strip()) > 2]
    anchors = [site.line] if site.line else site.calls[:_NEARBY_LINES]
    names = _IDENTIFIER.findall(" ".join(map(site.file.line, anchors)))
    variables = Pattern(rf"\b(?:{'|'.join(n for n in names if not _KEYWORD.fullmatch(n))}|\0)\b")
    measures: list[Mapping[int, float]] = [
        {n: sum(math.exp(-abs(n - anchor) / _NEARBY_LINES) for anchor in anchors) for n in lines},
        {n: variables.find(site.file.line(n)) >= 0 for n in lines if n <= max(anchors, default=0)},
        dict.fromkeys(lines, 1),
    ]
    shares: dict[Commit, float] = defaultdict(float)
    for measure in measures:
        total = sum(measure.values()) or 1
        for number in filter(blamed.__contains__, measure):
            shares[blamed[number]] += measure[number] / total
    for commit, share in shares.items():
        wrote_line = any(blamed.get(anchor) == commit for anchor in anchors)
        yield commit, Touch(ranked.chance * (share + wrote_line), site, wrote_line)


def _reason(suspect: Suspect) -> str:
    main = max(suspect.touches, key=lambda touch: touch.weight)
    site = main.site
    what = f"line {site.line} of " if main.wrote_line and site.line else ""
    others = len({(t.site.path, t.site.name) for t in suspect.touches} - {(site.path, site.name)})
    also = f" and {_count(others, 'other function')} of the stack" if others else ""
    where = f"{what}`{site.name}`{_ROLES.get(site.stack, '')}{also}"
    return f"changed {where}, {_age(suspect.days)} before this revision"


def _age(days: int) -> str:
    if days < 60:
        return _count(days, "day") if days else "less than a day"
    return _count(days // 30, "month") if days < 730 else _count(days // 365, "year")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
