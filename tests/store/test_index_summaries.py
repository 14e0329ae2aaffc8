import random
from collections import defaultdict

import pytest

from bot.replay.run import scratch_database
from bot.store.database import fetch
from bot.store.index import tables
from bot.store.views.browsing import Browser
from bot.store.views.rankings import Rankings, View, Window
from bot.triage.decisions import Decisions
from tests.support.history import GLYPH, SOCKET, ZIP, Tracker, day, gdb

NUMBERS = range(1, 10)
BODIES = (gdb(*GLYPH), gdb(*GLYPH), gdb(*SOCKET), gdb(*ZIP), "No trace.")


def change_something(tracker, chance):
    number, other = chance.sample(NUMBERS, 2)
    action = chance.random()
    if action < 0.15:
        tracker.index.remove(1, number)
    elif action < 0.3:
        tracker.index.mark_duplicate(1, number, chance.choice([other, None]))
    elif action < 0.5:
        tracker.index.join(1, max(number, other), chance.choice([min(number, other), None]))
    else:
        closed = chance.choice([None, day(chance.randrange(30))])
        tracker.file(
            number,
            chance.choice(BODIES),
            decisions=chance.choice(
                [*[Decisions()] * 4, Decisions(ignored=True), Decisions(duplicate_of=other)]
            ),
            created_at=chance.choice([None, *map(day, range(0, 30, 5))]),
            closed_at=closed,
            state_reason=closed and chance.choice([None, "completed", "not_planned"]),
        )


def counted_by_hand(engine, since):
    members, expected = defaultdict(list), {}
    for issue in Browser(engine, 1).issues(NUMBERS).values():
        if issue.group_key:
            members[issue.group_key].append(issue)
    for key, issues in members.items():
        numbers = [each.number for each in issues]
        dates = [each.created_at for each in issues if each.created_at]
        still_open = [each for each in issues if not each.closed_at]
        open_since = min((each.created_at for each in still_open if each.created_at), default=None)
        fixes = [
            each.closed_at
            for each in issues
            if each.closed_at and each.state_reason != "not_planned" and not each.duplicate_of
        ]
        if reports := sum(date >= since for date in dates) if since else len(issues):
            expected[key] = (
                *(reports, len(issues), len(still_open), min(numbers), max(numbers)),
                *(min(dates, default=None), max(dates, default=None)),
                bool(fixes and open_since and min(fixes) < open_since),
            )
    return expected


@pytest.mark.parametrize("seed", range(3))
def test_rankings_agree_with_the_issues_after_any_change(engine, seed):
    tracker, chance = Tracker(engine), random.Random(seed)
    for _ in range(60):
        change_something(tracker, chance)
        since = chance.choice([None, day(15)])
        rankings, expected = Rankings(engine, 1, Window(since)), counted_by_hand(engine, since)
        assert {
            g.key: (
                *(g.reports, g.total, g.open, g.first, g.latest),
                *(g.first_seen, g.last_seen, bool(g.has_returned)),
            )
            for g in rankings.top(View.ALL, offset=0, limit=20)
        } == expected
        assert rankings.totals().reports == sum(group[0] for group in expected.values())


@pytest.mark.parametrize("seed", range(3))
def test_tied_reports_share_a_group_and_its_original_after_any_change(engine, seed):
    tracker, chance = Tracker(engine), random.Random(seed)
    for _ in range(80):
        change_something(tracker, chance)
        rows = {row.number: row for row in fetch(engine, tables.issues.select())}
        for row in (each for each in rows.values() if each.group_key):
            tied = rows.get(row.duplicate_of or row.joined_to)
            assert not (tied and tied.group_key) or tied.group_key == row.group_key
            original = rows[tracker.index.group(1, row.number, 0).original]
            assert not original.ignored
            assert original.group_key in {row.group_key, None}


def test_indexing_a_crash_takes_no_more_steps_in_a_larger_repository():
    def steps_to_file(number):
        steps = []
        sqlite.set_progress_handler(lambda: steps.append(1), 1)
        tracker.file(number, gdb(*GLYPH))
        sqlite.set_progress_handler(None, 1)
        return len(steps)

    with scratch_database() as scratch:
        tracker, sqlite = Tracker(scratch), scratch.connection.driver_connection
        counts = [steps_to_file(number) for number in range(1, 60)]
    assert counts[-1] == counts[5]
