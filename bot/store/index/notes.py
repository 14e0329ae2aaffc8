"""Store what each issue's thread says about its group: a `/known`, a fix, a `/group close`."""

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.store.index.tables import RepositoryConnection, group_notes, issues
from bot.store.schema import of_issue
from bot.triage.groups.model import Notes

NO_NOTES = Notes()

_NOTES = TypeAdapter(Notes)
_OF_ISSUE = sa.select(group_notes.c.notes).where(of_issue(group_notes))
_GROUP_KEY = sa.select(issues.c.group_key).where(
    issues.c.repository_id == group_notes.c.repository_id, issues.c.number == group_notes.c.number
)
# Few issues have notes, so it is these that are scanned and not the group.
_OF_GROUP = sa.select(*group_notes.c["number", "notes"]).where(
    group_notes.c.repository_id == sa.bindparam("repository"),
    sa.func.coalesce(_GROUP_KEY.scalar_subquery(), "#" + sa.cast(group_notes.c.number, sa.Text))
    == sa.bindparam("key", type_=sa.Text),
)


def of(db: RepositoryConnection, number: int) -> Notes:
    stored = db.execute(_OF_ISSUE, issue=number).scalar()
    return _NOTES.validate_json(stored) if stored else NO_NOTES


def of_group(db: RepositoryConnection, key: str) -> dict[int, Notes]:
    """By issue. An original that holds no crash itself counts too."""
    rows = sorted(db.execute(_OF_GROUP, key=key))
    return {number: _NOTES.validate_json(stored) for number, stored in rows}


def put(db: RepositoryConnection, number: int, notes: Notes) -> None:
    db.execute(group_notes.delete().where(of_issue(group_notes)), issue=number)
    if notes != NO_NOTES:
        stored = _NOTES.dump_json(notes, exclude_defaults=True).decode()
        row = {"repository_id": db.repository_id, "number": number, "notes": stored}
        db.connection.execute(group_notes.insert(), row)
