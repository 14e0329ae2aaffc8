"""`crashbot replay`: rule hits, samples, the filter and the HTML report."""

import json
import re

import pytest
from click.testing import CliRunner

from bot.cli import main
from tests.support.browser import PHONE, overflows
from tests.support.history import gdb
from tests.support.reports import COMPILER_REPORT, QUESTION

ATLAS = gdb("kiln::Diag::report", "kiln::Atlas::uploadPage", "kiln::Font::draw", "kiln::Ui::paint")
HOSTILE = '<script>alert(1)</script><img src="http://127.0.0.1:9/x" onerror=alert(2)>' + "W" * 150
ISSUES = [
    *({"title": "Atlas dies", "body": ATLAS, "labels": ["area-text"]} for _ in range(5)),
    {"title": HOSTILE, "body": COMPILER_REPORT},
    {"title": "A question", "body": QUESTION},
]


@pytest.fixture
def replay(tmp_path):
    export, config = tmp_path / "issues.jsonl", tmp_path / "crashbot.yml"
    export.write_text("\n".join(json.dumps({"number": n} | i) for n, i in enumerate(ISSUES, 1)))

    def run(*options, settings="", exit_code=0):
        config.write_text(settings)
        arguments = ["replay", str(export), "--config", str(config), *map(str, options)]
        result = CliRunner().invoke(main, arguments, env={"COLUMNS": "200"})
        assert result.exit_code == exit_code, result.output
        return " ".join(result.output.split())

    return run


def sampled(output):
    return [int(number) for number in re.findall(r"─ [\w ]+: #(\d+)", output)]


def test_every_kind_of_rule_is_counted(replay):
    output = replay(
        settings="""
        plumbing: ["kiln::Diag::*"]
        known_crashes: [{issue: 99, frame: "kiln::Atlas::*", depth: 1}]
        requests: {symbols: {when: {fault: segfault}}}
        labels:
          learn: "area-*"
          rules: [{label: llvm, format: llvm, unless: {kind: "*"}}, {label: cc, format: llvm}]
        """
    )

    assert "plumbing: kiln::Diag::* 5" in output
    assert "known_crashes: frame: kiln::Atlas::*, depth: 1, issue: 99 5" in output
    assert "requests.symbols.when: fault: segfault 6" in output
    assert "labels.learn: area-* 5" in output
    assert "labels.rules: format: llvm, label: cc 1" in output
    assert "matched nothing: labels.rules: format: llvm, label: llvm no crash fits all" in output


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ("plumbing: [Diag::report]", "the nearest is `kiln::Diag::report`"),
        ("plumbing: [kiln::diag::report]", "the nearest is `kiln::Diag::report`"),
        ("labels: {learn: aera-*}", "no label matches `aera-*`; the nearest is `area-text`"),
        ("known_crashes: {issue: 1, frame: 'Atlas::upload*'}", "is `kiln::Atlas::uploadPage`"),
        ("known_crashes: {issue: 1, frame: 'Atlas::uplaod*'}", "is `kiln::Atlas::uploadPage`"),
        ("known_crashes: {issue: 1, frame: '*::paint', depth: 2}", "below the top 2 frames"),
        ("known_crashes: {issue: 1, kind: SEGV}", "the nearest is `SIGSEGV`"),
        ("known_crashes: {issue: 1, frame: Zzyzx}", "no frame matches `Zzyzx` ╭"),
        ("known_crashes: {issue: 1, frame: 'kiln::*', format: llvm}", "all of its keys at once"),
    ],
)
def test_a_rule_with_no_hits_is_named_with_the_nearest_real_name(replay, settings, advice):
    assert advice in replay(settings=settings).partition("These rules matched nothing:")[2]


def test_samples_are_the_newest_of_each_kind_in_turn(replay):
    assert sorted(sampled(replay())) == [1, 5, 6]
    assert sorted(sampled(replay("--sample", 5))) == [1, 3, 4, 5, 6]
    assert sampled(replay("--sample", 0)) == []


@pytest.mark.parametrize(
    ("terms", "numbers"),
    [
        ("link:likely", [2, 3, 4, 5]),
        ("'label:needs: repro*'", [6]),
        ("format:go,LLVM", [6]),
        ("atlas::upload #2", [2]),
        ("request:reproducer dies", []),
    ],
)
def test_a_filter_narrows_the_samples_and_the_json_but_not_the_totals(replay, terms, numbers):
    output = replay("--sample", 9, "--filter", terms)
    assert sorted(sampled(output)) == numbers
    assert "6 of 7 issues would get a comment" in output
    rows = re.findall(r'{"number": (\d+), "crash"', replay("--json", "--filter", terms))
    assert list(map(int, rows)) == numbers


def test_a_bad_option_is_refused_before_the_replay(replay, tmp_path):
    assert "did you mean `label:`?" in replay("--filter", "lable:x", exit_code=2)
    assert "no closing quotation" in replay("--filter", "'x", exit_code=2)
    assert "there is no folder" in replay("--html", tmp_path / "a" / "b.html", exit_code=2)
    assert "overwrite the export" in replay("--html", tmp_path / "issues.jsonl", exit_code=2)


def test_the_html_report_stands_alone_and_keeps_text_as_text(replay, tmp_path, page):
    report, requests = tmp_path / "report.html", []
    replay("--html", report, settings="plumbing: [Diag::report]")
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size(PHONE)

    page.goto(report.as_uri())

    assert requests == [report.as_uri()]
    assert page.locator("article").count() == 6
    assert HOSTILE in page.inner_text("#issue-6")
    assert page.locator("script, img").count() == 0
    assert "the nearest is kiln::Diag::report" in page.inner_text("[aria-labelledby=rules]")
    assert page.locator("#issue-5 .comment a").first.get_attribute("href").startswith("#issue-")
    assert page.evaluate("getComputedStyle(document.body).margin") == "0px"
    assert not overflows(page)
