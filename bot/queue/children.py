"""Run calls in child processes, so that input which crashes or hangs a parser fails only its job.

`ProcessPoolExecutor` will not do: one death fails every call in the pool, a call cannot be
timed out, and its children outlive a parent that is killed.
"""

import contextlib
import multiprocessing
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from weakref import WeakSet

P = ParamSpec("P")
T = TypeVar("T")

TIME_LIMIT = 60.0


class ChildDied(Exception):
    """The call crashed, hung or raised. The message never quotes its input."""


class ChildExecutor(ThreadPoolExecutor):
    """Each thread hands its call to a child. Children start when they are first needed."""

    def __init__(self, children: int, *, time_limit: float = TIME_LIMIT) -> None:
        super().__init__(children, thread_name_prefix="parser")
        self._time_limit = time_limit
        self._idle: list[_Child] = []
        self._children: WeakSet[_Child] = WeakSet()
        self._lock = threading.Lock()

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the children at once, which fails the calls that they are running."""
        super().shutdown(wait=False, cancel_futures=True)
        for child in list(self._children):
            child.process.kill()
        super().shutdown(wait)

    def _call(self, call: Callable[[], T]) -> T:
        with self._lock:
            child = self._idle.pop() if self._idle else None
        if child is None or not child.process.is_alive():
            child = _Child()
            self._children.add(child)
        try:
            return child.run(call, self._time_limit)
        finally:
            with self._lock:
                self._idle.append(child)


class _Child:
    def __init__(self) -> None:
        # Forking a process that has threads can deadlock.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,))
        self.process.daemon = True
        self.process.start()
        theirs.close()

    def run(self, call: Callable[[], T], time_limit: float) -> T:
        result: T
        try:
            self._pipe.send(call)
            if not self._pipe.poll(time_limit):
                self.end()
                raise ChildDied(f"the parser took over {time_limit:g} s")
            result, failure = self._pipe.recv()
        except (EOFError, OSError):
            self.end()
            raise ChildDied(f"the parser died with exit code {self.process.exitcode}") from None
        if failure:
            raise ChildDied(f"the parser raised {failure}")
        return result

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()


def _serve(pipe: "Connection[Any, Any]") -> None:
    # Ctrl-C reaches the whole process group, and the parent still has jobs to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(EOFError, OSError):  # The parent has gone.
        while True:
            pipe.send(_outcome(pipe.recv()))


def _outcome(call: Callable[[], T]) -> tuple[T | None, str | None]:
    try:
        return call(), None
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return None, f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
