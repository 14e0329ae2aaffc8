"""The repositories that the bot serves, by id, since names change."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict, Unpack

import sqlalchemy as sa

from bot.store.database import Database, Row, execute, fetch, insert, writing
from bot.store.schema import AnyText, Id, Timestamp, metadata

repositories = sa.Table(
    "repositories",
    metadata,
    sa.Column("id", Id, primary_key=True, autoincrement=False),
    sa.Column("installation_id", Id, nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("installed_at", Timestamp, nullable=False),
    sa.Column("config", sa.LargeBinary),
    sa.Column("config_error", AnyText),
    sa.Column("backfill_cursor", sa.Text),
    sa.Column("backfilled_at", Timestamp),
    sa.Column("catchup_cursor", sa.Text),
    sa.Column("app_id", sa.BigInteger),
    sa.Column("is_live", sa.Boolean, nullable=False, server_default=sa.false()),
)
# Every job asks, and building a statement costs more than running it.
_BY_ID = repositories.select().where(repositories.c.id == sa.bindparam("repository"))


@dataclass(frozen=True, slots=True)
class StoredRepository:
    id: int
    installation_id: int
    name: str
    """`owner/name`, as last seen."""
    installed_at: datetime
    """When the App was installed. Older issues get no comment unasked; older commands never run."""
    config: bytes | None
    """The last good config file, which is empty if there was no file."""
    config_error: str | None
    """Why the present file is not in use."""
    backfill_cursor: str | None
    backfilled_at: datetime | None
    """When a backfill last reached the end."""
    catchup_cursor: str | None
    app_id: int | None
    """The App that is installed on it, once a sweep has seen that."""
    is_live: bool
    """Whether someone has ended the dry run that CRASHBOT_START_IN_DRY_RUN begins it with."""

    @property
    def awaits_config(self) -> bool:
        """Whether it may have a config file, of which no version has ever loaded."""
        return bool(self.config_error) and not self.config


class _Fields(TypedDict, total=False):
    app_id: int
    is_live: bool
    installed_at: datetime
    config: bytes | None
    config_error: str | None
    backfill_cursor: str | None
    backfilled_at: datetime | None
    catchup_cursor: str | None


class Repositories:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, repository_id: int) -> StoredRepository | None:
        rows = fetch(self._database, _BY_ID, {"repository": repository_id})
        return StoredRepository(*rows[0]) if rows else None

    def all(self) -> list[StoredRepository]:
        return self._select(sa.true())

    def of_installation(self, installation_id: int) -> list[StoredRepository]:
        return self._select(repositories.c.installation_id == installation_id)

    def record(
        self, repository_id: int, installation_id: int, name: str, installed_at: datetime
    ) -> StoredRepository:
        """Add a repository, or follow its rename or transfer. It keeps its first `installed_at`."""
        current = {"installation_id": installation_id, "name": name}
        statement = (
            insert(self._database, repositories)
            .values(id=repository_id, installed_at=installed_at, **current)
            .on_conflict_do_update(index_elements=["id"], set_=current)
        )
        with writing(self._database) as connection:
            row: Row = connection.execute(statement.returning(repositories)).one()
        return StoredRepository(*row)

    def update(self, repository_id: int, **changes: Unpack[_Fields]) -> None:
        execute(self._database, repositories.update().filter_by(id=repository_id).values(**changes))

    def remove(self, repository_id: int) -> None:
        execute(self._database, repositories.delete().filter_by(id=repository_id))

    def _select(self, condition: sa.ColumnElement[bool]) -> list[StoredRepository]:
        query = repositories.select().where(condition).order_by(repositories.c.name)
        return [StoredRepository(*row) for row in fetch(self._database, query)]
