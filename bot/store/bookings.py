"""Each installation's recent writes to GitHub, which all workers pace together."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

import sqlalchemy as sa

from bot.store.database import clock, exclusive, upsert
from bot.store.schema import Id, metadata

write_bookings = sa.Table(
    "write_bookings",
    metadata,
    sa.Column("installation_id", Id, primary_key=True, autoincrement=False),
    sa.Column("last_write", sa.Double, nullable=False),
    sa.Column("creations", sa.JSON, nullable=False),
    sa.Column("last_in_line", sa.Double, nullable=False),
)


@dataclass(slots=True)
class Ledger:
    """Times in epoch seconds."""

    last_write: float = 0.0
    creations: list[float] = field(default_factory=list)
    last_in_line: float = 0.0
    """When the last of the jobs that were sent away is due back."""


@contextmanager
def open_ledger(engine: sa.Engine, installation_id: int) -> Iterator[tuple[Ledger, float]]:
    """Lock an installation's ledger, yield it with the database's time, and store its changes."""
    table = write_bookings
    with exclusive(engine, f"bookings {installation_id}") as connection:
        row = connection.execute(
            table.select().where(table.c.installation_id == installation_id)
        ).first()
        ledger = Ledger(row.last_write, row.creations, row.last_in_line) if row else Ledger()
        yield ledger, connection.execute(sa.select(clock(engine))).scalar_one()
        connection.execute(
            upsert(engine, table).values(installation_id=installation_id, **asdict(ledger))
        )
