"""`crashbot action` as a runner starts it, with a cache that only scheduled runs can save."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from bot.store.database import open_database
from bot.store.repositories import Repositories
from tests.support.github import days_ago
from tests.support.reconciling import finding, reactions
from tests.support.reports import COMPILER_REPORT, QUESTION, SOURCE, sanitizer_report
from tests.support.waiting import FOLLOW_UP, age, stages


def test_a_new_issue_is_triaged_and_linked_with_an_empty_cache(runner):
    old, new = runner.file(days=400), runner.file()
    summary = runner.opened(new)
    assert {"crash", "likely duplicate"} <= set(new.label_names)
    assert f"#{old.number}" in finding(new)
    assert finding(new) in summary
    assert "The index holds 2 issues." in summary
    assert old.comments == []


def test_a_stale_cache_is_topped_up_without_reading_the_history_again(runner, sandbox):
    for days in range(10, 20):
        sandbox.actor("stranger", at=days_ago(days)).comment(runner.file(QUESTION, 30), "Me too.")
    assert "10 issues." in runner.scheduled()
    unseen, new = runner.file(), runner.file()
    sandbox.requests.clear()
    runner.opened(new)
    assert f"#{unseen.number}" in finding(new)
    assert not any("/issues/5/" in request.path for request in sandbox.requests)


def test_an_unfinished_history_does_not_block_triage(runner, sandbox):
    for _ in range(100):
        sandbox.actor("stranger", at=days_ago(9)).comment(runner.file(QUESTION, 30), "Me too.")
    new = runner.file()
    assert "is not complete" in runner.opened(new)
    assert finding(new)
    assert len(sandbox.requests) < 55


def test_a_dropped_run_loses_no_command_and_decisions_need_no_cache(runner, sandbox):
    first, repeat = runner.file(days=9), runner.file()
    runner.opened(repeat)
    dropped = sandbox.actor("triager").comment(repeat, f"/not-duplicate #{first.number}")
    sandbox.actor("stranger").comment(repeat, "Same here.")
    runner.commented(repeat)
    assert reactions(dropped) == ["+1"]
    assert "likely duplicate" not in repeat.label_names

    sandbox.requests.clear()
    runner.commented(repeat)
    assert sandbox.bot_writes == []


def test_concurrent_runs_leave_one_comment(runner, sandbox):
    issue = runner.file()
    stall = sandbox.faults.stall("POST", "/comments$", seconds=100, stored=False)
    slow = runner.start("issues", runner.payload("opened", issue))
    assert stall.reached.wait(100)
    runner.opened(issue)
    stall.release()
    runner.finish(*slow)
    assert len(issue.bot_comments) == 1


def test_a_scheduled_run_triages_an_issue_whose_own_run_never_came(runner, sandbox):
    engine = open_database(f"sqlite:///{runner.cache}")
    Repositories(engine).record(runner.repository.id, 0, "acme/engine", days_ago(2))
    engine.dispose()
    before, missed, fresh = runner.file(days=3), runner.file(days=1), runner.file()
    runner.scheduled()
    assert [bool(finding(issue)) for issue in (before, missed, fresh)] == [False, True, False]


def test_a_deleted_issue_leaves_its_links_at_once_and_the_cache_at_the_next_save(runner, sandbox):
    deleted = sandbox.actor("reporter").open_issue(runner.repository, "Regret", sanitizer_report())
    repeat = runner.file()
    runner.opened(repeat)
    runner.scheduled()
    assert "Regret" in finding(repeat)
    payload = runner.payload("deleted", deleted)
    sandbox.actor("maintainer").delete_issue(deleted)
    runner.finish(*runner.start("issues", payload))
    assert "Regret" not in finding(repeat)
    runner.scheduled()
    with closing(sqlite3.connect(runner.cache)) as cache:
        assert "Regret" not in "".join(cache.iterdump())


def test_a_broken_first_config_fails_its_push_and_the_mending_push_catches_up(runner, sandbox):
    engine = open_database(f"sqlite:///{runner.cache}")
    Repositories(engine).record(runner.repository.id, 0, "acme/engine", days_ago(2))
    engine.dispose()
    runner.repository.files[".github/crashbot.yml"] = b"labels: {defaults: false, crsh: boom}"
    issue = runner.file(days=1)
    assert "Nothing is written" in runner.opened(issue)
    process, job = runner.start("push", {})
    assert "::error title=crashbot config::.github/crashbot.yml:1" in process.communicate()[0]
    assert (process.returncode, sandbox.bot_writes) == (1, [])
    shutil.copy(job / "index.db", runner.cache)

    runner.repository.files[".github/crashbot.yml"] = b"labels: {defaults: false, crash: boom}"
    runner.finish(*runner.start("push", {}))
    assert issue.label_names == {"boom"}


def test_scheduled_runs_remind_and_close_without_a_cache_and_an_answer_reopens(runner, sandbox):
    runner.repository.files[".github/crashbot.yml"] = FOLLOW_UP.encode()
    issue = runner.file(COMPILER_REPORT)
    runner.opened(issue)
    for days, expected in (14, ["reminded"]), (16, ["reminded", "closed"]):
        age(issue, days)
        runner.cache.unlink(missing_ok=True)
        runner.scheduled()
        assert stages(issue) == expected
    assert (issue.state, issue.state_reason) == ("closed", "not_planned")
    sandbox.actor("reporter").comment(issue, SOURCE)
    runner.commented(issue)
    assert (issue.state, "needs: reproducer" in issue.label_names) == ("open", False)


def test_a_damaged_cache_does_not_block_triage(runner):
    runner.cache.write_bytes(b"not a database" * 100)
    issue = runner.file()
    runner.opened(issue)
    assert finding(issue)


def test_a_dry_run_shows_the_comment_only_in_the_summary(runner, sandbox):
    assert "AddressSanitizer" in runner.opened(runner.file(), CRASHBOT_DRY_RUN="true")
    assert sandbox.bot_writes == []


def test_a_pull_request_costs_no_request(runner, sandbox, repository):
    pull = sandbox.actor("reporter").open_issue(repository, "Fix", pull_request=True)
    process, _ = runner.start("issue_comment", runner.payload("created", pull))
    assert "Nothing to do" in process.communicate()[0]
    assert (process.returncode, sandbox.requests) == (0, [])


@pytest.mark.parametrize(
    ("payload", "variables", "cause"),
    [
        ({}, {"GITHUB_TOKEN": ""}, "GITHUB_TOKEN is not set"),
        ({}, {"GITHUB_TOKEN": "wrong"}, "401"),
        ({}, {"GITHUB_EVENT_PATH": "absent.json"}, "No such file"),
        ({"issue": {"number": "x"}}, {}, "issue.number"),
    ],
)
def test_a_bad_environment_gets_one_line(runner, payload, variables, cause):
    process, _ = runner.start("schedule", payload, **variables)
    [line] = process.communicate()[0].splitlines()
    assert process.returncode == 1
    assert cause in line
