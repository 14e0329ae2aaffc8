from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.web.dashboard.charts import MAX_BARS, number_axis, scale_top, time_axis

quick = settings(derandomize=True, deadline=None)
END = datetime(2031, 5, 14, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    ("days", "unit", "last"),
    [
        (0, "day", "14 May 2031"),
        (90, "week", "12 May 2031"),
        (365, "month", "May 2031"),
        (3000, "quarter", "Q2 2031"),
        (9000, "year", "2031"),
    ],
)
def test_bars_follow_the_calendar(days, unit, last):
    axis = time_axis(END - timedelta(days=days), END)
    assert (axis.unit, axis.labels[-1]) == (unit, last)


def assert_covers(axis, first, last):
    assert axis.edges[0] <= first <= last < axis.edges[-1]
    assert list(axis.edges) == sorted(set(axis.edges))
    assert len(axis.labels) == len(axis.edges) - 1 <= MAX_BARS


@quick
@given(st.floats(0, 400) | st.floats(0, 20_000), st.floats(0, 400))
def test_a_time_axis_covers_its_span(span, shift):
    end = END + timedelta(days=shift)
    start = end - timedelta(days=span)
    assert_covers(time_axis(start, end), start, end)


@quick
@given(st.integers(1, 10**9), st.integers(0, 10**9))
def test_a_number_axis_covers_its_span(first, span):
    assert_covers(number_axis(first, first + span), first, first + span)


@quick
@given(st.integers(1, 10**6))
def test_the_tallest_bar_fills_at_least_half_of_the_scale(most):
    top = scale_top([0, most])
    assert most <= top <= 2 * most
    assert top % 2 == 0
