"""Read crash groups: one with all that is known of it, its members, or the largest."""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from bot.store.index import notes
from bot.store.index.grouping import group_key
from bot.store.index.tables import ORIGINAL, RepositoryConnection, crash_groups, issues
from bot.triage.groups.model import Group, Member

_OF_REPOSITORY = issues.c.repository_id == sa.bindparam("repository")
_IN_GROUP = _OF_REPOSITORY & (issues.c.group_key == sa.bindparam("key"))
_SUMMARY = sa.select(ORIGINAL, *crash_groups.c["total", "open", "first_seen"]).where(
    crash_groups.c.repository_id == sa.bindparam("repository"),
    crash_groups.c.key == sa.bindparam("key"),
)
_DETAILS = issues.c["release", "platform", "supplies"]
_BREAKDOWN = (
    sa.select(
        *_DETAILS,
        sa.func.count(),
        sa.func.count().filter(issues.c.number != sa.bindparam("reader")),
    )
    .where(_IN_GROUP)
    .group_by(*_DETAILS)
)
_MEMBERS = (
    sa.select(
        issues.c.number,
        issues.c.closed_at.is_(None),
        issues.c.release,
        issues.c.joined_to.is_not(None) | issues.c.duplicate_of.is_not(None),
        issues.c.created_at,
    )
    .where(_IN_GROUP)
    .order_by(issues.c.number)
)


@dataclass(frozen=True, slots=True)
class CrashGroup:
    """Issues with one `group_key`, described by the first one's crash."""

    key: str
    issues: int
    first: int
    last: int
    kind: str
    top: str | None
    message: str | None


def read_group(db: RepositoryConnection, number: int, reader: int) -> Group:
    """An issue's group. What the issue `reader` supplies is left out of it."""
    key = group_key(db, number) or f"#{number}"
    said = notes.of_group(db, key)
    summary = db.execute(_SUMMARY, key=key).first()
    if summary is None or (summary.total == 1 and summary.original == reader):
        return Group(number, notes=said)
    versions, platforms = Counter[str](), Counter[str]()
    supplied: set[str] = set()
    for version, platform, items, count, others in db.execute(_BREAKDOWN, key=key, reader=reader):
        versions.update({version: count} if version else {})
        platforms.update({platform: count} if platform else {})
        supplied.update(items.split() if items and others else ())
    original, total, still_open, first_seen = summary
    return Group(
        original, total, still_open, first_seen, versions, platforms, frozenset(supplied), said
    )


def members(db: RepositoryConnection, number: int) -> list[Member]:
    """The reports in an issue's group, oldest first."""
    rows = db.execute(_MEMBERS, key=group_key(db, number))
    return [
        Member(number, bool(is_open), version, bool(is_tied), created_at=created_at)
        for number, is_open, version, is_tied, created_at in rows
    ]


def largest_groups(connection: sa.Connection, repository_id: int, limit: int) -> list[CrashGroup]:
    """The groups of several issues, largest first."""
    query = (
        sa.select(*crash_groups.c["key", "total", "first", "latest"])
        .add_columns(*issues.c["kind", "top", "message"])
        .join(issues, _OF_REPOSITORY & (issues.c.number == crash_groups.c.first))
        .where(crash_groups.c.repository_id == repository_id, crash_groups.c.total > 1)
        .order_by(crash_groups.c.total.desc(), crash_groups.c.first)
        .limit(limit)
    )
    return [CrashGroup(*row) for row in connection.execute(query, {"repository": repository_id})]
