import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest
import sqlalchemy as sa

from bot.store.database import DatabaseError, clock, exclusive, open_database
from bot.store.schema import AnyText, Timestamp


def scratch_table(engine, column_type):
    table = sa.Table("scratch", sa.MetaData(), sa.Column("value", column_type))
    table.create(engine)
    return table


@pytest.mark.parametrize(
    ("column_type", "written", "read"),
    [
        (AnyText, "a\0b\ud800é", "a\ufffdb?é"),
        (
            Timestamp,
            datetime(2026, 1, 1, 9, tzinfo=timezone(timedelta(hours=9))),
            datetime(2026, 1, 1, tzinfo=UTC),
        ),
    ],
    ids=["text", "time"],
)
def test_values_come_back_alike_from_both_databases(engine, column_type, written, read):
    table = scratch_table(engine, column_type)
    with engine.begin() as connection:
        connection.execute(table.insert().values(value=written))
        assert repr(connection.scalar(table.select())) == repr(read)


def test_exclusive_transactions_lose_no_update(engine):
    table = scratch_table(engine, sa.Integer)
    with engine.begin() as connection:
        connection.execute(table.insert().values(value=0))

    def increment(_):
        with exclusive(engine, "counter") as connection:
            value = connection.scalar(table.select())
            connection.execute(table.update().values(value=value + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(40)))
    with engine.connect() as connection:
        assert connection.scalar(table.select()) == 40


def test_the_clock_is_in_epoch_seconds(engine):
    with engine.connect() as connection:
        assert connection.scalar(sa.select(clock(engine))) == pytest.approx(time.time(), abs=60)


def test_several_processes_migrate_one_database_together(database_url):
    # Each waits for its input to close, so that all start at the same moment.
    script = "import sys, alembic.command, bot.store.database as d; print(flush=True); sys.stdin.read(); d.open_database(sys.argv[1])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [
        subprocess.Popen([sys.executable, "-c", script, database_url], **pipes) for _ in range(3)
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait(120) for process in processes] == [0, 0, 0]


def test_a_newer_schema_is_refused(engine, database_url):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(DatabaseError, match=r"has schema 9999.*upgrade crashbot"):
        open_database(database_url)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("not a database\n" * 100)
    with pytest.raises(DatabaseError, match=r"notes\.txt: file is not a database"):
        open_database(f"sqlite:///{path}")
    assert path.read_text() == "not a database\n" * 100
