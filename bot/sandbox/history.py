"""Makes a real git history, for the stand-in to serve."""

import os
import subprocess
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path

from bot.sandbox.model import now


class History:
    """A new clone in `directory`, on the branch `main`. The user's git settings play no part."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        directory.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main", "--template=")

    def commit(self, subject: str, files: Mapping[str, str | bytes], *, days_ago: float = 0) -> str:
        """Write files and commit them. Returns the hash."""
        for name, content in files.items():
            path = self.directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.git("add", "--all")
        at = now() - timedelta(days=days_ago)
        self.git("commit", "--quiet", "--allow-empty", "--message", subject, at=at)
        return self.git("rev-parse", "HEAD")

    def git(self, *arguments: str, at: datetime | None = None) -> str:
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
        }
        for role in "AUTHOR", "COMMITTER":
            environment[f"GIT_{role}_NAME"] = "maintainer"
            environment[f"GIT_{role}_EMAIL"] = "maintainer@example.com"
            environment[f"GIT_{role}_DATE"] = (at or now()).isoformat()
        command = ["git", "-C", str(self.directory), *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, check=True)
        return done.stdout.decode().strip()
