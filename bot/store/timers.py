"""When to reconcile an issue again, although no event will come."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from bot.store.activity import open_requests
from bot.store.database import Database, Row, execute, fetch, insert
from bot.store.repositories import repositories
from bot.store.schema import Timestamp, key_columns, metadata

timers = sa.Table(
    "timers",
    metadata,
    *key_columns("number"),
    sa.Column("due_at", Timestamp, nullable=False, index=True),
)

_DUE = (
    sa.select(timers, *repositories.c["installation_id", "name"])
    .join(repositories, repositories.c.id == timers.c.repository_id)
    .where(timers.c.due_at <= sa.bindparam("now"))
    .order_by(*timers.c["due_at", "number"])
)


class Timers:
    """Keeps each issue's earliest timer. The run that it starts sets any later one again."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def set(self, repository_id: int, number: int, due_at: datetime) -> None:
        statement = insert(self._database, timers).values(
            repository_id=repository_id, number=number, due_at=due_at
        )
        sooner = statement.on_conflict_do_update(
            index_elements=timers.primary_key,
            set_={"due_at": statement.excluded.due_at},
            where=statement.excluded.due_at < timers.c.due_at,
        )
        execute(self._database, sooner)

    def due(self, now: datetime) -> Sequence[Row]:
        """The timers that have run out, each with its repository's `installation_id` and `name`."""
        return fetch(self._database, _DUE, {"now": now})

    def waiting_without_one(self, repository_id: int, until: datetime) -> list[int]:
        """The issues with an open request and no timer up to that time, oldest first."""
        timed = sa.select(timers.c.number).filter_by(repository_id=repository_id)
        query = sa.select(open_requests.c.number).filter_by(repository_id=repository_id)
        query = query.where(open_requests.c.number.not_in(timed.where(timers.c.due_at <= until)))
        return sorted({row.number for row in fetch(self._database, query)})

    def clear(self, timer: Row) -> None:
        """Delete a timer that `due` gave, unless it has been set anew."""
        same = {name: getattr(timer, name) for name in ("repository_id", "number", "due_at")}
        execute(self._database, timers.delete().filter_by(**same))
