"""Exactly the same crash is likely, however often, long ago or conclusively it was reported."""

import random

import pytest

from bot.triage.findings import Verdict
from bot.triage.matching import rarity
from tests.support.history import GLYPH, day, gdb
from tests.triage.matching.reports import assertion, java

WORDS = [
    "zoom",
    "print",
    "export",
    "scroll",
    "resize",
    "paste",
    "emoji",
    "tablet",
    "startup",
    "theme",
    "undo",
    "search",
]
REPORTS = {
    "stack": gdb(*GLYPH),
    "short stack": gdb(GLYPH[0], "main"),
    "one frame": gdb(GLYPH[0]),
    "assertion": assertion("glyph_count <= atlas_slots", *GLYPH),
    "no stack": "thread 'main' panicked at src/atlas.rs:40:9:\nglyph has no atlas page",
    "exception": java("NullPointerException", "", "ink.Atlas.slot", "ink.Atlas.add"),
}
each_report = pytest.mark.parametrize("report", REPORTS.values(), ids=REPORTS)


def likely(tracker, report, **fields):
    verdicts = tracker.verdicts(report, **fields)
    return [number for number, verdict in verdicts.items() if verdict == Verdict.LIKELY]


def fixed(number):
    return {"created_at": day(number), "closed_at": day(number + 1), "state_reason": "completed"}


@each_report
def test_years_after_its_fix_and_in_other_words(tracker, report):
    tracker.file(1, f"Opening any document does it.\n\n{report}", "Dies on start", **fixed(0))
    assert likely(tracker, report, title="Window goes away", created_at=day(3000)) == [1]


@each_report
def test_in_a_flood_of_closed_reports(tracker, report):
    chance = random.Random(1)
    for number in range(1, 40):
        tracker.file(number, report, " ".join(chance.sample(WORDS, 3)), **fixed(number))
    assert likely(tracker, report, title="Window goes away", created_at=day(900))


def test_a_check_without_its_caller_on_another_line_after_a_fix_is_not_exactly_the_same(tracker):
    report = REPORTS["no stack"]
    tracker.file(1, report, "Dies on start", **fixed(0))
    moved = report.replace(":40:", ":75:")
    assert tracker.verdicts(moved, title="Window goes away", created_at=day(900)) == {
        1: Verdict.RELATED
    }


def test_behind_newer_crashes_in_the_same_words(tracker):
    title = "Window goes away when Tibetan ligatures scroll past"
    tracker.file(1, gdb(*GLYPH), "Dies on start", **fixed(0))
    for number in range(2, 16):
        tracker.file(number, gdb(f"ink::Page::step{number}"), title, created_at=day(900))
    assert likely(tracker, gdb(*GLYPH), title=title, created_at=day(900)) == [1]


def test_behind_newer_crashes_with_its_signature_when_no_term_is_rare(tracker, monkeypatch):
    def report(table):
        message = f"there is no room left in this atlas for {table}"
        return java("IllegalStateException", message, "ink.Atlas.slot", "ink.Atlas.add")

    monkeypatch.setattr(rarity, "POSTINGS_BUDGET", 0)
    tracker.file(1, report("hintCache"))
    for number in range(2, 8):
        tracker.file(number, report("kernCache"))
    assert likely(tracker, report("hintCache")) == [1]
