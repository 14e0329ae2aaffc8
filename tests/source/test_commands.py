"""`analyze --repo`, `replay --repo`, the Action and `doctor`."""

import json

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.demo.project import PAGE, project_files, write_history
from bot.sandbox.model import Closer
from tests.support.doctor import advice
from tests.support.github import days_ago
from tests.support.reconciling import finding
from tests.support.source import overflow_report


@pytest.fixture
def history(tmp_path):
    return write_history(tmp_path / "project")


@pytest.fixture
def analyze(history):
    def run(*options, repo=history.directory, text=overflow_report("")):  # noqa: B008
        return CliRunner().invoke(main, ["analyze", "-", "--repo", str(repo), *options], text)

    return run


def test_analyze_gives_the_source_of_a_clone_bare_or_not(analyze, history, tmp_path):
    history.git("clone", "-q", "--bare", ".", str(tmp_path / "bare"))
    found, bare = (analyze("--json", repo=path) for path in (history.directory, tmp_path / "bare"))

    source = json.loads(found.stdout)["source"]
    assert (source["revision"], source["exact"]) == (history.git("rev-parse", "HEAD"), False)
    assert source["places"][0] == {"path": PAGE, "line": 21, "function": "page_append"}
    assert (source["changes"][0]["shown"], source["owners"]) == (True, ["@acme/storage"])
    assert bare.stdout == found.stdout
    assert f"{PAGE}:21 page_append" in analyze().stdout


def test_rev_outranks_the_report(analyze, history):
    result = analyze("--json", "--rev", "v1.3.0", text=overflow_report())

    source = json.loads(result.stdout)["source"]
    assert (source["revision"], source["exact"]) == (history.git("rev-parse", "v1.3.0"), True)


def test_the_config_can_switch_source_off(analyze, tmp_path):
    (tmp_path / "off.yml").write_text("source: false")

    result = analyze("--json", "--config", str(tmp_path / "off.yml"))

    assert json.loads(result.stdout)["source"] is None


def test_a_bad_repository_or_revision_is_named(analyze, tmp_path):
    assert "not the top of a git repository" in analyze(repo=tmp_path).stderr
    assert "no revision --all" in analyze("--rev=--all").stderr


def test_replay_reads_each_report_against_the_code_of_its_day(history, tmp_path):
    issues = (
        {
            "number": n,
            "title": "",
            "body": overflow_report(""),
            "created_at": days_ago(days).isoformat(),
        }
        for n, days in ((1, 100), (2, 1))
    )
    export = tmp_path / "issues.jsonl"
    export.write_text("\n".join(map(json.dumps, issues)))

    result = CliRunner().invoke(
        main, ["replay", str(export), "--json", "--repo", str(history.directory)]
    )

    revisions = [json.loads(line)["source"]["revision"] for line in result.stdout.splitlines()]
    assert revisions == history.git("rev-parse", "v1.3.0", "v1.4.0").split()


def test_the_action_comments_and_then_fetches_and_needs_no_second_clone(runner, history):
    runner.repository.git_directory = history.directory
    issue = runner.file(overflow_report())

    summary = runner.opened(issue)

    (comment,) = issue.bot_comments
    assert ["Possibly from" in each for each in (*comment.revisions, comment.body)] == [False, True]
    assert "Possibly from" in summary
    runner.repository.git_directory = None
    runner.commented(issue)
    assert len(comment.revisions) == 1


def test_the_action_uses_a_checkout(runner, history):
    issue, commit = runner.file(overflow_report()), history.git("rev-parse", "HEAD")

    runner.opened(issue, GITHUB_WORKSPACE=str(history.directory), GITHUB_SHA=commit)

    assert "Possibly from" in finding(issue)


def test_the_action_finds_a_fix_and_keeps_it_without_a_cache(runner, history, sandbox):
    runner.repository.git_directory = history.directory
    fix = history.commit("Fix", {PAGE: project_files()[PAGE].replace("size >", "size >=")})
    history.git("tag", "v1.4.1")
    original = runner.file(overflow_report(), days=20)
    sandbox.actor("maintainer", at=days_ago(10)).close(original, closer=Closer(fix))
    issue = runner.file(overflow_report())

    runner.opened(issue)

    assert "likely fixed" in issue.label_names
    assert "`page_append` has changed since" in finding(issue)
    sandbox.requests.clear()
    runner.commented(issue)
    assert sandbox.bot_writes == []


def test_doctor_says_why_there_is_no_source(doctor, repository, history, tmp_path, monkeypatch):
    assert "no source: the repository is empty" in doctor().output
    repository.git_directory = history.directory
    assert "no source" not in doctor().output
    (tmp_path / "file").touch()
    assert "cannot write" in advice(doctor(CLONES_DIR="file/clones"), "warn")
    (tmp_path / "crashbot-clones").mkdir()
    (tmp_path / "crashbot-clones" / f"{repository.id}.too-large").write_text("5000000000")
    assert "Raise CRASHBOT_CLONES_MAX_MB" in advice(doctor(), "warn")
    monkeypatch.setenv("PATH", "")
    assert "git is not installed" in advice(doctor(), "warn")
