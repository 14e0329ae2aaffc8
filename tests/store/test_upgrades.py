"""What a release stored opens whole. `releases/SCHEMA.json` holds rows as that release wrote them."""

from pathlib import Path

import pytest

from bot.store.database import open_database
from bot.store.views.rankings import Rankings, View, Window
from bot.triage.config import parse_config
from bot.triage.findings import Verdict
from tests.support.history import GLYPH, ZIP, Tracker, gdb
from tests.support.releases import restore

RELEASES = sorted(Path(__file__).with_name("releases").glob("*.json"))
LEARNING = parse_config(b'labels: {learn: ["area-*"]}', "crashbot.yml")
DECISIONS = "number, ignored, duplicate_of, CAST(labels AS TEXT), CAST(not_duplicates AS TEXT)"


def rows_of(engine, tables):
    with engine.connect() as connection:
        return {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in tables
        }


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def released(request, database_url):
    engine, tables = restore(database_url, request.param.stem, request.param)
    yield engine, tables
    engine.dispose()


def test_an_upgrade_keeps_every_row(released, database_url):
    before = rows_of(*released)
    open_database(database_url).dispose()
    assert rows_of(*released) == before


def test_old_crashes_are_found_and_ranked_before_and_after_reindexing(released, database_url):
    engine, _ = released
    open_database(database_url).dispose()
    tracker, rankings = Tracker(engine, config=LEARNING), Rankings(engine, 1, Window())

    def observe():
        groups = rankings.top(View.ALL, offset=0, limit=9)
        with engine.connect() as connection:
            decisions = connection.exec_driver_sql(
                f"SELECT {DECISIONS} FROM indexed_issues ORDER BY number"
            ).all()
        assert [(g.total, g.open, bool(g.has_returned)) for g in groups] == [
            (3, 1, True),
            (1, 1, False),
        ]
        assert tracker.verdicts(gdb(*GLYPH)).keys() == {2}
        assert tracker.verdicts(gdb(*ZIP)).keys() == {2}
        assert tracker.verdicts(gdb(*GLYPH))[2] is Verdict.LIKELY
        return groups, decisions

    before = observe()
    assert tracker.index.reindex(1, LEARNING, 10) == 6
    assert observe() == before
