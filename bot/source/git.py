"""Runs the `git` program, so that nothing in a repository or in a report can make it run more."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryFile

_WATCH_SECONDS = 0.5
_OLDEST = (2, 32)
"""The first release to take all of its settings from the environment."""
_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "credential.helper": "",
    "gc.auto": "0",
    "log.showSignature": "false",
    "maintenance.auto": "false",
    # Or reading a partial clone would download its files, one at a time.
    "protocol.allow": "never",
}
_FIXED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_INHERITED = (
    *("PATH", "SYSTEMROOT", "TMPDIR", "GIT_EXEC_PATH", "GIT_SSL_CAINFO", "SSL_CERT_FILE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)


class SourceError(Exception):
    """Why a repository cannot be read. The message holds no token and none of a report's text."""


class GitFailed(SourceError):
    """Git ran, and exited with an error."""


class OutOfTime(SourceError):
    """Git was stopped at its deadline."""


class Git:
    """Runs commands in one git directory. All of them together get `seconds`.

    `watch` is called twice a second while one runs, and stops it by raising. `settings` go by the
    environment, so they may hold a secret.
    """

    def __init__(
        self,
        directory: Path,
        seconds: float,
        watch: Callable[[], None] = lambda: None,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        self.directory = directory
        self.watch = watch
        self._deadline = time.monotonic() + seconds
        self._environment = _environment(_SETTINGS | dict(settings or {}))

    def run(self, *arguments: str, stdin: bytes = b"", success: tuple[int, ...] = (0,)) -> bytes:
        """A command's output. Raises `GitFailed` unless its exit status is in `success`."""
        with self._started(arguments, stdin) as process:
            while time.monotonic() < self._deadline:
                try:
                    output, errors = process.communicate(timeout=_WATCH_SECONDS)
                except subprocess.TimeoutExpired:
                    self.watch()
                    continue
                if process.returncode not in success:
                    raise GitFailed(f"git {arguments[0]} failed: {_reason(errors)}")
                return output
        raise OutOfTime(f"git {arguments[0]} took too long")

    def text(self, *arguments: str, stdin: bytes = b"", success: tuple[int, ...] = (0,)) -> str:
        return self.run(*arguments, stdin=stdin, success=success).decode(errors="replace")

    @contextmanager
    def _started(self, arguments: Sequence[str], stdin: bytes) -> Iterator[subprocess.Popen[bytes]]:
        # A file, since `communicate` sends no more input once it has timed out.
        with TemporaryFile() if stdin else nullcontext() as file:
            if file:
                file.write(stdin)
                file.seek(0)
            try:
                process = subprocess.Popen(
                    ["git", f"--git-dir={self.directory}", *arguments],
                    env=self._environment,
                    stdin=file or subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    process_group=0,
                )
            except FileNotFoundError:
                raise SourceError("git is not installed") from None
        with process:
            try:
                yield process
            finally:
                _stop(process)


def check_git() -> str:
    """The version of the installed git. Raises `SourceError` if there is none, or it is too old."""
    version = Git(Path(), 10).text("version").split()[2]
    if tuple(int(part) for part in version.split(".")[:2]) < _OLDEST:
        raise SourceError(f"git {version} is older than {_OLDEST[0]}.{_OLDEST[1]}")
    return version


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End a command that is still running, and the helpers that it started."""
    if process.poll() is None:
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()


def _reason(errors: bytes) -> str:
    lines = errors.decode(errors="replace").strip().splitlines() or ["no reason given"]
    reason = next((line for line in lines if line.startswith("fatal: ")), lines[-1])
    return reason.removeprefix("fatal: ")[:200]


def _environment(settings: Mapping[str, str]) -> dict[str, str]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _FIXED
    environment["GIT_CONFIG_COUNT"] = str(len(settings))
    for index, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return environment
