import json
from itertools import islice

import pytest
from click.testing import CliRunner

from benchmarks.synthetic_tracker import issues

pytest.importorskip("numpy", reason="fitting needs the dev extra")

from scripts.fit_matching.__main__ import main


def test_a_model_is_fitted_that_finds_the_duplicates_of_a_tracker_left_out(tmp_path):
    records = [
        {
            "number": each.thread.number,
            "title": each.thread.title,
            "body": each.thread.body,
            "group": each.bug,
            "components": each.thread.labels,
        }
        for each in islice(issues(crash_share=1), 120)
    ]
    exports = [tmp_path / "early.jsonl", tmp_path / "late.jsonl"]
    for export, part in zip(exports, (records[:50], records[50:]), strict=True):
        export.write_text("\n".join(map(json.dumps, part)))
    result = CliRunner().invoke(
        main, [*map(str, exports), "--output", str(tmp_path / "model.json")]
    )
    assert "| All, each left out | 1.00 | 1.00 |" in result.output
    model = json.loads((tmp_path / "model.json").read_text())
    assert model["rank"]["weights"]["stack"] > 0
    assert min(weight for part in model.values() for weight in part["weights"].values()) >= 0


def test_an_export_without_answers_is_refused(tmp_path):
    export = tmp_path / "plain.jsonl"
    export.write_text('{"number": 1, "title": "t", "body": "b"}')
    result = CliRunner().invoke(main, [str(export), "--output", str(tmp_path / "model.json")])
    assert (result.exit_code, result.output) == (1, f"Error: {export}: group: Field required\n")
