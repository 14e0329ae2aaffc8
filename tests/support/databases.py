"""A fresh database for each test, on SQLite and on PostgreSQL."""

import os
import uuid
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from bot.store.database import open_database, parse_url

POSTGRES_VARIABLE = "CRASHBOT_TEST_POSTGRES_URL"


@contextmanager
def fresh_postgres(server_url):
    """Create an empty database beside the one in `server_url`, and drop it afterwards."""
    name = f"crashbot_test_{uuid.uuid4().hex}"
    url = parse_url(server_url)
    server = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    try:
        yield url.set(drivername="postgresql", database=name).render_as_string(hide_password=False)
    finally:
        with server.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'crashbot.db'}"


@pytest.fixture
def postgres_url():
    if not os.environ.get(POSTGRES_VARIABLE):
        pytest.skip(f"no PostgreSQL server: set {POSTGRES_VARIABLE} to run this test")
    with fresh_postgres(os.environ[POSTGRES_VARIABLE]) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def engine(database_url):
    engine = open_database(database_url)
    yield engine
    engine.dispose()


def job_table(engine):
    """Where DBOS keeps a row for each attempt."""
    return "workflow_status" if engine.dialect.name == "sqlite" else "dbos.workflow_status"


def job_ids(engine):
    with engine.connect() as connection:
        return set(
            connection.exec_driver_sql(f"SELECT workflow_uuid FROM {job_table(engine)}").scalars()
        )


def age_jobs(engine, seconds):
    """Move every job's past back in time."""
    changes = ", ".join(
        f"{column} = {column} - {seconds * 1000}" for column in ("created_at", "completed_at")
    )
    with engine.begin() as connection:
        connection.exec_driver_sql(f"UPDATE {job_table(engine)} SET {changes}")


def stored_text(engine):
    """Everything in our tables, as one string."""
    tables = sa.MetaData()
    tables.reflect(engine)
    with engine.connect() as connection:
        return repr([connection.execute(table.select()).all() for table in tables.sorted_tables])
