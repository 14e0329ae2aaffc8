"""Keep each crash group's summary true to its issues, in the transaction that changes them."""

from collections.abc import Iterable

import sqlalchemy as sa

from bot.store.database import Database, Row, insert
from bot.store.index import marks, notes, revisits
from bot.store.index.tables import ORIGINAL, RepositoryConnection, crash_groups, issues
from bot.store.schema import of_issue
from bot.triage.groups.fixes import status_by
from bot.triage.groups.model import Group
from bot.triage.versions import parse_version

_IS_OPEN = issues.c.closed_at.is_(None)
# Older trackers give no reason for closing. A duplicate closed as completed fixed nothing.
IS_FIX = sa.and_(
    ~_IS_OPEN,
    sa.func.coalesce(issues.c.state_reason, "completed") == "completed",
    issues.c.duplicate_of.is_(None),
)

_REPOSITORY = sa.bindparam("repository", type_=sa.BigInteger)
_KEY = sa.bindparam("group", type_=sa.Text)
_MEMBERSHIP = sa.select(
    *issues.c["group_key", "created_at", "closed_at", "state_reason", "duplicate_of"],
    *issues.c["release", "platform"],
).where(of_issue(issues))
_SUMMARIES = (
    sa.select(
        *issues.c["repository_id", "group_key"],
        sa.func.count(),
        sa.func.count().filter(_IS_OPEN),
        sa.func.min(issues.c.number),
        sa.func.max(issues.c.number),
        sa.func.min(issues.c.created_at),
        sa.func.max(issues.c.created_at),
        sa.func.min(issues.c.created_at).filter(_IS_OPEN),
        sa.func.min(issues.c.closed_at).filter(IS_FIX),
    )
    .where(issues.c.repository_id == _REPOSITORY, issues.c.group_key.is_not(None))
    .group_by(*issues.c["repository_id", "group_key"])
)
_COUNTED = list(crash_groups.c)[: len(_SUMMARIES.selected_columns)]
_THE_GROUP = (crash_groups.c.repository_id == _REPOSITORY) & (crash_groups.c.key == _KEY)
_IN_GROUP = (issues.c.repository_id == _REPOSITORY) & (issues.c.group_key == _KEY)
_FORGET = crash_groups.delete().where(_THE_GROUP)
_RECOUNT = crash_groups.insert().from_select(_COUNTED, _SUMMARIES.where(issues.c.group_key == _KEY))
_HEAD = sa.select(ORIGINAL, *crash_groups.c["chosen", "total", "fixed_in"]).where(_THE_GROUP)
_ANNOTATE = crash_groups.update().where(_THE_GROUP)
_MARKS = (
    sa.select(issues.c.duplicate_of, sa.func.min(issues.c.number))
    .where(_IN_GROUP, issues.c.duplicate_of.is_not(None))
    .group_by(issues.c.duplicate_of)
)
_MAY_BE_LINKED = sa.select(issues.c.number).where(of_issue(issues), ~issues.c.ignored)
_START, _END = (sa.bindparam(name, type_=issues.c.created_at.type) for name in ("start", "end"))
# In a FILTER, since a WHERE would have SQLite read all of the repository's issues by date.
_AROUND_CLOSING = sa.select(
    sa.func.count().filter(_IS_OPEN, issues.c.created_at < _START),
    sa.func.count().filter(issues.c.created_at.between(_START, _END)),
).where(_IN_GROUP)
_RELEASES = (
    sa.select(issues.c.release, sa.func.count())
    .where(_IN_GROUP, issues.c.release.is_not(None), issues.c.number != sa.bindparam("issue"))
    .group_by(issues.c.release)
)


def membership(db: RepositoryConnection, number: int) -> Row | None:
    """All that an issue adds to its group's summary, or None if it is not indexed."""
    return db.execute(_MEMBERSHIP, issue=number).first()


def changed_groups(db: RepositoryConnection, number: int, before: Row | None) -> set[str]:
    """The groups whose summaries are outdated, given the issue's membership before a write."""
    after = membership(db, number)
    states = (before, after) if before != after else ()
    return {state.group_key for state in states if state and state.group_key}


def is_chosen(db: RepositoryConnection, key: str, number: int) -> bool:
    head = db.execute(_HEAD, group=key).first()
    return head is not None and head.chosen == number


def recount(db: RepositoryConnection, keys: Iterable[str]) -> None:
    """Summarise these groups anew, which reads all of their issues."""
    for key in keys:
        before = db.execute(_HEAD, group=key).first()
        db.execute(_FORGET, group=key)
        db.execute(_RECOUNT, group=key)
        group = Group(0, notes=notes.of_group(db, key))
        values = {"chosen": _chosen(db, key, group), **_fix(db, key, group)}
        db.execute(_ANNOTATE, group=key, **values)
        after = db.execute(_HEAD, group=key).first()
        if before and (after is None or before.original != after.original):
            revisits.linking(db, before.original)
        for head in filter(None, (before, after)):
            if head.total > 1 or head.chosen:
                revisits.soon(db, head.original)


def confirm(db: RepositoryConnection, key: str) -> None:
    """Follow up a report that matching has left in the group where its signature had put it."""
    head = db.execute(_HEAD, group=key).one()
    group = Group(head.original, notes=notes.of_group(db, key))
    if head.fixed_in or any(each.was_closed for each in group.notes.values()):
        db.execute(_ANNOTATE, group=key, **_fix(db, key, group))
    revisits.soon(db, head.original)


def add_statement(database: Database) -> sa.Executable:
    """Adds a new `issue` to its group's summary, at a cost that does not grow with the group."""
    alone = _SUMMARIES.where(issues.c.number == sa.bindparam("issue"))
    statement = insert(database, crash_groups).from_select(_COUNTED, alone)
    old, new = crash_groups.c, statement.excluded
    merged = {name: old[name] + new[name] for name in ("total", "open")}
    # The databases have no function in common for the lesser of two values that may be null.
    for name in "first", "first_seen", "open_since", "first_fixed", "latest", "last_seen":
        wins = new[name] > old[name] if name in {"latest", "last_seen"} else new[name] < old[name]
        merged[name] = sa.case((wins | old[name].is_(None), new[name]), else_=old[name])
    return statement.on_conflict_do_update(index_elements=crash_groups.primary_key, set_=merged)


def _chosen(db: RepositoryConnection, key: str, group: Group) -> int | None:
    """The issue of the latest `/known`, or else the oldest that duplicate marks lead to."""
    if known := group.known:
        return _end_of_marks(db, known.issue)
    ends = (
        (_end_of_marks(db, member), member) for _, member in db.execute(_MARKS, group=key).all()
    )
    return min((end for end, member in ends if end and end != member), default=None)


def _end_of_marks(db: RepositoryConnection, number: int) -> int | None:
    links = marks.lineage(db, number, marks_only=True)
    return next((link for link in links if db.execute(_MAY_BE_LINKED, issue=link).first()), None)


def _while_closed(db: RepositoryConnection, key: str, group: Group) -> int | None:
    """How many reports came while the group counted as fixed, by an issue that is open again."""
    for start, end in filter(None, (each.was_closed for each in group.notes.values())):
        open_before, between = db.execute(_AROUND_CLOSING, group=key, start=start, end=end).one()
        # If another stayed open meanwhile, this one was more likely closed as a duplicate.
        if open_before == 1:
            return int(between)
    return None


def _fix(db: RepositoryConnection, key: str, group: Group) -> dict[str, object]:
    """The columns for the latest fix, and for the sightings in versions that should hold it."""
    if not group.fixes:
        return {"fixed_in": None, "regressions": _while_closed(db, key, group)}
    fix = group.fixes[-1]
    seen = [(version, 1) for each in group.notes.values() for version in each.seen_in]
    seen += db.execute(_RELEASES, group=key, issue=fix.issue).all()
    regressions = (n for version, n in seen if status_by(fix, parse_version(version)).is_regression)
    return {"fixed_in": " ".join(fix.versions), "regressions": sum(regressions)}
