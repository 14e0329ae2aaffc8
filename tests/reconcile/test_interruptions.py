"""A run may stop between any two writes, and lose its database. The next must finish it."""

import asyncio
import itertools
import math
from contextlib import suppress

import pytest

from bot.github.errors import RetryLater, Unavailable
from bot.reconcile.issue.reconciler import Reconciler
from bot.reconcile.projects import Projects
from bot.triage.comment.hidden import visible
from tests.support.reconciling import Allowance, finding, reactions
from tests.support.reports import COMPILER_REPORT, SOURCE, sanitizer_report

STORIES = {
    "new issue": [],
    "request answered": [("reporter", SOURCE)],
    "duplicate": [("triager", "/duplicate #1\n/label bug\n/lable x")],
    "duplicate undone": [("triager", "/duplicate #1"), ("triager", "/not-duplicate")],
    "ignore": [("triager", "/ignore")],
    "ignore undone": [("triager", "/ignore"), ("reporter", "/triage\n/similar")],
}


def play(bot, story, pacer, allowed):
    """How the issue ends up, and whether the story's last run was cut short."""
    sandbox = bot.sandbox
    bot.repository = sandbox.owner.create_repository(f"acme/r{sandbox.world.next_id()}")
    sandbox.owner.install(bot.repository)
    sandbox.actor("maintainer").create_label(bot.repository, "bug")
    first = bot.report(COMPILER_REPORT)
    issue = sandbox.actor("reporter").open_issue(bot.repository, "Crash", COMPILER_REPORT)
    for login, text in story:
        bot.run(issue)
        sandbox.actor(login).comment(issue, text)
    pacer.writes, interrupted = allowed, True
    with suppress(RetryLater):
        bot.run(issue)
        interrupted = False
    pacer.writes = math.inf
    if interrupted:
        bot.lose_database()
        bot.run(first)
        bot.run(issue)
    assert bot.writes(issue) == []
    said = [visible(comment.body) for comment in issue.bot_comments]
    acknowledged = [reactions(each) for each in issue.comments if not each.user.is_bot]
    return (issue.state, issue.label_names, said, acknowledged), interrupted


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("extras", [(), ("reactions",)], ids=["reactions", "no reactions"])
def test_every_interruption_ends_the_same(bot, sandbox, story, extras):
    sandbox.faults.switch_off(*extras)
    bot.connect(pacer=(pacer := Allowance()))
    expected, _ = play(bot, STORIES[story], pacer, math.inf)
    for allowed in itertools.count(1):
        result, interrupted = play(bot, STORIES[story], pacer, allowed)
        assert result == expected, allowed
        if not interrupted:
            break
    assert allowed > 1


def test_a_comment_that_was_stored_despite_an_error_is_not_posted_again(bot, sandbox, repository):
    sandbox.faults.fail("POST", "/comments$", stored=True)
    with pytest.raises(Unavailable):
        bot.report()
    assert bot.writes(repository.issues[1]) == []
    assert finding(repository.issues[1])


def test_an_interrupted_close_is_not_repeated_after_a_reopening(bot, sandbox):
    bot.report()
    issue = bot.report()
    comment = sandbox.actor("triager").comment(issue, "/duplicate #1")
    sandbox.faults.fail("POST", "/reactions$")
    with pytest.raises(Unavailable):
        bot.run(issue)
    assert issue.state == "closed"
    sandbox.actor("maintainer").reopen(issue)
    bot.run(issue)
    assert (issue.state, reactions(comment)) == ("open", ["+1"])


def test_a_rate_limit_is_left_to_the_queue(bot, sandbox):
    sandbox.limits.throttle(bot.installation_id, 60, writes_only=True)
    with pytest.raises(RetryLater):
        bot.report()


def test_two_workers_that_race_leave_one_comment_and_one_reply(bot, sandbox, repository):
    issue = sandbox.actor("reporter").open_issue(repository, "Crash", sanitizer_report())
    sandbox.actor("stranger").comment(issue, "/help")
    frozen = sandbox.faults.stall("POST", "/comments$")

    def work():
        return Reconciler(bot.engine, Projects(bot.engine), bot.parser).reconcile(
            bot.client, repository.id, 1, cause="catch-up"
        )

    async def race():
        slow = asyncio.create_task(work())
        assert await asyncio.to_thread(frozen.reached.wait, 30)
        await work()
        frozen.release()
        await slow

    bot.wait(race())
    assert finding(issue)
    assert len(issue.bot_comments) == 2
