"""`crashbot init`, on exports and on the stand-in for GitHub."""

import json

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.triage.config import Config, parse_config
from tests.support.history import gdb
from tests.support.reports import COMPILER_REPORT, QUESTION

FORM = """
name: Bug
labels: bug, crash?
body:
  - {type: markdown, attributes: {value: Thanks}}
  - {type: input, attributes: {label: OS version}}
  - {type: input, attributes: {label: Last working version}}
  - {type: input, attributes: {label: Python version}}
  - {type: dropdown, attributes: {label: Engine version, options: ["4.2"]}}
"""


def crash(area, *labels, before=""):
    body = before + gdb(f"{area}::step", f"{area}::run", "Engine::tick")
    return {"title": "It dies", "body": body, "labels": labels}


def question(*labels):
    return {"title": "A question", "body": QUESTION, "labels": labels}


def init(*arguments, exit_code=0, **environment):
    unset = dict.fromkeys(("GH_TOKEN", "GITHUB_TOKEN"))
    result = CliRunner().invoke(main, ["init", *map(str, arguments)], env=unset | environment)
    assert result.exit_code == exit_code, result.output
    return result.output


def parsed(text):
    return parse_config(text.encode(), "crashbot.yml")


@pytest.fixture
def propose(tmp_path):
    def run(issues, *options):
        export = tmp_path / "issues.json"
        export.write_text(json.dumps([{"number": n} | each for n, each in enumerate(issues, 1)]))
        return init(export, *options)

    return run


def test_the_projects_own_labels_are_proposed_with_their_evidence(propose):
    text = propose(
        [crash("Lexer", "I-crash", "bug", "area-lexer", "P-high")] * 4
        + [crash("Gc", "I-crash", "bug", "garbage collector", "confirmed")] * 4
        + [crash("Audio", "bug", "area-audio", "duplicate", "needs-repro")] * 2
        + [question("waiting for info", "not a crash", "area-crash-reporter")] * 9
    )

    config = parsed(text)
    labels = config.labels
    assert (labels.crash, labels.duplicate) == ("I-crash", "duplicate")
    assert (labels.requests, labels.defaults) == ("waiting for info", False)
    assert config.requests["reproducer"].label == "needs-repro"
    assert labels.learn == ("area-*", "garbage collector")
    assert config.extends is None
    assert "from 19 issues, of which 10 report a crash" in text
    assert "People put it on 8 of the crashes, and on 0 other issues." in text


def test_a_hedged_duplicate_label_wins_and_a_loose_crash_label_does_not(propose):
    issues = [question("duplicate", "crash")] * 3 + [crash("Gc", "possible duplicate", "crash")]
    labels = parsed(propose(issues)).labels
    assert (labels.duplicate, labels.crash, labels.defaults) == ("possible duplicate", None, True)


def test_a_component_that_traces_show_gets_the_label_that_people_gave_it(propose):
    backend = {"body": COMPILER_REPORT, "labels": ["codegen"]}
    config = parsed(propose([backend] * 6 + [crash("Gc")] * 6))
    assert config.labels.components == {"backend": "codegen"}


def test_a_preset_needs_its_labels_and_its_traces(propose):
    labels = ["llvm", "needs-info"]
    assert parsed(propose([{"body": COMPILER_REPORT, "labels": labels}])).extends == "android-ndk"
    assert parsed(propose([crash("Gc", *labels)])).extends is None
    assert parsed(propose([crash("Gc", "segfault", "assertion")])).extends is None


def test_the_version_field_is_found_in_the_issues_or_in_the_form(propose, tmp_path):
    answers = "### OS version\r\n\r\n14.2\r\n\r\n### Tested versions\r\n\r\n4.2.1\r\n\r\n"
    issues = [crash("Gc", "crash?", before=answers)] * 3
    assert parsed(propose(issues)).version.field == "Tested versions"

    forms = tmp_path / "engine" / ".github" / "ISSUE_TEMPLATE"
    forms.mkdir(parents=True)
    (forms / "bug.yml").write_text(FORM, "utf-16")
    (forms / "config.yml").write_text("blank_issues_enabled: false")
    (forms / "broken.yml").write_text("body: [")
    config = parsed(propose(issues, "--repo", tmp_path / "engine"))
    assert (config.version.field, config.labels.crash) == ("Engine version", None)


def test_no_history_gives_the_defaults_and_odd_labels_stay_values(propose):
    assert parsed(propose([])) == Config()
    name = 'crash 💥"\nmode: labels-only #'
    config = parsed(propose([crash("Gc", name, "area-\u2028x: y")] * 3))
    assert (config.labels.crash, config.mode) == (name, "full")


def test_a_repository_is_read_with_a_token_and_never_written(sandbox, repository):
    repository.files[".github/ISSUE_TEMPLATE/bug.yml"] = FORM.encode()
    sandbox.actor("reporter").open_issue(repository, "It dies", gdb("Gc::step", "Gc::run"))
    sandbox.actor("triager").create_label(repository, "needs more info")
    environment = {
        "GH_TOKEN": sandbox.actions_token(repository),
        "CRASHBOT_GITHUB_API_URL": sandbox.api_url,
    }

    config = parsed(init(repository.full_name, **environment))

    assert (config.labels.requests, config.version.field) == ("needs more info", "Engine version")
    assert sandbox.bot_writes == []
    assert "acme/none does not exist" in init("acme/none", exit_code=1, **environment)


def test_what_cannot_be_read_is_explained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.json").write_text("nonsense")
    assert "needs a token" in init("acme/engine", exit_code=1)
    assert "No such file" in init("exports/issues.json", exit_code=1)
    assert "bad.json: line 1" in init("bad.json", exit_code=1)
    assert "a checkout holds no issues" in init(".", exit_code=2)
