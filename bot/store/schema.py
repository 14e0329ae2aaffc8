"""What every table shares. Each table is declared in the module that uses it."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    Dialect,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    and_,
    bindparam,
)

# Named constraints can be altered by later migrations, which SQLite otherwise makes impossible.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

Id = BigInteger().with_variant(Integer, "sqlite")
"""64 bits, as GitHub's ids need. SQLite numbers rows only for a key spelled INTEGER."""


def of_issue(table: Table) -> ColumnElement[bool]:
    """For statements that are built once, since building one costs more than running it.

    They take the parameters `repository` and `issue`.
    """
    return and_(
        table.c.repository_id == bindparam("repository"), table.c.number == bindparam("issue")
    )


class Timestamp(TypeDecorator[datetime]):
    """An aware time, read back in UTC. SQLite alone would drop the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class AnyText(TypeDecorator[str]):
    """Text from outside, which may hold the NULs and lone surrogates that databases refuse."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()
