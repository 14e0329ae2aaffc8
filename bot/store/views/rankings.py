"""Crash groups by their number of reports. Unfiltered rankings read summaries, not every issue."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from bot.store.database import contains, fetch
from bot.store.index.tables import ORIGINAL, issues
from bot.store.index.tables import crash_groups as groups
from bot.store.views.facets import NO_FILTER, Release, ReportFilter

MAX_MATCHES = 5000
"""A search stops at this many reports, going back from the newest."""

# Where the fix has a version, dates say nothing. While an older report stays open, one that is
# closed was more likely a duplicate than a fix.
_RETURNED = (groups.c.regressions > 0) | (
    groups.c.fixed_in.is_(None) & (groups.c.first_fixed < groups.c.open_since)
)
_IN_GROUP = (issues.c.repository_id == groups.c.repository_id) & (
    issues.c.group_key == groups.c.key
)


class View(StrEnum):
    ALL = "all"
    OPEN = "open"
    NEW = "new"
    RELEASE = "release"
    RETURNED = "returned"


@dataclass(frozen=True, slots=True)
class Window:
    """The reports that a ranking counts, and what is new among them."""

    since: datetime | None = None
    """Reports before this are not counted."""
    new_since: datetime | None = None
    """A group first seen from this time on is new."""
    filter: ReportFilter = NO_FILTER
    release: Release | None = None
    """The one that groups may be new in."""

    def in_period(self) -> list[sa.ColumnElement[bool]]:
        # Not a plain comparison, or the database might read all of that time for each group.
        return (
            [sa.case((issues.c.created_at >= self.since, True), else_=False)] if self.since else []
        )

    def shows(self, view: View) -> sa.ColumnElement[bool]:
        return {
            View.ALL: sa.true(),
            View.OPEN: groups.c.open > 0,
            View.NEW: groups.c.first_seen >= self.new_since if self.new_since else sa.false(),
            View.RELEASE: _is_new_in(self.release) if self.release else sa.false(),
            View.RETURNED: _RETURNED,
        }[view]


def _is_new_in(release: Release) -> sa.ColumnElement[bool]:
    """Whether a group has a report from the release, and none from before it or from earlier."""
    version, reports = issues.c.release + "", sa.select(issues.c.number).where(_IN_GROUP)
    in_it = reports.where(version.in_(release.spellings))
    earlier = reports.where(version.not_in([*release.spellings, *release.later]))
    # A CASE, so that only the few groups that began since are looked into.
    began_since = groups.c.first >= release.first_report
    return sa.case((began_since, in_it.exists() & ~earlier.exists()), else_=False)


@dataclass(frozen=True, slots=True)
class Group:
    key: str
    reports: int
    """How many fall within the window. The other fields describe all time."""
    total: int
    open: int
    first: int
    latest: int
    first_seen: datetime | None
    last_seen: datetime | None
    open_since: datetime | None
    fixed_in: str | None
    regressions: int | None
    original: int
    is_new: bool | None
    is_new_in_release: bool | None
    has_returned: bool | None
    """It was seen in a version that holds its fix or, with none recorded, after it was closed."""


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
    """Ranks and searches one repository's crash groups."""

    def __init__(self, engine: sa.Engine, repository_id: int, window: Window) -> None:
        self._engine = engine
        self._window = window
        self._of_repository = issues.c.repository_id == repository_id
        self._its_groups = groups.c.repository_id == repository_id
        self._chosen = window.filter.on_groups(engine, groups.c.key)

    def totals(self) -> Totals:
        counts = (sa.func.count().filter(self._window.shows(view)) for view in View)
        query, reports = self._counted()
        [row] = fetch(self._engine, query.add_columns(sa.func.sum(reports), *counts))
        return Totals(int(row[0] or 0), dict(zip(View, row[1:], strict=True)))

    def top(self, view: View, *, offset: int, limit: int) -> list[Group]:
        """A page of groups: the most reported first, and among equals the most recent."""
        query, reports = self._counted()
        query = query.add_columns(groups.c.key, reports.label("reports"))
        query = query.where(self._window.shows(view))
        query = query.order_by(sa.desc("reports"), groups.c.latest.desc())
        rows = fetch(self._engine, query.offset(offset).limit(limit))
        counts = {row.key: row.reports for row in rows}
        return [replace(group, reports=counts[group.key]) for group in self.describe(list(counts))]

    def search(self, terms: Sequence[str], *, offset: int, limit: int) -> list[Hit]:
        """The groups with a report that holds every term, those with most such reports first."""
        holds = (contains(self._engine, issues.c.search_text, term) for term in terms)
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
        return [Hit(*row) for row in fetch(self._engine, query.offset(offset).limit(limit))]

    def describe(self, keys: Sequence[str]) -> list[Group]:
        """The groups with these keys and all their reports, in this order, less any now gone."""
        query = (
            sa.select(groups.c.key, groups.c.total.label("reports"), *groups.c["total", "open"])
            .add_columns(*groups.c["first", "latest", "first_seen", "last_seen", "open_since"])
            .add_columns(*groups.c["fixed_in", "regressions"], ORIGINAL)
            .add_columns(*map(self._window.shows, (View.NEW, View.RELEASE, View.RETURNED)))
            .where(self._its_groups, groups.c.key.in_(keys))
        )
        found = {row[0]: Group(*row) for row in fetch(self._engine, query)}
        return [found[key] for key in keys if key in found]

    def _counted(self) -> tuple[sa.Select[Any], sa.ColumnElement[int]]:
        """A query for the groups with reports in the window, and the number of those."""
        window = self._window
        query = sa.select().select_from(groups).where(self._its_groups, *self._chosen)
        if only := window.filter.on_reports():
            matching = (
                sa.select(issues.c.group_key, sa.func.count().label("reports"))
                .where(self._of_repository, *only, *window.in_period())
                .group_by(issues.c.group_key)
                .subquery()
            )
            return query.join(matching, matching.c.group_key == groups.c.key), matching.c.reports
        if window.since is None:
            return query, groups.c.total
        counted = sa.select(sa.func.count()).where(_IN_GROUP, *window.in_period())
        # Most groups are one issue, whose summary says it all.
        reports = sa.case((groups.c.total == 1, 1), else_=counted.scalar_subquery())
        return query.where(groups.c.last_seen >= window.since), reports


def crashes_by_repository(engine: sa.Engine, repository_ids: Collection[int]) -> dict[int, int]:
    query = (
        sa.select(groups.c.repository_id, sa.func.sum(groups.c.total))
        .where(groups.c.repository_id.in_(repository_ids))
        .group_by(groups.c.repository_id)
    )
    return {row.repository_id: row[1] for row in fetch(engine, query)}
