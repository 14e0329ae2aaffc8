"""`Reader`: has a child process read each debug file once, and keeps what it finds in the cache."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from pydantic import TypeAdapter

from bot.children import ChildDied, ChildExecutor
from bot.symbols import Unusable
from bot.symbols.cache import Cache
from bot.symbols.finding import Candidate
from bot.symbols.limits import MB, Limits
from bot.symbols.reading import files
from bot.symbols.reading.files import DebugFile, Location

T = TypeVar("T")

FAILURE_SECONDS = 24 * 3600
"""How long a file that could not be read is left alone."""
_CONTENTS = TypeAdapter(list[DebugFile])


class Reader:
    """Serves one event loop. Its methods raise `Unusable`."""

    def __init__(self, folder: Path, limits: Limits) -> None:
        self.cache = Cache(folder, limits.cache_mb * MB)
        self._limits = limits
        self._child = ChildExecutor(1, time_limit=limits.seconds, name="its reader")
        self._locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()
        # Another release of the library may write other tables.
        self._edition = f"1 {version('symbolic')}"
        self._has_grown = False

    def close(self) -> None:
        self._child.shutdown()

    async def contents(self, candidate: Candidate) -> list[DebugFile]:
        """The debug files that a candidate is or holds."""

        async def write(draft: Path) -> None:
            path, scratch = await self._fetch(candidate), draft.with_name("unpacked")
            found = await self._call(files.describe, path, scratch, self._limits)
            draft.write_bytes(_CONTENTS.dump_json(found))

        return _CONTENTS.validate_json(
            (await self._cached(candidate, "", "json", write)).read_bytes()
        )

    async def look_up(
        self, candidate: Candidate, file: DebugFile, offsets: Sequence[int]
    ) -> dict[int, list[Location]]:
        async def write(draft: Path) -> None:
            await self._call(files.convert, await self._fetch(candidate), file, draft, self._limits)

        table = await self._cached(
            candidate, f"{file.member} {file.debug_id} {file.processor}", "symcache", write
        )
        try:
            return await self._call(files.look_up, table, offsets)
        except Unusable as failure:
            table.unlink(missing_ok=True)  # The next try makes it again.
            raise Unusable(str(failure), is_temporary=True) from None

    async def trim(self) -> None:
        """Bring the cache back to its size."""
        if self._has_grown:
            self._has_grown = False
            await asyncio.to_thread(self.cache.trim)

    async def _fetch(self, candidate: Candidate) -> Path:
        if isinstance(candidate.fetch, Path):
            return candidate.fetch
        return await self._cached(candidate, "", "download", candidate.fetch)

    async def _cached(
        self, candidate: Candidate, part: str, suffix: str, write: Callable[[Path], Awaitable[None]]
    ) -> Path:
        """The cache's file for a part of a candidate, which `write` makes if it is not there."""
        path = self.cache.path(candidate.scope, f"{self._edition} {candidate.key} {part}", suffix)
        async with self._locks.setdefault(path, asyncio.Lock()):
            if not self.cache.has(path):
                await self.trim()
                with self._remembering_failure(candidate, path), self.cache.writing(path) as draft:
                    await write(draft)
                self._has_grown |= suffix != "json"
        return path

    @contextlib.contextmanager
    def _remembering_failure(self, candidate: Candidate, path: Path) -> Iterator[None]:
        """Raise what went wrong with a file last time, or note what does now."""
        note = self.cache.path(candidate.scope, f"{path.name} {self._limits}", "failure")
        if note.exists() and note.stat().st_mtime > time.time() - FAILURE_SECONDS:
            raise Unusable(note.read_text("utf-8"))
        try:
            yield
        except Unusable as failure:
            if not failure.is_temporary:
                with self.cache.writing(note) as draft:
                    draft.write_text(str(failure), "utf-8")
            raise

    async def _call(self, function: Callable[..., T], *arguments: object) -> T:
        try:
            future = self._child.submit(files.within, self._limits, function, *arguments)
            result = await asyncio.wrap_future(future)
        except ChildDied as death:
            raise Unusable(str(death)) from None
        if isinstance(result, Unusable):
            raise result
        return result
