"""Run calls in child processes, so that input which crashes or hangs a parser fails only its job.

`ProcessPoolExecutor` will not do: one death fails every call in the pool, a call cannot be
timed out, and its children outlive a parent that is killed.
"""

import contextlib
import multiprocessing
import signal
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, Full, Queue
from typing import Any, ParamSpec, TypeVar
from weakref import WeakSet

P = ParamSpec("P")
T = TypeVar("T")

TIME_LIMIT = 60.0
PATIENCE = 2.0
"""Seconds that a call waits for a busy child before it starts another."""


class ChildDied(Exception):
    """The call crashed, hung or raised. The message never quotes its input."""


class ChildExecutor(ThreadPoolExecutor):
    """One child does the work, as each costs memory. Others, up to `children` in all, stand in
    while it is held up by a slow call."""

    def __init__(self, children: int, *, time_limit: float = TIME_LIMIT) -> None:
        super().__init__(children, thread_name_prefix="parser")
        self._time_limit = time_limit
        self._children: WeakSet[_Child] = WeakSet()
        self._idle: Queue[_Child] = Queue(maxsize=1)
        self._idle.put(self._start_child())

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the children at once, which fails the calls that they are running."""
        super().shutdown(wait=False, cancel_futures=True)
        for child in list(self._children):
            child.process.kill()
        super().shutdown(wait)

    def _call(self, call: Callable[[], T]) -> T:
        child = self._borrow()
        try:
            return child.run(call, self._time_limit)
        finally:
            try:
                self._idle.put_nowait(child)
            except Full:
                child.end()

    def _borrow(self) -> "_Child":
        with contextlib.suppress(Empty):
            child = self._idle.get(timeout=PATIENCE)
            if child.process.is_alive():
                return child
        return self._start_child()

    def _start_child(self) -> "_Child":
        child = _Child()
        self._children.add(child)
        return child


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
