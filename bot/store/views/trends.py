"""Histograms of crash reports by date, or by issue number where there are no dates."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from bot.store.database import fetch
from bot.store.index.tables import issues
from bot.store.views.facets import NO_FILTER, ReportFilter

Edges = Sequence[datetime] | Sequence[int]
"""A histogram's edges, ascending. A bucket runs from one up to, and not including, the next."""


@dataclass(frozen=True, slots=True)
class Extent:
    """Where a repository's crash reports begin and end. All are None if it has none."""

    first_seen: datetime | None
    last_seen: datetime | None
    first: int | None
    latest: int | None


class Trends:
    def __init__(
        self, engine: sa.Engine, repository_id: int, only: ReportFilter = NO_FILTER
    ) -> None:
        self._engine = engine
        self._only = only.on_reports()
        self._chosen = only.on_groups(engine, issues.c.group_key)
        self._crashes = sa.and_(
            issues.c.repository_id == repository_id, issues.c.group_key.is_not(None)
        )

    def extent(self) -> Extent:
        ends = (
            sa.select(column).where(self._crashes, column.is_not(None)).order_by(order).limit(1)
            for column in (issues.c.created_at, issues.c.number)
            for order in (column.asc(), column.desc())
        )
        [row] = fetch(self._engine, sa.select(*(end.scalar_subquery() for end in ends)))
        return Extent(*row)

    def overall(self, edges: Edges) -> list[int]:
        if self._only or self._chosen:  # One pass, or each count would work the filter out anew.
            return self._histograms(sa.literal(""), [""], edges, *self._chosen)[""]
        column = _column(edges)
        counts = (
            sa.select(sa.func.count()).where(self._crashes, column >= start, column < end)
            for start, end in pairwise(edges)
        )
        [row] = fetch(self._engine, sa.select(*(count.scalar_subquery() for count in counts)))
        return list(row)

    def by_group(self, keys: Collection[str], edges: Edges) -> dict[str, list[int]]:
        # With no bounds on the date, the database reads these groups rather than all of that time.
        return self._histograms(issues.c.group_key, keys, edges)

    def _histograms(
        self,
        key_column: sa.ColumnElement[str],
        keys: Collection[str],
        edges: Edges,
        *where: sa.ColumnElement[bool],
    ) -> dict[str, list[int]]:
        reports = (
            sa.select(key_column.label("key"), _bucket(edges, -1, len(edges)).label("bucket"))
            .where(self._crashes, key_column.in_(keys), *self._only, *where)
            .subquery()
        )
        counts = {key: [0] * (len(edges) - 1) for key in keys}
        query = sa.select(reports, sa.func.count()).group_by(*reports.c)
        for key, bucket, count in fetch(self._engine, query):
            if 0 <= bucket < len(edges) - 1:
                counts[key][bucket] = count
        return counts


def _column(edges: Edges) -> sa.ColumnElement[Any]:
    return issues.c.created_at if isinstance(edges[0], datetime) else issues.c.number


def _bucket(edges: Edges, low: int, high: int) -> sa.ColumnElement[int]:
    """An issue's bucket, by binary search in SQL: the databases share no calendar functions."""
    if high - low == 1:
        return sa.literal(low)
    middle = (low + high) // 2
    below = _column(edges) < edges[middle]
    return sa.case((below, _bucket(edges, low, middle)), else_=_bucket(edges, middle, high))
