"""Each repository's issues, indexed so that a new crash finds the earlier ones like it."""

from collections.abc import Collection, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from datetime import datetime
from functools import partial

import sqlalchemy as sa

from bot.crash.model import Crash
from bot.store.database import Database, exclusive, fetch, reading
from bot.store.index import grouping, groups, marks
from bot.store.index.entries import IndexedIssue, IndexRows, load_crash, rebuild, version_of
from bot.store.index.search import Search
from bot.store.index.tables import (
    REPORT_OF_ISSUE,
    TABLES,
    RepositoryConnection,
    issues,
    reports,
)
from bot.store.index.terms import Postings
from bot.store.index.writing import Writer, set_mark, set_released
from bot.store.schema import issue_parameters, of_issue
from bot.triage.config import Config
from bot.triage.decisions import Decisions
from bot.triage.groups.model import Details, Fix, Group, Member
from bot.triage.matching.profile import Profile
from bot.triage.matching.reports import Subject
from bot.triage.thread import Thread

_UNDECIDED = Decisions()
_STATE = sa.select(*issues.c["closed_at", "state_reason"]).where(of_issue(issues))
_UNJUDGED = (
    sa.select(*issues.c["number", "title", "created_at", "not_duplicates", "unlinked"])
    .add_columns(*reports.c["crash", "profile"])
    .join(reports, REPORT_OF_ISSUE)
    .where(issues.c.repository_id == sa.bindparam("repository"))
    .where(issues.c.joined_to.is_(None), issues.c.signature.is_not(None))
    .order_by(issues.c.number)
    .limit(sa.bindparam("most"))
)


class CrashIndex:
    """Stores and finds issues. Writers take turns by repository, so they cannot deadlock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._postings = Postings(database)
        self._writer = Writer(database, self._postings)

    def put(
        self,
        repository_id: int,
        thread: Thread,
        crash: Crash | None,
        config: Config,
        decisions: Decisions = _UNDECIDED,
        profile: Profile | None = None,
        details: Details | None = None,
    ) -> None:
        """Store an issue as it is now. One with no crash is kept too, for a later parser.

        `profile` is the crash's, if the caller has built it already.
        """
        chosen = {name for name, choice in decisions.labels.items() if choice.wanted}
        ours = {event.label.casefold() for event in thread.events if event.by_us} - chosen
        labels = (name for name in thread.labels if name.casefold() not in ours)
        rows = IndexedIssue.of(thread, crash, labels, decisions, details).rows(config, profile)
        with self._writing(repository_id) as db:
            self._writer.put(db, rows)

    def write(self, repository_id: int, rows: IndexRows) -> None:
        """Store rows that were built elsewhere, as a replay's child process does."""
        with self._writing(repository_id) as db:
            self._writer.write(db, rows)

    def join(self, repository_id: int, number: int, anchor: int | None) -> None:
        """Record the report that matching has tied this one to, or that there is none."""
        with self._writing(repository_id) as db:
            grouping.join(db, number, anchor)

    def unjudged(self, repository_id: int, limit: int) -> list[tuple[Subject, Decisions]]:
        """The oldest reports that only their signature has placed in a group."""
        return [
            (
                Subject(
                    Thread(row.number, row.title, "", created_at=row.created_at),
                    load_crash(row.crash),
                    Profile.from_bytes(row.profile),
                ),
                Decisions(not_duplicates=frozenset(row.not_duplicates), unlinked=row.unlinked),
            )
            for row in fetch(
                self._database, _UNJUDGED, {"repository": repository_id, "most": limit}
            )
        ]

    def group(self, repository_id: int, number: int, reader: int) -> Group:
        """An issue's group, less what the issue `reader` supplies."""
        with self._reading(repository_id) as db:
            return groups.read_group(db, number, reader)

    def members(self, repository_id: int, number: int) -> list[Member]:
        """The reports in an issue's group, oldest first."""
        with self._reading(repository_id) as db:
            return groups.members(db, number)

    @contextmanager
    def search(
        self, repository_id: int, subject: Subject, as_of: datetime | None = None
    ) -> Iterator[Search]:
        """A look-up of the issues that resemble a crash, which need not have been put."""
        with self._reading(repository_id) as db:
            yield Search(db, self._postings, subject, as_of)

    def numbers(self, repository_id: int, among: Collection[int] | None = None) -> set[int]:
        """The issues that the index holds."""
        query = sa.select(issues.c.number).filter_by(repository_id=repository_id)
        if among is not None:
            query = query.where(issues.c.number.in_(among))
        return {row.number for row in fetch(self._database, query)}

    def count(self, repository_id: int) -> int:
        query = sa.select(sa.func.count()).where(issues.c.repository_id == repository_id)
        return int(fetch(self._database, query)[0][0])

    def mark_duplicate(self, repository_id: int, number: int, original: int | None) -> None:
        """Record or withdraw GitHub's own mark. Neither issue need have been put."""
        with self._writing(repository_id) as db:
            set_mark(db, number, original)

    def completed_at(self, repository_id: int, number: int) -> datetime | None:
        """When an issue was closed, if that was as completed."""
        rows = fetch(self._database, _STATE, issue_parameters(repository_id, number))
        return rows[0].closed_at if rows and rows[0].state_reason in {None, "completed"} else None

    def set_released(self, repository_id: int, number: int, fix: Fix | None) -> bool:
        """Record the releases that hold what closed an issue. Whether that is news."""
        with self._writing(repository_id) as db:
            return set_released(db, number, fix)

    def duplicate_chain(self, repository_id: int, number: int) -> list[int]:
        """The issue's original, that one's original, and so on; never the issue itself."""
        with self._reading(repository_id) as db:
            return marks.chain(db, number)

    def remove(self, repository_id: int, number: int) -> None:
        """Forget an issue that was deleted or transferred."""
        with self._writing(repository_id) as db:
            self._writer.remove(db, number)

    def remove_repository(self, repository_id: int) -> None:
        with self._writing(repository_id) as db:
            for table in TABLES:
                db.connection.execute(table.delete().where(table.c.repository_id == repository_id))

    def reindex(
        self, repository_id: int, config: Config, limit: int, *, parser: Executor | None = None
    ) -> int:
        """Rebuild up to `limit` issues indexed by another parser or other settings; how many."""
        stale = sa.and_(
            issues.c.repository_id == repository_id, issues.c.version != version_of(config)
        )
        numbers = fetch(self._database, sa.select(issues.c.number).where(stale).limit(limit))
        stored = sa.select(issues, *reports.c["texts", "crash"]).join(reports, REPORT_OF_ISSUE)
        for (number,) in numbers:
            query = stored.where(stale, issues.c.number == number)
            for row in fetch(self._database, query):
                job = partial(rebuild, row._asdict(), config)
                rows = parser.submit(job).result() if parser else job()
                with self._writing(repository_id) as db:
                    # Or a decision that was made during the parsing would be overwritten.
                    if db.connection.execute(query).first() == row:
                        self._writer.write(db, rows)
        return len(numbers)

    @contextmanager
    def _reading(self, repository_id: int) -> Iterator[RepositoryConnection]:
        with reading(self._database) as connection:
            yield RepositoryConnection(connection, repository_id)

    @contextmanager
    def _writing(self, repository_id: int) -> Iterator[RepositoryConnection]:
        with exclusive(self._database, f"index {repository_id}") as connection:
            yield RepositoryConnection(connection, repository_id)
