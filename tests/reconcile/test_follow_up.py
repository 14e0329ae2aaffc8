"""A silent reporter is reminded once and then closed on, and nobody else is."""

import itertools
import math
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from bot.github.errors import RetryLater, Unavailable
from bot.reconcile.history.waiting import schedule_waiting
from bot.reconcile.projects import Projects
from bot.store.timers import Timers
from bot.triage.comment.hidden import visible
from tests.support.github import days_ago
from tests.support.reconciling import Allowance, finding
from tests.support.reports import COMPILER_REPORT, SOURCE, sanitizer_report
from tests.support.waiting import FOLLOW_UP, age, notices, stages

NEEDS = "needs: reproducer"
NDA = "I can't share it, it is under NDA."


@pytest.fixture
def issue(bot):
    bot.configure(FOLLOW_UP)
    return bot.report(COMPILER_REPORT)


def wait(bot, issue, *periods):
    """Let each number of days pass, with a run after each. Returns the follow-up's stages."""
    for days in periods:
        age(issue, days)
        bot.run(issue)
    return stages(issue)


def days_to_timer(bot, issue):
    return round((bot.run(issue).changes.look_again_at - datetime.now(UTC)) / timedelta(days=1))


def test_a_silent_reporter_is_reminded_once_and_then_closed_on(bot, issue):
    assert days_to_timer(bot, issue) == 14
    assert wait(bot, issue, 13) == []
    assert wait(bot, issue, 1, 1) == ["reminded"]
    assert "in 16 days, I will close" in notices(issue)[0]
    assert days_to_timer(bot, issue) == 15
    assert wait(bot, issue, 14) == ["reminded"]
    assert wait(bot, issue, 1) == ["reminded", "closed"]
    assert (issue.state, issue.state_reason) == ("closed", "not_planned")
    assert "I will reopen it" in notices(issue)[1]
    assert "@" not in "".join(notices(issue))
    assert bot.writes(issue) == []


def test_it_is_off_by_default(bot):
    issue = bot.report(COMPILER_REPORT)
    assert wait(bot, issue, 100, 100) == []
    bot.hears("reporter", issue, NDA)
    assert NEEDS in issue.label_names


def test_a_report_that_lacks_nothing_has_no_timer(bot, issue):
    assert wait(bot, bot.report(sanitizer_report()), 100, 100) == []


def test_an_old_issue_gets_its_reminder_and_the_whole_grace(bot):
    issue = bot.report(COMPILER_REPORT)
    age(issue, 400)
    bot.configure(FOLLOW_UP)
    assert wait(bot, issue, 0, 0, 15) == ["reminded"]
    assert wait(bot, issue, 1) == ["reminded", "closed"]


def test_a_backlog_is_taken_up_one_issue_at_a_time(bot):
    waiting = [
        bot.report("It crashes:\n```\nSegmentation fault (core dumped)\n```") for _ in range(4)
    ]
    bot.report(sanitizer_report())
    project = bot.wait(Projects(bot.engine).load(bot.client, bot.repository.id))
    schedule_waiting(bot.engine, project)
    assert Timers(bot.engine).due(days_ago(-100)) == []

    bot.configure(FOLLOW_UP)
    project = bot.wait(Projects(bot.engine).load(bot.client, bot.repository.id))
    for _ in range(2):
        schedule_waiting(bot.engine, project)
        timers = Timers(bot.engine).due(days_ago(-100))
        assert [each.number for each in timers] == [each.number for each in waiting]
        gaps = [later.due_at - each.due_at for each, later in itertools.pairwise(timers)]
        assert min(gaps) >= timedelta(minutes=10)


def test_the_original_of_other_reports_is_not_closed(bot, issue):
    duplicate = bot.report(COMPILER_REPORT)
    assert wait(bot, issue, 14, 16) == []
    assert wait(bot, duplicate, 14, 16) == ["reminded", "closed"]


def test_a_shorter_setting_does_not_break_a_reminders_promise(bot, issue):
    wait(bot, issue, 14)
    bot.configure("follow_up: {remind_after: 1d, close_after: 2d}")
    assert wait(bot, issue, 15) == ["reminded"]


def test_a_reminder_that_gave_no_warning_allows_no_close(bot, issue):
    bot.configure("follow_up: {remind_after: 14d}")
    assert wait(bot, issue, 14, 100) == ["reminded"]
    assert "close" not in notices(issue)[0]
    bot.configure(FOLLOW_UP)
    assert wait(bot, issue, 0, 15) == ["reminded", "reminded"]
    assert wait(bot, issue, 1)[-1] == "closed"


@pytest.mark.parametrize("login", ["reporter", "triager", "stranger"])
@pytest.mark.parametrize("days", [0, 14])
def test_a_reply_by_any_person_stops_the_clock(bot, issue, login, days):
    before = wait(bot, issue, days)
    bot.hears(login, issue, "Does it happen without `-O2`?")
    assert wait(bot, issue, 100, 100) == before
    assert (issue.state, NEEDS in issue.label_names) == ("open", True)
    assert ("maintainers' turn" in finding(issue)) == (login == "reporter")


def test_another_bots_comment_does_not(bot, issue):
    bot.hears("welcome[bot]", issue, "Thanks for your report.")
    assert wait(bot, issue, 14) == ["reminded"]


def test_a_refusal_passes_the_turn_visibly(bot, issue):
    bot.configure(f"{FOLLOW_UP}\nprivate_channel: Use the form in SECURITY.md.")
    bot.hears("reporter", issue, NDA)
    said = visible(finding(issue)).partition("<details>")[0]
    assert "the reporter cannot share it" in said
    assert "maintainers' turn" in said
    assert "SECURITY.md" in said
    assert NEEDS not in issue.label_names
    bot.lose_database()
    assert bot.writes(issue) == []
    assert wait(bot, issue, 100, 100) == []


def test_a_refusal_in_the_report_itself_starts_no_clock(bot, issue):
    assert wait(bot, bot.report(f"{NDA}\n{COMPILER_REPORT.replace('Succ', 'Pred')}"), 100) == []


def test_a_new_request_starts_the_clock_again(bot, issue):
    wait(bot, issue, 20)
    bot.hears("reporter", issue, NDA)
    age(issue, 1)
    bot.hears("triager", issue, "A reduced case would do.\n/need reproducer")
    assert NEEDS in issue.label_names
    for days, added in (13, []), (1, ["reminded"]), (16, ["reminded", "closed"]):
        bot.lose_database()  # The command's time in it would not age.
        assert wait(bot, issue, days) == ["reminded", *added]


@pytest.mark.parametrize(
    "action", ["/ignore", "/provided reproducer", "unlabel", "lock", "close", "assign"]
)
def test_a_maintainer_can_stop_it(bot, sandbox, issue, action):
    wait(bot, issue, 14)
    maintainer = sandbox.actor("maintainer")
    {
        "unlabel": lambda: maintainer.remove_label(issue, NEEDS),
        "lock": lambda: maintainer.set_locked(issue),
        "close": lambda: maintainer.close(issue),
        "assign": lambda: maintainer.assign_self(issue),
    }.get(action, lambda: maintainer.comment(issue, action))()
    assert wait(bot, issue, 0, 100) == ["reminded"]
    assert issue.state_reason != "not_planned"


def test_a_deleted_reminder_stays_deleted_and_allows_no_close(bot, sandbox, issue):
    wait(bot, issue, 14)
    sandbox.actor("maintainer").delete_comment(issue.bot_comments[-1])
    assert bot.writes(issue) == []
    assert (stages(issue), issue.state) == ([], "open")


@pytest.mark.parametrize("answer", [SOURCE, "Sorry, I was away.", NDA])
def test_the_reporters_answer_reopens_it(bot, issue, answer):
    wait(bot, issue, 14, 16)
    bot.lose_database()
    bot.hears("stranger", issue, "Any news?")
    assert issue.state == "closed"
    bot.hears("reporter", issue, answer)
    assert issue.state == "open"
    assert (NEEDS in issue.label_names) == ("away" in answer)
    assert wait(bot, issue, 100, 100) == ["reminded", "closed"]
    assert issue.state == "open"


def test_an_edit_that_supplies_the_item_reopens_it(bot, sandbox, issue):
    wait(bot, issue, 14, 16, 1)
    sandbox.actor("reporter").edit_issue(issue, body=f"{COMPILER_REPORT}\n{SOURCE}")
    bot.run(issue)
    assert (issue.state, NEEDS in issue.label_names) == ("open", False)


def test_the_promise_to_reopen_outlasts_the_setting(bot, issue):
    wait(bot, issue, 14, 16)
    bot.configure("")
    bot.hears("reporter", issue, SOURCE)
    assert issue.state == "open"


def test_people_outrank_the_timer(bot, sandbox, issue):
    maintainer = sandbox.actor("maintainer")
    wait(bot, issue, 14, 16)
    maintainer.reopen(issue)
    wait(bot, issue, 0, 100)
    assert issue.state == "open"
    maintainer.close(issue, "not_planned")
    bot.hears("reporter", issue, SOURCE)
    assert issue.state == "closed"


@pytest.mark.parametrize("setting", ["dry_run: true", "mode: labels-only"])
def test_where_no_reminder_may_be_posted_nothing_is_closed(bot, issue, setting):
    bot.configure(f"{FOLLOW_UP}\n{setting}")
    assert wait(bot, issue, 14, 100, 100) == []
    assert issue.state == "open"


def test_a_reply_between_the_notice_and_a_failed_close_takes_the_notice_back(bot, sandbox, issue):
    wait(bot, issue, 14)
    sandbox.faults.fail("PATCH", r"/issues/\d+$")
    with pytest.raises(Unavailable):
        wait(bot, issue, 16)
    assert stages(issue) == ["reminded", "closed"]
    bot.hears("reporter", issue, "One moment.")
    assert (stages(issue), issue.state) == (["reminded"], "open")


@pytest.mark.parametrize("as_action", [False, True], ids=["server", "action"])
def test_every_interruption_ends_the_same(bot, sandbox, as_action):
    bot.connect(pacer=(pacer := Allowance()))
    if as_action:
        bot.become_an_action(pacer=pacer)
    bot.configure(FOLLOW_UP)

    def run(issue, allowed):
        pacer.writes, is_cut_short = allowed, True
        with suppress(RetryLater):
            bot.run(issue)
            is_cut_short = False
        pacer.writes = math.inf
        bot.lose_database()
        bot.run(issue)
        return is_cut_short

    for allowed in itertools.count(1):
        issue = bot.report(COMPILER_REPORT)
        age(issue, 14)
        interrupted = run(issue, allowed)
        age(issue, 16)
        interrupted |= run(issue, allowed)
        assert (stages(issue), issue.state) == (["reminded", "closed"], "closed")
        sandbox.actor("reporter").comment(issue, SOURCE)
        interrupted |= run(issue, allowed)
        assert (issue.state, NEEDS in issue.label_names) == ("open", False)
        assert [each.event for each in issue.events].count("closed") == 1
        if not interrupted:
            break
        sandbox.actor("maintainer").delete_issue(issue)
    assert allowed > 2
