"""The config's `rules`: label, reply, cc, no requests and no summary."""

import pytest

from bot.triage.comment.hidden import visible
from tests.support.reconciling import finding, replies
from tests.support.reports import COMPILER_REPORT, sanitizer_report
from tests.support.waiting import notices

REPLY = "This crash is inside the lexer library; please report it there."
RULE = f"""\
rules:
  - frame: "Lexer::*"
    label: third-party
    reply: {REPLY}
    cc: "@acme/syntax, octocat"
"""
BARE = "It crashes:\n```\nSegmentation fault (core dumped)\n```"


def said(issue):
    return "\n".join(each.body for each in issue.bot_comments)


def test_a_rule_labels_replies_and_mentions_in_the_one_comment(bot):
    bot.configure(RULE)
    issue, other = bot.report(), bot.report(sanitizer_report("Mixer"))
    assert "third-party" in issue.label_names - other.label_names
    assert len(issue.bot_comments) == 1
    before_any_fold = finding(issue).partition("<details>")[0]
    assert REPLY in before_any_fold
    assert "cc @acme/syntax @octocat" in before_any_fold
    assert REPLY not in said(other)
    assert "@" not in said(other)
    bot.lose_database()
    assert bot.writes(issue) == []


def test_a_rule_that_matches_later_posts_one_notice(bot, sandbox):
    bot.configure(RULE)
    issue = bot.report(BARE)
    bot.hears("reporter", issue, sanitizer_report())
    assert notices(issue) == [f"{REPLY}\n\ncc @acme/syntax @octocat"]
    bot.configure(RULE.replace("please", "do").replace("Lexer::*", "Lexer::peek*"))
    bot.lose_database()
    bot.run(issue)
    assert len(notices(issue)) == 1
    sandbox.actor("maintainer").delete_comment(issue.bot_comments[-1])
    assert bot.writes(issue) == []


def test_only_those_who_are_new_are_mentioned_again(bot):
    bot.configure(RULE)
    issue = bot.report()
    bot.configure(RULE.replace("octocat", "OctoCat, hubot"))
    bot.run(issue)
    assert notices(issue) == ["cc @hubot"]
    assert bot.writes(issue) == []


def test_every_rule_that_matches_acts(bot):
    bot.configure(
        f"{RULE}  - {{format: asan, label: [a, b], cc: octocat, unless: {{fault: leak}}}}"
    )
    issue = bot.report()
    assert {"third-party", "a", "b"} <= issue.label_names
    assert visible(said(issue)).count("@octocat") == 1


def test_a_reply_is_reason_enough_to_comment(bot):
    bot.configure(f"comment: when-needed\n{RULE}")
    assert REPLY in finding(bot.report())


@pytest.mark.parametrize("setting", ["mode: labels-only", "dry_run: true"])
def test_nobody_is_mentioned_where_the_bot_may_not_comment(bot, setting):
    bot.configure(f"{setting}\n{RULE}")
    assert bot.report().bot_comments == []


def test_nobody_is_mentioned_on_a_closed_issue(bot, sandbox):
    issue = bot.report()
    sandbox.actor("maintainer").close(issue)
    bot.configure(RULE)
    bot.run(issue)
    assert "@" not in said(issue)


def test_no_requests_unless_a_person_asks(bot):
    bot.configure("rules: {format: llvm, requests: false}")
    issue = bot.report(COMPILER_REPORT)
    assert "needs: reproducer" not in issue.label_names
    assert "Needed" not in finding(issue)
    bot.hears("triager", issue, "/need reproducer")
    assert "needs: reproducer" in issue.label_names


@pytest.mark.parametrize("mode", ["full", "comment-only"])
def test_no_summary_repeats_nothing_of_the_trace(bot, mode):
    bot.configure(
        f"mode: {mode}\nrules: {{format: llvm, summary: false, label: hush, reply: Thank you.}}\n"
        "labels: {rules: {frame: '*Schedule*', label: timing}}"
    )
    report = COMPILER_REPORT.replace(
        "18.1.3", "18.1.3\nclang: note: diagnostic msg: /tmp/blur-0a1b2c.c"
    )
    first = bot.report(report, title="Crash in releaseSucc")
    issue = bot.report(report, title="Crash in releaseSucc")
    bot.hears("triager", issue, "/similar")
    bot.run(first)
    assert "#1" in finding(issue)
    assert "#1" in replies(issue)[0]
    assert "Thank you." in finding(first)
    assert "- [ ]" in finding(first)
    everything = (said(first) + said(issue)).lower()
    traces = ["releasesucc", "schedule", "blur", "segmentation", "sigsegv", "18.1.3"]
    assert [word for word in traces if word in everything] == []


def test_no_summary_and_nothing_else_to_say_is_no_comment(bot):
    bot.configure("rules: {format: asan, summary: false, label: security}")
    issue = bot.report()
    assert ("security" in issue.label_names, issue.bot_comments) == (True, [])


def test_a_summary_that_a_rule_forbids_leaves_no_edit_history(bot):
    issue = bot.report()
    bot.configure("rules: {format: asan, summary: false, reply: Thank you.}")
    bot.run(issue)
    assert "Thank you." in finding(issue)
    assert not any("Lexer" in text for c in issue.bot_comments for text in (c.body, *c.revisions))
