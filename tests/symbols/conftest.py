import json
from functools import partial

import pytest
from click.testing import CliRunner

from bot.cli import main
from tests.support import programs


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    return partial(programs.build, tmp_path_factory.getbasetemp())


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CRASHBOT_SYMBOL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def analyze(cache):
    """`crashbot analyze --json` on a text, with its standard error under `warnings`."""

    def analyze(text, *sources):
        options = [f"--symbols={source}" for source in sources]
        result = CliRunner().invoke(
            main, ["analyze", "--json", *options, "-"], input=text, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) | {"warnings": result.stderr}

    return analyze
