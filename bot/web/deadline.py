"""Keep a database that hangs from taking the threads that must answer GitHub."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class Deadline(Generic[T]):
    """Calls `read` on a thread of its own, and raises `TimeoutError` if that takes too long.

    Callers that arrive while it runs share its result, so at most one thread is ever stuck.
    """

    def __init__(self, read: Callable[[], T], seconds: float) -> None:
        self._read = read
        self._seconds = seconds
        self._result: Future[T] | None = None
        self._lock = threading.Lock()

    def __call__(self) -> T:
        with self._lock:
            if self._result is None or self._result.done():
                self._result = Future()
                threading.Thread(target=self._run, args=(self._result,), daemon=True).start()
            result = self._result
        return result.result(self._seconds)

    def _run(self, result: Future[T]) -> None:
        try:
            result.set_result(self._read())
        except Exception as error:
            result.set_exception(error)
