"""`Server`: a debuginfod server, or a symbol server in the layout of Microsoft or Breakpad."""

from collections.abc import AsyncIterator, Collection, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from cachetools import TTLCache
from yarl import URL

from bot.crash.model import Origin
from bot.crash.naming import StrippedModule
from bot.crash.patterns import Pattern
from bot.github.downloads import DownloadFailed, download
from bot.symbols import Unusable
from bot.symbols.finding import Candidate, Missing, download_limits
from bot.symbols.limits import Limits
from bot.symbols.proof import breakpad_ids
from bot.symbols.query import Query

_REMEMBERED_FOR = 60
"""Seconds before a server is asked again for a file that it lacks, or at all if it failed."""
_UUID_DIGITS = 32
# The name is the reporter's, and becomes part of a path on the server.
_FILE_NAME = Pattern(r"\w[\w +.-]{0,200}")


class Server:
    """Is asked by build id alone. It may redirect only to itself or to one of `allowed`."""

    def __init__(self, url: URL, allowed: Collection[URL], limits: Limits) -> None:
        self.url, self._limits = url, download_limits(limits)
        self._allowed = [url, *allowed]
        self._missing: TTLCache[URL, bool] = TTLCache(4096, _REMEMBERED_FOR)
        self._failure: TTLCache[None, str] = TTLCache(1, _REMEMBERED_FOR)

    def __str__(self) -> str:
        return str(self.url.with_user(None).with_query(None))

    async def candidates(self, query: Query, module: StrippedModule) -> AsyncIterator[Candidate]:
        for path in _paths(module):
            url = self.url_of(*path)
            if url not in self._missing:
                fetch = partial(self.download, url)
                yield Candidate(f"{self}: {path[-1]}", str(url), fetch, Origin("server"))

    async def state(self) -> str:
        """A server cannot be listed, so it counts as changed each day."""
        return str(datetime.now(UTC).date())

    def url_of(self, *path: str) -> URL:
        return self.url.joinpath(*path).with_query(self.url.query)

    async def download(self, url: URL, path: Path) -> None:
        if failure := self._failure.get(None):
            raise Unusable(failure, is_temporary=True)
        try:
            await download(url, path, self._allowed, self._limits)
        except DownloadFailed as error:
            if error.is_missing:
                self._missing[url] = True
                raise Missing from None
            if error.is_temporary:
                self._failure[None] = str(error)
            raise Unusable(str(error), is_temporary=error.is_temporary) from None


def _paths(module: StrippedModule) -> Iterator[tuple[str, ...]]:
    """Where each kind of server would keep a module's debug file."""
    build_id, name = module.build_id, module.name
    if not build_id:
        return
    # Breakpad's ids are a UUID and an age, which is nearly always one digit.
    if len(build_id) % 2 == 0:
        yield "buildid", build_id, "debuginfo"
        if len(build_id) == _UUID_DIGITS:
            yield "_.dwarf", f"mach-uuid-sym-{build_id}", "_.dwarf"
        else:
            yield "_.debug", f"elf-buildid-sym-{build_id:0<40}", "_.debug"
    if not _FILE_NAME.fullmatch(name):
        return
    if name.lower().endswith((".exe", ".dll")):
        for stem in (name[:-4], name):
            yield f"{stem}.pdb", build_id.upper(), f"{stem}.pdb"
            yield f"{stem}.pdb", build_id.upper(), f"{stem}.sym"
    else:
        yield name, breakpad_ids(build_id)[0].upper(), f"{name}.sym"
