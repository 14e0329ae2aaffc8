"""A project's own failure helper, which only its history gives away."""

import pytest

from tests.support.history import gdb

CALLERS = ("ink::Shaper::shape", "net::Socket::drain", "pack::Reader::next", "ui::Menu::open")
HELPER = "core::Journal::conclude"


def aborted(*functions, said=""):
    return gdb("raise", "abort", *functions, "main", signal="SIGABRT, Aborted", said=said)


def file_all(tracker, reports):
    for number, report in enumerate(reports, 1):
        tracker.file(number, report)


@pytest.mark.parametrize("helpers", [(HELPER,), (HELPER, "core::Journal::note")])
def test_the_caller_is_blamed_once_four_others_have_died_there(tracker, helpers):
    report = aborted(*helpers, "db::Page::split")
    file_all(tracker, [aborted(*helpers, caller) for caller in CALLERS])
    assert tracker.examine(report, number=4).crash.top == HELPER
    assert tracker.examine(report).crash.top == "db::Page::split"
    assert tracker.verdicts(report) == {}


def test_a_repeat_from_the_same_caller_is_still_linked(tracker):
    report = aborted(HELPER, "db::Page::split", "db::Tree::insert")
    file_all(tracker, [*(aborted(HELPER, caller) for caller in CALLERS), report])
    assert list(tracker.verdicts(report)) == [5]


def test_a_bad_pointer_stays_with_the_function_that_used_it(tracker):
    file_all(tracker, [gdb(HELPER, caller) for caller in CALLERS])
    assert tracker.examine(gdb(HELPER, "db::Page::split")).crash.top == HELPER


def test_one_check_that_fails_for_many_callers_stays_blamed(tracker):
    said = "app: journal.cc:88: void conclude(): Assertion `is_open' failed."
    file_all(tracker, [aborted(HELPER, caller, said=said) for caller in CALLERS])
    assert tracker.examine(aborted(HELPER, "db::Page::split", said=said)).crash.top == HELPER


def test_duplicates_of_one_bug_are_no_evidence(tracker):
    file_all(tracker, [aborted(HELPER, caller) for caller in CALLERS])
    tracker.index.mark_duplicate(tracker.id, 2, 1)
    assert tracker.examine(aborted(HELPER, "db::Page::split")).crash.top == HELPER
