"""An issue as the index stores it, and the way from its rows and back."""

import hashlib
import json
import zlib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.crash import PARSER_VERSION, find_crash
from bot.crash.model import Crash, ParseOptions
from bot.triage.config import Config
from bot.triage.decisions import Decisions
from bot.triage.matching.profile import PROFILE_VERSION, Profile
from bot.triage.thread import Thread

_CRASH = TypeAdapter(Crash)
_WITHOUT_SOURCES: Any = {"source": True, "others": {"__all__": {"source"}}}


def load_crash(stored: object) -> Crash:
    """The `crash` column of `indexed_reports` as a Crash, without its `source`."""
    return _CRASH.validate_python(stored)


def version_of(config: Config) -> str:
    """Changes with everything that decides how an issue is indexed."""
    settings = _digest(config.parse_options, tuple(config.labels.learn))
    return f"{PARSER_VERSION}.{PROFILE_VERSION}.{settings}"


@lru_cache(maxsize=256)
def _digest(options: ParseOptions, learn: tuple[str, ...]) -> str:
    settings = [sorted(options.plumbing), sorted(options.ignored_formats), sorted(learn)]
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class Entry:
    thread: Thread
    crash: Crash | None
    labels: tuple[str, ...]
    """Those that people set."""
    decisions: Decisions
    source: str
    """The crash's excerpt. It outlives a setting that hides the crash, which may be undone."""

    @classmethod
    def reparsed(cls, row: sa.Row[Any], config: Config) -> "Entry":
        """A stored issue, with the crash that today's parser and settings find in it."""
        body, source = json.loads(zlib.decompress(row.texts))
        thread = Thread(
            row.number,
            row.title,
            body,
            created_at=row.created_at,
            closed_at=row.closed_at,
            state_reason=row.state_reason,
        )
        decisions = Decisions(
            ignored=row.ignored,
            duplicate_of=row.commanded_duplicate_of,
            not_duplicates=frozenset(row.not_duplicates),
        )
        # The body comes second: the source may be from an attachment or a reply that outranked it.
        found = (find_crash(text, config.parse_options, title=row.title) for text in (source, body))
        crashes = [crash for crash in found if crash]
        crash = max(crashes, key=lambda crash: crash.format is not None, default=None)
        return cls(thread, crash, tuple(row.labels), decisions, source)

    def learned_labels(self, config: Config) -> list[str]:
        globs = [glob.casefold() for glob in config.labels.learn]
        return [
            label
            for label in self.labels
            if any(fnmatchcase(label.casefold(), glob) for glob in globs)
        ]

    def issue_row(self, config: Config, profile: Profile | None) -> dict[str, object]:
        thread, crash = self.thread, self.crash if profile else None
        group_key = crash and (crash.signature if crash.top else f"#{thread.number}")
        return {
            "number": thread.number,
            "title": thread.title,
            "created_at": thread.created_at,
            "closed_at": thread.closed_at,
            "state_reason": thread.state_reason,
            "signature": crash and crash.signature,
            "format": crash and crash.format,
            "kind": crash and crash.kind,
            "top": crash and crash.top,
            "message": crash and crash.message,
            "own_group_key": group_key,
            "group_key": group_key,
            "labels": self.labels,
            "ignored": self.decisions.ignored,
            "not_duplicates": sorted(self.decisions.not_duplicates),
            "commanded_duplicate_of": self.decisions.duplicate_of,
            "duplicate_of": None,
            "version": version_of(config),
        }

    def report_row(self, config: Config, profile: Profile | None) -> dict[str, object]:
        crash = self.crash if profile else None
        return {
            "number": self.thread.number,
            "profile": profile and profile.to_bytes(),
            "learned_labels": self.learned_labels(config) if profile else [],
            "crash": crash
            and _CRASH.dump_python(crash, exclude=_WITHOUT_SOURCES, exclude_defaults=True),
            "texts": zlib.compress(json.dumps([self.thread.body, self.source]).encode(), 1),
        }
