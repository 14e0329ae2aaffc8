import socket
import sys

import pytest

from tests.support.doctor import advice
from tests.support.programs import needs_extra

pytestmark = needs_extra

CONFIG = b'symbols: {release_assets: "*-symbols.zip"}'


@pytest.fixture
def check(doctor, tmp_path):
    return lambda **changes: doctor(
        **{"SYMBOL_CACHE": str(tmp_path / "cache"), "SYMBOL_CACHE_MB": "2"} | changes
    )


def test_nothing_is_said_where_no_symbols_are_set_up(check):
    assert "ymbols" not in check().output


def test_a_sound_set_up(check, sandbox, repository, tmp_path):
    repository.files[".github/crashbot.yml"] = CONFIG
    sandbox.add_asset(sandbox.publish(repository, "v1.0"), "linux-symbols.zip", b"PK")
    (tmp_path / "kiln.sym").write_text("MODULE Linux x86_64 0 kiln\n")
    result = check(SYMBOL_SOURCES=f"acme/*={tmp_path}, *={sandbox.url}/symbols")
    assert "0 warned, 0 failed" in result.output
    assert f"{tmp_path} holds 1 debug file" in result.output
    assert f"{sandbox.url}/symbols answers" in result.output
    assert "the newest in linux-symbols.zip of v1.0" in result.output
    assert not (tmp_path / "cache").exists()


def test_a_missing_folder(check, tmp_path):
    assert "there is no such folder" in advice(check(SYMBOL_SOURCES=f"*={tmp_path}/none"), "warn")


def test_a_server_that_is_down_keeps_its_password(check):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        result = check(
            SYMBOL_SOURCES=f"*=http://kiln:hunter2@127.0.0.1:{unlistening.getsockname()[1]}"
        )
    assert "did not answer" in advice(result, "warn")
    assert "hunter2" not in result.output


def test_a_source_must_say_whom_it_serves(check):
    result = check(SYMBOL_SOURCES="http://kiln:hunter2@127.0.0.1/?key=1")
    assert "CRASHBOT_SYMBOL_SOURCES: expected OWNER/REPO=" in advice(result, "FAIL")
    assert "hunter2" not in result.output


@pytest.mark.parametrize(
    ("name", "size", "finding"),
    [
        ("kiln.zip", 1, "no release has an asset that matches"),
        ("a-symbols.zip", 2 << 20, "is over 1 MB"),
    ],
)
def test_assets_that_cannot_serve(check, sandbox, repository, name, size, finding):
    repository.files[".github/crashbot.yml"] = CONFIG
    sandbox.add_asset(sandbox.publish(repository, "v1.0"), name, bytes(size))
    assert finding in advice(check(), "warn")


def test_a_config_that_needs_the_missing_extra(check, sandbox, repository, monkeypatch):
    repository.files[".github/crashbot.yml"] = CONFIG
    sandbox.add_asset(sandbox.publish(repository, "v1.0"), "a-symbols.zip", b"PK")
    monkeypatch.setitem(sys.modules, "symbolic", None)
    assert "crashbot[symbols]" in advice(check(), "warn")
