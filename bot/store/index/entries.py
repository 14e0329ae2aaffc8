"""An issue as the index stores it, and the way to its rows and back.

Nothing here touches or imports the database, so that a parser's child process can do this work.
"""

import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter

from bot.crash import PARSER_VERSION
from bot.crash.fingerprint import with_version
from bot.crash.model import Crash, ParseOptions
from bot.crash.naming import restored
from bot.crash.secrets import mask
from bot.store.index.search_text import search_text
from bot.triage import wildcards
from bot.triage.config import Config
from bot.triage.decisions import Decisions
from bot.triage.groups.model import Details, Notes
from bot.triage.matching.profile import PROFILE_VERSION, Profile, profile_of
from bot.triage.reading import read_crash
from bot.triage.requests import Supplied, held_items
from bot.triage.thread import Thread
from bot.triage.versions import find_version

LAYOUT_VERSION = 2
"""Raise it when stored reports would get other rows for no reason of the parser's or matching's."""

_CRASH = TypeAdapter(Crash)
_WITHOUT_SOURCES: Any = {"source": True, "others": {"__all__": {"source"}}}


def load_crash(stored: object) -> Crash:
    """The `crash` column of `indexed_reports` as a Crash, without its `source`."""
    return _CRASH.validate_python(stored)


def load_texts(stored: bytes) -> tuple[str, str]:
    """The `texts` column of `indexed_reports`: the issue's body and its crash's source."""
    body, source = json.loads(zlib.decompress(stored))
    return body, source


def version_of(config: Config) -> str:
    """The index's version, which changes with everything that decides how an issue is indexed."""
    settings = _digest(config.parse_options, config.ignore_faults, config.labels.learn)
    return f"{PARSER_VERSION}.{PROFILE_VERSION}.{LAYOUT_VERSION}.{settings}"


@lru_cache(maxsize=256)
def _digest(options: ParseOptions, faults: tuple[str, ...], learn: tuple[str, ...]) -> str:
    settings = [sorted(each) for each in (options.plumbing, options.ignored_formats, faults, learn)]
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class IndexRows:
    """An issue's rows, ready to be written."""

    number: int
    profile: Profile | None
    learned_labels: list[str]
    issue_row: dict[str, object]
    report_row: dict[str, object]
    notes: Notes | None = None
    """None leaves the stored ones."""
    labels: tuple[str, ...] = ()
    """People's, if it has a crash."""
    version: str | None = None


@dataclass(frozen=True, slots=True)
class IndexedIssue:
    thread: Thread
    crash: Crash | None
    labels: tuple[str, ...]
    """The labels that people set."""
    decisions: Decisions
    source: str
    """The crash's excerpt. It outlives a setting that hides the crash, which may be undone."""
    details: Details = field(default_factory=Details)

    @classmethod
    def of(
        cls,
        thread: Thread,
        crash: Crash | None,
        labels: Iterable[str],
        decisions: Decisions,
        details: Details | None = None,
    ) -> "IndexedIssue":
        source = crash.source if crash else ""
        thread = replace(thread, title=mask(thread.title), body=mask(thread.body))
        return cls(
            thread, crash, tuple(sorted(set(labels))), decisions, source, details or Details()
        )

    @classmethod
    def reparsed(cls, row: Mapping[str, Any], config: Config) -> "IndexedIssue":
        """A stored issue, with the crash that today's parser and settings find in it."""
        body, source = load_texts(row["texts"])
        thread = Thread(
            row["number"],
            row["title"],
            body,
            created_at=row["created_at"],
            closed_at=row["closed_at"],
            state_reason=row["state_reason"],
        )
        decisions = Decisions(
            ignored=row["ignored"],
            duplicate_of=row["commanded_duplicate_of"],
            not_duplicates=frozenset(row["not_duplicates"]),
            unlinked=row["unlinked"],
        )
        in_body = read_crash(thread, config)
        in_source = read_crash(replace(thread, body=source), config) if source else None
        # The source may be from an attachment or a reply. If it is the body's, the body says more.
        is_elsewhere = in_source and in_source.format and not _same(in_source, in_body)
        crash = in_source if is_elsewhere else in_body or in_source
        # Replies are not stored, so what they said stays as it was.
        version = row["release"] or (crash and find_version(thread, crash, config, ""))
        if crash and row["crash"]:
            crash = restored(crash, load_crash(row["crash"]), config.parse_options)
        if crash and version:
            crash = with_version(crash, str(version))
        held = held_items(crash, config, decisions, Supplied(thread, crash, (), lambda _: False))
        supplies = held.union((row["supplies"] or "").split())
        details = Details(str(version) if version else None, supplies, notes=None)
        return cls(thread, crash, tuple(row["labels"]), decisions, source, details)

    def rows(self, config: Config, profile: Profile | None = None) -> IndexRows:
        """The issue's rows. `profile` is the crash's, if the caller has built it already."""
        thread, crash = self.thread, None if self.decisions.ignored else self.crash
        profile = (profile or profile_of(thread.title, thread.body, crash)) if crash else None
        learn = config.labels.learn if crash else ()
        learned = [name for name in self.labels if wildcards.matching(learn, [name])]
        report_row: dict[str, object] = {
            "number": thread.number,
            "profile": profile and profile.to_bytes(),
            "learned_labels": learned,
            "crash": crash
            and _CRASH.dump_python(crash, exclude=_WITHOUT_SOURCES, exclude_defaults=True),
            "texts": zlib.compress(json.dumps([thread.body, self.source]).encode(), 1),
        }
        issue_row = self._issue_row(crash, config)
        return IndexRows(
            thread.number,
            profile,
            learned,
            issue_row,
            report_row,
            self.details.notes,
            self.labels if crash else (),
            self.details.version if crash else None,
        )

    def _issue_row(self, crash: Crash | None, config: Config) -> dict[str, object]:
        thread = self.thread
        group_key = crash and (crash.signature if self._may_join(crash) else f"#{thread.number}")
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
            "search_text": crash and search_text(thread.title, crash),
            "release": crash and self.details.version,
            "platform": crash and platform_of(crash),
            "supplies": crash and " ".join(sorted(self.details.supplies)),
            "joined_to": None,
            "own_group_key": group_key,
            "group_key": group_key,
            "labels": self.labels,
            "ignored": self.decisions.ignored,
            "not_duplicates": sorted(self.decisions.not_duplicates),
            "unlinked": self.decisions.unlinked,
            "commanded_duplicate_of": self.decisions.duplicate_of,
            "duplicate_of": None,
            "version": version_of(config),
        }

    def _may_join(self, crash: Crash) -> bool:
        """Whether an equal signature is reason enough to count two issues as one crash."""
        is_disputed = self.decisions.unlinked or self.decisions.not_duplicates
        is_placed = crash.top or {"assertion", "location"} <= crash.facts.keys()
        return bool(is_placed) and not is_disputed


def rebuild(row: Mapping[str, Any], config: Config) -> IndexRows:
    """A stored issue as today's parser and settings would index it."""
    return IndexedIssue.reparsed(row, config).rows(config)


def _same(crash: Crash, other: Crash | None) -> bool:
    return other is not None and crash.signature == other.signature


def platform_of(crash: Crash) -> str | None:
    """Such as `Linux x86-64`."""
    return " ".join(filter(None, map(crash.facts.get, ("os", "arch"))))[:60] or None
