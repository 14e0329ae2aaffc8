"""Each repository's issues, indexed so that a new crash finds the earlier ones like it."""

from collections.abc import Collection, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial

import sqlalchemy as sa

from bot.crash.model import Crash
from bot.store.database import Database, Row, exclusive, fetch, reading, upsert
from bot.store.index import grouping, groups, marks, notes, revisits, summaries
from bot.store.index.entries import IndexedIssue, IndexRows, load_crash, rebuild, version_of
from bot.store.index.search import Search, StoredReport, stored_report
from bot.store.index.tables import (
    REPORT_OF_ISSUE,
    TABLES,
    RepositoryConnection,
    duplicate_marks,
    group_notes,
    issues,
    reports,
)
from bot.store.index.terms import Postings
from bot.store.schema import issue_parameters, of_issue
from bot.store.tags import Tag, set_tags
from bot.triage.config import Config
from bot.triage.decisions import Decisions
from bot.triage.groups.model import Details, Fix, Group, Member, Notes
from bot.triage.matching.profile import Profile
from bot.triage.matching.reports import Subject
from bot.triage.thread import Thread

_UNDECIDED = Decisions()
_STORED = issues.select().where(of_issue(issues))
_MARK = sa.select(duplicate_marks.c.original).where(of_issue(duplicate_marks))
_SHOWN = ("title", "signature", "message")
"""What a link to an issue shows of it, or rests on."""
_JUDGED_BY = ("signature", "message", "ignored", "not_duplicates", "unlinked", "version")
"""What a report's place in its group rests on."""
_PLACE = ("joined_to", "own_group_key", "group_key", "duplicate_of")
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
        self._add_to_summary = summaries.add_statement(database)
        self._upsert = {table: upsert(database, table) for table in (issues, reports)}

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
            old = self._write(db, rows)
            if old and _differs(old, db.execute(_STORED, issue=thread.number).one(), _SHOWN):
                revisits.linking(db, thread.number)

    def write(self, repository_id: int, rows: IndexRows) -> None:
        """Store rows that were built elsewhere, as a replay's child process does."""
        with self._writing(repository_id) as db:
            self._write(db, rows)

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
        with reading(self._database) as connection:
            return groups.read_group(
                RepositoryConnection(connection, repository_id), number, reader
            )

    def members(self, repository_id: int, number: int) -> list[Member]:
        """The reports in an issue's group, oldest first."""
        with reading(self._database) as connection:
            return groups.members(RepositoryConnection(connection, repository_id), number)

    @contextmanager
    def search(
        self, repository_id: int, subject: Subject, as_of: datetime | None = None
    ) -> Iterator[Search]:
        """A look-up of the issues that resemble a crash, which need not have been put."""
        with reading(self._database) as connection:
            db = RepositoryConnection(connection, repository_id)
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
            if db.execute(_MARK, issue=number).scalar() == original:
                return
            _delete(db, number, duplicate_marks)
            if original is not None:
                mark = {"repository_id": repository_id, "number": number, "original": original}
                db.connection.execute(duplicate_marks.insert(), mark)
            _regroup(db, number, summaries.membership(db, number))

    def completed_at(self, repository_id: int, number: int) -> datetime | None:
        """When an issue was closed, if that was as completed."""
        rows = fetch(self._database, _STORED, issue_parameters(repository_id, number))
        return rows[0].closed_at if rows and rows[0].state_reason in {None, "completed"} else None

    def set_released(self, repository_id: int, number: int, fix: Fix | None) -> bool:
        """Record the releases that hold what closed an issue. Whether that is news."""
        with self._writing(repository_id) as db:
            stored, old = db.execute(_STORED, issue=number).first(), notes.of(db, number)
            if not stored or fix == old.released or (fix and fix.at != stored.closed_at):
                return False
            _change_notes(db, number, old, replace(old, released=fix))
            return True

    def duplicate_chain(self, repository_id: int, number: int) -> list[int]:
        """The issue's original, that one's original, and so on; never the issue itself."""
        with reading(self._database) as connection:
            return marks.chain(RepositoryConnection(connection, repository_id), number)

    def remove(self, repository_id: int, number: int) -> None:
        """Forget an issue that was deleted or transferred."""
        with self._writing(repository_id) as db:
            before = summaries.membership(db, number)
            old = stored_report(db, number)
            self._replace_postings(db, number, old, None)
            _delete(db, number, issues, reports, duplicate_marks, group_notes)
            grouping.unjudge(db, grouping.followers(db, number))
            _regroup(db, number, before)
            revisits.linking(db, number)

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
                        self._write(db, rows)
        return len(numbers)

    @contextmanager
    def _writing(self, repository_id: int) -> Iterator[RepositoryConnection]:
        with exclusive(self._database, f"index {repository_id}") as connection:
            yield RepositoryConnection(connection, repository_id)

    def _write(self, db: RepositoryConnection, rows: IndexRows) -> Row | None:
        """Store an issue and mend its group. Returns its former row."""
        number, key = rows.number, {"repository_id": db.repository_id}
        stored = db.execute(_STORED, issue=number).first()
        before = summaries.membership(db, number) if stored else None
        old = stored_report(db, number) if stored else None
        new = StoredReport(rows.profile, rows.learned_labels) if rows.profile else None
        self._replace_postings(db, number, old, new)
        place = {name: getattr(stored, name) for name in _PLACE} if stored else {}
        db.connection.execute(self._upsert[issues], key | rows.issue_row | place)
        db.connection.execute(self._upsert[reports], key | rows.report_row)
        if stored or rows.labels or rows.version:
            tagged = {Tag.LABEL: rows.labels, Tag.VERSION: (rows.version,) if rows.version else ()}
            set_tags(db.connection, db.repository_id, number, tagged)
        if stored:
            _mend(db, stored, before, rows)
        else:
            if new:
                db.execute(self._add_to_summary, issue=number)
            if grouping.has_marks(db, number):
                _regroup(db, number, summaries.membership(db, number))
        old_notes = notes.of(db, number) if stored else notes.NO_NOTES
        new_notes, released = rows.notes or old_notes, old_notes.released
        if released and released.at == rows.issue_row["closed_at"]:
            new_notes = replace(new_notes, released=released)
        elif new_notes.released:
            new_notes = replace(new_notes, released=None)
        if new_notes != old_notes:
            _change_notes(db, number, old_notes, new_notes)
        return stored

    def _replace_postings(
        self,
        db: RepositoryConnection,
        number: int,
        old: StoredReport | None,
        new: StoredReport | None,
    ) -> None:
        """Replace what one report adds to the postings and counts with what the other adds."""
        if old == new:
            return
        held = [report.profile.terms if report else frozenset() for report in (old, new)]
        self._postings.replace(db, number, *held)
        for report, step in ((old, -1), (new, 1)):
            if report:
                areas, labels = report.profile.label_terms, report.counted_labels
                self._postings.count_labels(db, areas, labels, step)


def _mend(db: RepositoryConnection, old: Row, before: Row | None, rows: IndexRows) -> None:
    """Mend the groups after a change to an issue, whose row still has its former place."""
    number, new = old.number, db.execute(_STORED, issue=old.number).one()
    if _differs(old, new, _JUDGED_BY):
        unplaced = {"joined_to": None, "own_group_key": rows.issue_row["own_group_key"]}
        db.execute(issues.update().where(of_issue(issues)).values(unplaced), issue=number)
        if _differs(old, new, ("signature", "message")):
            grouping.unjudge(db, grouping.followers(db, number))
    # A later report that this one is told apart from may have joined it.
    told_apart = set(old.not_duplicates) ^ set(new.not_duplicates)
    grouping.unjudge(db, sorted(each for each in told_apart if each > number))
    if _differs(old, new, (*_JUDGED_BY, "commanded_duplicate_of")):
        _regroup(db, number, before)
    else:
        summaries.recount(db, summaries.changed_groups(db, number, before))
    if new.joined_to and old.supplies != new.supplies:
        revisits.waiting_for(db, number)


def _regroup(db: RepositoryConnection, number: int, before: Row | None) -> None:
    """Place an issue anew. Its groups are recounted even if it stays: it may be their original."""
    changed = grouping.regroup(db, number)
    own = before and before.group_key, grouping.group_key(db, number)
    summaries.recount(db, changed.union(key for key in own if key))


def _change_notes(db: RepositoryConnection, number: int, old: Notes, new: Notes) -> None:
    notes.put(db, number, new)
    key = grouping.group_key(db, number) or f"#{number}"
    summaries.recount(db, [key])
    if (old.known, old.fix, old.released) != (new.known, new.fix, new.released):
        revisits.open_members(db, key, number)
    if new.bulk and new.bulk != old.bulk and not new.bulk.is_over:
        revisits.these(db, new.bulk.members)


def _differs(old: Row, new: Row, columns: Collection[str]) -> bool:
    return any(getattr(old, name) != getattr(new, name) for name in columns)


def _delete(db: RepositoryConnection, number: int, *tables: sa.Table) -> None:
    for table in tables:
        db.execute(table.delete().where(of_issue(table)), issue=number)
