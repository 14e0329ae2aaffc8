"""Follow-up in a running server: through a kill, a fault and a lost database."""

from tests.support.reports import COMPILER_REPORT, SOURCE
from tests.support.server import TIMEOUT, Deployment, wait_until
from tests.support.waiting import FOLLOW_UP, age, stages


def test_timers_survive_a_fault_and_a_kill(any_deployment, sandbox, repository):
    repository.files[".github/crashbot.yml"] = b"follow_up: {remind_after: 2s, close_after: 4s}"
    server = any_deployment.serve(github_timeout=600)
    closing = sandbox.faults.stall("PATCH", "/issues/1$", stored=True)
    issue = sandbox.actor("reporter").open_issue(repository, "Crash", COMPILER_REPORT)
    wait_until(lambda: issue.bot_comments, "the request")
    reminder = sandbox.faults.fail("POST", "/comments$", stored=True)
    assert closing.reached.wait(TIMEOUT)
    server.kill()

    any_deployment.serve()
    any_deployment.wait_idle()
    assert (reminder.hits, stages(issue), issue.state) == (1, ["reminded", "closed"], "closed")
    sandbox.actor("reporter").comment(issue, SOURCE)
    wait_until(lambda: issue.state == "open", "the issue to be reopened")
    any_deployment.wait_idle()
    assert "needs: reproducer" not in issue.label_names


def test_timers_come_back_after_the_database_is_lost(
    bot, sandbox, repository, database_url, tmp_path
):
    bot.configure(FOLLOW_UP)
    issue = bot.report(COMPILER_REPORT)
    age(issue, 14)
    bot.run(issue)
    # Now it last changed before the installation, so catch-up does not visit it.
    age(issue, 16)
    with Deployment(sandbox, database_url, tmp_path) as deployment:
        deployment.serve()
        wait_until(lambda: issue.state == "closed", "the close")
        deployment.wait_idle()
    assert stages(issue) == ["reminded", "closed"]
