"""Crash groups by their number of reports. Whole-repository queries read only one index."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from bot.store.index_tables import issues
from bot.store.search_text import search_words

MAX_MATCHES = 5000
"""A search stops at this many reports, going back from the newest."""

_IS_OPEN = issues.c.closed_at.is_(None)
# Older trackers give no reason for closing. A duplicate closed as completed fixed nothing.
IS_FIX = sa.and_(
    ~_IS_OPEN,
    sa.func.coalesce(issues.c.state_reason, "completed") == "completed",
    issues.c.duplicate_of.is_(None),
)
_FIRST_SEEN = sa.func.min(issues.c.created_at)
_LAST_SEEN = sa.func.max(issues.c.created_at)
_LATEST = sa.func.max(issues.c.number)
_OPEN = sa.func.count().filter(_IS_OPEN)
_OPEN_SINCE = _FIRST_SEEN.filter(_IS_OPEN)
# While an older report stays open, one that is closed was more likely a duplicate than a fix.
_RETURNED = sa.func.min(issues.c.closed_at).filter(IS_FIX) < _OPEN_SINCE


class View(StrEnum):
    ALL = "all"
    OPEN = "open"
    NEW = "new"
    RETURNED = "returned"


@dataclass(frozen=True, slots=True)
class Window:
    since: datetime | None = None
    """Reports before this are not counted."""
    new_since: datetime | None = None
    """A group first seen from this time on is new."""

    def reports(self) -> sa.ColumnElement[int]:
        count = sa.func.count()
        return count.filter(issues.c.created_at >= self.since) if self.since else count

    def shows(self, view: View) -> sa.ColumnElement[bool]:
        return {
            View.ALL: sa.true(),
            View.OPEN: _OPEN > 0,
            View.NEW: self.new_since <= _FIRST_SEEN if self.new_since else sa.false(),
            View.RETURNED: _RETURNED,
        }[view]


@dataclass(frozen=True, slots=True)
class Group:
    key: str
    reports: int
    """Within the window. The other fields describe all time."""
    total: int
    open: int
    first: int
    latest: int
    first_seen: datetime | None
    last_seen: datetime | None
    open_since: datetime | None
    is_new: bool | None
    has_returned: bool | None
    """Its open reports were all filed after an earlier one was closed as completed."""


@dataclass(frozen=True, slots=True)
class Totals:
    reports: int
    groups: dict[View, int]


@dataclass(frozen=True, slots=True)
class Hit:
    key: str
    number: int
    """The newest report that matches."""
    matches: int


class Rankings:
    """One repository's groups."""

    def __init__(self, engine: sa.Engine, repository_id: int, window: Window) -> None:
        self._engine = engine
        self._window = window
        self._of_repository = issues.c.repository_id == repository_id
        self._crashes = self._of_repository & issues.c.group_key.is_not(None)

    def totals(self) -> Totals:
        marks = {view: self._window.shows(view).label(view.value) for view in View}
        groups = self._groups(self._window.reports().label("reports"), *marks.values()).subquery()
        counts = (sa.func.count().filter(groups.c[view.value]) for view in View)
        with self._engine.connect() as connection:
            query = sa.select(sa.func.sum(groups.c.reports), *counts)
            reports, *by_view = connection.execute(query).one()
        return Totals(int(reports or 0), dict(zip(View, by_view, strict=True)))

    def top(self, view: View, *, offset: int, limit: int) -> list[Group]:
        """Most reported first, and among equals the most recently reported."""
        query = self._groups(issues.c.group_key).having(self._window.shows(view))
        query = query.order_by(self._window.reports().desc(), _LATEST.desc())
        with self._engine.connect() as connection:
            keys = connection.scalars(query.offset(offset).limit(limit)).all()
        return self.describe(keys)

    def search(self, text: str, *, offset: int, limit: int) -> list[Hit]:
        """The groups with a report that holds every word, those with most such reports first."""
        holds = (issues.c.search_text.contains(w, autoescape=True) for w in search_words(text))
        found = (
            sa.select(issues.c.group_key, issues.c.number)
            .where(self._of_repository, *holds)
            .order_by(issues.c.number.desc())
            .limit(MAX_MATCHES)
            .subquery()
        )
        newest = sa.func.max(found.c.number)
        query = sa.select(found.c.group_key, newest, sa.func.count()).group_by(found.c.group_key)
        query = query.order_by(sa.func.count().desc(), newest.desc())
        with self._engine.connect() as connection:
            return [Hit(*row) for row in connection.execute(query.offset(offset).limit(limit))]

    def describe(self, keys: Sequence[str]) -> list[Group]:
        """In the order given, less any group that has gone since."""
        query = (
            sa.select(issues.c.group_key, self._window.reports(), sa.func.count(), _OPEN)
            .add_columns(sa.func.min(issues.c.number), _LATEST, _FIRST_SEEN, _LAST_SEEN)
            .add_columns(_OPEN_SINCE, self._window.shows(View.NEW), _RETURNED)
            .where(self._crashes, issues.c.group_key.in_(keys))
            .group_by(issues.c.group_key)
        )
        with self._engine.connect() as connection:
            found = {row[0]: Group(*row) for row in connection.execute(query)}
        return [found[key] for key in keys if key in found]

    def _groups(self, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
        query = sa.select(*columns).where(self._crashes).group_by(issues.c.group_key)
        return query.having(self._window.reports() > 0) if self._window.since else query


def crashes_by_repository(engine: sa.Engine, repository_ids: Collection[int]) -> dict[int, int]:
    query = (
        sa.select(issues.c.repository_id, sa.func.count())
        .where(issues.c.repository_id.in_(repository_ids), issues.c.group_key.is_not(None))
        .group_by(issues.c.repository_id)
    )
    with engine.connect() as connection:
        return dict(connection.execute(query).all())
