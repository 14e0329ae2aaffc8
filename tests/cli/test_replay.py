import json
import subprocess
import sys
from itertools import islice

import pytest
from click.testing import CliRunner

from benchmarks.synthetic_tracker import issues
from bot.cli import main
from tests.support.history import GLYPH, ZIP, day, gdb

TRACE = gdb(*GLYPH)
QUESTION = {"title": "A question", "body": "How do I build this?"}


@pytest.fixture
def replay(tmp_path):
    def run(records, *options):
        export, config = tmp_path / "issues.jsonl", tmp_path / "crashbot.yml"
        export.write_text("".join(json.dumps(record, default=str) + "\n" for record in records))
        config.write_text('labels: {learn: ["area-*"]}')
        result = CliRunner().invoke(
            main, ["replay", str(export), "--config", str(config), *options]
        )
        assert result.exit_code == 0, result.output
        return (
            [json.loads(line) for line in result.stdout.splitlines()] if options else result.stdout
        )

    return run


def issue(number, body=TRACE, **fields):
    return {"number": number, "title": "Glyph cache segfault", "body": body, **fields}


def history(size):
    keys = ("number", "title", "body", "labels", "created_at")
    return [{key: getattr(each.thread, key) for key in keys} for each in islice(issues(), size)]


def test_one_object_an_issue_by_ascending_number(replay):
    quiet, first, second = replay([issue(9), issue(2, **QUESTION), issue(4)], "--json")
    assert quiet == {
        "number": 2,
        "crash": None,
        "version": None,
        "source": None,
        "labels": [],
        "requests": [],
        "matches": [],
        "comment": None,
    }
    assert (first["number"], first["matches"], first["crash"]["top"]) == (4, [], GLYPH[0])
    assert [(match["number"], match["verdict"]) for match in second["matches"]] == [(4, "likely")]
    assert "#4" in second["comment"]


def test_the_first_part_alone_gives_the_same_answers(replay):
    # Long enough for a child process to read ahead, in batches that end in different places.
    records = history(210)
    whole = replay(records[::-1], "--json")
    assert [bool(row["crash"]) for row in whole] == [bool(each["labels"]) for each in records]
    assert any(row["matches"] for row in whole[:110])
    assert replay(records[:110], "--json") == whole[:110]


def test_an_issues_own_labels_and_closing_are_unknown_to_it(replay):
    known = issue(2, created_at=day(1), labels=["area-text", "crash"], closed_at=day(1))
    assert replay([issue(1), known], "--json") == replay(
        [issue(1), issue(2, created_at=day(1))], "--json"
    )


def test_a_closing_is_known_only_from_its_time_on(replay):
    later = [issue(2, created_at=day(4)), issue(3), issue(4, created_at=day(6))]
    never = replay([issue(1, created_at=day(0)), *later], "--json")
    closed = replay(
        [issue(1, created_at=day(0), closed_at=day(5), state_reason="completed"), *later], "--json"
    )
    assert closed[:3] == never[:3]
    assert "regression" in closed[3]["comment"]


def test_labels_are_learned_from_earlier_issues(replay):
    rows = replay([*(issue(n, labels=["area-text"]) for n in range(1, 7)), issue(7)], "--json")
    assert "area-text" not in rows[0]["labels"]
    assert "area-text" in rows[-1]["labels"]


def test_the_summary(replay):
    hostile = {"title": "[/bold] \x1b[2J"}
    records = [issue(1), issue(2, gdb(*ZIP)), issue(3, **QUESTION), issue(4), issue(5) | hostile]
    summary = " ".join(replay(records).split())
    assert "4 of 5 issues would get a comment." in summary
    assert "linked to a likely duplicate 2" in summary
    assert f"SIGSEGV in {GLYPH[0]} 3 #1 #5" in summary
    assert "A likely duplicate: #5 [/bold]" in summary
    assert "\x1b" not in summary


def test_an_empty_export(replay):
    assert replay([]) == "0 of 0 issues would get a comment.\n"


def test_a_bad_record_on_standard_input_stops_it_before_any_output():
    command = [sys.executable, "-m", "bot", "replay", "-", "--json"]
    export = json.dumps(issue(1)) + '\n{"title": "t"}\n'
    done = subprocess.run(command, input=export, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "Error: <stdin>: line 2, record 2: number: Field required\n"
