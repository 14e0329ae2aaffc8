"""Verdicts on real parses and a real index, most with only one earlier issue to learn from."""

import pytest

from bot.triage.decisions import Decisions
from bot.triage.findings import Verdict
from bot.triage.matching import rarity
from bot.triage.matching.labels import LabelSignals
from bot.triage.matching.model import load_model
from bot.triage.matching.ranking import ConfidenceSignals
from bot.triage.matching.signals import Signals
from tests.support.history import GLYPH, SOCKET, ZIP, asan, day, gdb, valgrind
from tests.triage.matching.reports import assertion, java

LIKELY, RELATED = Verdict.LIKELY, Verdict.RELATED
CALLERS = ("app::Window::paint", "app::Loop::turn", "app::start")


def verdict_on(tracker, first, second, titles=("Dies on start", "Window goes away")):
    tracker.file(1, first, title=titles[0])
    return tracker.verdicts(second, number=2, title=titles[1]).get(1)


def openj9(state, *functions, module="libj9jit29.so"):
    frames = (
        f"{name}+0x13 (0x00007F1A0512 [{module}+0x6c{n}])" for n, name in enumerate(functions)
    )
    head = f"Unhandled exception\nType=Segmentation error vmState={state}\nJ9Generic_Signal_Number=00000018 Signal_Number=0000000b"
    return "\n".join([head, "----------- Stack Backtrace -----------", *frames])


@pytest.mark.parametrize(("first", "second"), [(asan, gdb), (gdb, valgrind), (valgrind, asan)])
def test_one_bug_matches_across_tools(tracker, first, second):
    assert verdict_on(tracker, first(*GLYPH, *CALLERS), second(*GLYPH, "test::run")) == LIKELY


def test_the_reason_names_the_shared_frames(tracker):
    tracker.file(1, gdb(*GLYPH))
    (match,) = tracker.find(asan(*GLYPH), number=2).matches
    assert (
        match.reason
        == "same top frames `ink::GlyphCache::evict`, `ink::GlyphCache::insert`, `ink::Shaper::shapeRun`"
    )


def test_an_inlined_frame_may_be_missing(tracker):
    assert verdict_on(tracker, asan(*GLYPH, *CALLERS), gdb(GLYPH[0], GLYPH[2], *CALLERS)) == LIKELY


def test_a_recursion_matches_wherever_the_stack_ran_out(tracker):
    cycle = ("ast::Walker::enter", "ast::Walker::visit")
    first, second = asan(*cycle * 40, kind="stack-overflow"), gdb(*cycle[::-1] * 20)
    assert verdict_on(tracker, first, second) == LIKELY


@pytest.mark.parametrize(
    "helpers",
    [
        ("app::fatal",),
        ("app::Span::at",),
        ("app::Vec::operator[]", "app::Grid::get", "app::Table::at"),
    ],
)
def test_bugs_that_die_in_one_helper_do_not_match(tracker, helpers):
    assert verdict_on(tracker, gdb(*helpers, *GLYPH), gdb(*helpers, *SOCKET)) is None


def test_a_helper_that_no_list_names_is_never_enough(tracker):
    first, second = (gdb("app::Pool::lend", caller, *CALLERS) for caller in (GLYPH[0], ZIP[0]))
    assert verdict_on(tracker, first, second) == RELATED


def test_shared_callers_are_no_evidence(tracker):
    assert verdict_on(tracker, gdb(GLYPH[0], *CALLERS), gdb(ZIP[0], *CALLERS)) is None


def test_a_distinctive_assertion_matches_whatever_its_line(tracker):
    condition = "glyph_count <= atlas_slots"
    first, second = assertion(condition), assertion(condition, where="v2/layout.cc:140")
    titles = ("Atlas assertion with emoji", "Emoji overflow the atlas")
    assert verdict_on(tracker, first, second, titles) == LIKELY


@pytest.mark.parametrize(
    "report",
    [
        assertion("false"),
        assertion("isa<To>(Val) && compatible(Ty)", where="Casting.h:578"),
        gdb("??", "??", "??"),
        gdb("raise", "abort", signal="SIGABRT, Aborted"),
        gdb(*GLYPH, signal="SIGKILL, Killed"),
        java(
            "OutOfMemoryError",
            "Java heap space",
            "ink.Atlas.grow",
            "ink.Atlas.add",
            "ink.Page.draw",
        ),
        openj9(
            "0x0002000f",
            "MM_Scavenger::copyObject",
            "MM_Scavenger::scanObject",
            "MM_Scavenger::completeScan",
            module="libj9gc29.so",
        ),
        "The program crashes with a segmentation fault when I open a font.",
    ],
    ids=["generic", "header", "nameless", "abort", "kill", "memory", "collector", "prose"],
)
def test_a_vague_crash_is_not_likely_even_against_its_own_copy(tracker, report):
    tracker.file(1, report, title="Crash when opening a font")
    (match,) = tracker.find(report, number=2, title="Crash when opening a font").matches
    assert match.verdict == RELATED


def test_one_assertion_from_different_callers_is_not_likely(tracker):
    first, second = (assertion("glyph_count <= atlas_slots", *stack) for stack in (GLYPH, ZIP))
    assert verdict_on(tracker, first, second) != LIKELY


def test_different_assertions_in_one_function_are_related(tracker):
    first, second = (
        assertion(condition, *GLYPH) for condition in ("slots > used", "owner == self")
    )
    assert verdict_on(tracker, first, second) == RELATED


def test_values_in_a_message_do_not_matter_but_the_exception_does(tracker):
    stack = ("ink.Atlas.slot", "ink.Atlas.add", "ink.Page.draw")
    tracker.file(1, java("IllegalStateException", "no slot 17 in 'Serif'", *stack))
    tracker.file(2, java("IllegalArgumentException", "no slot 4 in 'Sans Bold'", *stack))
    report = java("IllegalStateException", "no slot 4 in 'Sans Bold'", *stack)
    assert tracker.verdicts(report, number=3) == {1: LIKELY, 2: RELATED}


@pytest.mark.parametrize(("state", "verdict"), [("0x000514ff", RELATED), ("0x00000000", None)])
def test_a_shared_phase_is_related_if_it_is_narrow(tracker, state, verdict):
    tracker.file(1, openj9(state, *GLYPH), created_at=day(0), closed_at=day(9))
    assert tracker.verdicts(openj9(state, *ZIP), created_at=day(900)).get(1) == verdict


def test_a_crash_that_returns_after_its_fix_is_likely(tracker):
    report, title = gdb(*GLYPH), "Segfault when the glyph cache fills"
    tracker.file(1, report, title, created_at=day(0), closed_at=day(5), state_reason="completed")
    assert tracker.verdicts(report, title="Glyph cache segfault", created_at=day(700)) == {
        1: LIKELY
    }


def test_an_old_crash_from_other_callers_is_related_and_the_reason_says_why(tracker):
    tracker.file(1, asan(*GLYPH, *CALLERS), "Dies on start", created_at=day(0))
    report = gdb(*GLYPH, *ZIP)
    (match,) = tracker.find(report, title="Window goes away", created_at=day(700)).matches
    assert match.verdict == RELATED
    assert match.reason.endswith("but it was not reported around the same time")


def test_the_projects_own_name_in_two_titles_is_no_evidence(tracker):
    for number in range(1, 9):
        tracker.file(number, "It segfaults.", title=f"inkwell viewer crashes on page{number}")
    assert tracker.verdicts("It segfaults.", title="inkwell viewer crashes") == {}


def test_a_crash_stays_likely_when_most_reports_are_of_it(tracker):
    for number in range(1, 60):
        tracker.file(number, gdb(*GLYPH))
    assert tracker.find(gdb(*GLYPH), number=60).matches[0].verdict == LIKELY


def test_open_and_recent_issues_rank_first(tracker):
    apart = Decisions(unlinked=True)
    tracker.file(1, gdb(*GLYPH), created_at=day(0))
    tracker.file(2, gdb(*GLYPH), decisions=apart, created_at=day(390), closed_at=day(391))
    tracker.file(3, gdb(*GLYPH), decisions=apart, created_at=day(390))
    matches = tracker.find(gdb(*GLYPH), created_at=day(400)).matches
    assert matches[0].number == 3
    assert 1 > matches[0].score > matches[1].score >= matches[2].score > 0


def test_words_decide_between_equal_stacks_and_the_template_does_not(tracker):
    form = "I have searched the tracker, read the guide and agree to follow the code of conduct."
    for number in range(1, 20):
        tracker.file(number, f"{form}\n{gdb(f'other::step{number}')}")
    tracker.file(20, f"Tibetan ligatures trigger it.\n{gdb(*GLYPH)}")
    tracker.file(21, f"{form}\n{gdb(*GLYPH)}", decisions=Decisions(unlinked=True))
    matches = tracker.find(f"{form}\nSeen with a Tibetan ligature.\n{gdb(*GLYPH)}").matches
    assert [match.number for match in matches[:2]] == [20, 21]
    assert len(matches) == 10


def test_the_model_weighs_exactly_the_signals_in_their_order():
    model = load_model()
    assert tuple(model.rank.weights) == Signals._fields
    assert tuple(model.confidence.weights) == ConfidenceSignals._fields
    assert tuple(model.label.weights) == LabelSignals._fields


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("Looks like #1 to me.", 1),
        ("See https://github.com/acme/ink/issues/1", 1),
        ("It is in thread #1, as in other/repo#1.", 2),
    ],
)
def test_an_issue_that_the_report_mentions_ranks_higher(tracker, words, first):
    tracker.file(1, gdb(*SOCKET), created_at=day(0))
    tracker.file(2, gdb(*ZIP), created_at=day(30))
    matches = tracker.find(f"{words}\n{gdb(*GLYPH)}", created_at=day(30)).matches
    assert (matches[0].number, matches[0].verdict) == (first, Verdict.WEAK)


def test_a_groups_nearest_report_follows_its_original_as_a_weak_match(tracker):
    title = "Tibetan ligatures kill the viewer"
    tracker.file(1, gdb(*GLYPH), "Dies on start")
    tracker.file(2, gdb(*GLYPH), title)
    original, nearest = tracker.find(gdb(*GLYPH), title=title).matches
    assert (original.number, original.verdict) == (1, LIKELY)
    assert (nearest.number, nearest.verdict) == (2, Verdict.WEAK)
    assert nearest.reason == "in one group with issue 1"


def test_the_latest_crash_is_compared_however_many_other_issues_followed(tracker, monkeypatch):
    monkeypatch.setattr(rarity, "POSTINGS_BUDGET", 0)
    tracker.file(1, gdb(*ZIP))
    for number in range(2, 8):
        tracker.file(number, "Please add a dark theme.", title="Dark theme")
    assert [match.number for match in tracker.find(gdb(*GLYPH)).matches] == [1]
