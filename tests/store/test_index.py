from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from bot.store.index import tables
from bot.store.index.entries import load_crash
from bot.store.index.groups import largest_groups
from bot.triage.config import parse_config
from bot.triage.decisions import Decisions
from bot.triage.findings import Verdict
from bot.triage.groups.model import Details, Notes
from bot.triage.reading import read_crash
from bot.triage.thread import GHOST, Comment, Thread
from tests.support.history import GLYPH, SOCKET, ZIP, Tracker, day, gdb

LIKELY = Verdict.LIKELY
LEARNING = parse_config(b'labels: {learn: ["area-*"]}', "crashbot.yml")
TABLES = [table for table in vars(tables).values() if isinstance(table, sa.Table)]


@pytest.fixture
def tracker(engine):
    return Tracker(engine, config=LEARNING)


def contents(engine, repository_id=1):
    """Every row of one repository, without the repository's id."""
    with engine.connect() as connection:
        return {
            table.name: connection.execute(
                sa.select(*table.c[1:])
                .where(table.c.repository_id == repository_id)
                .order_by(*table.primary_key)
            ).all()
            for table in TABLES
        }


def groups(engine):
    with engine.connect() as connection:
        return [(g.issues, g.first, g.last) for g in largest_groups(connection, 1, 10)]


def test_only_older_issues_are_linked(tracker):
    for number in (3, 5, 7):
        tracker.file(number, gdb(*GLYPH))
    assert tracker.verdicts(gdb(*GLYPH), number=5) == {3: LIKELY}
    assert tracker.find(gdb(*GLYPH), number=3).matches == ()


def test_nothing_crosses_repositories(tracker, engine):
    tracker.file(1, gdb(*GLYPH))
    before = tracker.find(gdb(*GLYPH))
    other = Tracker(engine, repository_id=2**40, config=LEARNING)
    for number in range(1, 6):
        other.file(number, gdb(*GLYPH), title="Secret", labels=("area-text",))
    other.index.mark_duplicate(other.id, 1, 2)
    assert tracker.find(gdb(*GLYPH)) == before


def test_an_issue_gets_the_same_findings_before_and_after_it_is_indexed(tracker):
    for number, stack in enumerate((GLYPH, GLYPH, SOCKET, GLYPH), 1):
        tracker.file(number, gdb(*stack), labels=("area-text",))
    before = tracker.find(gdb(*GLYPH), number=9)
    tracker.file(9, gdb(*GLYPH), labels=("area-net",))
    assert tracker.find(gdb(*GLYPH), number=9) == before


def test_edits_and_deletions_leave_what_a_fresh_index_would_hold(tracker, engine):
    tracker.file(1, gdb(*GLYPH), labels=("area-text",))
    tracker.file(2, gdb(*ZIP), labels=("area-pack",))
    tracker.file(3, gdb(*ZIP))
    tracker.edit(1, body=gdb(*SOCKET), labels=("area-net",))
    tracker.edit(1)
    tracker.edit(3, body="Never mind.")
    tracker.index.remove(1, 2)
    fresh = Tracker(engine, repository_id=2, config=LEARNING)
    fresh.file(3, "Never mind.")
    fresh.file(1, gdb(*SOCKET), labels=("area-net",))
    assert contents(engine) == contents(engine, 2)


def test_a_removed_repository_leaves_nothing(tracker, engine):
    tracker.file(1, gdb(*GLYPH), labels=("area-text",))
    tracker.index.mark_duplicate(1, 2, 1)
    Tracker(engine, repository_id=2).file(1, gdb(*GLYPH))
    tracker.file(3, "A note.", details=Details(notes=Notes(seen_in=("4.3",))))
    assert all(contents(engine).values())
    tracker.index.remove_repository(1)
    assert not any(contents(engine).values())
    assert contents(engine, 2)["indexed_issues"]


def test_closing_and_reopening_show_in_the_match(tracker):
    tracker.file(1, gdb(*GLYPH), closed_at=day(2), state_reason="completed")
    (match,) = tracker.find(gdb(*GLYPH)).matches
    assert (match.closed, match.state_reason) == (True, "completed")
    tracker.edit(1, closed_at=None, state_reason="reopened")
    (match,) = tracker.find(gdb(*GLYPH)).matches
    assert (match.closed, match.state_reason) == (False, None)


def test_characters_that_databases_refuse_are_stored(tracker):
    odd = "a\0b\ud83d"
    body = f"{odd}\n" + gdb(*GLYPH, said=f"app: a.c:1: evict: Assertion `{odd} > 0' failed.")
    tracker.file(1, body, title=odd, labels=(f"area-{odd}",))
    tracker.edit(1, labels=())
    assert tracker.verdicts(body, title=odd) == {1: LIKELY}


def test_the_stored_crash_can_be_read_back(tracker, engine):
    tracker.file(1, gdb(*GLYPH))
    (row,) = contents(engine)["indexed_reports"]
    crash = read_crash(tracker.threads[1], LEARNING)
    stored = load_crash(row.crash)
    assert (stored.frames, stored.facts, stored.fault) == (crash.frames, crash.facts, crash.fault)


def test_a_chain_leads_to_the_original_and_shows_it_once(tracker):
    tracker.file(1, "No trace here.", title="The original")
    tracker.file(2, gdb(*GLYPH))
    tracker.index.mark_duplicate(1, 2, 1)
    tracker.file(3, gdb(*GLYPH), decisions=Decisions(duplicate_of=2))
    (match,) = tracker.find(gdb(*GLYPH)).matches
    assert (match.number, match.title, match.verdict) == (1, "The original", LIKELY)
    assert "a duplicate of it" in match.reason
    assert tracker.index.duplicate_chain(1, 3) == [2, 1]


def test_a_mark_may_come_first_and_outlasts_edits(tracker):
    tracker.index.mark_duplicate(1, 2, 1)
    tracker.file(2, gdb(*GLYPH))
    tracker.file(1, gdb(*ZIP))
    tracker.edit(2, title="Edited")
    assert tracker.verdicts(gdb(*GLYPH)) == {1: LIKELY}
    tracker.index.mark_duplicate(1, 2, None)
    assert tracker.verdicts(gdb(*GLYPH)) == {2: LIKELY}


def test_a_circle_of_marks_is_one_group(tracker, engine):
    tracker.file(1, gdb(*GLYPH), decisions=Decisions(duplicate_of=2))
    tracker.file(2, gdb(*GLYPH, "ink::draw"), decisions=Decisions(duplicate_of=3))
    tracker.file(3, gdb(*ZIP), decisions=Decisions(duplicate_of=1))
    assert tracker.index.duplicate_chain(1, 1) == [2, 3]
    assert tracker.verdicts(gdb(*GLYPH)) == {1: LIKELY}
    assert groups(engine) == [(3, 1, 3)]


def test_a_marked_original_leads_even_if_it_is_newer_until_it_is_deleted(tracker):
    tracker.file(1, gdb(*GLYPH), decisions=Decisions(duplicate_of=9))
    tracker.file(9, gdb(*GLYPH))
    assert tracker.verdicts(gdb(*GLYPH), number=5) == {9: LIKELY}
    tracker.index.remove(1, 9)
    assert tracker.verdicts(gdb(*GLYPH)) == {1: LIKELY}


def test_an_original_is_not_called_a_duplicate_of_its_own_duplicate(tracker):
    tracker.file(1, gdb(*GLYPH), decisions=Decisions(duplicate_of=2))
    tracker.file(2, gdb(*GLYPH))
    assert tracker.find(gdb(*GLYPH), number=2).matches == ()


@pytest.mark.parametrize("rejected", [1, 2])
def test_rejecting_one_issue_rejects_its_group(tracker, rejected):
    tracker.file(1, gdb(*GLYPH))
    tracker.file(2, gdb(*GLYPH), decisions=Decisions(duplicate_of=1))
    tracker.file(3, gdb(*GLYPH), decisions=Decisions(unlinked=True))
    decisions = Decisions(not_duplicates=frozenset({rejected}))
    assert tracker.verdicts(gdb(*GLYPH), decisions=decisions) == {3: LIKELY}


def test_an_ignored_issue_is_never_linked(tracker):
    tracker.file(1, gdb(*GLYPH), decisions=Decisions(ignored=True))
    tracker.file(2, gdb(*GLYPH), decisions=Decisions(duplicate_of=1))
    assert [match.number for match in tracker.find(gdb(*GLYPH)).matches] == [2]


def test_groups_follow_signatures_and_decisions(tracker, engine):
    tracker.file(4, gdb(*ZIP), decisions=Decisions(duplicate_of=1))
    for number in (1, 2, 3):
        tracker.file(number, gdb(*GLYPH))
    tracker.file(5, gdb(*GLYPH), decisions=Decisions(unlinked=True))
    tracker.file(6, gdb(*GLYPH), decisions=Decisions(not_duplicates=frozenset({2})))
    tracker.file(7, gdb(*ZIP))
    tracker.file(8, gdb("??", "??"))
    tracker.file(9, gdb("??", "??"))
    assert groups(engine) == [(4, 1, 4)]
    tracker.index.remove(1, 1)
    assert groups(engine) == [(2, 2, 3), (2, 4, 7)]


def test_a_late_arrival_names_the_recent_open_issues_that_it_matches(tracker):
    now = datetime.now(UTC)
    tracker.file(2, gdb(*GLYPH), created_at=day(1))
    tracker.file(3, gdb(*GLYPH), created_at=now, closed_at=now)
    tracker.file(4, gdb(*SOCKET), created_at=now)
    tracker.file(5, gdb(*GLYPH), created_at=now)
    tracker.file(1, gdb(*GLYPH), created_at=day(0))
    assert tracker.newer(1) == [5]
    assert tracker.newer(5) == []
    tracker.index.join(1, 5, 1)
    assert tracker.newer(1) == []


def test_a_crash_reported_more_often_than_a_lookup_reads_is_still_found(tracker, monkeypatch):
    monkeypatch.setattr("bot.triage.matching.rarity.POSTINGS_BUDGET", 5)
    for number in range(1, 31):
        tracker.file(number, gdb(*GLYPH) if number < 10 else gdb(*SOCKET))
    assert LIKELY in tracker.verdicts(gdb(*GLYPH)).values()


def test_a_message_of_everyday_words_finds_its_earlier_report(tracker, monkeypatch):
    monkeypatch.setattr("bot.triage.matching.rarity.POSTINGS_BUDGET", 0)
    panic = "thread 'main' panicked at src/scope.rs:9:5:\nno slot for this local {}\n"
    tracker.file(1, panic.format(28) + "stack backtrace:\n   0: ink::scope::slot\n")
    for number in range(2, 8):
        tracker.file(number, gdb(*SOCKET))
    assert tracker.find(panic.format(31)).matches[0].number == 1


def test_new_settings_reindex_in_slices_and_keep_decisions(tracker, engine):
    def fill(tracker):
        tracker.file(
            1, gdb("ink::trap", *GLYPH), labels=("area-text", "os-linux"), closed_at=day(1)
        )
        tracker.file(
            2, gdb(*GLYPH), decisions=Decisions(not_duplicates=frozenset({1}), unlinked=True)
        )
        tracker.file(3, gdb(*ZIP), decisions=Decisions(ignored=True))
        tracker.file(4, gdb(*SOCKET), decisions=Decisions(duplicate_of=1))
        tracker.file(
            5, "See the log.", comments=(Comment(1, GHOST, gdb("ink::trap", *ZIP), day(0), day(0)),)
        )
        tracker.index.mark_duplicate(tracker.id, 5, 4)

    changed = parse_config(b'plumbing: ["ink::trap"]\nlabels: {learn: ["os-*"]}', "crashbot.yml")
    fill(tracker)
    fill(Tracker(engine, repository_id=2, config=changed))
    assert tracker.index.reindex(1, LEARNING, 3) == 0
    assert [tracker.index.reindex(1, changed, 3) for _ in range(3)] == [3, 2, 0]
    assert contents(engine) == contents(engine, 2)


def test_reindexing_finds_a_crash_that_was_missed(tracker):
    tracker.index.put(
        1,
        Thread(1, "Crash", gdb(*GLYPH)),
        None,
        parse_config(b"plumbing: [x]", "c.yml"),
    )
    assert tracker.verdicts(gdb(*GLYPH)) == {}
    tracker.index.reindex(1, LEARNING, 10)
    assert tracker.verdicts(gdb(*GLYPH)) == {1: LIKELY}


def test_a_decision_made_while_an_issue_is_reparsed_is_kept(tracker):
    class Interrupted(ThreadPoolExecutor):
        def submit(self, job):
            tracker.file(1, gdb(*GLYPH), decisions=Decisions(ignored=True))
            return super().submit(job)

    tracker.file(1, gdb(*GLYPH))
    with Interrupted() as parser:
        tracker.index.reindex(1, parse_config(b"plumbing: [x]", "c.yml"), 10, parser=parser)
    assert tracker.verdicts(gdb(*GLYPH)) == {}


def test_concurrent_writers_neither_deadlock_nor_lose_counts(tracker, engine):
    stacks = (GLYPH + SOCKET, SOCKET + ZIP, ZIP + GLYPH)

    def work(worker):
        own = Tracker(engine, config=LEARNING)
        for number in range(1, 7):
            own.file(number, gdb(*stacks[(number + worker) % 3]), labels=(f"area-{worker}",))
            own.find(gdb(*GLYPH))
            own.index.remove(1, (number + worker) % 6 + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    for number in range(1, 7):
        tracker.index.remove(1, number)
    assert not any(contents(engine).values())
