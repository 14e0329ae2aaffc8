"""From a webhook to labels and a comment, through the real server."""

from tests.support.reconciling import finding
from tests.support.reports import COMPILER_REPORT, QUESTION, SOURCE, sanitizer_report


def test_a_repeated_delivery_and_a_second_triage_write_nothing(server, sandbox, report, maintainer):
    issue = report(sanitizer_report())
    assert "Lexer::peekLexer" in finding(issue)
    assert "crash" in issue.label_names
    opened = [each for each in sandbox.webhooks.deliveries if each.name == "issues.opened"][-1]
    sandbox.requests.clear()
    sandbox.webhooks.redeliver([opened])
    maintainer.get_issue(issue.number).edit(title="Use after free in the lexer")
    server.wait_idle()
    assert len(opened.statuses) == 2
    assert any(each.path.endswith("/issues/1/events") for each in sandbox.bot_requests)
    assert (len(issue.bot_comments), sandbox.bot_writes) == (1, [])


def test_a_question_gets_nothing(sandbox, report):
    sandbox.requests.clear()
    report(QUESTION)
    assert sandbox.bot_requests
    assert sandbox.bot_writes == []


def test_a_repeat_is_linked_though_its_delivery_comes_first(server, sandbox, repository, reporter):
    sandbox.webhooks.hold()
    for _ in range(2):
        reporter.create_issue("Crash", sanitizer_report())
    sandbox.webhooks.release(reverse=True)
    server.wait_idle()
    first, second = repository.issues.values()
    assert "duplicate of #1" in finding(second)
    assert "likely duplicate" in second.label_names - first.label_names


def test_a_request_from_opening_to_withdrawal(report, say, reporter):
    issue = report(COMPILER_REPORT)
    [comment] = issue.bot_comments
    assert "- [ ]" in comment.body
    say(reporter, issue, "It is in /tmp/blur-1a2b3c.c on my machine.")
    assert "needs: reproducer" in issue.label_names
    say(reporter, issue, SOURCE)
    assert "needs: reproducer" not in issue.label_names
    assert issue.bot_comments == [comment]
    assert "- [x]" in comment.body
    assert "- [ ]" not in comment.body


def test_a_trace_that_is_edited_away_is_taken_back(server, report, reporter):
    issue = report(COMPILER_REPORT)
    assert finding(issue)
    reporter.get_issue(issue.number).edit(body=QUESTION)
    server.wait_idle()
    assert (issue.bot_comments, issue.labels) == ([], [])


def test_the_crash_label_starts_triage_of_an_issue_that_was_passed_over(server, report, maintainer):
    issue = report(QUESTION)
    maintainer.get_issue(issue.number).add_to_labels("crash")
    server.wait_idle()
    assert "- [ ]" in finding(issue)
    assert issue.label_names == {"crash", "needs: backtrace"}


def test_a_requests_label_opens_and_settles_it(server, report, maintainer):
    issue = report(sanitizer_report())
    maintainer.get_issue(issue.number).add_to_labels("needs: reproducer")
    server.wait_idle()
    assert "- [ ]" in finding(issue)
    maintainer.get_issue(issue.number).remove_from_labels("needs: reproducer")
    server.wait_idle()
    assert "- [ ]" not in finding(issue)
    assert "needs: reproducer" not in issue.label_names


def test_a_shared_label_opens_nothing_and_settles_all(server, repository, report, maintainer):
    repository.files[".github/crashbot.yml"] = b"labels:\n  requests: needs-info\n"
    complete, lacking = report(sanitizer_report()), report(COMPILER_REPORT)
    assert "- [ ]" in finding(lacking)
    maintainer.get_issue(complete.number).add_to_labels("needs-info")
    maintainer.get_issue(lacking.number).remove_from_labels("needs-info")
    server.wait_idle()
    assert "- [ ]" not in finding(complete) + finding(lacking)
    assert "needs-info" in complete.label_names - lacking.label_names


def test_the_config_chooses_names_and_mode(repository, report):
    repository.files[".github/crashbot.yaml"] = b"mode: labels-only\r\nlabels: {crash: I-crash}\r\n"
    issue = report(sanitizer_report())
    assert "I-crash" in issue.label_names
    assert issue.bot_comments == []


def test_no_issue_text_reaches_the_log(server, report):
    assert finding(report(sanitizer_report("Confidential"), "Confidential title"))
    assert "crash (asan)" in server.output
    assert "onfidential" not in server.output
