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
