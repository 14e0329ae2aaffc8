"""The fitted weights. `scripts.fit_matching` writes the file."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from operator import mul

from bot.triage.matching.words import DATA_DIR

MODEL_FILE = DATA_DIR / "model.json"


@dataclass(frozen=True, slots=True)
class Linear:
    weights: Mapping[str, float]
    """In the order of the signals that they weigh."""
    bias: float = 0

    def score(self, signals: Sequence[float]) -> float:
        return self.bias + float(sum(map(mul, self.weights.values(), signals)))

    def probability(self, signals: Sequence[float]) -> float:
        return (1 + math.tanh(self.score(signals) / 2)) / 2


@dataclass(frozen=True, slots=True)
class Model:
    rank: Linear
    """If the report is a duplicate, of which candidate?"""
    confidence: Linear
    """Would people mark it as a duplicate of this candidate?"""
    label: Linear
    """Would people give it this label?"""


@cache
def load_model() -> Model:
    parts = json.loads(MODEL_FILE.read_text(encoding="utf-8"))
    return Model(**{name: Linear(**part) for name, part in parts.items()})
