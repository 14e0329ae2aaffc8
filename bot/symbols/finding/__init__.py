"""Finding files that may be a module's debug files: in folders, on servers and in releases."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bot.crash.model import Origin
from bot.crash.naming import StrippedModule
from bot.github.downloads import DownloadLimits
from bot.symbols.limits import Limits
from bot.symbols.query import Query

SHARED = "shared"
"""The cache's scope for the operator's folders and servers."""
SILENCE = 20
"""How many seconds a server may send nothing."""


def download_limits(limits: Limits) -> DownloadLimits:
    return DownloadLimits(limits.cache_mb // 2, limits.seconds, min(limits.seconds, SILENCE))


class Missing(Exception):
    """A server does not have the file that it was asked for."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A file or an archive. Only its contents can tell whether it is of the report's build."""

    name: str
    """Its path or name, whose words may tell its module and platform."""
    key: str
    """What identifies its contents. The cache is reached by nothing else."""
    fetch: Path | Callable[[Path], Awaitable[None]]
    """Where it is, or how to download it."""
    origin: Origin
    is_of_release: bool = False
    """Whether it was published for the very release that the report names."""
    scope: str = SHARED


class Source(Protocol):
    def candidates(self, query: Query, module: StrippedModule) -> AsyncIterator[Candidate]:
        """The files that may hold a module's symbols, likeliest first."""

    async def state(self) -> str:
        """Something that changes whenever it may have a new file. It may raise `Unusable`."""
