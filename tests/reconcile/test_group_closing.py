"""`/group`, `/group close` and `/group reopen`."""

import itertools
import math
from contextlib import suppress

import pytest

from bot.github.errors import RetryLater
from tests.support.github import days_ago
from tests.support.reconciling import Allowance, finding, notices, reactions, replies
from tests.support.reports import QUESTION, sanitizer_report, versioned_report


def closed(repository):
    return [issue.number for issue in repository.issues.values() if issue.closed_at]


@pytest.fixture
def group(bot):
    return [bot.report() for _ in range(4)]


def test_a_close_takes_what_the_list_said_and_passes_over_people_s_work(bot, sandbox, repository):
    issues = {number: bot.report() for number in range(1, 10)}
    maintainer = sandbox.actor("maintainer")
    maintainer.close(issues[3])
    maintainer.reopen(issues[3])
    maintainer.remove_label(issues[4], "likely duplicate")
    maintainer.assign_self(issues[5])
    fix = maintainer.open_issue(repository, "Fix it", pull_request=True)
    maintainer.link_pull_request(issues[6], fix)
    bot.run(issues[4])
    bot.hears("reporter", issues[7], "/not-duplicate")
    kept = "#3 (reopened), #4 (marked as distinct), #5 (assigned), #6 (linked to a pull request)"

    bot.hears("reporter", issues[9], "/group")
    [listing] = replies(issues[9])
    assert "8 reports. The original is #1." in listing
    assert f"would close #2, #8, #9.\n- It would leave open {kept}." in listing

    bot.hears("triager", issues[1], "/group close except #8")
    assert "Closing 2 reports" in notices(issues[1])[0]
    bot.settle()
    assert closed(repository) == [2, 9]
    assert (issues[2].state_reason, issues[2].duplicate_of) == ("duplicate", issues[1])
    assert "marked this as a duplicate of #1" in finding(issues[2])
    [report] = notices(issues[1])
    assert report.startswith("Closed 2 reports as duplicates of #1: #2, #9.")
    assert report.endswith(f"Left open: {kept}, #8 (excepted).")
    assert [bot.writes(issues[number]) for number in (1, 2, 5)] == [[]] * 3


def test_a_later_report_is_not_closed(bot, repository, group):
    bot.hears("triager", group[3], "/group close")
    bot.report()
    bot.settle()
    assert closed(repository) == [2, 3, 4]


def test_each_report_is_checked_again_when_its_turn_comes(bot, sandbox, repository, group):
    bot.hears("triager", group[0], "/group close")
    sandbox.actor("maintainer").assign_self(group[1])
    sandbox.actor("reporter").edit_issue(group[2], body=sanitizer_report("Heap"))
    bot.settle()
    assert closed(repository) == [4]
    assert "Closed 1 report as a duplicate of #1: #4." in notices(group[0])[0]
    assert "Left open: #2 (assigned)." in notices(group[0])[0]


def test_a_report_that_a_person_reopens_stays_open(bot, sandbox, repository, group):
    bot.hears("triager", group[0], "/group close")
    bot.settle()
    sandbox.actor("maintainer").reopen(group[1])
    bot.run(group[1])
    bot.hears("triager", group[0], "/group close")
    bot.settle()
    assert closed(repository) == [3, 4]


def test_reopen_undoes_every_close_and_no_other_closing(bot, sandbox, repository, group):
    bot.hears("triager", group[3], "/duplicate #1")
    bot.hears("triager", group[0], "/group close except 3")
    bot.settle()
    bot.hears("triager", group[0], "/group close")
    bot.settle()
    assert closed(repository) == [2, 3, 4]
    bot.hears("triager", group[1], "/group reopen")
    bot.settle()
    assert closed(repository) == [4]
    assert notices(group[1]) == ["Reopened 2 reports: #2, #3."]
    assert "Likely a duplicate of #1" in finding(group[2])
    assert "likely duplicate" in group[2].label_names
    bot.hears("triager", group[0], "/group close")
    bot.settle()
    assert closed(repository) == [2, 3, 4]


def test_a_regression_is_not_closed(bot, repository):
    original = bot.report()
    bot.hears("triager", original, "/fixed-in 4.2.1")
    for version in "4.2.0", "4.3.0":
        bot.report(versioned_report(version))
    bot.hears("triager", original, "/group close")
    bot.settle()
    assert closed(repository) == [2]
    assert "#3 (likely a regression)" in notices(original)[0]


def test_reports_from_before_the_installation_are_closed_without_a_comment(
    bot, sandbox, repository
):
    past = sandbox.actor("reporter", at=days_ago(30))
    original, old = (past.open_issue(repository, "Crash", sanitizer_report()) for _ in range(2))
    bot.backfill()
    bot.hears("triager", original, "/group close")
    bot.settle()
    assert (closed(repository), old.comments, old.labels) == ([2], [], [])


def test_only_a_triager_closes(bot, repository, group):
    comment = bot.hears("reporter", group[1], "/group close")
    bot.settle()
    assert "needs the triage role" in replies(group[1])[0]
    assert (closed(repository), reactions(comment)) == ([], [])


def test_a_reporter_cannot_edit_a_listing_into_a_close(bot, sandbox, repository, group):
    comment = bot.hears("reporter", group[1], "/group")
    sandbox.actor("reporter").edit_comment(comment, "/group close")
    sandbox.actor("maintainer").delete_comment(group[1].bot_comments[-1])
    bot.lose_database()
    bot.backfill()
    bot.run(group[1])
    bot.settle()
    assert closed(repository) == []


@pytest.mark.parametrize(
    "text", ["/group clsoe", "/group close #2", "/group close except", "/group close\nexcept #2"]
)
def test_a_command_that_is_not_understood_closes_nothing(bot, repository, group, text):
    bot.hears("triager", group[0], text)
    bot.settle()
    assert (closed(repository), len(replies(group[0]))) == ([], 1)


def test_nothing_is_closed_that_cannot_be_checked(bot, sandbox, repository, group):
    sandbox.faults.switch_off("graphql")
    bot.hears("triager", group[0], "/group close")
    bot.settle()
    assert closed(repository) == []
    assert "#2 (could not be checked)" in notices(group[0])[0]


def test_deleting_the_command_stops_it(bot, sandbox, repository, group):
    sandbox.actor("triager").delete_comment(bot.hears("triager", group[0], "/group close"))
    bot.run(group[0])
    bot.settle()
    assert closed(repository) == []


def test_an_issue_with_no_crash_has_no_group(bot):
    issue = bot.report(QUESTION, "Toolchains")
    bot.hears("triager", issue, "/group")
    assert "no crash" in replies(issue)[0]


def test_a_close_that_stops_at_any_write_and_loses_its_database_ends_the_same(bot, sandbox):
    bot.connect(pacer=(pacer := Allowance()))

    def play(allowed):
        bot.repository = sandbox.owner.create_repository(f"acme/r{sandbox.world.next_id()}")
        sandbox.owner.install(bot.repository)
        issues = [bot.report() for _ in range(3)]
        pacer.writes, is_cut = allowed, True
        with suppress(RetryLater):
            bot.hears("triager", issues[0], "/group close")
            bot.settle()
            is_cut = False
        pacer.writes = math.inf
        bot.lose_database()
        bot.backfill()
        for issue in issues:
            bot.run(issue)
        bot.settle()
        return (closed(bot.repository), notices(issues[0]), issues[1].label_names), is_cut

    expected, _ = play(math.inf)
    assert expected[0] == [2, 3]
    for allowed in itertools.count():
        result, is_cut = play(allowed)
        assert result == expected, allowed
        if not is_cut:
            break


def test_a_close_whose_command_is_deleted_halfway_says_so_and_can_be_undone(
    bot, sandbox, repository, group
):
    command = bot.hears("triager", group[0], "/group close")
    bot.run(group[1])
    sandbox.actor("triager").delete_comment(command)
    bot.run(group[0])
    bot.settle()
    assert closed(repository) == [2]
    assert notices(group[0])[0].startswith("Closed 1 report as a duplicate of #1: #2.")
    bot.hears("triager", group[0], "/group reopen")
    bot.settle()
    assert closed(repository) == []


def test_a_close_that_is_over_closes_nothing_more(bot, sandbox, repository, group):
    for text in "/group close", "/group reopen":
        command = bot.hears("triager", group[0], text)
        bot.settle()
    for comment in command, group[0].bot_comments[-1]:
        sandbox.actor("maintainer").delete_comment(comment)
    for issue in group:
        bot.run(issue)
    assert closed(repository) == []


def test_unlabel_marks_a_report_as_distinct(bot, repository, group):
    bot.hears("triager", group[1], "/unlabel likely duplicate")
    bot.hears("triager", group[0], "/group close")
    bot.settle()
    assert closed(repository) == [3, 4]
    assert "#2 (marked as distinct)" in notices(group[0])[0]


def test_a_mistyped_exception_closes_nothing(bot, repository, group):
    bot.hears("triager", group[0], "/group close except #22")
    bot.settle()
    assert closed(repository) == []
    assert "cannot find `#22` in this group" in notices(group[0])[0]


def test_not_duplicate_takes_one_report_back_from_a_close(bot, repository, group):
    bot.hears("triager", group[0], "/group close")
    bot.settle()
    bot.hears("triager", group[1], "/not-duplicate")
    bot.settle()
    assert closed(repository) == [3, 4]
    assert "#1" not in finding(group[1])


def test_one_comment_can_move_a_group_and_close_it(bot, repository, group):
    other = bot.report(sanitizer_report("Heap"))
    bot.hears("triager", group[0], "/duplicate #5\n/group close")
    bot.settle()
    assert [issue.duplicate_of for issue in group] == [other] * 4
    assert notices(group[0])[0].startswith("Closed 3 reports as duplicates of #5")


def test_the_list_says_that_the_original_is_closed(bot, sandbox, group):
    sandbox.actor("maintainer").close(group[0], "not_planned")
    bot.run(group[0])
    bot.hears("triager", group[1], "/group")
    assert "is #1, which is closed. `/known` on an open report" in replies(group[1])[0]


def test_a_known_crash_s_reports_are_closed_once_one_is_marked(bot, repository):
    bot.report("The lexer needs a rewrite.", "Rewrite the lexer")
    bot.configure("known_crashes: [{issue: 1, frame: 'Lexer::*'}]")
    oldest, other = bot.report(), bot.report()
    bot.hears("triager", other, "/group\n/group close")
    assert all("`/duplicate #1`" in each[0] for each in (replies(other), notices(other)))
    bot.hears("triager", oldest, "/duplicate #1")
    bot.hears("triager", other, "/group close")
    bot.settle()
    assert closed(repository) == [2, 3]


def test_a_command_does_not_follow_its_issue_to_another_repository(bot, sandbox, repository, group):
    elsewhere = sandbox.owner.create_repository("acme/other")
    issue = sandbox.actor("reporter").open_issue(elsewhere, "Crash", sanitizer_report())
    command = sandbox.actor("maintainer").comment(issue, "/group close")
    moved = sandbox.actor("maintainer", at=days_ago(-1)).transfer_issue(issue, repository)
    assert moved.comments[0].body == command.body
    bot.run(moved)
    bot.settle()
    assert closed(repository) == []
