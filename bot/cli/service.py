"""What the commands that use the server's settings and database share."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from sqlalchemy.exc import DBAPIError

from bot.queue.job import UnreadableJob
from bot.queue.jobs import Jobs, prepare_queue
from bot.settings import Settings, SettingsError
from bot.store.database import DatabaseError, cause_of, open_database

STOP_DEADLINE = 9
"""Docker kills a container ten seconds after asking it to stop."""

log = logging.getLogger(__name__)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Report what an operator can fix as one line."""
    try:
        yield
    except (SettingsError, DatabaseError, UnreadableJob) as error:
        raise click.ClickException(str(error)) from None
    except DBAPIError as error:
        raise click.ClickException(f"the database failed: {cause_of(error)}") from None


def open_jobs(settings: Settings) -> Jobs:
    engine = open_database(settings.database_url)
    prepare_queue(engine)
    return Jobs(engine)


def catch_stop_signals() -> Callable[[], None]:
    """Returns a function that blocks until SIGTERM or Ctrl-C, or not at all if one came since."""
    received: list[int] = []
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda number, _: received.append(number))

    def wait() -> None:
        while not received:
            time.sleep(0.1)
        log.info("stopping on %s", signal.Signals(received[0]).name)
        deadline = threading.Timer(STOP_DEADLINE, _give_up)
        deadline.daemon = True
        deadline.start()

    return wait


def _give_up() -> None:
    """DBOS's threads wait for a lost database for ever, and Python for them."""
    log.error("could not stop in time; the next worker will take over the unfinished jobs")
    os._exit(1)
