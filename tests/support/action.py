"""Start `crashbot action` as a runner does, with a cache that only scheduled runs can save."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp

import pytest

from tests.support.github import days_ago
from tests.support.reports import sanitizer_report


class Runner:
    def __init__(self, sandbox, repository, folder):
        self.sandbox = sandbox
        self.repository = repository
        self.folder = folder
        self.cache = folder / "cache.db"
        self.token = sandbox.actions_token(repository)

    def start(self, event, payload, **variables):
        job = Path(mkdtemp(dir=self.folder))
        (job / "event.json").write_text(json.dumps(payload))
        if self.cache.exists():
            shutil.copy(self.cache, job / "index.db")
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("CRASHBOT_", "GITHUB_"))
        }
        environment = {
            "GITHUB_TOKEN": self.token,
            "GITHUB_API_URL": self.sandbox.api_url,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(job / "event.json"),
            "GITHUB_REPOSITORY": self.repository.full_name,
            "GITHUB_REPOSITORY_ID": str(self.repository.id),
            "GITHUB_STEP_SUMMARY": str(job / "summary.md"),
            "CRASHBOT_DATABASE_URL": f"sqlite:///{job}/index.db",
            "CRASHBOT_PACE_WRITES": "false",
        }
        process = subprocess.Popen(
            [sys.executable, "-m", "bot", "action"],
            env=inherited | environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return process, job

    def finish(self, process, job):
        """The job's summary."""
        output, _ = process.communicate(timeout=120)
        assert process.returncode == 0, output
        return (job / "summary.md").read_text()

    def payload(self, action, issue):
        render = self.sandbox.world.payloads
        return {
            "action": action,
            "issue": render.issue(issue),
            "repository": render.repository(self.repository),
        }

    def opened(self, issue, **variables):
        return self.finish(*self.start("issues", self.payload("opened", issue), **variables))

    def commented(self, issue):
        return self.finish(*self.start("issue_comment", self.payload("created", issue)))

    def scheduled(self):
        process, job = self.start("schedule", {"schedule": "17 */3 * * *"})
        summary = self.finish(process, job)
        shutil.copy(job / "index.db", self.cache)
        return summary

    def file(self, body=None, days=None):
        reporter = self.sandbox.actor("reporter", at=days and days_ago(days))
        return reporter.open_issue(self.repository, "It crashes", body or sanitizer_report())


@pytest.fixture
def runner(sandbox, repository, tmp_path):
    return Runner(sandbox, repository, tmp_path)
