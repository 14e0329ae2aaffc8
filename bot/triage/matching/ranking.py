"""Order the candidates, and say how sure each link is."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.triage.findings import Verdict
from bot.triage.matching.evidence import Evidence, Strength
from bot.triage.matching.model import Model
from bot.triage.matching.rarity import Rarity
from bot.triage.matching.reports import Candidate, Subject
from bot.triage.matching.signals import Comparer, Signals

LIKELY_CONFIDENCE = 0.15
HINT_CONFIDENCE = 0.15
CLUE_CONFIDENCE = 0.01


@dataclass(slots=True)
class Comparison:
    candidate: Candidate
    signals: Signals


def compare(subject: Subject, rarity: Rarity, candidates: Iterable[Candidate]) -> list[Comparison]:
    comparer = Comparer(subject, rarity)
    return [Comparison(candidate, comparer.signals(candidate)) for candidate in candidates]


def rank(comparisons: Iterable[Comparison], model: Model) -> list[Comparison]:
    """Best first; the older of two equals."""
    return sorted(comparisons, key=lambda c: (-model.rank.score(c.signals), c.candidate.number))


def verdict(evidence: Evidence, signals: Signals, model: Model) -> Verdict:
    confidence = model.confidence.probability(signals)
    if evidence.strength is Strength.STRONG:
        return Verdict.LIKELY if confidence >= LIKELY_CONFIDENCE else Verdict.RELATED
    needed = {Strength.CLUE: CLUE_CONFIDENCE, Strength.HINT: HINT_CONFIDENCE}
    return Verdict.RELATED if confidence >= needed.get(evidence.strength, 2) else Verdict.WEAK
