"""Fit the three linear models. No weight may be negative, so noise cannot reverse a signal."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bot.triage.matching.labels import LabelSignals
from bot.triage.matching.model import Linear, Model
from bot.triage.matching.ranking import ConfidenceSignals
from bot.triage.matching.signals import Signals
from scripts.fit_matching.examples import Example

_PENALTY = 0.25
_LABEL_PENALTY = 0.5
_STEPS = 40

Floats = NDArray[np.float64]
Option = tuple[Sequence[float], bool]
"""Signals, and whether people chose the thing that they describe."""


def fit(examples: Sequence[Example]) -> Model:
    choices = [[(pair.signals, pair.is_marked) for pair in each.pairs] for each in examples]
    rank = _fit_choice([c for c in choices if any(marked for _, marked in c)], Signals._fields)
    firsts = [max(e.pairs, key=lambda p: rank.score(p.signals)) for e in examples if e.pairs]
    links = [(ConfidenceSignals.of(p.evidence, p.signals, rank), p.is_marked) for p in firsts]
    labels = [
        (signals, label in example.answer.components)
        for example in examples
        for label, signals in example.label_signals.items()
    ]
    confidence = _fit_odds(links, ConfidenceSignals._fields)
    return Model(rank, confidence, _fit_odds(labels, LabelSignals._fields, _LABEL_PENALTY))


def _fit_choice(choices: Sequence[Sequence[Option]], names: Sequence[str]) -> Linear:
    """A conditional logit: which of several options was chosen?"""
    shape = len(choices), max(map(len, choices), default=1)
    signals, offered, chosen = np.zeros((*shape, len(names))), np.zeros(shape), np.zeros(shape)
    for row, choice in enumerate(choices):
        for column, (values, was_chosen) in enumerate(choice):
            signals[row, column], offered[row, column], chosen[row, column] = values, 1, was_chosen
    weights = _newton(signals, offered, chosen, np.zeros(len(names)), _PENALTY)
    return Linear(_named(names, weights))


def _fit_odds(options: Sequence[Option], names: Sequence[str], penalty: float = _PENALTY) -> Linear:
    """Logistic regression, as the choice between each option and one whose signals are zero."""
    signals, chosen = np.zeros((len(options), 2, len(names) + 1)), np.zeros((len(options), 2))
    for row, (values, was_chosen) in enumerate(options):
        signals[row, 0], chosen[row] = (*values, 1), (was_chosen, not was_chosen)
    floor = np.array([0] * len(names) + [-np.inf])
    weights = _newton(signals, np.ones_like(chosen), chosen, floor, penalty)
    return Linear(_named(names, weights[:-1]), round(float(weights[-1]), 3))


def _newton(
    signals: Floats, offered: Floats, chosen: Floats, floor: Floats, strength: float
) -> Floats:
    """Damped Newton steps on the penalised likelihood, keeping each weight above its floor."""
    weights = np.zeros(len(floor))
    penalty = np.where(np.isfinite(floor), strength, 1e-3)
    flat = signals.reshape(-1, len(floor))
    for _ in range(_STEPS):
        odds = np.exp(signals @ weights) * offered
        expected = odds / odds.sum(axis=1, keepdims=True)
        observed = odds * chosen / (odds * chosen).sum(axis=1, keepdims=True)
        slope = (observed - expected).ravel() @ flat - penalty * weights
        means = np.einsum("qk,qkd->qd", expected, signals)
        curvature = (flat.T * expected.ravel()) @ flat - means.T @ means + np.diag(penalty)
        free = (weights > floor) | (slope > 0)
        weights[free] += np.linalg.solve(curvature[np.ix_(free, free)], slope[free]) / 2
        weights = np.maximum(weights, floor)
    return weights


def _named(names: Sequence[str], weights: Floats) -> dict[str, float]:
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}
