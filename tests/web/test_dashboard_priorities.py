"""What to fix first: filters, releases, fixes, regressions and waiting times, after real runs."""

import re

import pytest

from bot.store.activity import open_requests
from tests.support.dashboard import rows, text_of, visitor
from tests.support.github import days_ago
from tests.support.reports import COMPILER_REPORT, sanitizer_report
from tests.support.waiting import age


@pytest.fixture
def get(bot, engine):
    bot.restart(engine)
    client = visitor(engine)
    return lambda path="": client.get(f"/dashboard/repositories/{bot.repository.id}{path}")


def report(bot, area, version=None, system="Linux", **options):
    form = f"Version: {version}\n" * bool(version) + f"OS: {system}\n"
    return bot.report(form + sanitizer_report(area), f"{area} dies", **options)


def areas(page):
    return [row.partition("::")[0] for row in rows(page)]


def test_the_top_list_counts_one_versions_reports_or_one_labels_crashes(bot, get):
    bot.configure("labels: {rules: [{label: memory, frame: 'Gc::*'}]}")
    for area, version in [("Lexer", "4.2")] * 3 + [("Lexer", "4.10"), *[("Gc", "4.10.0")] * 2]:
        issue = report(bot, area, version)
    bot.sandbox.actor("triager").add_labels(issue, "urgent")
    bot.run(issue)

    page = get("?version=v4.10")

    assert areas(get()) == ["Lexer", "Gc"]
    assert [re.search(r"\d of \d", row)[0] for row in rows(page)] == ["2 of 2", "1 of 4"]
    assert [int(n) for n in re.findall(r": (\d+) in all", page.text)] == [3, 2, 1]
    assert re.search("Any version 4.10 4.2 Any label crash .* memory urgent", text_of(page))
    assert " 2 of 2 " in "".join(rows(get("?label=memory&days=30")))
    assert " 2 of 2 " in "".join(rows(get("?label=urgent&version=4.10")))
    assert re.findall(r": (\d+) in all", get("?label=urgent").text) == ["2", "2"]
    for query in "?label=urgent&version=4.2", "?version=9.9", "?label=%00", "?owner=nobody":
        assert "No such crash" in get(query).text, query


def test_new_in_a_release_means_not_seen_before_it(bot, get):
    for area, version in [
        ("Unnumbered", None),
        ("Old", "4.2"),
        ("Candidate", "4.3-rc1"),
        *((area, "4.3") for area in ("Unnumbered", "Old", "Candidate", "Fresh", "Late")),
        ("Late", "4.1"),
        ("Slip", "43.0"),
    ]:
        report(bot, area, version)

    page = get("?show=release")

    assert areas(page) == ["Candidate", "Fresh"]
    assert "New in 4.3 2" in text_of(page)
    assert areas(get("?show=release&version=4.2")) == ["Old"]


def test_a_crashs_page_tells_its_story_and_a_regression_outlasts_reopening(bot, get):
    triager = bot.sandbox.actor("triager")
    original = report(bot, "Lexer", "4.1.0")
    bot.hears("triager", original, "/known Start with <b>--safe</b>.\n/fixed-in 4.2.1")
    triager.close(original)
    bot.run(original)
    report(bot, "Lexer", "4.2.0", "Windows")
    assert "Fixed in 4.2.1" in rows(get())[0]
    assert areas(get("?show=returned")) == []

    report(bot, "Lexer", "4.3.0"), report(bot, "Lexer")
    triager.reopen(original)
    bot.run(original)

    assert "Regression" in rows(get("?show=returned"))[0]
    page = text_of(get("/crashes/3"))
    assert "Original #1 Lexer dies Open Later reports are told: Start with <b>--safe</b>." in page
    assert re.search(r"Fix In 4.2.1, as recorded on #1 .* Regression Seen on 4.3.0,", page)
    assert "By version 4.3.0 Regression 1 4.2.0 1 4.1.0 1 Not given 1" in page
    assert "By platform Linux 3 Windows 1" in page


@pytest.mark.parametrize(
    ("reason", "reported", "is_listed"),
    [("completed", 0.4, True), ("not_planned", 0.4, False), ("completed", 0.1, False)],
)
def test_a_crash_that_returned_stays_listed_once_its_original_is_reopened(
    bot, get, reason, reported, is_listed
):
    def open_at(days):
        reporter = bot.sandbox.actor("reporter", at=days_ago(days))
        return reporter.open_issue(bot.repository, "Lexer dies", sanitizer_report())

    original = open_at(0.8)
    bot.sandbox.actor("triager", at=days_ago(0.6)).close(original, reason)
    again = open_at(reported)
    bot.sandbox.actor("triager", at=days_ago(0.2)).reopen(original)
    bot.run(original), bot.run(again)

    assert len(rows(get("?show=returned"))) == is_listed
    assert ("was reopened after the crash was reported" in get("/crashes/1").text) is is_listed


@pytest.mark.parametrize("config", ["", "mode: labels-only", "mode: comment-only"])
def test_a_wait_is_dated_from_github_when_the_database_has_lost_it(bot, get, config):
    bot.configure(config)
    issue = bot.report(COMPILER_REPORT)
    age(issue, 5)
    with bot.engine.begin() as connection:
        connection.execute(open_requests.delete())

    bot.run(issue)

    assert rows(get("/waiting"))[0].endswith(" 5 days")
