"""Which issues our comments link, and which issues are to be reconciled again."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from bot.store.database import execute, fetch, insert
from bot.store.schema import issue_parameters, key_columns, metadata, of_issue

links = sa.Table(
    "links",
    metadata,
    *key_columns("number", "target"),
    sa.Index(None, "repository_id", "target"),
)

revisits = sa.Table("revisits", metadata, *key_columns("number"))
"""Issues whose comments are outdated although nothing happened to them, so no event will come."""

_TARGETS = sa.select(links.c.target).where(of_issue(links))
_LINKING = sa.select(links.c.number).filter_by(
    repository_id=sa.bindparam("repository"), target=sa.bindparam("target")
)
_REVISITS = sa.select(revisits.c.number).filter_by(repository_id=sa.bindparam("repository"))


class Links:
    """Stores each comment's links, so that it can be corrected when a linked issue changes."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def put(self, repository_id: int, number: int, targets: Collection[int]) -> None:
        """Say which issues our comments on this one link."""
        issue = issue_parameters(repository_id, number)
        if {row.target for row in fetch(self._engine, _TARGETS, issue)} == set(targets):
            return
        with self._engine.begin() as connection:
            connection.execute(links.delete().where(of_issue(links)), issue)
            _add(connection, links, [(repository_id, number, target) for target in targets])

    def revisit(self, repository_id: int, numbers: Iterable[int]) -> None:
        """Note that these issues are to be reconciled again."""
        with self._engine.begin() as connection:
            revisit_all(connection, repository_id, numbers)

    def linking(self, repository_id: int, target: int) -> set[int]:
        """The issues whose comments link this one."""
        rows = fetch(self._engine, _LINKING, {"repository": repository_id, "target": target})
        return {row.number for row in rows}

    def to_revisit(self, repository_id: int) -> list[int]:
        rows = fetch(self._engine, _REVISITS, {"repository": repository_id})
        return sorted(row.number for row in rows)

    def revisited(self, repository_id: int, number: int) -> None:
        issue = issue_parameters(repository_id, number)
        execute(self._engine, revisits.delete().where(of_issue(revisits)), issue)


def revisit_all(connection: sa.Connection, repository_id: int, numbers: Iterable[int]) -> None:
    _add(connection, revisits, [(repository_id, number) for number in numbers])


def revisit_linking(connection: sa.Connection, repository_id: int, target: int) -> None:
    """Note that the issues which link `target` show something that is no longer so."""
    linking = connection.scalars(_LINKING, {"repository": repository_id, "target": target})
    revisit_all(connection, repository_id, linking.all())


def _add(connection: sa.Connection, table: sa.Table, rows: list[tuple[int, ...]]) -> None:
    for row in rows:
        connection.execute(insert(connection, table).values(row).on_conflict_do_nothing())
