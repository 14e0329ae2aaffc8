"""Pace each installation's writes across all worker processes."""

import asyncio

from sqlalchemy import Engine

from bot.github.errors import RetryLater
from bot.github.pacing import WRITE_INTERVAL, Bookings
from bot.store.bookings import open_ledger

LINE_SPACING = 2 * WRITE_INTERVAL
"""A new crash takes two writes: its labels and its comment."""


class SharedPacer:
    """A `Pacer` whose bookings are in the database."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def reserve(self, installation_id: int, *, creates_content: bool) -> float:
        return await asyncio.to_thread(self._book, installation_id, creates_content)

    def _book(self, installation_id: int, creates_content: bool) -> float:
        with open_ledger(self._engine, installation_id) as (ledger, now):
            bookings = Bookings(ledger.last_write, tuple(ledger.creations))
            try:
                bookings = bookings.book(now, creates_content=creates_content)
            except RetryLater as refusal:
                # Each job gets its own time to come back. Were a backlog to return all at once,
                # its reads would use up the hourly quota for a handful of writes.
                ledger.last_in_line = max(now + refusal.seconds, ledger.last_in_line + LINE_SPACING)
            else:
                ledger.last_write, ledger.creations = bookings.last_write, list(bookings.creations)
                return bookings.last_write - now
        raise RetryLater(ledger.last_in_line - now, "write pacing")
