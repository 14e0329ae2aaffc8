"""What the index hands to matching."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from bot.triage.matching.profile import EVERY_CRASH, Profile

POSTINGS_BUDGET = 1000
"""The most postings that one lookup reads, which keeps its time flat as a repository grows."""


@dataclass(slots=True)
class Report:
    """An issue with its crash's profile."""

    number: int
    title: str
    profile: Profile
    signature: str
    created_at: datetime | None = None
    closed_at: datetime | None = None
    state_reason: str | None = None
    labels: tuple[str, ...] = ()
    """The learnable labels that people gave it."""


class Rarity:
    """How many of a repository's other crashes hold each term of one report."""

    def __init__(self, counts: Mapping[int, int]) -> None:
        self.counts = counts
        self.crashes = counts.get(EVERY_CRASH, 0)

    def weight(self, term: int) -> float:
        return math.log((self.crashes + 20) / (self.counts.get(term, 0) + 1))

    def search_terms(self) -> dict[int, int]:
        """The rarest terms that anyone else holds, with whole weights for the database to add."""
        chosen, budget = {}, POSTINGS_BUDGET
        for count, term in sorted((count, term) for term, count in self.counts.items() if count):
            budget -= count
            if budget < 0:
                break
            chosen[term] = round(100 * self.weight(term))
        return chosen
