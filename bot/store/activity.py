"""What the bot did and why, and what it is waiting for. The dashboard reads both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.store.database import Database, Row, execute, fetch, insert, writing
from bot.store.schema import (
    AnyText,
    Id,
    Timestamp,
    issue_parameters,
    key_columns,
    metadata,
    of_issue,
)
from bot.triage.changes import Step

activity = sa.Table(
    "activity",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("repository_id", Id, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("at", Timestamp, nullable=False, index=True),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("dry_run", sa.Boolean, nullable=False),
    sa.Column("steps", sa.JSON, nullable=False),
    sa.Column("comment", AnyText),
    sa.Index(None, "repository_id", "id"),
    sa.Index(None, "repository_id", "number"),
)

open_requests = sa.Table(
    "open_requests",
    metadata,
    *key_columns("number"),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("since", Timestamp, nullable=False),
)

_DROP_DRY_RUN = activity.delete().where(of_issue(activity), activity.c.dry_run)
_DROP_COMMENTS = activity.update().where(of_issue(activity)).values(comment=None)
_ADD = activity.insert()
_OPEN_KEYS = sa.select(open_requests.c.key).where(of_issue(open_requests))


@dataclass(frozen=True, slots=True)
class ActivityEntry:
    """The writes of one run, which in a dry run were only planned."""

    id: int
    repository_id: int
    number: int
    at: datetime
    cause: str
    dry_run: bool
    steps: tuple[Step, ...]
    comment: str | None
    """The Markdown that the run posted or edited in, until a later run replaces it."""


class Activity:
    """The log of each run's writes, and the requests that are open on each issue."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def record(
        self,
        repository_id: int,
        number: int,
        steps: Sequence[Step],
        *,
        cause: str,
        dry_run: bool = False,
        comment: str | None = None,
    ) -> None:
        """Add an entry. Every dry run plans the same again, so an issue keeps only its last.

        It keeps only its last comment too, as an earlier one may quote what has been edited away.
        """
        issue = issue_parameters(repository_id, number)
        entry = {
            "repository_id": repository_id,
            "number": number,
            "at": datetime.now(UTC),
            "cause": cause,
            "dry_run": dry_run,
            "steps": list(steps),
            "comment": comment,
        }
        with writing(self._database) as connection:
            connection.execute(_DROP_DRY_RUN, issue)
            if comment is not None:
                connection.execute(_DROP_COMMENTS, issue)
            connection.execute(_ADD, entry)

    def redact(self, repository_id: int, number: int) -> None:
        """Drop all that may quote an issue. What was really done, and when, stays."""
        query = activity.select().filter_by(repository_id=repository_id, number=number)
        for entry in map(_entry, fetch(self._database, query)):
            steps = tuple(step._replace(reason="") for step in entry.steps)
            if entry.dry_run:
                execute(self._database, activity.delete().filter_by(id=entry.id))
            elif entry.comment or steps != entry.steps:
                redacted = activity.update().values(steps=list(steps), comment=None)
                execute(self._database, redacted.filter_by(id=entry.id))

    def recent(
        self,
        repository_id: int,
        *,
        number: int | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[ActivityEntry]:
        """A page of entries, newest first. For the next, pass the last one's id as `before`."""
        query = activity.select().filter_by(repository_id=repository_id)
        if number is not None:
            query = query.filter_by(number=number)
        if before is not None:
            query = query.where(activity.c.id < before)
        rows = fetch(self._database, query.order_by(activity.c.id.desc()).limit(limit))
        return [_entry(row) for row in rows]

    def set_requests(
        self, repository_id: int, number: int, since: Mapping[str, datetime | None]
    ) -> None:
        """Say which requests are open on an issue, and since when if not now.

        One that stays open keeps its date.
        """
        keys, now = list(since), datetime.now(UTC)
        issue = issue_parameters(repository_id, number)
        if {row.key for row in fetch(self._database, _OPEN_KEYS, issue)} == set(keys):
            return
        row = {"repository_id": repository_id, "number": number}
        add = insert(self._database, open_requests).on_conflict_do_nothing()
        with writing(self._database) as connection:
            closed = of_issue(open_requests) & open_requests.c.key.not_in(keys)
            connection.execute(open_requests.delete().where(closed), issue)
            for key in keys:
                connection.execute(add.values(key=key, since=since[key] or now, **row))

    def prune(self, before: datetime) -> None:
        execute(self._database, activity.delete().where(activity.c.at < before))


def _entry(row: Row) -> ActivityEntry:
    return replace(ActivityEntry(*row), steps=tuple(Step(*step) for step in row.steps))
