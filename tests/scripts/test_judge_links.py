import json

from click.testing import CliRunner

from scripts.judge_links import main


def write(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def test_a_sample_hides_the_verdicts_and_a_tally_restores_them(tmp_path):
    issues = [{"number": n, "title": f"Crash {n}", "body": "It dies."} for n in range(1, 5)]
    verdicts = {2: "likely", 3: "related", 4: "weak"}
    rows = [{"number": n, "matches": [{"number": 1, "verdict": v}]} for n, v in verdicts.items()]
    files = write(tmp_path / "issues.jsonl", issues), write(tmp_path / "today" / "out.jsonl", rows)
    runner, folder = CliRunner(), str(tmp_path)
    assert runner.invoke(main, ["sample", folder, "--links", *files]).exit_code == 0
    sheet = (tmp_path / "pairs.md").read_text()
    assert not any(word in sheet for word in ("likely", "related", "today", "Crash 4"))

    (tmp_path / "answers.txt").write_text("1 same\n")
    assert "pair 2 needs one of" in runner.invoke(main, ["tally", folder]).output
    order = (1, 2) if sheet.index("Crash 2") < sheet.index("Crash 3") else (2, 1)
    (tmp_path / "answers.txt").write_text("{} same\n{} unsure\n".format(*order))
    assert runner.invoke(main, ["tally", folder]).output.splitlines() == [
        "today, likely: 1 same, 0 different, 0 unsure",
        "today, related: 0 same, 0 different, 1 unsure",
    ]
