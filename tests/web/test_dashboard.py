"""The dashboard's pages, on both databases."""

import re
from datetime import UTC, datetime

import pytest

from bot.store.repositories import Repositories
from bot.triage.changes import Step
from tests.support.dashboard import ENGINE, OTHER, Tracker, rows, text_of, visitor
from tests.support.reports import COMPILER_REPORT, QUESTION, sanitizer_report

BASE = f"/dashboard/repositories/{ENGINE}"


@pytest.fixture
def tracker(engine):
    return Tracker(engine)


@pytest.fixture
def client(engine):
    return visitor(engine)


def test_crashes_are_ranked_by_their_reports(tracker, client):
    tracker.report("Parser", days=300)
    for days in 200, 100, 40:
        tracker.report("Lexer", days=days)
    tracker.add(QUESTION)

    page = client.get(BASE)

    lexer, parser = rows(page)
    assert re.match(r"Lexer::peekLexer .* 3 3 open", lexer)
    assert lexer.endswith(f"{tracker.date(200)} {tracker.date(40)}")
    assert parser.startswith("Parser::peekParser")
    assert "Reports 4 Distinct crashes 2" in text_of(page)
    assert [int(n) for n in re.findall(r": (\d+) in all", page.text)] == [4, 3, 1]


def test_a_period_counts_only_its_own_reports(tracker, client):
    for area, days in ("Lexer", 200), ("Lexer", 90), ("Lexer", 5), ("Old", 91), *[("Gc", 89)] * 2:
        tracker.report(area, days=days)

    page = client.get(f"{BASE}?days=90")

    gc, lexer = rows(page)
    assert " 2 of 2 " in gc
    assert f" 1 of 3 {tracker.date(200)}" in lexer
    assert [int(n) for n in re.findall(r": (\d+) in all", page.text)] == [3, 2, 1]


def test_new_means_first_reported_lately(tracker, client):
    tracker.report("Lexer", days=15)
    tracker.report("Lexer", days=1)
    tracker.report("Parser", days=13)

    assert [" New " in row for row in rows(client.get(BASE))] == [False, True]
    assert [row.split()[0] for row in rows(client.get(f"{BASE}?show=new"))] == [
        "Parser::peekParser"
    ]


@pytest.mark.parametrize(
    ("history", "returned"),
    [
        ([(90, 60, "completed"), (30, None, None)], True),
        ([(90, 60, None), (30, None, None)], True),
        ([(90, 60, "completed"), (30, None, None), (20, 10, "completed")], True),
        ([(90, 60, "not_planned"), (30, None, None)], False),
        ([(90, 60, "duplicate"), (30, None, None)], False),
        ([(90, 20, "completed"), (30, None, None)], False),
        ([(90, None, None), (80, 60, "completed"), (30, None, None)], False),
        ([(90, 60, "completed"), (30, 10, "completed")], False),
    ],
)
def test_returned_means_reported_again_after_a_fix(tracker, client, history, returned):
    for days, closed, reason in history:
        tracker.report("Lexer", days=days, closed=closed, reason=reason)

    assert ("Returned after a fix" in rows(client.get(BASE))[0]) is returned
    assert len(rows(client.get(f"{BASE}?show=returned"))) == returned
    story = (
        f"was closed on {tracker.date(60)}, and the crash was reported again on {tracker.date(30)}"
    )
    assert (story in text_of(client.get(f"{BASE}/crashes/1"))) is returned


def test_a_marked_duplicate_joins_its_original_and_fixes_nothing(tracker, client):
    original = tracker.report("Lexer", days=90, closed=80, reason="not_planned")
    duplicate = tracker.report("Parser", days=70, closed=60, reason="completed")
    tracker.index.mark_duplicate(ENGINE, duplicate, original)
    tracker.report("Lexer", days=30)

    (row,) = rows(client.get(BASE))

    assert " 3 1 open" in row
    assert "Returned" not in row
    assert "Duplicate of #1" in rows(client.get(f"{BASE}/crashes/{duplicate}"))[1]


def test_long_lists_are_paged_without_gaps(tracker, client):
    for n in range(27):
        number = tracker.report(f"Area{n}")
        tracker.report("Lexer")
        tracker.activity.set_requests(ENGINE, number, dict.fromkeys(["symbols", "reproducer"]))
        tracker.activity.record(ENGINE, number, [Step("post comment")], cause="issues.opened")

    for path, total in (
        ("", 28),
        ("/search?q=area", 27),
        ("/crashes/2", 27),
        ("/waiting", 27),
        ("/activity", 27),
    ):
        first = client.get(BASE + path)
        second = client.get(
            re.search(r'rel="next" href="([^"#]+)', first.text)[1].replace("&amp;", "&")
        )
        assert (len(rows(first)), len(set(rows(first) + rows(second)))) == (25, total), path
        assert 'rel="next"' not in second.text


def test_two_stacks_are_aligned_around_a_frame_that_one_lacks(tracker, client):
    whole = sanitizer_report()
    tracker.add(whole)
    tracker.add(re.sub(r".*stepLexer.*\n", "", whole).replace("#3", "#2").replace("#4", "#3"))

    page = client.get(f"{BASE}/crashes/1?with=2")

    stack = page.text.partition('class="stack"')[2].partition("</table>")[0].replace("<wbr>", "")
    cells = [re.findall(r'"symbol">[^<]*?(\w+)<|"(gap)"', row) for row in stack.split("<tr>")[2:]]
    assert [["".join(cell) for cell in row] for row in cells][:4] == [
        ["peekLexer", "peekLexer"],
        ["advanceLexer", "advanceLexer"],
        ["stepLexer", "gap"],
        ["runLexer", "runLexer"],
    ]
    assert stack.count("Only here") == 1


def test_skipped_frames_are_shown_on_request(tracker, client):
    tracker.add(COMPILER_REPORT)

    assert "PrintStackTrace" not in client.get(f"{BASE}/crashes/1").text
    assert "PrintStackTrace" in client.get(f"{BASE}/crashes/1?frames=all").text


def test_waiting_names_what_was_asked_for(tracker, client):
    number = tracker.add(COMPILER_REPORT, title="clang dies")
    tracker.activity.set_requests(ENGINE, number, dict.fromkeys(["reproducer", "since-removed"]))

    (row,) = rows(client.get(f"{BASE}/waiting"))

    assert re.fullmatch(r"#1 clang dies .* [\w ]*[Rr]eproduc.* since-removed 1 minute", row)


def test_activity_gives_reasons_and_tells_a_dry_run_apart(tracker, client):
    step = Step("add label", "crash", "found in `peek`")
    tracker.activity.record(ENGINE, tracker.report(), [step], cause="issues.opened")
    tracker.activity.record(
        ENGINE, 2, [step, Step("post comment")], cause="catch-up", dry_run=True, comment="### Hello"
    )

    dry, done = rows(client.get(f"{BASE}/activity"))

    assert "Dry run catching up" in dry
    assert "Would add label crash found in peek Would post comment Hello" in dry
    assert "Add label crash found in peek" in done
    assert "Dry run" not in done
    assert rows(client.get(f"{BASE}/activity?issue=%231")) == [done]


def test_a_comment_keeps_only_the_tags_that_the_bot_writes(tracker, client):
    comment = (
        "<!-- crashbot:triage -->\n<script>a()</script>\n\n<details><summary>Stack</summary>\n\n"
        "<img src=x> ![b](http://127.0.0.1/b.png) [c](javascript:c()) <sub onclick=d>it's #7, `#8`\n\n"
        "[see #9](http://127.0.0.1/help)\n\n</details>"
    )
    tracker.activity.record(ENGINE, 1, [Step("post comment")], cause="catch-up", comment=comment)

    html = (
        client.get(f"{BASE}/activity").text.partition('class="comment">')[2].partition("</div>")[0]
    )

    assert set(re.findall(r"<(\w+)", html)) == {"details", "summary", "p", "a", "code"}
    assert re.findall(r'href="([^"]+)', html) == [
        "http://127.0.0.1/b.png",
        "https://github.com/acme/engine/issues/7",
        "http://127.0.0.1/help",
    ]
    assert "crashbot:triage" not in html


def test_a_pasted_trace_is_triaged_and_not_stored(tracker, client):
    tracker.report("Lexer", title="The first sighting")

    page = client.submit(f"{BASE}/paste", text=sanitizer_report("Lexer").replace("\n", "\r\n"))

    assert "AddressSanitizer: heap-use-after-free in Lexer::peekLexer" in text_of(page)
    assert rows(page)[0].startswith("#1 The first sighting Likely")
    assert "Reports 1 " in text_of(client.get(BASE))


@pytest.mark.parametrize(
    ("text", "status", "answer"),
    [
        (QUESTION, 200, "No crash found"),
        ("a\0b", 200, "No crash found"),
        (" \n", 400, "Paste a trace first"),
        ("x" * 200_001, 413, "at most 200,000 characters"),
        ("x" * 1_100_000, 413, "at most 200,000 characters"),
    ],
    ids=["question", "nul", "blank", "long", "huge"],
)
def test_a_paste_with_no_usable_trace_says_so(tracker, client, text, status, answer):
    page = client.submit(f"{BASE}/paste", text=text)
    assert (page.status_code, answer in text_of(page)) == (status, True)


def test_a_paste_follows_the_repositorys_config(engine, tracker, client):
    Repositories(engine).update(ENGINE, config=b"labels:\n  crash: kaboom\n")
    assert "kaboom" in text_of(client.submit(f"{BASE}/paste", text=sanitizer_report()))


def test_nothing_crosses_repositories(engine, tracker, client):
    other = Tracker(engine, OTHER, "acme/private")
    for _ in range(2):
        number = other.report("Lexer", title="classified")
        other.activity.set_requests(OTHER, number, dict.fromkeys(["symbols"]))
        other.activity.record(
            OTHER, number, [Step("post comment")], cause="catch-up", comment="classified"
        )
    tracker.report("Lexer")

    pages = [
        client.get(BASE + path)
        for path in ("", "/search?q=lexer", "/crashes/1", "/waiting", "/activity")
    ]
    pages.append(client.submit(f"{BASE}/paste", text=sanitizer_report("Lexer")))

    assert [len(rows(page)) for page in pages] == [1, 1, 1, 0, 0, 1]
    assert not any("classified" in page.text for page in pages)
    assert set(re.findall(r": (\d+) in all", "".join(page.text for page in pages))) == {"1"}
    for path in "/crashes/1?with=2", "/crashes/1?left=2", "/issues/2":
        assert client.get(BASE + path).status_code == 404
    assert [row.split()[:2] for row in rows(client.get("/dashboard"))] == [
        ["acme/engine", "1"],
        ["acme/private", "2"],
    ]


def test_a_config_error_is_shown(engine, tracker, client):
    Repositories(engine).update(ENGINE, config_error="crashbot.yml: unknown key <lables>")
    assert "unknown key &lt;lables&gt;" in client.get(BASE).text


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://git.example.org/api/v3", "https://git.example.org"),
    ],
)
def test_issues_link_to_their_tracker(engine, tracker, api, site):
    tracker.report()
    page = visitor(engine, github_api_url=api).get(f"{BASE}/crashes/1")
    assert f'href="{site}/acme/engine/issues/1"' in page.text


def test_pages_open_with_nothing_to_show(engine, client):
    assert "No repository yet" in client.get("/dashboard").text
    Tracker(engine)
    for path in "", "?days=30", "/search?q=x", "/waiting", "/activity", "/paste":
        assert client.get(BASE + path).status_code == 200, path


@pytest.mark.parametrize("year", [2, 1970, 9998])
def test_a_wild_date_still_fits_the_chart(tracker, client, year):
    tracker.add(sanitizer_report(), created_at=datetime(year, 6, 1, tzinfo=UTC))
    tracker.report()
    assert re.findall(r": (\d+) in all", client.get(BASE).text) == ["2", "2"]
    assert client.get(f"{BASE}?days=30").status_code == 200


def test_bad_parameters_are_refused(tracker, client):
    tracker.report()
    tracker.add(QUESTION)
    numbers = ["0", "-1", "x", "1.5", "%00", "%C2%B2", "%ff", "9" * 20, "9" * 5000]
    queries = [
        "?page=",
        "?days=",
        "?show=",
        "/crashes/1?with=",
        "/crashes/1?left=",
        "/crashes/1?frames=",
        "/waiting?page=",
    ]
    queries += ["/activity?issue=", "/activity?before="]
    malformed = [BASE + query + number for query in queries for number in numbers]
    malformed.append(f"{BASE}/search?q={'x' * 2001}")
    malformed.append(f"{BASE}?version=latest")
    starts = "/dashboard/repositories", f"{BASE}/crashes", f"{BASE}/issues"
    absent = [f"{start}/{n}" for start in starts for n in numbers]
    absent += [
        f"{BASE}/crashes/2",
        f"{BASE}/crashes/{2**31}",
        f"{BASE}?page=1000000",
        "/dashboard/x",
    ]

    assert [url for url in malformed if client.get(url).status_code != 400] == []
    assert [url for url in absent if client.get(url).status_code != 404] == []


def test_a_failing_database_gives_a_plain_page(engine, tracker, client):
    with engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE open_requests")
    page = client.get(BASE)
    assert (page.status_code, "database cannot be read" in page.text) == (503, True)
