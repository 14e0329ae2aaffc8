"""Fit the two rankers, each a conditional logit: which of several options is right?"""

from collections.abc import Sequence

import numpy as np

from bot.source.changes import ChangeSignals
from bot.source.model import Model
from bot.source.places import PlaceSignals, rank_sites
from bot.triage.matching.model import Linear
from scripts.fit_source.cases import Case

_PENALTY = 2.0
_STEPS = 40
_LONGEST_STEP = 0.5

Choice = Sequence[tuple[Sequence[float], bool]]
"""Each option's signals, and whether it is right."""


def fit(cases: Sequence[Case]) -> Model:
    place = _fit_places(cases)
    return Model(place, _fit_changes(cases, place))


def _fit_places(cases: Sequence[Case]) -> Linear:
    """Each case counts twice: for the files that its fix changed, and for the functions."""
    choices = []
    for case in cases:
        ranked = rank_sites(case.sites, case.fault, Linear({}))
        fixed = [each for each in ranked if each.site.path in case.files]
        for right in fixed, [each for each in fixed if each.site.name in case.functions]:
            choices.append([(each.signals, each in right) for each in ranked])
    weights = _newton(choices, np.full(len(PlaceSignals._fields), _PENALTY))
    return Linear(dict(zip(PlaceSignals._fields, weights, strict=True)))


def _fit_changes(cases: Sequence[Case], place: Linear) -> Linear:
    """One more option, whose signals are zero, stands for every commit that is no suspect."""
    choices, size = [], len(ChangeSignals._fields)
    for case in (case for case in cases if case.culprits):
        suspects = case.suspects(rank_sites(case.sites, case.fault, place))
        options = [((*each.signals, 1), each.commit.hash in case.culprits) for each in suspects]
        choices.append([*options, ((0,) * (size + 1), not any(right for _, right in options))])
    *weights, bias = _newton(choices, np.array([_PENALTY] * size + [0.01]))
    return Linear(dict(zip(ChangeSignals._fields, weights, strict=True)), bias)


def _newton(choices: Sequence[Choice], penalty: np.ndarray) -> list[float]:
    """Damped Newton steps on the penalised likelihood of the choices that have a right option."""
    choices = [choice for choice in choices if any(right for _, right in choice)]
    shape = len(choices), max(map(len, choices), default=1)
    signals, offered, chosen = np.zeros((*shape, len(penalty))), np.zeros(shape), np.zeros(shape)
    for row, choice in enumerate(choices):
        for column, (values, is_right) in enumerate(choice):
            signals[row, column], offered[row, column], chosen[row, column] = values, 1, is_right
    weights, flat = np.zeros(len(penalty)), signals.reshape(-1, len(penalty))
    for _ in range(_STEPS):
        odds = np.exp(signals @ weights) * offered
        expected = odds / odds.sum(axis=1, keepdims=True)
        observed = odds * chosen / (odds * chosen).sum(axis=1, keepdims=True)
        slope = (observed - expected).ravel() @ flat - penalty * weights
        means = np.einsum("qk,qkd->qd", expected, signals)
        curvature = (flat.T * expected.ravel()) @ flat - means.T @ means + np.diag(penalty)
        step = np.linalg.solve(curvature, slope)
        weights += step / max(1, np.abs(step).max() / _LONGEST_STEP)
    return [round(float(weight), 3) for weight in weights]
