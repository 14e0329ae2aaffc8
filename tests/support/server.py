"""Run the bot as real processes against the stand-in."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot.queue.jobs import Jobs
from bot.store.database import connect, execute
from bot.store.database import fetch as fetch_rows
from bot.store.timers import Timers, timers

ADMIN_TOKEN = "admin-token-for-tests"
COMMAND = (sys.executable, "-m", "bot")
TIMEOUT = 120


def wait_until(condition, what="the condition", timeout=TIMEOUT):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.03)
    return value


def fetch(url, data=None, headers=None):
    """The status and text of a reply, whatever the status."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = opener.open(urllib.request.Request(url, data, headers or {}), timeout=TIMEOUT)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read().decode()


class Process:
    def __init__(self, command, environment, log_path):
        self._log_path = log_path
        with log_path.open("wb") as log:
            self.popen = subprocess.Popen(
                command, env=environment, cwd=log_path.parent, stdout=log, stderr=log
            )
        self.url = None

    @property
    def output(self):
        return self._log_path.read_text()

    @property
    def logs(self):
        """The JSON lines logged so far."""
        return [json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{")]

    def wait_for_log(self, text):
        """The first log entry whose message holds `text`."""

        def find():
            exited = self.popen.poll() is not None
            entry = next((entry for entry in self.logs if text in entry["message"]), None)
            assert entry or not exited, f"exited with {self.popen.returncode}:\n{self.output}"
            return entry

        return wait_until(find, f"a log line with {text!r}")

    def stop(self):
        """SIGTERM. Returns the exit code."""
        self.popen.terminate()
        return self.popen.wait(TIMEOUT)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def freeze(self):
        self.popen.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.popen.send_signal(signal.SIGCONT)


class Deployment:
    """Processes that share a database. Keywords are settings: `dry_run=True` is CRASHBOT_DRY_RUN."""

    def __init__(self, sandbox, database_url, folder: Path):
        self.sandbox = sandbox
        self.database_url = database_url
        self.folder = folder
        self.processes = []
        self.engine = connect(database_url)
        self.jobs = Jobs(self.engine)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        self.engine.dispose()

    def environment(self, **settings):
        settings = {
            "app_id": self.sandbox.app.id,
            "private_key": self.sandbox.app.private_key,
            "webhook_secret": self.sandbox.app.webhook_secret,
            "github_api_url": self.sandbox.api_url,
            "attachment_hosts": self.sandbox.url,
            "database_url": self.database_url,
            "admin_token": ADMIN_TOKEN,
            "pace_writes": False,
            "symbol_cache": self.folder / "symbol-cache",
            # So that no sweep falls into a test by chance.
            "catch_up_interval": 7 * 24 * 3600,
        } | settings
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("CRASHBOT_")
        }
        ours = {
            f"CRASHBOT_{name.upper()}": str(value)
            for name, value in settings.items()
            if value is not None
        }
        return inherited | ours | {"TMPDIR": str(self.folder)}

    def start(self, command, environment):
        process = Process(command, environment, self.folder / f"process-{len(self.processes)}.log")
        self.processes.append(process)
        return process

    def serve(self, *arguments, **settings):
        """Start `crashbot serve`, and have the stand-in deliver to it."""
        return self.connect(
            self.start([*COMMAND, "serve", "--port", "0", *arguments], self.environment(**settings))
        )

    def connect(self, process):
        port = process.wait_for_log("listening on")["message"].rpartition(":")[2]
        process.url = f"http://127.0.0.1:{port}"
        self.sandbox.app.webhook_url = f"{process.url}/webhook"
        return process

    def worker(self, *, wait=True, **settings):
        process = self.start([*COMMAND, "worker"], self.environment(**settings))
        if wait:
            process.wait_for_log(" started")
        return process

    def run(self, *arguments, **settings):
        """Run any other command to its end."""
        environment = self.environment(**settings)
        return subprocess.run(
            [*COMMAND, *arguments],
            env=environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )

    def kill(self):
        for process in self.processes:
            with suppress(ProcessLookupError):
                process.kill()

    def wait_idle(self, *, parked=0, timeout=TIMEOUT):
        """Wait until every delivery is answered and every job, retries included, has ended."""
        webhooks = self.sandbox.webhooks

        def is_idle():
            sent = len(webhooks.deliveries)
            return webhooks.idle and self.jobs.is_idle() and len(webhooks.deliveries) == sent

        wait_until(is_idle, "the bot to be idle", timeout)
        found = self.jobs.parked()
        assert len(found) == parked, f"parked jobs: {found}"

    def run_timers(self):
        """Wait for all work, and have what is put off by a timer done now."""
        self.wait_idle()
        while fetch_rows(self.engine, timers.select()):
            execute(self.engine, timers.update().values(due_at=datetime.now(UTC)))
            wait_until(lambda: not Timers(self.engine).due(datetime.now(UTC)), "the timers")
            self.wait_idle()

    @property
    def logs(self):
        return [entry for process in self.processes for entry in process.logs]

    @property
    def output(self):
        return "".join(process.output for process in self.processes)


def _deploy(sandbox, database_url, folder):
    with Deployment(sandbox, database_url, folder) as deployment:
        yield deployment
    # pytest shows this only for a test that failed.
    print(deployment.output)


@pytest.fixture
def deployment(sandbox, sqlite_url, tmp_path):
    """On SQLite, with no process started yet."""
    yield from _deploy(sandbox, sqlite_url, tmp_path)


@pytest.fixture
def any_deployment(sandbox, database_url, tmp_path):
    """Like `deployment`, on each database in turn."""
    yield from _deploy(sandbox, database_url, tmp_path)


@pytest.fixture
def served(deployment, repository):
    """A deployment whose `crashbot serve` is running and idle."""
    deployment.serve()
    deployment.wait_idle()
    return deployment
