"""A real `crashbot serve`, connected to the stand-in and living in a temporary directory."""

import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import bot
from bot.logs import LoggableError
from bot.queue.jobs import Jobs
from bot.sandbox import Sandbox
from bot.store.database import connect
from bot.store.timers import Timers
from bot.triage.groups.model import SUMMARY_DELAY

WAIT_SECONDS = 120
"""The longest wait for the server, enough for a busy machine."""

# Whatever the user has set for a real deployment must not reach the demo's server.
_FOREIGN_VARIABLES = ("CRASHBOT_", "DBOS_", "GAE_")
_LISTENING = re.compile(r'listening on (http://[^"]+)"')
T = TypeVar("T")


class DemoServer:
    """The server's process and its stand-in for GitHub. Closing `stack` removes both."""

    def __init__(self, stack: ExitStack) -> None:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crashbot-demo-")))
        database_url = f"sqlite:///{directory / 'crashbot.db'}"
        self.sandbox = stack.enter_context(Sandbox())
        self.admin_token = secrets.token_urlsafe(18)
        self._log = directory / "server.log"
        self._process = subprocess.Popen(
            [sys.executable, "-m", "bot", "serve", "--host", "127.0.0.1", "--port", "0"],
            cwd=directory,
            env=_environment(self.sandbox, database_url, self.admin_token),
            stdin=subprocess.DEVNULL,
            stdout=stack.enter_context(self._log.open("wb")),
            stderr=subprocess.STDOUT,
        )
        stack.callback(self._stop)
        self.url = self._wait("start", lambda: _LISTENING.search(self._output()))[1]
        self.sandbox.app.webhook_url = f"{self.url}/webhook"
        self._jobs = Jobs(connect(database_url))
        stack.callback(self._jobs.engine.dispose)

    def wait_until_idle(self) -> None:
        self._wait("finish its work", self._is_idle)
        # Either would look as if the bot had chosen to say nothing.
        if parked := self._jobs.parked():
            raise LoggableError(f"a job failed: {parked[0].error}")
        if not all(delivery.accepted for delivery in self.sandbox.webhooks.deliveries):
            raise self._failure("refused a webhook")

    def skip_ahead(self) -> None:
        """Have the bot do now what it has put off for some minutes, and wait for that."""
        timers = Timers(self._jobs.engine)
        self.wait_until_idle()
        while waiting := timers.due(datetime.now(UTC) + SUMMARY_DELAY):
            now = datetime.now(UTC)
            for timer in waiting:
                timers.set(timer.repository_id, timer.number, now)
            self._wait("run its timers", lambda: not timers.due(datetime.now(UTC)))
            self.wait_until_idle()

    def run_until_interrupted(self) -> None:
        self._process.wait()
        raise self._failure("stopped")

    def _is_idle(self) -> bool:
        """Whether all work is done. A job's writes come back as webhooks, which may queue more."""
        webhooks = self.sandbox.webhooks
        deliveries = len(webhooks.deliveries)
        return webhooks.idle and self._jobs.is_idle() and len(webhooks.deliveries) == deliveries

    def _wait(self, aim: str, attempt: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + WAIT_SECONDS
        while not (result := attempt()):
            if self._process.poll() is not None:
                raise self._failure("stopped")
            if time.monotonic() > deadline:
                raise self._failure(f"did not {aim} within {WAIT_SECONDS} s")
            time.sleep(0.05)
        return result

    def _stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(timeout=20)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _failure(self, what: str) -> LoggableError:
        last_line = self._output().strip().rpartition("\n")[2]
        return LoggableError(f"the server {what}; its log ends: {last_line}")

    def _output(self) -> str:
        return self._log.read_text("utf-8", "replace")


def _environment(sandbox: Sandbox, database_url: str, admin_token: str) -> dict[str, str]:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN_VARIABLES)
    }
    # The server must be this very crashbot, installed or not.
    search_path = [str(Path(bot.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    return inherited | {
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
        "no_proxy": "*",
        "CRASHBOT_APP_ID": str(sandbox.app.id),
        "CRASHBOT_PRIVATE_KEY": sandbox.app.private_key,
        "CRASHBOT_WEBHOOK_SECRET": sandbox.app.webhook_secret,
        "CRASHBOT_GITHUB_API_URL": sandbox.api_url,
        "CRASHBOT_ATTACHMENT_HOSTS": sandbox.url,
        "CRASHBOT_DATABASE_URL": database_url,
        "CRASHBOT_ADMIN_TOKEN": admin_token,
        "CRASHBOT_PACE_WRITES": "false",
    }
