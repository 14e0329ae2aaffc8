import subprocess
import sys
from pathlib import Path

import pytest

from bot.cli import COMMANDS

CRASHBOT = [sys.executable, "-m", "bot"]


def test_help_lists_every_command():
    listing = subprocess.run([*CRASHBOT, "--help"], capture_output=True, text=True).stdout
    assert [name for name in COMMANDS if f"\n  {name} " not in listing] == []


def test_a_mistyped_command_gets_a_suggestion():
    done = subprocess.run([*CRASHBOT, "analyse"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "Did you mean 'analyze'?" in done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_gets_no_traceback():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*CRASHBOT, "analyze", "-"], input="", stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode != 0
    assert "No space left" in done.stderr
    assert "Traceback" not in done.stderr
