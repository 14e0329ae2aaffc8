"""One crash from its first report to its regression, through real processes that fail."""

import pytest

from bot.store.database import execute
from bot.store.index.tables import TABLES
from bot.store.memos import memos
from bot.store.repositories import repositories
from bot.store.timers import timers
from tests.support.reconciling import finding, notices, replies
from tests.support.reports import sanitizer_report, versioned_report


class Server:
    """A server that is killed in the middle of a close, after a write has failed."""

    def __init__(self, deployment):
        self.deployment, self.sandbox = deployment, deployment.sandbox
        self.process = deployment.serve()
        deployment.wait_idle()

    def opened(self, issues):
        self.settle()

    def commented(self, issue):
        self.settle()

    def settle(self):
        self.deployment.run_timers()

    def close_through_failures(self, command):
        self.sandbox.faults.fail("PATCH", r"/issues/2$", stored=True)
        stalled = self.sandbox.faults.stall("PATCH", r"/issues/3$", stored=True)
        command()
        assert stalled.reached.wait(60)
        self.process.kill()
        stalled.release()
        self.process = self.deployment.serve()
        self.settle()

    def lose_database(self):
        self.process.stop()
        for table in *TABLES, memos, timers, repositories:
            execute(self.deployment.engine, table.delete())
        self.process = self.deployment.serve()
        self.settle()


class Action:
    """Workflow runs, of which one is cancelled in the middle of a close."""

    def __init__(self, runner):
        self.runner = runner

    def opened(self, issues):
        for issue in issues:
            self.runner.opened(issue)

    def commented(self, issue):
        self.runner.commented(issue)

    def settle(self):
        self.runner.scheduled()

    def close_through_failures(self, command):
        faults = self.runner.sandbox.faults
        faults.fail("PATCH", r"/issues/2$", stored=True)
        stalled = faults.stall("PATCH", r"/issues/3$", stored=True)
        payload = self.runner.payload("created", command().issue)
        process, _ = self.runner.start("issue_comment", payload)
        assert stalled.reached.wait(60)
        process.kill()
        process.communicate()
        stalled.release()
        self.settle()

    def lose_database(self):
        self.runner.cache.unlink()


def live_through(driver, sandbox, repository):
    reporter, triager = sandbox.actor("reporter"), sandbox.actor("triager")

    def report(*versions):
        issues = [reporter.open_issue(repository, f"On {v}", versioned_report(v)) for v in versions]
        driver.opened(issues)
        return issues

    def say(actor, issue, text):
        actor.comment(issue, text)
        driver.commented(issue)

    original, *duplicates, kept = report("4.2.0", "4.1.0", "4.2.0", "4.2.0", "4.1.2")
    driver.settle()
    assert all("Likely a duplicate of #1" in finding(each) for each in (*duplicates, kept))
    assert "Reported 5 times" in finding(original)
    assert "area: lexer" in kept.label_names
    assert "@acme/syntax" in finding(original)

    say(triager, original, "/known Use the old lexer.\n/group")
    assert "would close #2, #3, #4, #5" in replies(original)[0]
    driver.close_through_failures(lambda: triager.comment(original, "/group close except #5"))
    assert [each.duplicate_of for each in (*duplicates, kept)] == [original] * 3 + [None]
    assert "Closed 3 reports" in notices(original)[0]

    triager.close(original)
    say(triager, original, "/fixed-in 4.2.1 4.1.7")
    assert "likely fixed" in kept.label_names

    driver.lose_database()
    older, newer = report("4.2.0", "4.3.0")
    assert "likely fixed" in older.label_names
    assert "Use the old lexer." in finding(older)
    assert newer.label_names & {"likely regression", "likely duplicate"} == {"likely regression"}
    say(sandbox.actor("stranger"), original, "Still happens on 4.3.0:\n" + sanitizer_report())
    assert "likely regression" in original.label_names

    say(triager, original, "/group reopen")
    assert [each.state for each in duplicates] == ["open"] * 3
    assert [len(notices(each)) for each in (original, *duplicates, kept)] == [2, 1, 1, 1, 1]
    assert notices(original)[1] == "Reopened 3 reports: #2, #3, #4."


@pytest.fixture(autouse=True)
def rule(repository):
    rules = "rules: [{frame: 'Lexer::*', label: 'area: lexer', cc: '@acme/syntax'}]"
    repository.files[".github/crashbot.yml"] = rules.encode()


def test_on_a_server(any_deployment, sandbox, repository):
    live_through(Server(any_deployment), sandbox, repository)


def test_as_an_action(runner, sandbox, repository):
    live_through(Action(runner), sandbox, repository)
