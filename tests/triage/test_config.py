import json
import os
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import re2
import yaml

from bot.triage.config import Config, ConfigError, Mode, parse_config, restrained
from bot.triage.config.model import PRESETS
from bot.triage.requests import catalogue
from bot.triage.wildcards import matching

PACKAGE = files("bot.triage.config")
DOCS = Path(__file__).parents[2] / "docs"
CLEAN = "dry_run: true\nlabels:\n  crash: défaut\n  learn: [area-*]\n"


def parse(text):
    return parse_config(text.encode(), "crashbot.yml")


def documented_examples():
    return re2.findall(r"(?s)```yaml\n(.*?)```", (DOCS / "config.md").read_text())


@pytest.mark.parametrize("text", ["", "\n# Nothing yet\n", "---\n", "labels:\nrequests:\n"])
def test_an_empty_file_is_the_default(text):
    assert parse(text) == Config()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\xa0").encode(),
        CLEAN.encode("cp1252"),
        CLEAN.replace("true", "yes").encode(),
        CLEAN.replace("true", '"Yes"').encode(),
        CLEAN.replace("[area-*]", "area-*").encode(),
        CLEAN.replace("dry_run", "Dry-Run").encode(),
    ],
)
def test_a_config_as_people_type_it(data):
    assert parse_config(data, "crashbot.yaml") == parse(CLEAN)


def test_values_that_look_like_numbers_stay_as_typed():
    config = parse("labels: {crash: 1.10, rules: {label: a, kind: 0xC0000005}}")
    assert (config.labels.crash, config.labels.rules[0].kind) == ("1.10", ("0xC0000005",))


def test_shorthands():
    assert parse("mode: Dry_Run").dry_run
    assert parse("mode: labels-only\ndry_run: on").mode is Mode.LABELS_ONLY
    assert parse("commands: {prefix: /CrashBot}").commands.prefix == "crashbot"
    assert not parse("commands: off").commands.enabled
    assert "symbols" not in catalogue(parse("requests: {symbols: false}"))


def test_times_and_mentions_as_people_type_them():
    assert parse("follow_up: {remind_after: 2 Weeks}") == parse("follow_up: {remind_after: 336h}")
    assert parse("follow_up: {close_after: 30d}").follow_up.until_reminder.days == 15
    assert parse("follow_up: off").follow_up.until_reminder is None
    for cc in ('"@a @b/c"', "[a, b/c]", "a, b/c"):
        assert parse(f"rules:\n- frame: f\n  cc: {cc}").rules[0].cc == ("a", "b/c")
    with pytest.raises(ConfigError, match="put quotes around a value that starts with @"):
        parse("rules:\n- frame: f\n  cc: @a")


def test_aliases_work_within_bounds():
    rules = parse("labels:\n  rules:\n  - &a {label: a, format: go}\n  - {<<: *a, label: b}")
    assert [(r.label, r.format) for r in rules.labels.rules] == [("a", ("go",)), ("b", ("go",))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mode: full\nlables: {}", "2: lables: unknown key; did you mean `labels`?"),
        (
            "labels:\n  rules:\n  - label: a\n    frme: b",
            "4: labels.rules[0].frme: unknown key; did you mean `frame`?",
        ),
        (
            "labels:\n  rules: {label: a, format: [go, asn]}",
            "2: labels.rules.format[1]: unknown format `asn`; did you mean `asan`?",
        ),
        ("\nextends: opnj9", "2: extends: unknown preset `opnj9`; did you mean `openj9`?"),
        ("mode: quiet", "1: mode: unknown mode `quiet`; expected one of: full, comment-only"),
        (
            "labels:\n  faults:\n    segfalt: a",
            "3: labels.faults.segfalt: unknown fault `segfalt`; did you mean `segfault`?",
        ),
        (
            "requests:\n  reproduser: no",
            "2: requests.reproduser: unknown request (a new one needs `title` and `how`); did you mean `reproducer`?",
        ),
        ("rules:\n- reply: Hello", "2: rules[0]: needs something to match"),
        ("rules:\n- frame: a", "2: rules[0]: needs something to do"),
        ("rules:\n- {frame: a, cc: a@example.org}", "2: rules[0].cc: expected a user or a team"),
        ("follow_up: true", "1: follow_up: say when"),
        (
            "follow_up: {remind_after: 14}",
            "1: follow_up.remind_after: expected a time with its unit",
        ),
        ("follow_up: {close_after: 0d}", "1: follow_up.close_after: expected a time between"),
        (
            "follow_up: {remind_after: 2w, close_after: 7d}",
            "1: follow_up: `close_after` must be longer",
        ),
        ("dry_run: perhaps", "1: dry_run: expected true or false"),
        ("labels:\n  rules:\n  - frame: a", "3: labels.rules[0].label: this key is required"),
        ("known_crashes:\n- issue: 4", "2: known_crashes[0]: needs something to match"),
        (
            "known_crashes:\n- issue: 4\n  pattern: (?<=a)b",
            "3: known_crashes[0].pattern: not an RE2",
        ),
        (f"labels: {{crash: {'a' * 51}}}", "1: labels.crash: string should have at most 50"),
        ("mode: full\nmode: full", "2: mode: this key is given twice"),
        ("dry_run: yes\ndry-run: no", "2: dry-run: this key is given twice"),
        ("labels:\n\tcrash: a", "2: not valid YAML: a tab; space and indent with spaces"),
        ("plumbing:\n- *_abort", "put quotes around a glob"),
        ("- a", "1: expected keys and values"),
        ("a: \x00", "1: not valid YAML"),
        ("plumbing: !!python/object/apply:os.getcwd {}", "1: plumbing: expected text"),
        ("a: &a [*a]", "nested more than 20"),
        ("[" * 30_000, "nested more than 20"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "more than 10000 values",
        ),
        (f"plumbing: [{'a,' * 201}]", "1: plumbing: more than 200 entries"),
        ("known_crashes:\n" + "- {issue: 1, pattern: a}\n" * 201, "202: more than 200 patterns"),
        ("#" * 70_000, "larger than the limit of 64 KB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_in_one_line(text, message):
    with pytest.raises(ConfigError) as error:
        parse(text)
    assert str(error.value).startswith("crashbot.yml:")
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("dry_run: true\nlables:", True),
        ("dryrun: true", True),
        ("dry_rn: true", True),
        ("mode: dry run", True),
        ("dry_run: ture", True),
        ("dry_run: false\nlables:", False),
        ("# dry_run: true\nlables:", False),
        ("lables:", False),
    ],
)
def test_a_broken_config_still_shows_that_dry_run_was_meant(text, meant):
    assert restrained(Config(), text.encode()).dry_run is meant


@pytest.mark.parametrize("glob", ["?" * 199, "*ǅ" * 99])
def test_the_largest_list_of_globs_still_compiles(glob):
    assert matching(tuple(f"{chr(0x100 + n)}{glob}" for n in range(200)), ["a"]) is None


def test_the_shipped_schema_is_current():
    """Run with UPDATE_GOLDEN=1 to write it again."""
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema"
    } | Config.model_json_schema()
    path = Path(str(PACKAGE / "crashbot.schema.json"))
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(json.dumps(schema, indent=2) + "\n")
    assert json.loads(path.read_text()) == schema


def test_presets_and_documented_examples_satisfy_the_parser_and_the_schema():
    validator = jsonschema.Draft202012Validator(
        json.loads((PACKAGE / "crashbot.schema.json").read_text())
    )
    presets = [(PACKAGE / "presets" / f"{name}.yml").read_text() for name in PRESETS]
    assert documented_examples()
    for text in presets + documented_examples():
        parse(text)
        validator.validate(yaml.safe_load(text))
    for wrong in ({"lables": {}}, {"mode": "quiet"}, {"ignore_formats": [7]}):
        assert not validator.is_valid(wrong)


def test_every_key_and_request_is_documented():
    schema = Config.model_json_schema()
    keys = {
        key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())
    }
    manual = (DOCS / "config.md").read_text()
    assert {key for key in keys if not re2.search(rf"[`.]{key}`", manual)} == set()
    requests = (DOCS / "requests.md").read_text()
    assert [key for key in catalogue(Config()) if f"| `{key}` |" not in requests] == []


def test_short_lists_may_be_typed_with_commas():
    config = parse_config(b"ignore_formats: python, java\nlabels:\n  learn: area-*, os-*", "c.yml")
    assert (config.ignore_formats, config.labels.learn) == (("python", "java"), ("area-*", "os-*"))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("known_crashes:\n- issue: #12\n  frame: f", r"c.yml:2: .*issue: `#` starts a comment"),
        ("labels:\n  crash: type: crash", "c.yml:2: .*put quotes around a value with a colon"),
        ("extends: ndk", "did you mean `android-ndk`"),
        ("ignore_formats: clang", "`clang`; expected one of"),
    ],
)
def test_a_common_slip_gets_its_own_advice(text, advice):
    with pytest.raises(ConfigError, match=advice):
        parse_config(text.encode(), "c.yml")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("labels:\n  crash: \u201cI-crash\u201d", "labels: {crash: I-crash}"),
        ("plumbing: [\u2018die*\u2019, \u201eabort\u201c]", "plumbing: ['die*', abort]"),
        ("private_channel: Ask in #security", "private_channel: 'Ask in #security'"),
        ("private_channel: Ask in #security\r\n", "private_channel: 'Ask in #security'"),
        ("private_channel: Ask us # for now", "private_channel: Ask us"),
        ("private_channel: Ask us. #for now", "private_channel: Ask us."),
        ("labels:\n  crash: boom #ours", "labels: {crash: boom}"),
        (
            "known_crashes:\n- issue: 4\n  pattern: error #42\n  workaround: See #12 first",
            "known_crashes: [{issue: 4, pattern: 'error #42', workaround: 'See #12 first'}]",
        ),
        (
            "dry_run: true\t\nlabels:\t\n  crash:\tboom\t# ours\n\t\n",
            "{dry_run: true, labels: {crash: boom}}",
        ),
    ],
)
def test_a_slip_in_typing_gives_what_was_meant(typed, meant):
    assert parse(typed) == parse(meant)


def test_curly_quotes_within_a_sentence_stay():
    sentence = "\u201cSend\u201d it, then press \u201cDone\u201d"
    assert parse(f"private_channel: {sentence}").private_channel == sentence


@pytest.mark.parametrize(
    "text", ["labels:\n  crash: \u201ccrash: yes\u201d", "plumbing:\n  [\u201ca, b\u201d]"]
)
def test_curly_quotes_that_yaml_would_split_are_named(text):
    with pytest.raises(ConfigError, match=r"crashbot.yml:2: .*curly quotes"):
        parse(text)
