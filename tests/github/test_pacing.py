import pytest

from bot.github.errors import RetryLater
from bot.github.pacing import Bookings

NOW = 1_000_000.0


def test_writes_get_turns_a_second_apart_until_the_wait_would_hold_a_worker():
    bookings, turns = Bookings(), []
    for _ in range(6):
        bookings = bookings.book(NOW, creates_content=True)
        turns.append(bookings.last_write - NOW)
    assert turns == [0, 1, 2, 3, 4, 5]
    with pytest.raises(RetryLater) as refusal:
        bookings.book(NOW, creates_content=True)
    assert refusal.value.seconds == 6


def test_the_hourly_cap_delays_creations_but_not_edits():
    bookings = Bookings()
    for second in range(500):
        bookings = bookings.book(NOW + second, creates_content=True)
    with pytest.raises(RetryLater) as refusal:
        bookings.book(NOW + 600, creates_content=True)
    assert refusal.value.seconds == 3000
    assert bookings.book(NOW + 600, creates_content=False).last_write == NOW + 600
    assert bookings.book(NOW + 3600, creates_content=True).last_write == NOW + 3600
