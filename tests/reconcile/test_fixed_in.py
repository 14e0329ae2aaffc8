"""`/fixed-in`, and what it means for earlier reports, later ones and replies."""

import pytest

from bot.store.index.crashes import CrashIndex
from bot.triage.config import Config
from bot.triage.reading import read_crash
from bot.triage.thread import Thread
from tests.support.github import days_ago
from tests.support.reconciling import finding, notices, replies
from tests.support.reports import COMPILER_REPORT, sanitizer_report, versioned_report

VERDICTS = {"likely duplicate", "likely fixed", "likely regression"}
FIXED, REGRESSION = {"likely duplicate", "likely fixed"}, {"likely regression"}


@pytest.fixture
def fixed(bot, sandbox):
    original = bot.report(versioned_report("4.2.0"))
    sandbox.actor("maintainer").close(original)
    bot.hears("triager", original, "/fixed-in 4.2.1, v4.1.7")
    return original


def test_a_report_is_judged_by_the_fix_of_its_own_line(bot, fixed):
    expected = {
        "4.2.0": (FIXED, "try `4.2.1` or later"),
        "4.2.1-rc1": (FIXED, "try `4.2.1` or later"),
        "4.1.6": (FIXED, "try `4.1.7` or later"),
        "3.9": (FIXED, "try `4.1.7` or later"),
        "4.1.7": (REGRESSION, "Likely a regression"),
        "4.1.10": (REGRESSION, "Likely a regression"),
        "4.10.0": (REGRESSION, "Likely the same crash as #1"),
        "": ({"likely duplicate"}, "was fixed in `4.2.1`, `4.1.7`"),
    }
    for version, (labels, words) in expected.items():
        issue = bot.report(versioned_report(version) if version else sanitizer_report())
        assert (issue.label_names & VERDICTS, words in finding(issue)) == (labels, True), version
        assert (bot.writes(issue), notices(issue)) == ([], [])
    assert "**Fixed in `4.2.1`, `4.1.7`.**" in finding(fixed)
    assert not fixed.label_names & VERDICTS


def test_a_report_from_before_the_fix_is_asked_for_nothing(bot):
    bot.hears("triager", bot.report(COMPILER_REPORT), "/fixed-in 18.1.5")
    later = bot.report(f"### Version\n\n18.1.3\n\n{COMPILER_REPORT}")
    assert later.label_names & {"likely fixed", "needs: reproducer"} == {"likely fixed"}


def test_open_reports_hear_of_the_fix_once(bot, sandbox, repository):
    past = sandbox.actor("reporter", at=days_ago(30))
    original, old = (
        past.open_issue(repository, "Crash", versioned_report("4.1")) for _ in range(2)
    )
    bot.backfill()
    waiting, shut, newer = (bot.report(versioned_report(v)) for v in ("4.2.0", "4.2.0", "4.3.0"))
    sandbox.actor("reporter").close(shut)
    bot.hears("triager", original, "/fixed-in 4.2.1")
    bot.settle()
    assert [len(notices(each)) for each in (original, old, waiting, shut, newer)] == [0, 1, 1, 0, 0]
    assert notices(waiting)[0].startswith("**Likely fixed in `4.2.1`** (see #1).")

    bot.hears("triager", original, "/fixed-in 4.2.2")
    bot.settle()
    [notice] = notices(waiting)
    assert "try `4.2.2`" in notice

    for issue in old, waiting:
        sandbox.actor("maintainer").delete_comment(issue.bot_comments[-1])
    bot.lose_database()
    bot.backfill()
    bot.settle()
    assert (bot.writes(old), bot.writes(waiting)) == ([], [])
    assert notices(old) == notices(waiting) == []


def test_a_fix_that_is_withdrawn_is_taken_back(bot, sandbox):
    bot.backfill()
    original, waiting = bot.report(), bot.report(versioned_report("4.2.0"))
    command = bot.hears("triager", original, "/fixed-in 4.2.1")
    bot.settle()
    sandbox.actor("triager").delete_comment(command)
    bot.run(original)
    bot.settle()
    assert (waiting.label_names & VERDICTS, notices(waiting)) == ({"likely duplicate"}, [])


def test_a_regression_that_is_fixed_in_turn_moves_the_fix(bot, fixed):
    regression = bot.report(versioned_report("4.3.0"))
    bot.hears("triager", regression, "/fixed-in 4.3.2")
    assert "try `4.3.2`" in finding(bot.report(versioned_report("4.3.1")))
    assert regression.label_names & VERDICTS == REGRESSION


def test_the_fix_is_read_from_the_original_before_history_is_indexed(bot, fixed):
    first_post = Thread(fixed.number, fixed.title, fixed.body)
    bot.lose_database()
    CrashIndex(bot.engine).put(
        bot.repository.id, first_post, read_crash(first_post, Config()), Config()
    )
    assert bot.report(versioned_report("4.2.0")).label_names & VERDICTS == FIXED


@pytest.mark.parametrize("text", ["/fixed-in", "/fixed-in main", "/fixed-in 4.2.1 or so"])
def test_what_is_no_version_is_refused(bot, text):
    issue = bot.report()
    bot.hears("triager", issue, text)
    assert len(replies(issue)) == 1
    assert "Fixed in" not in finding(issue)


@pytest.mark.parametrize(
    ("reply", "labels"),
    [
        ("Still happens on 4.3.0.\n" + sanitizer_report(), REGRESSION),
        ("Still happens on 4.2.0.\n" + sanitizer_report(), set()),
        ("Still happens.\n" + sanitizer_report(), set()),
        ("Still happens on 4.3.0.", set()),
        ("Still happens on 4.3.0.\n" + sanitizer_report("Heap"), set()),
    ],
    ids=["newer", "older", "no version", "no trace", "another crash"],
)
def test_a_reply_on_the_closed_original_can_show_a_regression(bot, sandbox, fixed, reply, labels):
    bot.hears("stranger", fixed, reply)
    assert (fixed.state, fixed.label_names & VERDICTS) == ("closed", labels)
    sandbox.actor("maintainer").reopen(fixed)
    bot.run(fixed)
    assert fixed.label_names & VERDICTS == labels


def test_a_same_here_that_is_another_crash_is_told_so_once(bot, sandbox):
    issue = bot.report()
    bot.hears("stranger", issue, "Same here:\n" + sanitizer_report())
    bot.hears("maintainer", issue, "The write happens earlier:\n" + sanitizer_report("Heap"))
    assert notices(issue) == []
    claims = [
        bot.hears("stranger", issue, "Me too.\n" + sanitizer_report("Heap")) for _ in range(2)
    ]
    [notice] = notices(issue)
    assert "`stranger` looks like another crash: it is in `Heap::peekHeap`" in notice
    for claim in claims:
        sandbox.actor("stranger").delete_comment(claim)
    bot.run(issue)
    assert notices(issue) == []


@pytest.mark.parametrize(
    ("version", "answer", "labels"),
    [
        ("4.2.0", "Still crashes on 4.2.1.", REGRESSION),
        ("4.2.0", "Using 4.2.1:\n" + sanitizer_report(), REGRESSION),
        ("4.2.0", "Still crashes on 4.2.1:\n" + sanitizer_report("Heap"), FIXED),
        ("4.2.0", "Updated to 4.2.1. Thank you!", FIXED),
        ("", "4.3.0", REGRESSION),
        ("", "I'm on 4.2.0.", FIXED),
    ],
    ids=["words", "trace", "another crash", "thanks", "newer", "older"],
)
def test_the_reporter_s_answer_is_heard(bot, fixed, version, answer, labels):
    issue = bot.report(versioned_report(version) if version else sanitizer_report())
    bot.hears("reporter", issue, answer)
    assert issue.label_names & VERDICTS == labels
    bot.hears("triager", fixed, "/group close")
    bot.settle()
    assert issue.state == ("open" if labels == REGRESSION else "closed")


def test_a_closed_duplicate_s_reporter_can_still_tell_of_a_regression(bot, fixed):
    issue = bot.report(versioned_report("4.2.0"))
    bot.hears("triager", issue, "/duplicate #1")
    bot.hears("reporter", issue, "I tried 4.2.1, same crash.")
    assert issue.label_names & VERDICTS == REGRESSION
    assert "a reply says that it crashes in `4.2.1`" in finding(issue)


def test_a_version_that_may_be_either_side_of_the_fix_gets_no_verdict(bot, sandbox):
    original, *issues = (bot.report(versioned_report(v)) for v in ("4.2.0", "4.3.0-dev", "4"))
    bot.hears("triager", original, "/fixed-in 4.2.1")
    bot.settle()
    for issue in issues:
        assert issue.label_names & VERDICTS == {"likely duplicate"}
        assert "I cannot tell whether your build" in notices(issue)[0]
    tomorrow = sandbox.actor("reporter", at=days_ago(-1))
    later = tomorrow.open_issue(bot.repository, "Crash", versioned_report("4.3.0-dev"))
    bot.run(later)
    assert later.label_names & VERDICTS == REGRESSION


@pytest.mark.parametrize("words", ["Not the same issue, but", "I also get a different crash:"])
def test_a_reply_that_knows_it_may_be_another_crash_is_not_told_so(bot, words):
    issue = bot.report()
    bot.hears("stranger", issue, f"{words}\n{sanitizer_report('Heap')}")
    assert notices(issue) == []


def test_only_a_regression_is_asked_for_anything_once_there_is_a_fix(bot):
    original, unknown = (bot.report(COMPILER_REPORT) for _ in range(2))
    newer = bot.report(f"### Version\n\n19.1.0\n\n{COMPILER_REPORT}")
    bot.hears("triager", original, "/fixed-in 18.1.5")
    bot.settle()
    asked = ["needs: reproducer" in each.label_names for each in (original, unknown, newer)]
    assert asked == [False, False, True]


def test_each_open_report_of_a_known_crash_hears_of_its_fix(bot):
    tracking = bot.report("The lexer needs a rewrite.", "Rewrite the lexer")
    bot.configure("known_crashes: [{issue: 1, frame: 'Lexer::*'}]")
    issues = [bot.report(versioned_report("4.2.0")) for _ in range(2)]
    bot.settle()
    bot.hears("triager", tracking, "/fixed-in 4.2.1")
    bot.settle()
    assert [len(notices(each)) for each in issues] == [1, 1]
