"""Indexed issues as people read them: by number, by group, or by how long they have waited."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from bot.crash.model import Crash
from bot.store.activity import open_requests
from bot.store.database import fetch
from bot.store.index.entries import load_crash, load_texts
from bot.store.index.summaries import IS_FIX
from bot.store.index.tables import REPORT_OF_ISSUE, issues, reports
from bot.store.schema import issue_parameters, of_issue
from bot.store.tags import Tag, tags
from bot.store.views.rankings import Group
from bot.triage.thread import Thread


@dataclass(frozen=True, slots=True)
class ListedIssue:
    """An issue as the dashboard lists it."""

    number: int
    title: str
    created_at: datetime | None
    closed_at: datetime | None
    state_reason: str | None
    duplicate_of: int | None
    labels: list[str]
    group_key: str | None
    """Its crash group. This and the later fields are None where it has no crash."""
    format: str | None
    kind: str | None
    top: str | None
    message: str | None
    release: str | None
    platform: str | None


@dataclass(frozen=True, slots=True)
class Wait:
    """An issue with open requests: their keys, and when the oldest was made."""

    number: int
    since: datetime
    keys: list[str]


_ISSUES = sa.select(*(issues.c[field.name] for field in fields(ListedIssue)))


class Browser:
    """Lists one repository's issues."""

    def __init__(self, engine: sa.Engine, repository_id: int) -> None:
        self._engine = engine
        self._repository_id = repository_id
        self._its_requests = open_requests.c.repository_id == repository_id

    def issues(self, numbers: Iterable[int]) -> dict[int, ListedIssue]:
        found = self._issues(_ISSUES.where(issues.c.number.in_(set(numbers))))
        return {issue.number: issue for issue in found}

    def members(self, group_key: str, *, offset: int, limit: int) -> list[ListedIssue]:
        """A page of a group's issues, newest first."""
        query = _ISSUES.filter_by(group_key=group_key).order_by(issues.c.number.desc())
        return self._issues(query.offset(offset).limit(limit))

    def located(self, group_key: str, limit: int) -> list[int]:
        """A group's newest reports whose place in the source is known."""
        same = tags.c.repository_id == issues.c.repository_id, tags.c.number == issues.c.number
        is_placed = sa.exists().where(*same, tags.c.kind == Tag.PLACE)
        query = sa.select(issues.c.number).filter_by(repository_id=self._repository_id)
        query = query.where(issues.c.group_key == group_key, is_placed)
        rows = fetch(self._engine, query.order_by(issues.c.number.desc()).limit(limit))
        return [row.number for row in rows]

    def last_fix(self, group: Group) -> ListedIssue | None:
        """The fix that a group has returned after."""
        if not (group.has_returned and group.open_since):
            return None
        query = _ISSUES.filter_by(group_key=group.key)
        query = query.where(IS_FIX, issues.c.closed_at < group.open_since)
        return next(iter(self._issues(query.order_by(issues.c.closed_at.desc()).limit(1))), None)

    def crashes(self, numbers: Iterable[int]) -> dict[int, Crash]:
        query = sa.select(*reports.c["number", "crash"]).where(reports.c.number.in_(set(numbers)))
        rows = fetch(self._engine, query.filter_by(repository_id=self._repository_id))
        return {row.number: load_crash(row.crash) for row in rows if row.crash}

    def as_opened(self, number: int) -> tuple[Thread, Crash | None] | None:
        """An issue's title and first post, and its crash."""
        query = sa.select(*issues.c["title", "created_at"], *reports.c["texts", "crash"])
        query = query.join(reports, REPORT_OF_ISSUE).where(of_issue(issues))
        for row in fetch(self._engine, query, issue_parameters(self._repository_id, number)):
            body, source = load_texts(row.texts)
            crash = replace(load_crash(row.crash), source=source) if row.crash else None
            return Thread(number, row.title, body, created_at=row.created_at), crash
        return None

    def latest_crashes(self, limit: int) -> list[ListedIssue]:
        query = _ISSUES.where(issues.c.kind.is_not(None))
        return self._issues(query.order_by(issues.c.number.desc()).limit(limit))

    def count_issues(self) -> int:
        query = sa.select(sa.func.count()).where(issues.c.repository_id == self._repository_id)
        return int(fetch(self._engine, query)[0][0])

    def count_waiting(self) -> int:
        query = sa.select(sa.func.count(open_requests.c.number.distinct()))
        return int(fetch(self._engine, query.where(self._its_requests))[0][0])

    def waiting(self, *, offset: int, limit: int) -> list[Wait]:
        """The issues with open requests, the longest wait first."""
        number, since = open_requests.c.number, sa.func.min(open_requests.c.since)
        keys = sa.func.aggregate_strings(open_requests.c.key, "\n")
        query = sa.select(number, since, keys).where(self._its_requests).group_by(number)
        rows = fetch(self._engine, query.order_by(since, number).offset(offset).limit(limit))
        return [Wait(number, since, sorted(keys.split("\n"))) for number, since, keys in rows]

    def _issues(self, query: sa.Select[Any]) -> list[ListedIssue]:
        rows = fetch(self._engine, query.where(issues.c.repository_id == self._repository_id))
        return [ListedIssue(*row) for row in rows]
