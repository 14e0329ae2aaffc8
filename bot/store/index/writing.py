"""Write one issue to the index, and mend its postings and its group in the same transaction."""

from collections.abc import Collection
from dataclasses import replace

import sqlalchemy as sa

from bot.store.database import Database, Row, upsert
from bot.store.index import grouping, notes, revisits, summaries
from bot.store.index.entries import IndexRows
from bot.store.index.search import StoredReport, stored_report
from bot.store.index.tables import (
    RepositoryConnection,
    duplicate_marks,
    group_notes,
    issues,
    reports,
)
from bot.store.index.terms import Postings
from bot.store.schema import of_issue
from bot.store.tags import Tag, set_tags
from bot.triage.groups.model import Fix, Notes

_STORED = issues.select().where(of_issue(issues))
_MARK = sa.select(duplicate_marks.c.original).where(of_issue(duplicate_marks))
_SHOWN = ("title", "signature", "message")
"""What a link to an issue shows of it, or rests on."""
_JUDGED_BY = ("signature", "message", "ignored", "not_duplicates", "unlinked", "version")
"""What a report's place in its group rests on."""
_PLACE = ("joined_to", "own_group_key", "group_key", "duplicate_of")


class Writer:
    """Every change to indexed issues. The caller holds the repository's lock."""

    def __init__(self, database: Database, postings: Postings) -> None:
        self._postings = postings
        self._add_to_summary = summaries.add_statement(database)
        self._upsert = {table: upsert(database, table) for table in (issues, reports)}

    def put(self, db: RepositoryConnection, rows: IndexRows) -> None:
        """Store an issue, and have those that link it revisited if they show what has changed."""
        if (old := self.write(db, rows)) is None:
            return
        new = db.execute(_STORED, issue=rows.number).one()
        if _differs(old, new, _SHOWN):
            revisits.linking(db, rows.number)
        elif (old.closed_at is None) != (new.closed_at is None):
            revisits.open_linking(db, rows.number)

    def write(self, db: RepositoryConnection, rows: IndexRows) -> Row | None:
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

    def remove(self, db: RepositoryConnection, number: int) -> None:
        before = summaries.membership(db, number)
        self._replace_postings(db, number, stored_report(db, number), None)
        _delete(db, number, issues, reports, duplicate_marks, group_notes)
        grouping.unjudge(db, grouping.followers(db, number))
        _regroup(db, number, before)
        revisits.linking(db, number)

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


def set_mark(db: RepositoryConnection, number: int, original: int | None) -> None:
    if db.execute(_MARK, issue=number).scalar() == original:
        return
    _delete(db, number, duplicate_marks)
    if original is not None:
        mark = {"repository_id": db.repository_id, "number": number, "original": original}
        db.connection.execute(duplicate_marks.insert(), mark)
    _regroup(db, number, summaries.membership(db, number))


def set_released(db: RepositoryConnection, number: int, fix: Fix | None) -> bool:
    stored, old = db.execute(_STORED, issue=number).first(), notes.of(db, number)
    if not stored or fix == old.released or (fix and fix.at != stored.closed_at):
        return False
    _change_notes(db, number, old, replace(old, released=fix))
    return True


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
