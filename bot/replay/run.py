"""Triage a tracker's history in order, each issue knowing only what came before it."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import islice

import sqlalchemy as sa

from bot.crash.model import Names
from bot.reconcile.issue.examine import examine_history, examine_text
from bot.reconcile.issue.recording import Recorder
from bot.replay.export import UNDATED
from bot.store.activity import Activity
from bot.store.index.crashes import CrashIndex
from bot.store.index.entries import IndexedIssue, IndexRows
from bot.store.schema import metadata
from bot.triage.changes import Changes
from bot.triage.config import Config
from bot.triage.decide import decide
from bot.triage.state import Facts, IssueState, Project
from bot.triage.thread import Thread

REPOSITORY_ID = 0
"""An id that no repository on GitHub has."""
BATCH = 100


def replay(
    threads: Iterable[Thread],
    config: Config,
    connection: sa.Connection,
    repository_id: int = REPOSITORY_ID,
    *,
    parser: Executor | None = None,
    record: bool = False,
    find_names: Callable[[Facts], Names | None] = lambda facts: None,
    with_source: Callable[[IssueState, Facts, datetime | None], Facts] | None = None,
) -> Iterator[tuple[Thread, Changes]]:
    """Yield what the bot would have done as each issue was opened, and index the issue.

    `threads` must ascend by number. The caller commits. With `record`, each run is kept for the
    dashboard, as a dry run is.
    """
    index, project = CrashIndex(connection), Project(config, repository_id)
    for thread, (facts, rows) in _examined(threads, project, parser):
        state = _as_opened(thread, project)
        if names := find_names(facts):
            [(facts, rows)] = _examine([thread], project, names)
        if with_source:
            facts = with_source(state, facts, thread.created_at)
        facts = examine_history(state, facts, index, as_of=thread.created_at or UNDATED)
        index.write(repository_id, rows)
        if facts.crash:
            index.join(repository_id, thread.number, facts.anchor)
        changes = decide(state, facts)
        if record:
            _record(connection, state, facts, replace(changes, dry_run=True), thread)
        yield thread, changes


def _record(
    connection: sa.Connection, state: IssueState, facts: Facts, changes: Changes, today: Thread
) -> None:
    recorder, cause = Recorder(connection), "issues.opened"
    recorder.explanation(state, facts, changes, cause)
    if steps := changes.steps:
        Activity(connection).record(
            state.project.id,
            today.number,
            steps,
            cause=cause,
            dry_run=True,
            comment=changes.comment,
        )
    if today.closed_at is None:
        recorder.requests(state, facts, changes)


@contextmanager
def scratch_database() -> Iterator[sa.Connection]:
    """A database that spills to disk when it grows and vanishes when closed.

    It is one transaction, since each commit would walk the cache's dirty pages.
    """
    engine = sa.create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(""), poolclass=sa.NullPool
    )
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -100000")
        connection.exec_driver_sql("PRAGMA journal_mode = OFF")
        metadata.create_all(connection)
        yield connection


def _examined(
    threads: Iterable[Thread], project: Project, parser: Executor | None
) -> Iterator[tuple[Thread, tuple[Facts, IndexRows]]]:
    """Each issue with the facts in its text, and its rows for the index.

    A `parser` works one batch ahead. The first is done here, so a short replay never waits.
    """
    rest = iter(threads)
    batch, started = list(islice(rest, BATCH)), None
    while batch:
        following = list(islice(rest, BATCH))
        ahead = parser.submit(_examine, following, project) if parser and following else None
        yield from zip(
            batch, started.result() if started else _examine(batch, project), strict=True
        )
        batch, started = following, ahead


def _examine(
    threads: list[Thread], project: Project, names: Names | None = None
) -> list[tuple[Facts, IndexRows]]:
    examined = []
    for thread in threads:
        facts = examine_text(_as_opened(thread, project), names=names)
        decisions, details = facts.review.decisions, facts.details
        issue = IndexedIssue.of(thread, facts.crash, thread.labels, decisions, details)
        examined.append((facts, issue.rows(project.config, facts.profile)))
    return examined


def _as_opened(thread: Thread, project: Project) -> IssueState:
    return IssueState(project, replace(thread, labels=(), closed_at=None, state_reason=None))
