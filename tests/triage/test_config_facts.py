"""The keys that a condition's `facts` may test."""

import re
from pathlib import Path

import pytest

from bot.crash.facts import FACT_KEYS
from bot.triage.config import ConfigError, parse_config

ROOT = Path(__file__).parents[2]


def rule(facts):
    text = f"labels:\n  rules:\n    - label: x\n      facts: {facts}\n"
    return parse_config(text.encode(), "crashbot.yml").labels.rules[0]


@pytest.mark.parametrize(
    ("key", "hint"),
    [
        ("plaform", "did you mean `os`?"),
        ("architecture", "did you mean `arch`?"),
        ("runtim", "did you mean `runtime`?"),
        ("colour", "expected one of: access, "),
    ],
)
def test_an_unknown_fact_is_refused_with_a_suggestion(key, hint):
    with pytest.raises(ConfigError) as error:
        rule(f"{{{key}: Windows}}")
    assert f"crashbot.yml:4: labels.rules[0].facts.{key}: unknown fact; {hint}" in str(error.value)


def test_letter_case_and_hyphens_make_no_difference():
    assert rule("{OS: Windows, exit-code: 139}").facts == {
        "os": ("Windows",),
        "exit_code": ("139",),
    }


def test_every_fact_that_is_documented_or_found_may_be_tested():
    table = (ROOT / "docs/formats.md").read_text().partition("\n## Facts")[2].partition("\n## ")[0]
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|[^|]*", table)))
    goldens = "".join(path.read_text() for path in ROOT.glob("tests/crash/golden/*.golden"))
    found = re.findall(r"(?m)^  (\w+):", "".join(re.findall(r"facts:\n((?:  .*\n)+)", goldens)))
    assert set(found) <= set(documented) == set(FACT_KEYS)
