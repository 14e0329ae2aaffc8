"""Suggest the label that people gave to similar crashes and to crashes in the same code."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from bot.triage.findings import LearnedLabel
from bot.triage.matching import traits
from bot.triage.matching.model import Model
from bot.triage.matching.profile import EVERY_CRASH
from bot.triage.matching.ranking import Comparison
from bot.triage.matching.rarity import Rarity
from bot.triage.matching.reports import Subject
from bot.triage.matching.words import term, tokens

ANY_LABEL = ""
"""A label that every labelled crash carries, so its count is their total."""

CONFIDENCE = 0.597

_FAMILIAR = 3
"""The crashes that an area needs before the lack of a label there means something."""

_OPENING = 500
"""The characters searched for a label's name. Further down, it is usually part of a log."""

LabelCounts = Mapping[int, Mapping[str, int]]
"""For each of the subject's label terms, how many other crashes with it carry each label."""


class LabelSignals(NamedTuple):
    vote: float
    """The log of the label's share among the similar crashes that have any."""
    turnout: float
    """Its share among all similar crashes, which is low where people have stopped labelling."""
    inner_areas: float
    """Its mean share of the crashes in the innermost areas."""
    title_words: float
    best_area: float
    area_lead: float
    """How much better all the areas together fit it than its best rival, by naive Bayes."""
    named: float
    rival_vote: float
    rival_named: float
    """Whether the report names any other of the repository's labels."""
    rival_area: float
    unlabelled_areas: float
    """Areas with crashes but no labels suggest a component whose label is yet to be learned."""
    neglected_area: float
    """The same by degree: how far the least labelled area falls short of the usual share."""
    commonness: float


def choose(options: Mapping[str, LabelSignals], model: Model) -> str | None:
    """The most probable label, if it is probable enough."""
    odds = {label: model.label.probability(signals) for label, signals in options.items()}
    best = max(odds, key=odds.__getitem__, default=None)
    return best if best is not None and odds[best] >= CONFIDENCE else None


class LabelVote:
    """What history says for each label that a similar crash carries."""

    def __init__(
        self, subject: Subject, similar: Sequence[Comparison], rarity: Rarity, counts: LabelCounts
    ) -> None:
        self._subject, self._counts = subject, counts
        self._voters: dict[str, list[tuple[float, int]]] = defaultdict(list)
        # These start above zero so that a few faint resemblances are no majority.
        self._cast = self._eligible = 0.15
        for comparison in similar:
            signals, candidate = comparison.signals, comparison.candidate
            weight = signals.text**2 + (signals.stack + signals.our_title * signals.their_title) / 3
            self._eligible += weight
            self._cast += weight if candidate.labels else 0
            for label in candidate.labels:
                self._voters[label].append((weight, candidate.number))
        self._best = {label: self._best_share(label) for label in self._voters}
        opening = set(tokens(f"{subject.thread.title} {subject.thread.body[:_OPENING]}".lower()))
        known = counts.get(EVERY_CRASH, {})
        self._named = {label for label in known if known[label] and opening >= _name(label)}
        self._fit = {label: self._area_fit(label) for label in self._voters}
        self._votes = {label: sum(w for w, _ in each) for label, each in self._voters.items()}
        areas = [
            (rarity.counts.get(area, 0), self._count(area, ANY_LABEL))
            for area in subject.profile.bags.areas
        ]
        self._is_familiar = bool(areas) and areas[0][0] >= _FAMILIAR
        self._unlabelled = sum(
            total >= _FAMILIAR and labelled < total / 10 for total, labelled in areas
        )
        usual = self._count(EVERY_CRASH, ANY_LABEL) / max(1, rarity.crashes)
        shortfalls = ((total * usual + 1) / (labelled + 1) for total, labelled in areas)
        self._neglect = math.log(max(shortfalls, default=1))

    def signals(self) -> dict[str, LabelSignals]:
        """Each label's signals. A crash with no trace has too few words to give any."""
        if not self._subject.crash.format:
            return {}
        return {
            label: self._signals(label) for label in sorted(self._voters) if self._may_fit(label)
        }

    def winner(self, model: Model) -> LearnedLabel | None:
        label = choose(self.signals(), model)
        if label is None:
            return None
        voters = sorted(self._voters[label], reverse=True)[:3]
        return LearnedLabel(label, self._reason(label), tuple(number for _, number in voters))

    def _may_fit(self, label: str) -> bool:
        """Whether this code has had the label. Else a lone label would win every vote."""
        areas = self._subject.profile.bags.areas
        # The first area is the broadest. Once familiar, it must itself have had the label.
        places = areas[:1] if self._is_familiar else areas
        is_known_here = any(self._count(area, label) for area in places)
        return is_known_here or not areas or label in self._named

    def _signals(self, label: str) -> LabelSignals:
        bags, rivals = self._subject.profile.bags, self._voters.keys() - {label}
        return LabelSignals(
            vote=math.log(self._votes[label] / self._cast + 0.02),
            turnout=self._votes[label] / self._eligible,
            inner_areas=self._mean_share(bags.areas[:3], label),
            title_words=self._mean_share(bags.title, label),
            best_area=self._best[label],
            area_lead=self._fit[label] - max((self._fit[rival] for rival in rivals), default=0),
            named=label in self._named,
            rival_vote=-max((self._votes[rival] for rival in rivals), default=0) / self._cast,
            rival_named=-bool(self._named - {label}),
            rival_area=-max((self._best[rival] for rival in rivals), default=0),
            unlabelled_areas=-math.log1p(self._unlabelled),
            neglected_area=-self._neglect,
            commonness=-math.log(self._share(EVERY_CRASH, label) + 0.003),
        )

    def _reason(self, label: str) -> str:
        # No counts: they would change, and have the comment edited, with every new report.
        areas = traits.areas(self._subject.crash)
        area = max(areas, key=lambda name: self._share(term("area", name), label), default="")
        if self._share(term("area", area), label) <= 0.5 or "`" in area:
            return "given to similar crashes"
        return f"given to most crashes with `{area[:60]}`, and to similar ones"

    def _area_fit(self, label: str) -> float:
        """The mean log of how much more often than usual the areas' crashes carry the label."""
        areas = self._subject.profile.bags.areas
        usual = (self._count(EVERY_CRASH, label) + 0.5) / (self._count(EVERY_CRASH, ANY_LABEL) + 1)
        lifts = (
            (self._count(area, label) / usual + 2) / (self._count(area, ANY_LABEL) + 2)
            for area in areas
        )
        return sum(map(math.log, lifts)) / (len(areas) + 3)

    def _mean_share(self, areas: Sequence[int], label: str) -> float:
        return sum(self._share(area, label) for area in areas) / max(1, len(areas))

    def _best_share(self, label: str) -> float:
        held = (area for area, labels in self._counts.items() if label in labels)
        return max((self._share(area, label) for area in held), default=0)

    def _share(self, area: int, label: str) -> float:
        """A label's share of an area's crashes, shrunk towards zero where few are labelled."""
        return self._count(area, label) / (self._count(area, ANY_LABEL) + 2)

    def _count(self, area: int, label: str) -> int:
        labels = self._counts.get(area)
        return labels.get(label, 0) if labels else 0


@lru_cache(maxsize=1024)
def _name(label: str) -> frozenset[str]:
    """The words of a label after its family's: `gc` in `comp:gc`, `area-gc` and `A/GC`."""
    words = tokens(label.lower())
    return frozenset(words[1:] or words or [label])
