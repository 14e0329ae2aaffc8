"""A real `crashbot serve`, connected to the stand-in and living in a temporary directory."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import bot
from bot.queue.jobs import Jobs
from bot.sandbox import Sandbox
from bot.store.database import connect

LOOPBACK = "127.0.0.1"
PATIENCE = 120
"""Seconds, for a busy machine."""

# Whatever the user has set for a real deployment must not reach the demo's server.
_FOREIGN_VARIABLES = ("CRASHBOT_", "DBOS_", "GAE_")


class DemoFailed(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Stage:
    sandbox: Sandbox
    port: int
    admin_token: str
    process: subprocess.Popen[bytes]
    log: Path
    jobs: Jobs

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    def wait_until_idle(self) -> None:
        self._wait("finish its work", self._is_idle)
        # Either would pass for the bot's silence.
        if parked := self.jobs.parked():
            raise DemoFailed(f"a job failed: {parked[0].error}")
        if not all(delivery.accepted for delivery in self.sandbox.webhooks.deliveries):
            raise self._failure("the server refused a webhook")

    def wait_until_healthy(self) -> None:
        self._wait("start", self._is_healthy)

    def stay_up(self) -> None:
        self.process.wait()
        raise self._failure("the server stopped")

    def _wait(self, aim: str, reached: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not reached():
            if self.process.poll() is not None:
                raise self._failure("the server stopped")
            if time.monotonic() > deadline:
                raise self._failure(f"the server did not {aim} within {PATIENCE} s")
            time.sleep(0.05)

    def _is_healthy(self) -> bool:
        # Not urllib, which would send even this through the user's proxy.
        connection = HTTPConnection(LOOPBACK, self.port, timeout=PATIENCE)
        try:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == HTTPStatus.OK
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()

    def _is_idle(self) -> bool:
        """A job's writes come back as webhooks, which may in turn become jobs."""
        webhooks = self.sandbox.webhooks
        deliveries = len(webhooks.deliveries)
        return webhooks.idle and self.jobs.is_idle() and len(webhooks.deliveries) == deliveries

    def _failure(self, what: str) -> DemoFailed:
        last_line = self.log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
        return DemoFailed(f"{what}; its log ends: {last_line}")


@contextmanager
def staged() -> Iterator[Stage]:
    """On leaving, the server is stopped and its files are gone."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crashbot-demo-")))
        sandbox = stack.enter_context(Sandbox())
        port, token, log = _free_port(), secrets.token_urlsafe(18), directory / "server.log"
        database_url = f"sqlite:///{directory / 'crashbot.db'}"
        process = subprocess.Popen(
            [sys.executable, "-m", "bot", "serve", "--host", LOOPBACK, "--port", str(port)],
            cwd=directory,
            env=_environment(sandbox, database_url, token),
            stdin=subprocess.DEVNULL,
            stdout=stack.enter_context(log.open("wb")),
            stderr=subprocess.STDOUT,
        )
        stack.callback(_stop, process)
        engine = connect(database_url)
        stack.callback(engine.dispose)
        stage = Stage(sandbox, port, token, process, log, Jobs(engine))
        stage.wait_until_healthy()
        sandbox.app.webhook_url = f"{stage.url}/webhook"
        yield stage


def _environment(sandbox: Sandbox, database_url: str, admin_token: str) -> dict[str, str]:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN_VARIABLES)
    }
    # The server must be this very crashbot, installed or not.
    search_path = [str(Path(bot.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    return inherited | {
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
        "CRASHBOT_APP_ID": str(sandbox.app.id),
        "CRASHBOT_PRIVATE_KEY": sandbox.app.private_key,
        "CRASHBOT_WEBHOOK_SECRET": sandbox.app.webhook_secret,
        "CRASHBOT_GITHUB_API_URL": sandbox.api_url,
        "CRASHBOT_ATTACHMENT_HOSTS": sandbox.url,
        "CRASHBOT_DATABASE_URL": database_url,
        "CRASHBOT_ADMIN_TOKEN": admin_token,
        "CRASHBOT_PACE_WRITES": "false",
    }


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(timeout=20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
