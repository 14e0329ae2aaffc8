"""`Folder`: debug files and archives of them on this machine, laid out in any way."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from pathlib import Path

from cachetools import TTLCache

from bot.crash.model import Origin
from bot.crash.naming import StrippedModule
from bot.symbols import Unusable
from bot.symbols.finding import Candidate
from bot.symbols.proof import stem_of
from bot.symbols.query import Query
from bot.symbols.reading.archives import head_of, is_archive, is_debug_file
from bot.triage.versions import parse_version

MAX_FILES = 50_000
_LISTED_FOR = 2.0
"""Seconds for which a listing serves, so that one report's modules share it."""
_NEVER_DEBUG_FILES = (".o", ".obj", ".dwo", ".class", ".jar", ".whl")


class Folder:
    """A folder with everything below it, or a single file."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self._listing: TTLCache[None, list[Path]] = TTLCache(1, _LISTED_FOR)

    def __str__(self) -> str:
        return str(self.path)

    async def candidates(self, query: Query, module: StrippedModule) -> AsyncIterator[Candidate]:
        if build_id := module.build_id:
            # Distributions and debuggers agree on this place, which spares a search.
            path = self.path / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
            if candidate := self._candidate(path, query):
                yield candidate
        stem = stem_of(module.name)
        for path in sorted(await self.files(), key=lambda path: stem_of(path.name) != stem):
            is_wanted = _may_have(path, build_id) if build_id else self._release(path, query)
            if is_wanted and (candidate := self._candidate(path, query)):
                yield candidate

    async def files(self) -> list[Path]:
        """The files that begin like a debug file or an archive."""
        if (listing := self._listing.get(None)) is None:
            listing = self._listing[None] = await asyncio.to_thread(self._list)
        return listing

    async def state(self) -> str:
        files = await self.files()
        return await asyncio.to_thread(lambda: repr(list(map(_key_of, files))))

    def _list(self) -> list[Path]:
        if not self.path.exists():
            raise Unusable("there is no such folder", is_temporary=True)
        found = []
        for path in islice(self._walk(), MAX_FILES):
            with contextlib.suppress(OSError):
                head = head_of(path) if path.is_file() else b""
                if is_debug_file(head) or is_archive(head):
                    found.append(path)
        return found

    def _walk(self) -> Iterator[Path]:
        yield self.path
        for folder, subfolders, names in os.walk(self.path):
            subfolders[:] = sorted(set(subfolders) - {".git"})
            wanted = (name for name in sorted(names) if not name.endswith(_NEVER_DEBUG_FILES))
            yield from (Path(folder, name) for name in wanted)

    def _candidate(self, path: Path, query: Query) -> Candidate | None:
        if not (key := _key_of(path)):
            return None
        name, release = str(path.relative_to(self.path.parent)), self._release(path, query)
        origin = Origin("folder", path.name, release)
        return Candidate(name, key, path, origin, is_of_release=release is not None)

    def _release(self, path: Path, query: Query) -> str | None:
        """The report's version, if the nearest folder or archive that has one is named for it."""
        *names, last = path.relative_to(self.path.parent).parts
        # In a module's own name, as in python3.11, a number is seldom the exact release.
        if last.endswith((".zip", ".tgz", ".tar", ".tar.gz", ".tar.xz", ".tar.bz2")):
            names.append(last)
        dotted = (name for name in reversed(names) if "." in name or name.startswith("r"))
        nearest = next(filter(parse_version, dotted), None)
        return query.version if nearest and query.is_of(nearest) else None


def _key_of(path: Path) -> str | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _may_have(path: Path, build_id: str) -> bool:
    """False for a file that is filed under another id. Breakpad's ids are spelled otherwise."""
    is_filed = path.parent.parent.name == ".build-id" and len(build_id) % 2 == 0
    return not is_filed or f"{path.parent.name}{path.name}".startswith(build_id)
