"""How long each dashboard page takes, over HTTP, in a repository with 100,000 crashes.

    python -m benchmarks.dashboard [--postgres] [--crashes N]

The history spans ten years. Its groups have a long tail: a few hold thousands of reports and most
hold one. Reports name 120 versions; most have a label, and all an owner. The last 1,000 crashes are
indexed as the bot would; the others are copies of those rows under other names, with no postings.
benchmarks/lookup.py times the lookup at full size.
Exits with 1 if a page's median is over 300 ms.
"""

import random
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any
from urllib.parse import urlencode

import click
import sqlalchemy as sa

from benchmarks.rig import conclude, cpu_seconds, postgres_option, rig
from bot.replay.run import replay
from bot.store.activity import activity, open_requests
from bot.store.database import open_database
from bot.store.index.summaries import recount
from bot.store.index.tables import RepositoryConnection, issues, reports
from bot.store.repositories import Repositories
from bot.store.tags import Tag, tags
from bot.triage.config import Config
from bot.triage.thread import Thread
from tests.support.server import ADMIN_TOKEN, fetch

TARGET_MS = 300
RUNS = 7
INDEXED = 1000
REPOSITORY = 7
NOW = datetime.now(UTC)
WORDS = ["Type", "Loop", "Value", "Block", "Vector", "Scope", "Operand", "Layout", "Region", "Call"]
PLATFORMS = ["Linux x86-64", "Windows x86-64", "macOS arm64"]

Row = dict[str, Any]


def trace(bug: int) -> str:
    chance = random.Random(bug)
    frames = (
        "engine::{}{}Builder::visit{}{}".format(*chance.choices(WORDS, k=4)) for _ in range(24)
    )
    lines = (
        f"    #{n} 0x55d0{n:02} in {name}() /src/a.cpp:{n + 9}" for n, name in enumerate(frames)
    )
    return "\n".join(["==1==ERROR: AddressSanitizer: heap-use-after-free on address 0x60", *lines])


def history(count: int) -> Iterator[tuple[Thread, int]]:
    """Each issue, without its body, and the bug that it reports."""
    chance = random.Random(0)
    for number in range(1, count + 1):
        opened = NOW - timedelta(days=3650) * (1 - number / count)
        closed = min(NOW, opened + timedelta(days=20)) if chance.random() < 0.7 else None
        bug = int(chance.paretovariate(0.3)) if chance.random() < 0.6 else -number
        title = f"Crash while building the {chance.choice(WORDS).lower()} tests ({number})"
        thread = Thread(number, title, "", created_at=opened, closed_at=closed)
        yield replace(thread, state_reason="completed" if closed else None), bug


def fill(engine: sa.Engine, count: int) -> None:
    repositories = Repositories(engine)
    for repository_id in REPOSITORY, REPOSITORY + 1:
        repositories.record(repository_id, 1, f"acme/engine-{repository_id}", NOW)
    past = list(history(count))
    threads = (
        replace(thread, body=f"Version: {version_at(thread)}\n{trace(bug)}")
        for thread, bug in past[-INDEXED:]
    )
    with engine.begin() as connection:
        *_, (_, last) = replay(threads, Config(), connection, REPOSITORY, record=True)
        models = {
            table: connection.execute(table.select().order_by(table.c.number)).mappings().all()
            for table in (issues, reports)
        }
        pending = iter(past[:-INDEXED])
        while batch := list(islice(pending, 5000)):
            for table, rows in models.items():
                copies = [{**rows[bug % INDEXED], **own(table, t, bug)} for t, bug in batch]
                connection.execute(table.insert(), copies)
        connection.execute(tags.insert(), list(tag_rows(past)))
        groups = set(connection.scalars(sa.select(issues.c.group_key)))
        recount(RepositoryConnection(connection, REPOSITORY), groups)
        keys = [{"repository_id": REPOSITORY, "number": thread.number} for thread, _ in past]
        entry = {"at": NOW, "cause": "issues.opened", "dry_run": False, "comment": last.comment}
        steps = [["add label", "crash", "a crash report"], ["post comment", "", ""]]
        connection.execute(activity.insert().values(**entry, steps=steps), keys)
        connection.execute(open_requests.delete())
        connection.execute(open_requests.insert().values(key="symbols", since=NOW), keys[::10])
    if engine.dialect.name == "postgresql":  # As autovacuum would have by now.
        with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def own(table: sa.Table, thread: Thread, bug: int) -> Row:
    """What a copied row does not share with its model."""
    if table is reports:
        return {"number": thread.number}
    names = "number", "title", "created_at", "closed_at", "state_reason"
    key = f"{random.Random(str(bug)).getrandbits(64):016x}"
    keys = dict.fromkeys(("signature", "own_group_key", "group_key"), key)
    details = {"release": version_at(thread), "platform": PLATFORMS[thread.number % 3]}
    return {name: getattr(thread, name) for name in names} | keys | details


def version_at(thread: Thread) -> str:
    """A release a month, of which reporters run one of the last three."""
    month = max(0, 119 - (NOW - thread.created_at).days // 30 - thread.number % 3)
    return f"{month // 12}.{month % 12}.0"


def tag_rows(past: list[tuple[Thread, int]]) -> Iterator[Row]:
    for thread, bug in past[:-INDEXED]:
        key = {"repository_id": REPOSITORY, "number": thread.number}
        yield key | {"kind": Tag.OWN_LABEL, "value": "crash"}
        yield key | {"kind": Tag.VERSION, "value": version_at(thread)}
        yield key | {"kind": Tag.OWNER, "value": f"@acme/team-{bug % 12}"}
        if bug % 5:
            yield key | {"kind": Tag.LABEL, "value": f"area-{bug % 200}"}


def pages(count: int) -> dict[str, str]:
    base = f"/dashboard/repositories/{REPOSITORY}"
    largest = next(thread.number for thread, bug in history(count) if bug == 1)
    return {
        "repositories": "/dashboard",
        "top crashes": base,
        "top crashes, a year": f"{base}?days=365",
        "top crashes, 30 days": f"{base}?days=30",
        "open crashes": f"{base}?show=open",
        "returned crashes": f"{base}?show=returned",
        "top crashes, deep page": f"{base}?page={count // 100}",
        "new in the release": f"{base}?show=release",
        "one version": f"{base}?version=9.9.0",
        "an old version's new": f"{base}?version=0.1.0&show=release",
        "one owner": f"{base}?owner=@acme/team-1",
        "one label": f"{base}?label=area-2",
        "every report's label": f"{base}?label=crash",
        "all filters, a year": f"{base}?days=365&version=9.9.0&owner=@acme/team-1&label=crash",
        "search, a number": f"{base}/search?q=%23{count}",
        "search, a signature": f"{base}/search?q=LoopTypeBuilder::visitCallScope(int,+char)",
        "search, a file": f"{base}/search?q=src/a.cpp:12",
        "search, an assertion": f"{base}/search?q=a.c:4:+f:+Assertion+`n+>+0'+failed.",
        "search, a trace": f"{base}/search",
        "search, one function": f"{base}/search?q=LoopTypeBuilder::visitCallScope",
        "search, every report": f"{base}/search?q=engine",
        "search, no report": f"{base}/search?q=nowhere",
        "largest group": f"{base}/crashes/{largest}",
        "an issue": f"{base}/issues/{count}",
        "an issue from history": f"{base}/issues/{largest}",
        "status": "/dashboard/status",
        "waiting": f"{base}/waiting",
        "activity": f"{base}/activity",
        "jobs": "/dashboard/jobs",
        "paste": f"{base}/paste",
    }


def measure(url: str, pid: int) -> tuple[float, float, float]:
    """The median and slowest milliseconds after one warm-up, and the server's mean CPU time."""
    headers, form = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Cookie": "crashbot_session=x"}, None
    if url.endswith(("/paste", "/search")):
        csrf = re.findall(r'name="csrf" value="(\w+)"', fetch(url, headers=headers)[1])[0]
        form = urlencode({"csrf": csrf, "text": trace(1), "q": trace(1)}).encode()
    fetch(url, form, headers)
    times, cpu = [], cpu_seconds(pid)
    for _ in range(RUNS):
        start = time.perf_counter()
        status, _ = fetch(url, form, headers)
        times.append(1000 * (time.perf_counter() - start))
        if status != 200:
            raise click.ClickException(f"{url} answered {status}")
    return statistics.median(times), max(times), 1000 * (cpu_seconds(pid) - cpu) / RUNS


@click.command()
@postgres_option
@click.option("--crashes", type=click.IntRange(2 * INDEXED), default=100_000, show_default=True)
def main(postgres: bool, crashes: int) -> None:
    with rig(postgres=postgres) as (deployment, _, _):
        engine = open_database(deployment.database_url)
        fill(engine, crashes)
        engine.dispose()
        server, targets = deployment.serve("--no-worker"), {}
        click.echo(f"{'ms':24}{'median':>8}{'slowest':>9}{'server CPU':>12}")
        for name, path in pages(crashes).items():
            median, slowest, cpu = measure(server.url + path, server.popen.pid)
            click.echo(f"{name:24}{median:8.0f}{slowest:9.0f}{cpu:12.0f}")
            targets[f"{name} under {TARGET_MS} ms"] = median < TARGET_MS
    conclude(targets)


if __name__ == "__main__":
    main()
