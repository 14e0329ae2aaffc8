"""The crash index's tables. Every key starts with the repository, so nothing crosses over."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, Boolean, Column, Index, Integer, LargeBinary, Table

from bot.store.schema import AnyText, Timestamp, key_columns, metadata

_key = partial(key_columns, id_type=sa.BigInteger())


@dataclass(frozen=True, slots=True)
class RepositoryConnection:
    """A connection that gives each statement one repository's id, as its parameter `repository`."""

    connection: sa.Connection
    repository_id: int

    def execute(self, statement: sa.Executable, **values: object) -> sa.Result[*tuple[Any, ...]]:
        return self.connection.execute(statement, {"repository": self.repository_id, **values})


issues = Table(
    "indexed_issues",
    metadata,
    *_key("number"),
    Column("title", AnyText, nullable=False),
    Column("created_at", Timestamp),
    Column("closed_at", Timestamp),
    Column("state_reason", AnyText),
    # The crash. `signature` is null where the issue has none or is ignored.
    Column("signature", AnyText),
    Column("format", AnyText),
    Column("kind", AnyText),
    Column("top", AnyText),
    Column("message", AnyText),
    Column("search_text", AnyText),
    # The project's version, the system and architecture, and the keys of the requestable items
    # that the thread holds, with spaces between.
    Column("release", AnyText),
    Column("platform", AnyText),
    Column("supplies", AnyText),
    # The report that matching has tied it to, or itself if none. Null until it is judged.
    Column("joined_to", Integer),
    # The signature, or "#NUMBER" where that says too little to group by. An issue that is marked
    # as a duplicate, or joined to another, takes that one's `group_key`; any other has its own.
    Column("own_group_key", AnyText),
    Column("group_key", AnyText),
    # What people decided. A command outranks GitHub's own mark in `duplicate_of`.
    Column("labels", JSON, nullable=False),
    Column("ignored", Boolean, nullable=False),
    Column("not_duplicates", JSON, nullable=False),
    Column("unlinked", Boolean, nullable=False),
    Column("commanded_duplicate_of", Integer),
    Column("duplicate_of", Integer),
    # The parser, the profile layout and the settings that the row was indexed with.
    Column("version", AnyText, nullable=False),
    Index("indexed_issues_by_signature", "repository_id", "signature", "number"),
    # It holds all that a group's summary and trend are counted from.
    Index(
        "indexed_issues_by_group",
        *("repository_id", "group_key", "number"),
        *("created_at", "closed_at", "state_reason", "duplicate_of"),
        *("release", "platform", "supplies"),
    ),
    Index("indexed_issues_by_anchor", "repository_id", "joined_to", "number"),
    Index("indexed_issues_by_date", "repository_id", "created_at", "group_key"),
    # Without `number`, SQLite prefers to scan the index by group, which has it.
    Index("indexed_issues_by_original", "repository_id", "duplicate_of", "number"),
    Index("indexed_issues_by_version", "repository_id", "version"),
)
"""One narrow row for each issue, crash or not, so that listing and searching stay quick."""

reports = Table(
    "indexed_reports",
    metadata,
    *_key("number"),
    Column("profile", LargeBinary),
    Column("learned_labels", JSON, nullable=False),
    Column("crash", JSON(none_as_null=True)),
    # The issue's body and the crash's source, compressed, to be parsed again after an upgrade.
    Column("texts", LargeBinary, nullable=False),
)
"""The bulky part of each issue."""

REPORT_OF_ISSUE = (reports.c.repository_id == issues.c.repository_id) & (
    reports.c.number == issues.c.number
)

crash_groups = Table(
    "crash_groups",
    metadata,
    *_key(),
    Column("key", AnyText, primary_key=True),
    Column("total", Integer, nullable=False),
    Column("open", Integer, nullable=False),
    Column("first", Integer, nullable=False),
    Column("latest", Integer, nullable=False),
    Column("first_seen", Timestamp),
    Column("last_seen", Timestamp),
    Column("open_since", Timestamp),
    Column("first_fixed", Timestamp),
    # The original, where people have named one.
    Column("chosen", Integer),
    # The versions of the latest fix, with spaces between, and how often the crash was seen since.
    Column("fixed_in", AnyText),
    Column("regressions", Integer),
    sqlite_with_rowid=False,
)
"""A summary of the issues with each `group_key`, so that ranking groups need not read them all."""

ORIGINAL = sa.func.coalesce(crash_groups.c.chosen, crash_groups.c.first).label("original")
"""A group's original: the issue that people marked as such, else its oldest report."""

GROUP_OF_ISSUE = (crash_groups.c.repository_id == issues.c.repository_id) & (
    crash_groups.c.key == issues.c.group_key
)

group_notes = Table(
    "group_notes",
    metadata,
    *_key("number"),
    Column("notes", AnyText, nullable=False),
)
"""The `Notes` of the few issues that have any, as JSON."""

duplicate_marks = Table(
    "duplicate_marks",
    metadata,
    *_key("number"),
    Column("original", Integer, nullable=False),
    Index("duplicate_marks_by_original", "repository_id", "original", "number"),
)
"""GitHub's own duplicate marks, which may arrive before the issues that they name."""

terms = Table(
    "index_terms",
    metadata,
    *_key("term"),
    Column("crashes", Integer, nullable=False),
    sqlite_with_rowid=False,
)
"""How many crashes hold each term."""

postings = Table(
    "index_postings",
    metadata,
    *_key("term", "number"),
    sqlite_with_rowid=False,
)
"""Which crashes hold each term."""

label_terms = Table(
    "index_label_terms",
    metadata,
    *_key("term"),
    Column("label", AnyText, primary_key=True),
    Column("crashes", Integer, nullable=False),
    sqlite_with_rowid=False,
)
"""How many crashes in each part of the code carry each learned label."""

TABLES = (issues, reports, crash_groups, group_notes, duplicate_marks, terms, postings, label_terms)
