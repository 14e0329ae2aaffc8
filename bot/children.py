"""Run calls in child processes, so that input which crashes or hangs a parser fails only its job.

In `ProcessPoolExecutor` one death fails every call, and a call cannot be timed out. Pebble's pool
starts all its children at once, and they share our secrets, standard error and process group.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import Empty, Full, Queue
from typing import BinaryIO, ParamSpec, TypeVar
from weakref import WeakSet

P = ParamSpec("P")
T = TypeVar("T")

TIME_LIMIT = 60.0
BUSY_WAIT = 2.0
"""Seconds that a call waits for a busy child before it starts another."""


class ChildDied(Exception):
    """The call crashed, hung or raised. The message never quotes its input."""


class ChildExecutor(ThreadPoolExecutor):
    """Runs calls in one child process, since each costs memory.

    While a slow call holds it up, more are started, up to `children` in all.
    """

    def __init__(
        self, children: int, *, time_limit: float = TIME_LIMIT, name: str = "the parser"
    ) -> None:
        super().__init__(children, thread_name_prefix="parser")
        self._time_limit, self._name = time_limit, name
        self._children: WeakSet[_Child] = WeakSet()
        self._idle: Queue[_Child | None] = Queue(maxsize=1)
        self._idle.put(None)  # The first call starts the child.

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the children at once, which fails the calls that they are running."""
        super().shutdown(wait=False, cancel_futures=True)
        for child in list(self._children):
            child.process.kill()
        super().shutdown(wait)
        for child in list(self._children):
            child.end()

    def _call(self, call: Callable[[], T]) -> T:
        child = self._borrow()
        try:
            return child.run(call, self._time_limit, self._name)
        finally:
            try:
                self._idle.put_nowait(child)
            except Full:
                child.end()

    def _borrow(self) -> "_Child":
        with contextlib.suppress(Empty):
            child = self._idle.get(timeout=BUSY_WAIT)
            if child and child.process.poll() is None:
                return child
        return self._start_child()

    def _start_child(self) -> "_Child":
        child = _Child()
        self._children.add(child)
        return child


class _Child:
    """A child process. Calls and their outcomes travel as pickles over its stdin and stdout."""

    def __init__(self) -> None:
        # It imports what we import, and has no use for our secrets.
        secret = ("CRASHBOT_", "PG", "GITHUB_TOKEN", "ACTIONS_")
        environment = {k: v for k, v in os.environ.items() if not k.startswith(secret)}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # What a crashing library prints could quote the issue.
            stderr=subprocess.DEVNULL,
            # Ctrl-C reaches a whole process group, and the parent still has jobs to finish.
            start_new_session=True,
        )

    def run(self, call: Callable[[], T], time_limit: float, name: str) -> T:
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        result: T
        request, started = pickle.dumps(call), time.monotonic()
        watchdog = threading.Timer(time_limit, self.process.kill)
        watchdog.start()
        try:
            self.process.stdin.write(request)
            self.process.stdin.flush()
            result, failure = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.end()
            if time.monotonic() - started >= time_limit:
                raise ChildDied(f"{name} took over {time_limit:g} s") from None
            raise ChildDied(f"{name} died with exit code {self.process.returncode}") from None
        finally:
            watchdog.cancel()
        if failure:
            raise ChildDied(f"{name} raised {failure}")
        return result

    def end(self) -> None:
        with contextlib.suppress(OSError), self.process:
            self.process.kill()


def _serve(requests: BinaryIO, replies: BinaryIO) -> None:
    """Answer calls until an EOFError shows that the parent has gone."""
    while True:
        replies.write(pickle.dumps(_outcome(pickle.load(requests))))
        replies.flush()


def _outcome(call: Callable[[], T]) -> tuple[T | None, str | None]:
    try:
        return call(), None
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return None, f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
