"""The versions, owners and labels of a repository's crash reports, and filtering by them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import sqlalchemy as sa

from bot.store.database import Database, among, fetch
from bot.store.index.tables import issues
from bot.store.tags import Tag, tags
from bot.triage.versions import Version, parse_version

MIN_REPORTS = 2
"""A version that fewer reports name may be a slip, so it is not taken for the latest release."""
_CANDIDATES = 20

_LABELS = (Tag.LABEL, Tag.OWN_LABEL)


@dataclass(frozen=True, slots=True)
class ReportFilter:
    """Which reports to count. None stands for all."""

    versions: Collection[str] | None = None
    """The spellings of one version."""
    groups: Collection[str] | None = None
    """The keys of the groups."""

    def on_reports(self) -> list[sa.ColumnElement[bool]]:
        """Conditions on the table `issues`."""
        return [] if self.versions is None else [issues.c.release.in_(self.versions)]

    def on_groups(self, bind: Database, key: sa.ColumnElement[str]) -> list[sa.ColumnElement[bool]]:
        """Conditions on a group's key."""
        return [] if self.groups is None else [among(bind, key, self.groups)]


NO_FILTER = ReportFilter()


@dataclass(frozen=True, slots=True)
class Release:
    """A version, as the test for crashes that are new in it needs it."""

    version: Version
    spellings: Collection[str]
    """Its own, and those of its pre-releases."""
    later: Collection[str]
    first_report: int


class Facets:
    def __init__(self, engine: sa.Engine, repository_id: int) -> None:
        self._engine = engine
        self._its_issues = issues.c.repository_id == repository_id
        self._its_tags = tags.c.repository_id == repository_id

    @cached_property
    def versions(self) -> dict[Version, list[str]]:
        """Each version that a report names, newest first, with the ways that it is spelled."""
        found: dict[Version, list[str]] = {}
        for text in self._distinct(Tag.VERSION):
            if version := parse_version(text):
                found.setdefault(version, []).append(text)
        return dict(sorted(found.items(), reverse=True))

    @cached_property
    def owners(self) -> list[str]:
        return self._values([Tag.OWNER])

    @cached_property
    def labels(self) -> list[str]:
        return self._values(_LABELS)

    def filter(self, version: Version | None, owner: str, label: str) -> ReportFilter:
        """An owner or a label picks whole crashes, since often only one of the reports has it."""
        wanted = (([Tag.OWNER], owner), (_LABELS, label))
        tagged = [self._groups_with(kinds, value) for kinds, value in wanted if value]
        spellings = self.versions.get(version, []) if version else None
        return ReportFilter(spellings, reduce(_in_both, tagged) if tagged else None)

    def latest_release(self) -> Version | None:
        """The highest version that several reports name, and a final release if there is one."""
        candidates = sorted(self.versions, key=lambda each: each.is_prerelease)[:_CANDIDATES]
        for version in candidates:
            named = sa.select(tags.c.number).where(*self._naming(self.versions[version]))
            if len(fetch(self._engine, named.limit(MIN_REPORTS))) == MIN_REPORTS:
                return version
        return next(iter(candidates), None)

    def release(self, version: Version) -> Release:
        own: list[str] = []
        later: list[str] = []
        for other, spellings in self.versions.items():
            if other > version:
                later += spellings
            elif other == version or (other.is_prerelease and _numbers(other) == _numbers(version)):
                own += spellings
        # With `+ 0`, the database reads these versions rather than all issues from the first on.
        first = sa.select(sa.func.min(tags.c.number + 0)).where(*self._naming(own))
        return Release(version, own, later, fetch(self._engine, first)[0][0] or 0)

    def _groups_with(self, kinds: Sequence[Tag], value: str) -> list[str]:
        has_it = self._its_tags, tags.c.kind.in_(kinds), tags.c.value == value
        # With `+ 0`, SQLite reads a narrow index rather than each issue's whole row.
        is_tagged = (issues.c.number + 0).in_(sa.select(tags.c.number).where(*has_it))
        keys = sa.select(issues.c.group_key).where(self._its_issues, is_tagged).distinct()
        # In one row, since thousands of rows cost more to fetch than to find.
        joined = sa.func.aggregate_strings(keys.subquery().c.group_key, " ")
        [(found,)] = fetch(self._engine, sa.select(joined))
        return sorted((found or "").split())

    def _naming(self, spellings: Collection[str]) -> list[sa.ColumnElement[bool]]:
        return [self._its_tags, tags.c.kind == Tag.VERSION, tags.c.value.in_(spellings)]

    def _values(self, kinds: Sequence[Tag]) -> list[str]:
        return sorted(set().union(*map(self._distinct, kinds)), key=str.casefold)

    def _distinct(self, kind: Tag) -> list[str]:
        """A tag's values, by hopping along the index: DISTINCT would read every row."""
        least = sa.select(sa.func.min(tags.c.value)).where(self._its_tags, tags.c.kind == kind)
        hops = sa.select(least.scalar_subquery().label("found")).cte(recursive=True)
        following = least.where(tags.c.value > hops.c.found).correlate(hops).scalar_subquery()
        hops = hops.union_all(sa.select(following).where(hops.c.found.is_not(None)))
        return [row.found for row in fetch(self._engine, sa.select(hops)) if row.found]


def _in_both(some: list[str], others: list[str]) -> list[str]:
    return sorted(set(some).intersection(others))


def _numbers(version: Version) -> tuple[int, ...]:
    return (*version.release, 0, 0, 0, 0)[:5]
