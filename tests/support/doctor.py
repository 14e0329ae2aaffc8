"""Running `crashbot doctor`, and reading what it prints."""

import os

import pytest
from click.testing import CliRunner

from bot.cli import main


@pytest.fixture
def doctor(sandbox, repository, tmp_path, monkeypatch):
    """Runs the command on a sound deployment, but for the settings given."""
    monkeypatch.chdir(tmp_path)
    sandbox.app.webhook_url = f"{sandbox.url}/no-receiver"
    sandbox.webhooks.hold()
    sound = {
        "APP_ID": str(sandbox.app.id),
        "PRIVATE_KEY": sandbox.app.private_key,
        "WEBHOOK_SECRET": sandbox.app.webhook_secret,
        "GITHUB_API_URL": sandbox.api_url,
    }

    def run(**changes):
        env = {name: None for name in os.environ if name.startswith("CRASHBOT_")}
        env |= {f"CRASHBOT_{name}": value for name, value in (sound | changes).items()}
        return CliRunner().invoke(main, ["doctor"], env=env, catch_exceptions=False)

    return run


def advice(result, status):
    """The one check of this status, with the line that says how to fix it."""
    lines = result.output.splitlines()
    [index] = [index for index, line in enumerate(lines) if line.startswith(status)]
    assert result.exit_code == (1 if status == "FAIL" else 0)
    assert lines[index + 1].startswith("      ")
    return f"{lines[index]}\n{lines[index + 1]}"
