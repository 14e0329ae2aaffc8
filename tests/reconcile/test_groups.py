"""A crash has one original, whatever the order of its reports and whatever becomes of it."""

import random
import re

import pytest

from bot.triage.comment.hidden import visible
from tests.support.github import days_ago
from tests.support.history import gdb
from tests.support.reconciling import finding, replies
from tests.support.reports import COMPILER_REPORT, SOURCE, sanitizer_report, versioned_report

TITLES = ["Crash on load", "Use after free", "It dies", "ASan report", "Nightly job is red"]


def linked(issue):
    """The issues that the comment names above its folded part."""
    return [
        int(n) for n in re.findall(r"#(\d+)", visible(finding(issue)).partition("<details>")[0])
    ]


def test_every_report_leads_with_the_original_and_names_no_other(bot):
    issues = [bot.report(title=f"{TITLES[n % 5]} {n}") for n in range(20)]
    assert [linked(issue) for issue in issues[1:]] == [[1]] * 19


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_handling_does_not_matter(bot, sandbox, repository, seed):
    reporter = sandbox.actor("reporter")
    issues = [reporter.open_issue(repository, title, sanitizer_report()) for title in TITLES]
    for issue in random.Random(seed).sample(issues, len(issues)):
        for number in bot.run(issue).changes.requeue:
            bot.run(repository.issues[number])
    bot.settle()
    assert [linked(issue) for issue in issues] == [[], [1], [1], [1], [1]]
    assert "Reported 5 times" in finding(issues[0])
    assert all("Reported" not in finding(issue) for issue in issues[1:])


def test_a_group_does_not_drift_through_near_matches(bot):
    # Each stack is the one before it with a frame more, as if that had not been inlined.
    outer = ["ink::shape", "ink::layout", "ink::paint", "ink::frame"]
    stacks = [["ink::evict", *[f"ink::step{n}" for n in range(k)], *outer] for k in range(3)]
    first, second, third = (bot.report(gdb(*stack)) for stack in stacks)
    assert "Likely a duplicate of #1" in finding(second)
    assert "Likely a duplicate" not in finding(third)
    bot.settle()
    assert "Reported 2 times" in finding(first)


def test_a_closed_original_still_leads(bot, sandbox):
    original, earlier, *_ = (bot.report() for _ in range(4))
    sandbox.actor("maintainer").close(original)
    bot.run(original)
    bot.settle()
    assert "#1** (closed as completed" in finding(earlier)
    again = bot.report()
    assert linked(again) == [1]
    assert "#1** (closed as completed" in finding(again)


def test_a_known_crash_shows_that_its_issue_is_closed_and_fixed(bot, sandbox, repository):
    tracking = sandbox.actor("maintainer").open_issue(repository, "Lexer lifetime", "No trace.")
    bot.configure("known_crashes: [{issue: 1, frame: 'Lexer::*'}]")
    sandbox.actor("maintainer").close(tracking)
    assert "#1** (closed as completed). If that was fixed" in finding(bot.report())
    bot.hears("triager", tracking, "/fixed-in 4.2.1")
    later = bot.report(versioned_report("4.2.0"))
    assert "likely fixed" in later.label_names
    assert "Likely a duplicate" not in finding(later)


def test_the_original_shows_its_group_after_one_edit(bot, sandbox):
    original = bot.report(versioned_report("4.10.0") + "\nOS: Ubuntu 24.04")
    for version in "4.9.2", "4.10.0", "4.10.0-rc1":
        bot.report(versioned_report(version))
    assert "Reported" not in finding(original)
    bot.settle()
    since = original.created_at.date()
    versions = "`4.9.2`, `4.10.0-rc1`, `4.10.0`"
    assert f"**Reported 4 times** since {since}, in {versions}, on Linux." in finding(original)
    assert len(original.bot_comments[0].revisions) == 1


def test_the_count_falls_when_a_report_leaves(bot, sandbox):
    original, second, third, _ = (bot.report() for _ in range(4))
    bot.hears("reporter", second, "/not-duplicate")
    sandbox.actor("maintainer").delete_issue(third)
    bot.run(third)
    bot.settle()
    assert "Reported 2 times" in finding(original)


def test_the_next_oldest_takes_over_from_a_deleted_original(bot, sandbox):
    original, second, third = (bot.report() for _ in range(3))
    sandbox.actor("maintainer").delete_issue(original)
    bot.run(original)
    bot.settle()
    assert (linked(second), linked(third)) == ([], [2])
    assert "likely duplicate" not in second.label_names


def test_the_issue_that_people_marked_is_the_original(bot):
    first, second, third, fourth = (bot.report() for _ in range(4))
    bot.hears("triager", fourth, "/duplicate #2")
    bot.settle()
    assert [linked(issue) for issue in (first, second, third, bot.report())] == [[2], [], [2], [2]]
    assert "likely duplicate" not in second.label_names


@pytest.mark.parametrize("is_native", [False, True], ids=["command", "GitHub's own"])
def test_a_marked_duplicate_is_offered_no_other_and_asked_nothing(bot, sandbox, is_native):
    other, _, issue = bot.report(), bot.report(COMPILER_REPORT), bot.report(COMPILER_REPORT)
    assert "needs: reproducer" in issue.label_names
    if is_native:
        sandbox.actor("maintainer").close(issue, duplicate_of=other)
        bot.run(issue)
    else:
        bot.hears("triager", issue, "/duplicate #1")
    assert linked(issue) == [1]
    assert "Needed" not in finding(issue)
    assert not issue.label_names & {"needs: reproducer", "likely duplicate"}


def test_a_likely_duplicate_is_not_asked_for_what_its_group_has(bot):
    original, second = bot.report(COMPILER_REPORT), bot.report(COMPILER_REPORT)
    assert "needs: reproducer" in second.label_names
    bot.hears("reporter", original, SOURCE)
    bot.settle()
    assert "another report of this crash has it" in finding(second)
    third = bot.report(COMPILER_REPORT)
    assert "reproducer" not in finding(third)
    assert all("needs: reproducer" not in each.label_names for each in (second, third))
    bot.hears("triager", third, "/need reproducer")
    assert "needs: reproducer" in third.label_names


def test_known_makes_the_original_and_passes_its_text_on_inert(bot):
    first, second, third = (bot.report() for _ in range(3))
    bot.hears("triager", second, "/known Pass `--no-cache`, says @octocat.")
    assert linked(second) == []
    bot.settle()
    for issue in first, third, bot.report():
        assert linked(issue) == [2]
        assert "A maintainer says: Pass `--no-cache`, says `@octocat`." in finding(issue)


def test_known_is_undone_by_deleting_it_and_refused_on_a_duplicate(bot, sandbox):
    first, second = bot.report(), bot.report()
    command = bot.hears("triager", second, "/known")
    bot.settle()
    sandbox.actor("triager").delete_comment(command)
    bot.run(second)
    bot.settle()
    assert (linked(first), linked(second)) == ([], [1])
    bot.hears("triager", second, "/duplicate #1")
    bot.hears("triager", second, "/known")
    assert "marked as a duplicate" in replies(second)[0]


def test_a_backfill_groups_history_and_parts_what_only_shares_a_signature(bot, sandbox, repository):
    killed = gdb("ink::evict", "ink::insert", "ink::shape", signal="SIGKILL, Killed")
    for days, body in enumerate([killed, killed, sanitizer_report(), sanitizer_report()]):
        sandbox.actor("reporter", at=days_ago(30 - days)).open_issue(repository, "Crash", body)
    bot.backfill()
    for number in 1, 4:
        bot.hears("triager", repository.issues[number], "/group")
    assert "no other report" in replies(repository.issues[1])[0]
    assert "2 reports. The original is #3" in replies(repository.issues[4])[0]


def test_reports_follow_an_original_that_is_marked_as_another_crash_s_duplicate(bot):
    bot.report(sanitizer_report("Heap"))
    original, report = bot.report(), bot.report()
    bot.settle()
    bot.hears("triager", original, "/duplicate #1")
    bot.settle()
    assert linked(report) == [1]


def test_not_duplicate_on_the_original_frees_the_report_that_it_names(bot):
    original, report = bot.report(), bot.report()
    bot.settle()
    bot.hears("triager", original, "/not-duplicate #2")
    bot.settle()
    assert (linked(report), "likely duplicate" in report.label_names) == ([], False)
