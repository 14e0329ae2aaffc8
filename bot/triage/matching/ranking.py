"""Order the candidates, and say how sure each link is."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bot.triage.findings import Verdict
from bot.triage.matching.evidence import Evidence, Strength
from bot.triage.matching.model import Linear, Model
from bot.triage.matching.offsets import have_same_offsets
from bot.triage.matching.rarity import Rarity
from bot.triage.matching.reports import Candidate, Subject
from bot.triage.matching.signals import Comparer, Signals, age_signal

# Most true duplicates are never marked, so the model's probabilities are far below the truth.
_LIKELY = 0.12
_LIKELY_WHENEVER_FILED = 0.45
_RELATED = {Strength.HINT: 0.15, Strength.CLUE: 0.04, Strength.STRONG: 0}
_SAME_STACK = 0.8
_FRESH_DAYS = 14
_WORST_PLACE_OF_IDENTICAL = 5


@dataclass(slots=True)
class Comparison:
    candidate: Candidate
    signals: Signals
    is_identical: bool = False
    """Whether the fault, the top frames and the message's words are all the same."""
    has_same_offsets: bool = False


class ConfidenceSignals(NamedTuple):
    """The confidence model's inputs. They are few, since marked duplicates are scarce."""

    resemblance: float
    """The score that ranked the candidate."""
    has_evidence: float
    same_line: float
    other_specifics: float
    other_stack: float
    missing_message: float
    age: float
    closed: float

    @classmethod
    def of(cls, evidence: Evidence, signals: Signals, rank: Linear) -> "ConfidenceSignals":
        return cls(
            resemblance=rank.score(signals),
            has_evidence=evidence.strength > Strength.NONE,
            same_line=signals.same_line,
            other_specifics=-evidence.messages_differ,
            other_stack=signals.other_stack,
            missing_message=signals.missing_message,
            age=signals.age,
            closed=signals.closed,
        )


def compare(subject: Subject, rarity: Rarity, candidates: Iterable[Candidate]) -> list[Comparison]:
    comparer, identity = Comparer(subject, rarity), subject.profile.identity_term
    return [
        Comparison(
            each,
            comparer.signals(each),
            identity in each.profile.bags.keys,
            have_same_offsets(subject.profile.fingerprints, each.profile.fingerprints),
        )
        for each in candidates
    ]


def rank(comparisons: Iterable[Comparison], model: Model) -> list[Comparison]:
    """The comparisons, best first. Of two equals, the older issue wins.

    Newer reports in like words cannot push an identical crash off the list, and the model,
    which knows nothing of offsets, cannot outrank them.
    """
    ranked = sorted(
        comparisons,
        key=lambda c: (not c.has_same_offsets, -model.rank.score(c.signals), c.candidate.number),
    )
    place = next((place for place, each in enumerate(ranked) if each.is_identical), 0)
    if place >= _WORST_PLACE_OF_IDENTICAL:
        ranked.insert(_WORST_PLACE_OF_IDENTICAL - 1, ranked.pop(place))
    return ranked


def confidence(evidence: Evidence, signals: Signals, model: Model) -> float:
    """The chance that people would mark the two as duplicates."""
    return model.confidence.probability(ConfidenceSignals.of(evidence, signals, model.rank))


def verdict(evidence: Evidence, signals: Signals, model: Model) -> Verdict:
    """How sure a link is. The evidence sets a ceiling, and the model decides within it.

    The model has no say on exactly the same crash: a flood makes its words common, and a crash
    that returns after a fix is old and closed.
    """
    chance, strength = confidence(evidence, signals, model), evidence.strength
    if strength is Strength.STRONG and (
        evidence.is_exact or chance >= _LIKELY or _needs_no_more(evidence, signals, model)
    ):
        return Verdict.LIKELY
    # These are worth a look however old the other issue is and whatever its words.
    if strength >= Strength.CLUE and (
        signals.stack >= _SAME_STACK or signals.same_phase or evidence.is_of_offsets
    ):
        return Verdict.RELATED
    is_related = strength > Strength.NONE and chance >= _RELATED[strength]
    return Verdict.RELATED if is_related else Verdict.WEAK


def reason(evidence: Evidence, signals: Signals, verdict: Verdict) -> str:
    """The evidence, and what kept strong evidence from being enough."""
    if evidence.strength is not Strength.STRONG or verdict is Verdict.LIKELY:
        return evidence.reason
    if signals.closed:
        return f"{evidence.reason}, but it had been closed by the time of this report"
    if signals.age < age_signal(_FRESH_DAYS):
        return f"{evidence.reason}, but it was not reported around the same time"
    return f"{evidence.reason}, but little else in common"


def _needs_no_more(evidence: Evidence, signals: Signals, model: Model) -> bool:
    """Whether strong evidence is of one of two kinds that the model underrates.

    The stack of a fresh, open report is the same crash even if the two share no prose. And a
    crash that returns after a fix is seldom marked as a duplicate, but must be pointed out.
    """
    if signals.stack and not signals.closed and signals.age >= age_signal(_FRESH_DAYS):
        return True
    timeless = signals._replace(age=0, closed=0)
    return confidence(evidence, timeless, model) >= _LIKELY_WHENEVER_FILED
