import gzip
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bot.cli import main
from tests.support.threads import ASAN, CLANG_FILES, GDB, PYTHON


@pytest.fixture
def analyze(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None, **files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return CliRunner().invoke(main, ["analyze", *arguments], stdin, catch_exceptions=False)

    return run


def test_json_has_a_line_a_file_in_order(analyze):
    result = analyze("--json", "b", "-", "a", a=GDB, b="A question.", stdin=CLANG_FILES)
    silent, piped, crash = map(json.loads, result.stdout.splitlines())
    assert silent == {
        "file": "b",
        "crash": None,
        "version": None,
        "source": None,
        "labels": [],
        "requests": [],
        "matches": [],
        "comment": None,
    }
    assert (piped["file"], piped["requests"]) == ("-", ["reproducer"])
    assert crash["crash"]["top"] == crash["crash"]["frames"][0]["function"] == "page_title"


def test_the_report_is_readable(analyze):
    output = analyze("a", a=CLANG_FILES).stdout
    assert output.startswith("a: Segmentation fault")
    assert "/tmp/mesh-0a1b2c.sh" in output
    assert "PrintStackTrace" not in output


def test_explain_says_why_frames_were_skipped(analyze):
    lines = analyze("--explain", "a", a=CLANG_FILES).stdout.splitlines()
    assert any("PrintStackTrace" in line and "skipped: " in line for line in lines)
    assert any("schedule" in line and "blamed" in line for line in lines)


def test_explain_shows_what_went_into_the_signature(analyze):
    output = analyze("--explain", "a", a="shop: a.c:3: add: Assertion `cart' failed.").stdout
    parts = output.partition("The signature is a hash of\n")[2].partition("\n\n")[0]
    assert parts.split("\n") == ["  fault: assertion", "  frame: add", "  assertion: cart"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "cp1252"])
def test_encodings_give_the_same_result(analyze, encoding):
    text = PYTHON.replace("tea", "thé à 3 €")
    other = analyze("--json", "-", stdin=text.replace("\n", "\r\n").encode(encoding)).stdout
    assert other == analyze("--json", "-", stdin=text.encode()).stdout
    assert "thé à 3 €" in json.loads(other)["comment"]


def test_text_is_never_markup_or_a_terminal_escape(analyze):
    output = analyze(
        "-", stdin=PYTHON.replace("tea", "[/bold] :smile: \x1b]0;title\x07\x9b2J")
    ).stdout
    assert "[/bold] :smile:" in output
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing: No such file or directory"),
        (["."], ".: Is a directory"),
        (["http://127.0.0.1/1"], "http://127.0.0.1/1: a URL; save its text to a file first"),
        (["packed"], "packed: an archive; unpack it first"),
        (["--config", "missing", "a"], "missing: No such file or directory"),
        (["--config", "wrong", "a"], "wrong:1: mod: unknown key; did you mean `mode`?"),
    ],
)
def test_bad_input_gets_one_line(analyze, arguments, message):
    result = analyze(*arguments, a=GDB, wrong="mod: full", packed=gzip.compress(GDB.encode()))
    assert (result.exit_code, result.stdout, result.stderr) == (1, "", f"Error: {message}\n")


def test_a_file_past_the_limit_is_refused_and_the_rest_are_triaged(analyze):
    result = analyze("--json", "big", "a", a=ASAN, big=b"x" * (25 * 1024 * 1024 + 1))
    assert (result.exit_code, result.stderr) == (1, "Error: big: larger than the limit of 25 MB\n")
    assert json.loads(result.stdout)["file"] == "a"


def test_the_servers_libraries_are_not_imported():
    command = [sys.executable, "-X", "importtime", "-m", "bot", "analyze", "--json", "-"]
    imports = subprocess.run(command, input=GDB, capture_output=True, text=True, check=True).stderr
    assert "bot.triage.decide" in imports
    assert [name for name in ("sqlalchemy", "aiohttp", "flask", "dbos") if name in imports] == []


@pytest.mark.parametrize(
    ("closing", "status", "error"),
    [("<&-", 1, "Error: standard input is closed\n"), (">&-", 0, "")],
)
def test_a_closed_stream_gives_no_traceback(closing, status, error):
    command = ["sh", "-c", f'"$0" -m bot analyze - {closing}', sys.executable]
    result = subprocess.run(command, input=GDB, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (status, error)


@pytest.mark.parametrize("noise", [b"\0", b"a\0b", b"\0" * 4096, bytes(range(128, 160))])
def test_stray_bytes_before_a_trace_do_not_hide_it(analyze, noise):
    output = analyze("--json", "-", stdin=noise + b"\n" + GDB.encode()).stdout
    assert json.loads(output)["crash"]["top"] == "page_title"
