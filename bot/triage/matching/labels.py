"""Suggest the label that people gave to similar crashes and to crashes in the same code."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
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
"""Counted with each labelled crash, to give the total that a label's count is a share of."""

CONFIDENCE = 0.6

_OPENING = 500
"""Characters. A label named further down is usually part of a log or a list of versions."""

LabelCounts = Mapping[int, Mapping[str, int]]
"""For each of the subject's label terms, how many other crashes with it carry each label."""


class LabelSignals(NamedTuple):
    vote: float
    """The label's share among the similar crashes that have any."""
    turnout: float
    """Its share among all similar crashes, which is low where people have stopped labelling."""
    inner_areas: float
    """Its mean share of the crashes in the innermost areas."""
    best_area: float
    named: float
    rival_area: float
    unlabelled_areas: float
    """Areas with crashes but no labels suggest a component whose label is yet to be learned."""
    commonness: float


def choose(options: Mapping[str, LabelSignals], model: Model) -> str | None:
    """The most probable label, if it is probable enough."""
    odds = {label: model.label.probability(signals) for label, signals in options.items()}
    best = max(odds, key=odds.__getitem__, default=None)
    return best if best is not None and odds[best] >= CONFIDENCE else None


class Ballot:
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
        self._opening = set(
            tokens(f"{subject.thread.title} {subject.thread.body[:_OPENING]}".lower())
        )
        self._unlabelled = sum(
            crashes > 2 and self._count(area, ANY_LABEL) < crashes / 10
            for area in subject.profile.bags.areas
            if (crashes := rarity.counts.get(area, 0))
        )

    def signals(self) -> dict[str, LabelSignals]:
        return {label: self._signals(label) for label in sorted(self._voters)}

    def winner(self, model: Model) -> LearnedLabel | None:
        label = choose(self.signals(), model)
        if label is None:
            return None
        voters = sorted(self._voters[label], reverse=True)[:3]
        return LearnedLabel(label, self._reason(label), tuple(number for _, number in voters))

    def _signals(self, label: str) -> LabelSignals:
        votes = sum(weight for weight, _ in self._voters[label])
        inner = self._subject.profile.bags.areas[:3]
        # The last part is the name in `area:gc` and `comp/jit`; `area-gc` has no such mark.
        name = tokens(label.lower().replace("/", ":").rpartition(":")[2].removeprefix("area-"))
        rivals = (share for rival, share in self._best.items() if rival != label)
        return LabelSignals(
            vote=votes / self._cast,
            turnout=votes / self._eligible,
            inner_areas=sum(self._share(area, label) for area in inner) / len(inner),
            best_area=self._best[label],
            named=bool(name) and self._opening.issuperset(name),
            rival_area=-max(rivals, default=0),
            unlabelled_areas=-math.log1p(self._unlabelled),
            commonness=-math.log(self._share(EVERY_CRASH, label) + 0.003),
        )

    def _reason(self, label: str) -> str:
        # No counts: they would change, and have the comment edited, with every new report.
        areas = traits.areas(self._subject.crash)
        area = max(areas, key=lambda name: self._share(term("area", name), label))
        if self._share(term("area", area), label) <= 0.5 or "`" in area:
            return "given to similar crashes"
        return f"given to most crashes with `{area[:60]}`, and to similar ones"

    def _best_share(self, label: str) -> float:
        held = (area for area, labels in self._counts.items() if label in labels)
        return max((self._share(area, label) for area in held), default=0)

    def _share(self, area: int, label: str) -> float:
        """Shrunk towards zero where few crashes are labelled."""
        return self._count(area, label) / (self._count(area, ANY_LABEL) + 2)

    def _count(self, area: int, label: str) -> int:
        labels = self._counts.get(area)
        return labels.get(label, 0) if labels else 0
