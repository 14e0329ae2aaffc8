"""`Query`: all that a report says of its build, and the addresses that want names."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from bot.crash.model import Crash, Names
from bot.crash.naming import StrippedModule, stripped_modules
from bot.crash.platforms import Platform
from bot.triage.versions import Version, parse_version

SYMBOLS = "symbols"
"""The name of the extra whose question is a `Query`, and whose answer is `Names`."""


@dataclass(frozen=True, slots=True)
class Query:
    """It is stored: add a key, rename none."""

    modules: tuple[StrippedModule, ...]
    format: str
    platform: Platform
    version: str | None = None
    """The project's version that the report names."""
    commit: str | None = None

    @classmethod
    def of(cls, crash: Crash | None, version: Version | None) -> "Query | None":
        """What to look up for a crash, unless it needs nothing or nothing shows its build."""
        if crash is None or crash.format is None:
            return None
        commit = crash.facts.get("commit")
        # The version is the reporter's, and someone else's trace may be of any other.
        release = version.text if version and "author" not in crash.facts else None
        modules = tuple(m for m in stripped_modules(crash) if m.build_id or release or commit)
        if not modules:
            return None
        return cls(modules, crash.format, Platform.of(crash), release, commit)

    @staticmethod
    def load(stored: str) -> "Query":
        return _QUERY.validate_json(stored)

    def dump(self) -> str:
        return _QUERY.dump_json(self, exclude_defaults=True).decode()

    def is_of(self, release: str) -> bool:
        """Whether a tag, or a folder's name, spells the report's version."""
        return self.version is not None and parse_version(release) == parse_version(self.version)


_QUERY, _NAMES = TypeAdapter(Query), TypeAdapter(Names)


def dump_names(names: Names | None) -> str:
    return _NAMES.dump_json(names).decode() if names else ""


def load_names(stored: str | None) -> Names | None:
    return _NAMES.validate_json(stored) if stored else None
