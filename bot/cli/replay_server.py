"""`crashbot replay --serve`: the dashboard over a replay, on loopback."""

import secrets
import signal
import socket
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import sqlalchemy as sa

from bot.replay.run import REPOSITORY_ID
from bot.store.database import connect
from bot.store.repositories import Repositories
from bot.store.schema import metadata
from bot.triage.changes import Changes
from bot.triage.comment.escape import printable
from bot.triage.config import Config
from bot.triage.thread import Thread
from bot.web.admin import AdminToken
from bot.web.app import listen, serving
from bot.web.dashboard import mount_dashboard
from bot.web.dashboard.context import Dashboard
from bot.web.pages import page_app

HOST = "127.0.0.1"

Results = Iterable[tuple[Thread, Changes]]


def serve_replay(
    results: Results,
    show: Callable[[Results], None],
    scratch: sa.Connection,
    config: Config,
    name: str,
    port: int,
) -> None:
    """Show a replay, then serve it. The port is taken first, since a replay can be long."""
    with listen(HOST, port) as listener:
        _install(scratch, name)
        show(results)
        _stay_up(scratch, config, listener)


def _install(scratch: sa.Connection, name: str) -> None:
    """Make the replay look like a repository whose history is indexed."""
    metadata.create_all(scratch)
    now, repositories = datetime.now(UTC), Repositories(scratch)
    repositories.record(REPOSITORY_ID, 0, printable(name), now)
    repositories.update(REPOSITORY_ID, backfilled_at=now)


def _stay_up(scratch: sa.Connection, config: Config, listener: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM, after which nothing is left behind."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    app, token = page_app(), secrets.token_urlsafe(18)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        # Unlike the replay's one connection, a file can be shared by the server's threads.
        path = str(Path(stack.enter_context(TemporaryDirectory(prefix="crashbot-replay-")), "db"))
        scratch.commit()
        scratch.exec_driver_sql("VACUUM INTO ?", (path,))
        engine = connect(sa.URL.create("sqlite", database=path))
        stack.callback(engine.dispose)
        mount_dashboard(app, Dashboard(engine, AdminToken(token), replay_config=config))
        stack.enter_context(serving(app, listener))
        click.echo(f"\nDashboard:   http://{HOST}:{listener.getsockname()[1]}/dashboard", err=True)
        click.echo(f"Admin token: {token}\nPress Ctrl-C to stop.", err=True)
        while True:
            time.sleep(3600)
