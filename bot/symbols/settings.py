"""The operator's settings for symbols. The server's `Settings` include them."""

from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path
from pydantic import BaseModel, ConfigDict, Field, field_validator
from yarl import URL

from bot.symbols.limits import Limits
from bot.triage import wildcards


class Grant(NamedTuple):
    """A folder or a server, and the repositories that it serves."""

    repositories: str
    """`owner/name`, which may hold `*`."""
    source: str


class SymbolSettings(BaseModel):
    model_config = ConfigDict(frozen=True)

    symbol_sources: tuple[Grant, ...] = Field((), repr=False)
    symbol_cache: Path = Field(default_factory=lambda: user_cache_path("crashbot") / "symbols")
    symbol_cache_mb: int = Field(Limits().cache_mb, ge=2)
    symbol_memory_mb: int = Field(Limits().memory_mb, ge=64)
    symbol_timeout: float = Field(Limits().seconds, ge=1)

    @property
    def symbol_limits(self) -> Limits:
        return Limits(self.symbol_cache_mb, self.symbol_memory_mb, self.symbol_timeout)

    def symbol_sources_of(self, repository: str) -> list[str]:
        """The folders and servers that a repository's reports may be looked up in."""
        grants = self.symbol_sources
        return [each.source for each in grants if wildcards.matching(each[:1], [repository])]

    @field_validator("symbol_sources", mode="before")
    @classmethod
    def _grants(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        grants = []
        for entry in filter(None, map(str.strip, value.replace("\n", ",").split(","))):
            repositories, _, source = map(str.strip, entry.partition("="))
            # There is no default, since a source may hold a private repository's symbols.
            if (
                not source
                or ":" in repositories
                or (repositories != "*" and repositories.count("/") != 1)
            ):
                raise ValueError(
                    "expected OWNER/REPO=DIR_OR_URL, or *=DIR_OR_URL for all repositories"
                )
            server_url(source)
            grants.append(Grant(repositories, source))
        return grants


def server_url(source: str) -> URL | None:
    """The address of a source that is a server. Raises ValueError for one that cannot be used."""
    if "://" not in source:
        return None
    url = URL(source)
    if url.scheme not in {"http", "https"} or not url.host:
        raise ValueError("a symbol server's URL must begin with https:// or http://")
    return url
