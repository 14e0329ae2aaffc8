"""Names flow into matching and source, and outlast a rebuild of the index."""

import json

from click.testing import CliRunner

from bot.cli import main
from bot.crash import find_crash
from bot.crash.model import NamedFrame, Names, Origin
from bot.crash.naming import stripped_modules
from bot.reconcile.issue.examine import examine_text
from bot.sandbox.history import History
from bot.triage.config import parse_config
from bot.triage.findings import Verdict
from bot.triage.state import IssueState, Project
from bot.triage.thread import Thread
from tests.support.history import GLYPH, Tracker, gdb
from tests.support.programs import FAULT, FORM, SOURCES, needs_extra


@needs_extra
def test_a_replay_links_a_stripped_report_to_a_named_one(build, cache, tmp_path):
    built = build("g++")
    bodies = [gdb(*FAULT), FORM.format(built.crash())]
    export = "\n".join(
        json.dumps({"number": n, "title": "Crash", "body": b}) for n, b in enumerate(bodies, 1)
    )

    (tmp_path / "issues.jsonl").write_text(export)

    def verdicts(*options):
        result = CliRunner().invoke(
            main, ["replay", "--json", *options, str(tmp_path / "issues.jsonl")]
        )
        return {
            m["number"]: m["verdict"] for m in json.loads(result.stdout.splitlines()[1])["matches"]
        }

    assert verdicts().get(1) != "likely"
    assert verdicts("--symbols", str(built.symbols)) == {1: "likely"}


@needs_extra
def test_names_lead_to_the_source(build, cache, tmp_path):
    built, history = build("g++"), History(tmp_path / "project")
    history.commit(
        "Add the kiln", {f"src/{path.name}": path.read_bytes() for path in SOURCES.iterdir()}
    )
    options = ["--json", f"--symbols={built.symbols}", f"--repo={history.directory}"]
    result = CliRunner().invoke(main, ["analyze", *options, "-"], input=FORM.format(built.crash()))
    found = json.loads(result.stdout)["source"]["places"]
    assert {each["path"] for each in found} == {"src/glaze.cc", "src/kiln.cc"}


def test_names_outlast_reindexing(engine):
    frames = (f"#{n} 0x5621507271{n}2 (/opt/ink+0x71{n}2) (BuildId: {'ab' * 20})" for n in range(3))
    thread = Thread(1, "Crash", "\n".join(["==7==ERROR: AddressSanitizer: SEGV", *frames]))
    [module] = stripped_modules(find_crash(thread.body))
    found = {
        call.key: (NamedFrame(name, "ink.cc", 7),)
        for call, name in zip(module.calls, GLYPH, strict=True)
    }
    tracker = Tracker(engine)
    facts = examine_text(
        IssueState(Project(tracker.config), thread), names=Names(found, (Origin("server"),))
    )
    tracker.index.put(tracker.id, thread, facts.crash, tracker.config)

    assert (
        tracker.index.reindex(tracker.id, parse_config(b"plumbing: [x]", "crashbot.yml"), 10) == 1
    )
    assert tracker.verdicts(gdb(*GLYPH)) == {1: Verdict.LIKELY}
