"""Triage of one issue: what is written, and what is left alone."""

import logging
import socket
from datetime import timedelta

import pytest

from bot.github.errors import Unavailable
from bot.store.activity import Activity
from bot.store.views.browsing import Browser
from bot.triage.comment.hidden import FINDING
from tests.support.github import days_ago
from tests.support.reconciling import finding
from tests.support.reports import COMPILER_REPORT, QUESTION, SOURCE, sanitizer_report
from tests.support.threads import PYTHON


def test_a_new_crash_gets_labels_and_one_comment_and_a_second_run_writes_nothing(bot):
    issue = bot.report()
    assert "Lexer::peekLexer" in finding(issue)
    assert "crash" in issue.label_names
    assert bot.writes(issue) == []
    bot.lose_database()
    assert bot.writes(issue) == []


def test_missing_labels_are_created_and_existing_ones_keep_their_spelling(bot, sandbox, repository):
    sandbox.actor("maintainer").create_label(repository, "Crash", "123456")
    issue = bot.report()
    created = [label for label in issue.labels if label.name != "Crash"]
    assert repository.labels["crash"].color == "123456"
    assert created
    assert all(label.color != "ededed" and label.description for label in created)


def test_a_new_crash_takes_at_most_eight_requests(bot, sandbox):
    bot.report(sanitizer_report("Lexer"))
    sandbox.requests.clear()
    issue = bot.report(sanitizer_report("Heap"), "Another")
    assert finding(issue)
    assert len(sandbox.requests) <= 8


def test_no_crash_no_body_and_pull_requests_cause_no_write(bot, sandbox, repository):
    bot.report(QUESTION, "Build question")
    pull = bot.report(pull_request=True)
    bot.hears("maintainer", pull, "/triage")
    bot.run(sandbox.actor("reporter").open_issue(repository, "Empty", None), "issues.opened")
    assert sandbox.bot_writes == []


def test_an_edit_changes_the_comment_in_place(bot, sandbox):
    issue = bot.report()
    [before] = issue.bot_comments
    sandbox.actor("reporter").edit_issue(issue, body=sanitizer_report("Heap"))
    bot.run(issue)
    assert issue.bot_comments == [before]
    assert "Heap::peekHeap" in before.body


def test_a_trace_that_is_edited_away_is_taken_back_even_once_closed(bot, sandbox):
    issue = bot.report()
    sandbox.actor("maintainer").add_labels(issue, "bug")
    sandbox.actor("reporter").close(issue)
    sandbox.actor("reporter").edit_issue(issue, title="Never mind", body=QUESTION)
    bot.run(issue)
    assert (finding(issue), issue.label_names) == (None, {"bug"})


def test_a_trace_that_comes_back_is_triaged_again(bot, sandbox):
    issue = bot.report(title="Report")
    for body in (QUESTION, sanitizer_report()):
        sandbox.actor("reporter").edit_issue(issue, body=body)
        bot.run(issue)
    assert finding(issue)
    assert "crash" in issue.label_names


def test_a_label_that_a_person_removed_stays_off(bot, sandbox):
    issue = bot.report()
    sandbox.actor("triager").remove_label(issue, "crash")
    bot.lose_database()
    bot.run(issue)
    assert "crash" not in issue.label_names


def test_a_label_that_a_person_added_stays_on(bot, sandbox):
    issue = bot.report(labels=["crash: segfault"])
    sandbox.actor("triager").add_labels(issue, "likely duplicate")
    bot.run(issue)
    assert {"crash: segfault", "likely duplicate"} <= issue.label_names


def test_a_renamed_label_is_not_made_again_on_the_issue(bot, repository):
    issue = bot.report()
    label = repository.labels["it crashes"] = repository.labels.pop("crash")
    label.name = "it crashes"
    bot.restart()
    bot.run(issue)
    assert "it crashes" in issue.label_names
    assert "crash" not in issue.label_names


def test_a_comment_that_a_person_deleted_stays_away_until_asked_for(bot, sandbox):
    issue = bot.report()
    sandbox.actor("maintainer").delete_comment(issue.bot_comments[0])
    assert bot.writes(issue) == []
    bot.hears("reporter", issue, "/triage")
    assert finding(issue)


def test_a_forged_marker_is_not_our_comment(bot, sandbox, repository):
    issue = sandbox.actor("reporter").open_issue(repository, "It crashes", sanitizer_report())
    forged = [sandbox.actor(who).comment(issue, f"{FINDING}\nHi") for who in ("stranger", "x[bot]")]
    bot.run(issue)
    assert [comment.body for comment in forged] == [f"{FINDING}\nHi"] * 2
    assert [comment.user.login for comment in issue.comments[2:]] == [sandbox.app.login]


def test_doubles_are_deleted_and_the_oldest_is_kept(bot, sandbox):
    issue = bot.report()
    [oldest] = issue.bot_comments
    sandbox.actor(sandbox.app.login).comment(issue, oldest.body)
    bot.run(issue)
    assert issue.bot_comments == [oldest]


def test_the_order_of_arrival_does_not_matter(bot, sandbox, repository):
    reporter = sandbox.actor("reporter")
    first, second = (reporter.open_issue(repository, "Crash", sanitizer_report()) for _ in "12")
    bot.run(second)
    assert "#1" not in finding(second)
    assert bot.run(first).changes.requeue == bot.run(first).changes.requeue == (2,)
    bot.run(second, "requeue")
    assert "duplicate of #1" in finding(second)
    assert "#2" not in finding(first)


def test_nothing_crosses_repositories(bot, sandbox):
    bot.report()
    bot.repository = sandbox.owner.create_repository("acme/other")
    sandbox.owner.install(bot.repository)
    bot.report(QUESTION, "Question")
    assert "#1" not in finding(bot.report())


def test_a_match_follows_the_state_of_the_earlier_issue(bot, sandbox):
    first, second = bot.report(), bot.report()
    sandbox.actor("maintainer").close(first)
    bot.run(first)
    assert bot.revisit() == [2]
    assert "regression" in finding(second)
    sandbox.actor("maintainer").reopen(first)
    bot.run(first)
    assert bot.revisit() == [2]
    assert "regression" not in finding(second)


def test_old_closed_and_locked_issues_are_indexed_and_left_alone(bot, sandbox, repository):
    reporter, maintainer = sandbox.actor("reporter"), sandbox.actor("maintainer")
    past = sandbox.actor("reporter", at=days_ago(9))
    old = past.open_issue(repository, "Crash", sanitizer_report(), ["crash"])
    reporter.comment(old, "It still happens.")
    closed, locked = (reporter.open_issue(repository, "Crash", sanitizer_report(a)) for a in "AB")
    maintainer.close(closed)
    maintainer.set_locked(locked)
    bot.run(old, "issue_comment.created")
    bot.run(closed, "issues.opened")
    bot.run(locked, "issues.opened")
    assert sandbox.bot_writes == []
    assert "#1" in finding(bot.report())


def test_the_crash_label_invites_the_bot_to_an_old_issue(bot, sandbox, repository):
    past = sandbox.actor("reporter", at=days_ago(9))
    issue = past.open_issue(repository, "Crash", sanitizer_report())
    sandbox.actor("triager").add_labels(issue, "bug")
    assert bot.writes(issue) == []
    sandbox.actor("triager").add_labels(issue, "crash")
    bot.run(issue)
    assert finding(issue)


def test_activity_records_the_writes_and_the_open_requests(bot, repository):
    activity = Activity(bot.engine)
    issue = bot.report(COMPILER_REPORT)
    [entry] = activity.recent(repository.id)
    assert (entry.cause, entry.dry_run, entry.comment) == ("issues.opened", False, finding(issue))
    assert {step.subject for step in entry.steps if step.action == "add label"} == issue.label_names
    browser = Browser(bot.engine, repository.id)
    [wait] = browser.waiting(offset=0, limit=9)
    assert (wait.number, wait.keys) == (1, ["reproducer"])
    bot.hears("reporter", issue, SOURCE)
    assert browser.count_waiting() == 0


def test_a_run_logs_one_line_and_none_of_the_issue(bot, caplog):
    with caplog.at_level(logging.DEBUG, "bot"):
        bot.report(title="Secret title")
    [line] = [each.getMessage() for each in caplog.records if each.name.startswith("bot.")]
    assert line.startswith("acme/engine#1 (issues.opened): crash (asan); ")
    assert "Secret" not in line
    assert "Lexer" not in line


def test_a_trace_in_an_upload_is_found_and_downloaded_once(bot, sandbox, repository):
    link = sandbox.upload(repository, "run.log", sanitizer_report().encode())
    issue = bot.report(f"See [run.log]({link})", "Log attached")
    assert "Lexer::peekLexer" in finding(issue)
    sandbox.world.uploads.clear()
    assert bot.writes(issue) == []


def test_a_failed_download_takes_nothing_back(bot, sandbox, repository):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        host = f"http://127.0.0.1:{unused.getsockname()[1]}"
    issue = bot.report(title="Log attached")
    sandbox.actor("reporter").edit_issue(issue, body=f"{host}/user-attachments/files/1/run.log")
    bot.restart(hosts=[host])
    assert bot.writes(issue) == []
    assert bot.run(issue).changes.retry


def test_an_action_knows_its_comment_and_spares_other_workflows_labels(bot, sandbox):
    bot.become_an_action()
    issue = bot.report()
    sandbox.actor("github-actions[bot]").add_labels(issue, "stale")
    bot.lose_database()
    assert bot.writes(issue) == []
    bot.hears("triager", issue, "/ignore")
    assert (finding(issue), issue.label_names) == (None, {"stale"})


LEAKY = f"```\n{PYTHON.replace('tea', 'hunter2')}\n```"


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize("body", ["Never mind.", LEAKY.replace("hunter2", "***")])
def test_activity_forgets_what_was_edited_away(bot, sandbox, repository, body, dry_run):
    bot.restart(dry_run=dry_run)
    issue = bot.report(LEAKY, "Problem")
    assert "hunter2" in str(Activity(bot.engine).recent(repository.id))
    sandbox.actor("reporter").edit_issue(issue, body=body)
    bot.run(issue, "issues.edited")
    entries = Activity(bot.engine).recent(repository.id)
    assert "hunter2" not in str(entries)
    assert dry_run or "post comment" in [step.action for step in entries[-1].steps]


def test_a_secret_edited_out_of_a_closed_issue_leaves_the_comment_too(bot, sandbox):
    issue = bot.report(LEAKY, "Problem")
    sandbox.actor("maintainer").close(issue)
    sandbox.actor("reporter").edit_issue(issue, body=LEAKY.replace("hunter2", "***"))
    bot.run(issue, "issues.edited")
    assert "KeyError" in finding(issue)
    assert "hunter2" not in finding(issue)


@pytest.mark.parametrize(
    ("title", "left"), [("A reproducer", "needs: core-dump"), ("A core dump", "needs: reproducer")]
)
def test_ticking_a_box_settles_its_request_until_it_is_asked_again(bot, sandbox, title, left):
    issue = bot.report(COMPILER_REPORT)
    bot.hears("triager", issue, "/need core-dump")
    comment = issue.bot_comments[0]
    ticked = comment.body.replace(f"- [ ] **{title}", f"- [x] **{title}").replace("\n", "\r\n")
    sandbox.actor("maintainer").edit_comment(comment, ticked)
    bot.run(issue, "issue_comment.edited")
    assert [name for name in issue.label_names if name.startswith("needs")] == [left]
    assert "settled by a maintainer" in finding(issue)
    bot.lose_database()
    assert bot.writes(issue) == []
    later = sandbox.actor("triager", at=comment.updated_at + timedelta(seconds=1))
    later.comment(issue, "/need core-dump, reproducer")
    bot.run(issue)
    assert finding(issue).count("- [ ]") == 2


@pytest.mark.parametrize("cause", ["issues.deleted", "issues.edited"])
def test_a_link_goes_when_the_earlier_issue_or_its_trace_does(bot, sandbox, cause):
    original, _, repeat = bot.report(), bot.report(sanitizer_report("Heap")), bot.report()
    assert "duplicate of #1" in finding(repeat)
    if cause == "issues.deleted":
        sandbox.actor("maintainer").delete_issue(original)
    else:
        sandbox.actor("reporter").edit_issue(original, title="Question", body=QUESTION)
    bot.run(original)
    assert bot.revisit() == [repeat.number]
    assert "#1" not in finding(repeat)


def test_a_deleted_comment_stays_away_once_the_database_is_lost(bot, sandbox):
    issue = bot.report()
    sandbox.actor("maintainer").delete_comment(issue.bot_comments[0])
    bot.lose_database()
    assert bot.writes(issue) == []
    sandbox.actor("reporter").edit_issue(issue, body=sanitizer_report("Heap"))
    bot.run(issue)
    assert "peekHeap" in finding(issue)


def test_our_own_deletion_does_not_pass_for_a_persons(bot, sandbox):
    issue = bot.report(title="Report")
    for body in (QUESTION, sanitizer_report()):
        sandbox.actor("reporter").edit_issue(issue, body=body)
        bot.lose_database()
        bot.run(issue)
    assert finding(issue)


def test_a_transferred_issue_is_triaged_even_if_its_webhook_was_lost(bot, sandbox, repository):
    elsewhere = sandbox.owner.create_repository("acme/other")
    old = sandbox.actor("reporter", at=days_ago(9)).open_issue(
        elsewhere, "Crash", sanitizer_report()
    )
    moved = sandbox.actor("maintainer").transfer_issue(old, repository)
    bot.run(moved, "catch-up")
    assert finding(moved)


@pytest.mark.parametrize("is_known", [True, False], ids=["known", "archived a moment ago"])
def test_an_archived_label_costs_no_other(bot, sandbox, repository, is_known):
    bot.report()
    bot.report(QUESTION, "Question")
    repository.labels["crash: memory-error"].archived_at = days_ago(0)
    if is_known:
        bot.restart()
    issue = bot.report(sanitizer_report("Heap"))
    assert issue.label_names == {"crash"}
    assert ("crash: memory-error" in finding(issue)) != is_known


@pytest.mark.parametrize("path", ["/issues/1$", "/issues/1/labels$", "/issues/1/comments$"])
def test_a_brief_404_is_waited_out(bot, sandbox, path):
    sandbox.faults.fail("*", path, status=404, times=2)
    issue = bot.report()
    assert finding(issue)
    assert "crash" in issue.label_names


def test_a_comment_that_is_rejected_is_left_to_the_queue(bot, sandbox, repository):
    sandbox.faults.fail("POST", "/comments$", status=422)
    with pytest.raises(Unavailable):
        bot.report()
    bot.run(repository.issues[1])
    assert finding(repository.issues[1])


def test_a_failed_download_does_not_undo_what_the_upload_showed(bot, sandbox, repository):
    issue = bot.report(sandbox.upload(repository, "run.log", sanitizer_report().encode()))
    bot.restart(timeout=1e-6)
    assert bot.writes(issue) == []
    assert bot.run(issue).changes.retry
