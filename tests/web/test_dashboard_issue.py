"""The page of one issue, after real runs against the stand-in."""

import re

import pytest

from bot.reconcile.lifecycle import forget_issue
from bot.store.repositories import Repositories
from tests.support.dashboard import ENGINE, Tracker, text_of, visitor
from tests.support.databases import stored_text
from tests.support.github import days_ago
from tests.support.reports import COMPILER_REPORT, QUESTION, SOURCE, sanitizer_report
from tests.support.waiting import FOLLOW_UP, age


@pytest.fixture
def read(bot, engine):
    """Reads an issue's page, whole or one section of it."""
    bot.restart(engine)
    client = visitor(engine)

    def read(issue, section=None):
        page = client.get(f"/dashboard/repositories/{bot.repository.id}/issues/{issue.number}")
        found = re.search(rf'(?s)aria-label="{section}">.*?</h2>(.*?)</section>', page.text)
        return text_of(found[1] if section else page)

    return read


def test_it_shows_the_blame_and_each_link_label_and_request_with_its_reason(bot, read):
    first, second = bot.report(COMPILER_REPORT, "The first"), bot.report(COMPILER_REPORT)

    assert "The bot commented." in read(second)
    crash = read(second, "The crash")
    assert re.search(r"PrintStackTrace clang Skipped: .* 1 \S+releaseSucc clang Blamed", crash)
    assert re.match(r"Likely #1 The first same", read(second, "Links"))
    assert "crash in: backend running Machine Instruction Scheduler" in read(first, "Labels")
    assert re.match("Open .* it is asked for on compiler: yes", read(first, "Requests"))
    assert "It waits for what it asked for" in read(first, "What comes next")

    bot.hears("reporter", first, SOURCE)
    assert read(first, "Requests").startswith("Supplied")
    assert "1 reply" in read(first, "What it read")


def test_it_lists_uploads_and_commands(bot, read):
    log = bot.sandbox.upload(bot.repository, "asan.log", sanitizer_report().encode())
    issue = bot.report(f"It crashed: [asan.log]({log})")
    bot.hears("stranger", issue, "/ignore")
    bot.hears("triager", issue, "/need reproducer")

    assert "asan.log the trace is from here" in read(issue, "What it read")
    assert re.fullmatch(
        "Did not run /ignore stranger, .*: its author lacks the role Ran /need reproducer triager.*",
        read(issue, "Commands"),
    )
    assert "a person asked for it" in read(issue, "Requests")


def test_silence_has_its_reason(bot, read):
    question, ignored, deleted = bot.report(QUESTION, "Help"), bot.report(), bot.report()
    bot.hears("triager", ignored, "/ignore")
    bot.sandbox.actor("triager").delete_comment(deleted.bot_comments[0])
    bot.run(deleted)
    reporter = bot.sandbox.actor("reporter", at=days_ago(900))
    old = reporter.open_issue(bot.repository, "Old", sanitizer_report("Old"))
    bot.run(old)
    expected = {
        "it found no crash.": question,
        "a triager told it to /ignore": ignored,
        "a person deleted its comment": deleted,
        "it is older than the installation": old,
    }
    for config, reason in {
        "comment: when-needed": "it has nothing to link or ask for",
        "mode: labels-only": "the config's mode is labels-only",
        "ignore_formats: asan": "it found no crash (the config ignores asan",
        "lables: {}": "the config cannot be used",
    }.items():
        Repositories(bot.engine).update(bot.repository.id, config=None)
        bot.repository.files[".github/crashbot.yml"] = config.encode()
        bot.restart()
        expected[reason] = bot.report(sanitizer_report(f"Area{len(expected)}"), reason)

    for reason, issue in expected.items():
        assert f"The bot has no triage comment here, because {reason}" in read(issue)
    assert "only what it would give" in read(old)


def test_it_says_when_the_reporter_is_reminded_and_closed_on(bot, read):
    bot.configure(FOLLOW_UP)
    answered, issue = bot.report(COMPILER_REPORT), bot.report(COMPILER_REPORT)
    bot.hears("reporter", answered, "I will look for it.")
    assert "it is the maintainers' turn" in read(answered, "What comes next")

    for days, step in [
        (0, f"reminds the reporter on {days_ago(-14):%-d %b %Y}"),
        (14, f"closes the issue on {days_ago(-16):%-d %b %Y}"),
        (16, "reopens the issue if the reporter answers"),
    ]:
        age(issue, days)
        bot.run(issue)
        assert step in read(issue, "What comes next")


def test_it_says_what_a_rule_and_a_fix_change(bot, read):
    bot.configure("rules: [{format: llvm, cc: acme/cc, requests: false}]")
    bot.hears("triager", bot.report(), "/fixed-in 4.2")
    ruled, old = bot.report(COMPILER_REPORT), bot.report("Version: 4.1\n" + sanitizer_report())

    assert "Rule it mentions @acme/cc" in read(ruled, "Findings")
    assert "because a rule in the config says requests: false" in read(ruled, "Requests")
    assert read(old, "Findings") == "Version 4.1 Fix in 4.2, so this is likely fixed"


def test_a_dry_run_shows_what_would_have_been_said(bot, read):
    bot.restart(dry_run=True)
    issue = bot.report()

    assert issue.bot_comments == []
    assert "The bot would have commented. It wrote nothing" in read(issue)
    assert "What it would have said AddressSanitizer: heap-use-after-free" in read(issue)


def test_what_a_reporter_takes_back_leaves_the_page_and_the_database(bot, read):
    issue, deleted = bot.report(sanitizer_report("Secret")), bot.report(sanitizer_report("Gone"))
    bot.sandbox.actor("reporter").edit_issue(issue, title="Help", body=QUESTION)
    bot.run(issue)
    forget_issue(bot.engine, bot.repository.id, deleted.number)

    assert "has not seen an issue" in read(deleted)
    assert not re.search("peek(Secret|Gone)", read(issue) + stored_text(bot.engine))


def test_an_issue_from_the_history_gets_a_preview_that_changes_nothing(engine):
    tracker, client = Tracker(engine), visitor(engine)
    tracker.report(days=9), tracker.report(days=5), tracker.add(QUESTION, created_at=days_ago(3))
    before = stored_text(engine)

    crash, question = (
        text_of(client.get(f"/dashboard/repositories/{ENGINE}/issues/{n}")) for n in (2, 3)
    )

    assert "because the issue is older than the installation" in crash
    assert re.search("What it would say about the first post .* duplicate of #1", crash)
    assert "It found no crash" in question
    assert stored_text(engine) == before
