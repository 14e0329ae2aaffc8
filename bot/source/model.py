"""The fitted weights. `scripts.fit_source` writes the file."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bot.triage.matching.model import Linear

MODEL_FILE = Path(__file__).with_name("model.json")


@dataclass(frozen=True, slots=True)
class Model:
    place: Linear
    """Which frame's function will the fix change?"""
    change: Linear
    """Which commit brought the crash? Any that is no candidate scores 0."""


@cache
def load_model() -> Model:
    parts = json.loads(MODEL_FILE.read_text(encoding="utf-8"))
    return Model(**{name: Linear(**part) for name, part in parts.items()})


def chances(weights: Linear, options: Sequence[Sequence[float]], other: float = 0) -> list[float]:
    """The chance of each option, where one is right. `other` is the odds of one not listed."""
    odds = [math.exp(weights.score(signals)) for signals in options]
    total = sum(odds) + other
    return [each / total for each in odds]
