"""Open the database, and smooth over the few places where SQLite and PostgreSQL differ."""

import json
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import ArgumentError, DBAPIError

MIGRATIONS = Path(__file__).with_name("migrations")
TIMEOUT = 30
"""Seconds to wait for a lock or a connection, by default."""

Database = sa.Engine | sa.Connection
"""An engine, on which each call is a transaction, or one connection whose sole user commits."""
Row = sa.Row[*tuple[Any, ...]]
Parameters = Mapping[str, object] | None


class DatabaseError(Exception):
    """The database cannot be used. The message is one line and holds no password."""


def open_database(url: str) -> sa.Engine:
    """Connect, and bring the schema up to date. `sqlite://` is a database in memory."""
    engine = connect(url)
    try:
        _migrate(engine)
    except DBAPIError as error:
        engine.dispose()
        raise DatabaseError(f"cannot open {describe(engine.url)}: {cause_of(error)}") from None
    return engine


def connect(url: str | sa.URL, *, timeout: int = TIMEOUT) -> sa.Engine:
    """An engine that leaves the schema as it is. It connects on first use."""
    parsed = parse_url(url)
    create = _sqlite_engine if parsed.drivername == "sqlite" else _postgres_engine
    return create(parsed, timeout)


def parse_url(url: str | sa.URL) -> sa.URL:
    """Parse a URL in any spelling that hosting services hand out, and name our driver in it."""
    try:
        parsed = sa.make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed and parsed.get_backend_name() in {"postgres", "postgresql"}:
        return parsed.set(drivername="postgresql+psycopg")
    if parsed and parsed.drivername == "sqlite" and not parsed.host:
        return parsed
    raise DatabaseError("expected sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")


def describe(url: sa.URL) -> str:
    """The URL without its password, which may also stand in the query."""
    return url.set(drivername=url.get_backend_name(), query={}).render_as_string()


def cause_of(error: DBAPIError) -> str:
    """The driver's first line. Later ones can quote the row that was refused."""
    return str(error.orig).partition("\n")[0]


def reading(database: Database) -> AbstractContextManager[sa.Connection]:
    return database.connect() if isinstance(database, sa.Engine) else nullcontext(database)


def writing(database: Database) -> AbstractContextManager[sa.Connection]:
    return database.begin() if isinstance(database, sa.Engine) else nullcontext(database)


def fetch(database: Database, query: sa.Executable, values: Parameters = None) -> Sequence[Row]:
    with reading(database) as connection:
        return connection.execute(query, values).all()


def execute(database: Database, statement: sa.Executable, values: Parameters = None) -> None:
    with writing(database) as connection:
        connection.execute(statement, values)


@contextmanager
def exclusive(database: Database, name: str) -> Iterator[sa.Connection]:
    """A transaction that no other of this name overlaps, for reading and then writing."""
    with writing(database) as connection:
        if connection is database:
            pass
        elif connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            key = sa.literal(zlib.crc32(name.encode()), sa.BigInteger)
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))
        yield connection


def insert(bind: Database, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
    return sqlite.insert(table) if bind.dialect.name == "sqlite" else postgresql.insert(table)


def upsert(bind: Database, table: sa.Table) -> sa.Insert:
    """An INSERT of a whole row, which replaces any with the same key."""
    statement = insert(bind, table)
    changed = {c.name: statement.excluded[c.name] for c in table.c if not c.primary_key}
    return statement.on_conflict_do_update(index_elements=table.primary_key.columns, set_=changed)


def contains(bind: Database, column: sa.ColumnElement[str], text: str) -> sa.ColumnElement[bool]:
    """Whether a column in lower case holds this text, in the way that each database is quickest."""
    if bind.dialect.name == "sqlite":
        return column.contains(text, autoescape=True)
    return sa.func.strpos(column, sa.literal(text, column.type)) > 0


def among(
    bind: Database, column: sa.ColumnElement[str], words: Iterable[str]
) -> sa.ColumnElement[bool]:
    """Like IN, for more words than a statement may have parameters. They go as one."""
    if bind.dialect.name == "sqlite":
        rows = sa.func.json_each(json.dumps(list(words))).table_valued("value")
        return column.in_(sa.select(rows.c.value))
    listed = sa.select(sa.func.unnest(sa.func.string_to_array(" ".join(words), " ")))
    # With IS TRUE, PostgreSQL hashes them. Otherwise it takes them for few, and looks up each.
    return column.in_(listed).is_(True)


def clock(bind: Database) -> sa.ColumnElement[float]:
    """Epoch seconds by the database's clock, the only one that all machines share."""
    if bind.dialect.name == "sqlite":
        return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double())
    return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double())


def _postgres_engine(url: sa.URL, timeout: int) -> sa.Engine:
    engine = sa.create_engine(
        url,
        # The last two notice a server that has vanished without closing the connection.
        connect_args={
            "connect_timeout": timeout,
            "tcp_user_timeout": timeout * 1000,
            "keepalives_idle": timeout,
        },
        pool_size=10,
        max_overflow=5,
        pool_timeout=timeout,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    sa.event.listen(engine, "connect", _prepare_postgres)
    return engine


def _prepare_postgres(connection: DBAPIConnection, _record: object) -> None:
    # A frozen process must not keep its locks for ever.
    connection.cursor().execute("SET idle_in_transaction_session_timeout = '60s'")
    connection.commit()


def _sqlite_engine(url: sa.URL, timeout: int) -> sa.Engine:
    in_memory = url.database in {None, "", ":memory:"}
    pool = {"poolclass": sa.StaticPool} if in_memory else {"pool_size": 10, "max_overflow": -1}
    engine = sa.create_engine(
        url,
        connect_args={"timeout": timeout, "check_same_thread": False},
        hide_parameters=True,
        **pool,
    )
    sa.event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    # Each connection has a cache, which any other's write empties; the system's does the work.
    connection.execute("PRAGMA cache_size = -256")
    # Deleted issue text must not linger in free pages.
    connection.execute("PRAGMA secure_delete = ON")
    # Switching a new file to WAL fails at once, ignoring the timeout, if another process has it.
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _migrate(engine: sa.Engine) -> None:
    # Imported late: the parser's child processes import this module and never migrate.
    from alembic import command
    from alembic.config import Config
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    with exclusive(engine, "migrations") as connection:
        current = MigrationContext.configure(connection).get_current_revision()
        if current is not None and current not in known:
            raise DatabaseError(
                f"{describe(engine.url)} has schema {current}, but this crashbot knows only up to"
                f" {known[0]}: upgrade crashbot, or restore a backup"
            )
        if current != known[0]:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
