"""The measurements of how alike two reports are, which the model weighs."""

import math
from collections.abc import Sequence, Sized
from typing import NamedTuple

from rapidfuzz.distance import Indel

from bot.triage.matching.rarity import Rarity
from bot.triage.matching.reports import Candidate, Subject
from bot.triage.matching.words import term

_ISSUES_A_DAY = 30
"""A busy tracker's pace, which turns issue numbers into days where dates are missing."""


class Signals(NamedTuple):
    """The ranking model's inputs. Those that speak against a duplicate are negative."""

    text: float
    openings: float
    titles: float
    title_words: float
    """The weight of each title's words that are found anywhere in the other report."""
    our_title: float
    """How much of this title is found anywhere in the other report. Likewise the next five."""
    their_title: float
    our_message: float
    their_message: float
    our_top: float
    their_top: float
    stack: float
    mentioned: float
    same_version: float
    same_file: float
    same_line: float
    same_phase: float
    other_stack: float
    other_message: float
    other_file: float
    missing_message: float
    """The rare words of this message that the other report holds nowhere."""
    age: float
    closed: float


def age_signal(days: float) -> float:
    return -math.log1p(days / 7)


class Comparer:
    """Measures candidates against one subject."""

    def __init__(self, subject: Subject, rarity: Rarity) -> None:
        self._subject = subject
        self._rarity = rarity
        bags = subject.profile.bags
        self._text = frozenset(bags.text)
        self._title, self._message, self._top = map(frozenset, (bags.title, bags.message, bags.top))
        # The constants keep a report of few or common words from matching everything in full.
        self._text_weight = rarity.of(self._text) + 1
        self._title_weight = rarity.of(self._title) + 0.2
        self._message_weight = rarity.of(self._message) + 0.2
        self._top_weight = rarity.of(self._top) + 0.2
        self._opening = frozenset(bags.opening)
        self._opening_weight = rarity.of(self._opening) + 1
        self._versions = frozenset(bags.versions)
        self._frames = {
            name: (position, rarity.weights[term("frame", name)] ** 0.5)
            for position, name in enumerate(subject.profile.frames)
        }
        self._stack_weight = sum(weight / (1 + at) for at, weight in self._frames.values())

    def signals(self, candidate: Candidate) -> Signals:
        ours, theirs, weigh = self._subject.profile, candidate.profile, self._rarity.of
        shared = self._text.intersection(theirs.bags.text)
        their_opening = theirs.bags.opening
        opening = weigh(self._opening.intersection(their_opening)) / self._opening_weight
        stack = self._alignment(theirs.frames)
        opened = self._subject.thread.created_at
        was_closed = candidate.closed_at and (opened is None or candidate.closed_at <= opened)
        return Signals(
            text=_overlap(weigh(shared) / self._text_weight, self._text, theirs.bags.text),
            openings=_overlap(opening, self._opening, their_opening),
            titles=math.log1p(weigh(self._title.intersection(theirs.bags.title))),
            title_words=math.log1p(weigh(self._title & shared))
            + math.log1p(weigh(shared.intersection(theirs.bags.title))),
            our_title=math.sqrt(weigh(self._title & shared) / self._title_weight),
            their_title=self._found_here(theirs.bags.title),
            our_message=math.sqrt(weigh(self._message & shared) / self._message_weight),
            their_message=self._found_here(theirs.bags.message),
            our_top=math.sqrt(weigh(self._top & shared) / self._top_weight),
            their_top=self._found_here(theirs.bags.top),
            stack=stack,
            mentioned=candidate.number in self._subject.mentions,
            same_line=bool(ours.line) and ours.line == theirs.line,
            same_version=not self._versions.isdisjoint(theirs.bags.versions),
            same_file=bool(ours.file) and ours.file == theirs.file,
            same_phase=bool(ours.phase) and ours.phase == theirs.phase,
            other_stack=stack - 1 if ours.frames and theirs.frames else 0,
            other_message=-_difference(ours.message, theirs.message),
            other_file=-bool(ours.file and theirs.file and ours.file != theirs.file),
            missing_message=-math.log1p(weigh(self._message - shared)),
            age=age_signal(self._days_from(candidate)),
            closed=-bool(was_closed),
        )

    def _found_here(self, field: Sequence[int]) -> float:
        return math.sqrt(self._rarity.of(self._text.intersection(field)) / (len(field) + 1))

    def _alignment(self, theirs: Sequence[str]) -> float:
        """The share of our stack that theirs holds. Rare frames near the top of both count most."""
        found = 0.0
        for their_position, name in enumerate(theirs):
            if name in self._frames:
                position, weight = self._frames[name]
                found += weight / (1 + max(position, their_position))
        return found / self._stack_weight if found else 0

    def _days_from(self, candidate: Candidate) -> float:
        thread = self._subject.thread
        if thread.created_at and candidate.created_at:
            return abs((thread.created_at - candidate.created_at).total_seconds()) / 86_400
        return abs(thread.number - candidate.number) / _ISSUES_A_DAY


def _overlap(share: float, ours: Sized, theirs: Sized) -> float:
    """A cosine-like overlap. Only our terms have known weights, so theirs are counted."""
    return math.sqrt(share * min(math.sqrt((len(ours) + 1) / (len(theirs) + 1)), 2))


def _difference(ours: str, theirs: str) -> float:
    return Indel.normalized_distance(ours.split(), theirs.split()) if ours and theirs else 0
