"""Keep each installation's writes under GitHub's secondary rate limits."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

from bot.github.errors import RetryLater

WRITE_INTERVAL = 1.0
"""As GitHub asks. It also keeps us under the cap of 80 creations a minute."""
CREATIONS_PER_HOUR = 500
HOUR = 3600.0
PATIENCE = 5.0
"""The longest that a job waits in place for its turn; past it, the job gives up its worker."""


class Pacer(Protocol):
    async def reserve(self, installation_id: int, *, creates_content: bool) -> float:
        """Book a write and return the seconds until its turn, or raise `RetryLater`."""


@dataclass(frozen=True, slots=True)
class Bookings:
    """One installation's recent writes, in epoch seconds."""

    last_write: float = 0.0
    creations: tuple[float, ...] = ()

    def book(self, now: float, *, creates_content: bool) -> "Bookings":
        """Add a write, whose turn is the result's `last_write`, or raise `RetryLater`."""
        turn = max(now, self.last_write + WRITE_INTERVAL)
        creations = tuple(at for at in self.creations if at > now - HOUR)
        if creates_content and len(creations) >= CREATIONS_PER_HOUR:
            turn = max(turn, creations[-CREATIONS_PER_HOUR] + HOUR)
        if turn - now > PATIENCE:
            raise RetryLater(turn - now, "write pacing")
        return Bookings(turn, (*creations, turn) if creates_content else creations)


class LocalPacer:
    """Paces the writes of one process."""

    def __init__(self) -> None:
        self._bookings: defaultdict[int, Bookings] = defaultdict(Bookings)

    async def reserve(self, installation_id: int, *, creates_content: bool) -> float:
        now = time.time()
        booked = self._bookings[installation_id].book(now, creates_content=creates_content)
        self._bookings[installation_id] = booked
        return booked.last_write - now
