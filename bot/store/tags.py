"""The labels, version, owners and file of each crash report, to list them and to filter by them."""

from collections.abc import Iterable, Mapping
from enum import StrEnum

import sqlalchemy as sa

from bot.store.database import Database, fetch, insert, writing
from bot.store.schema import AnyText, Id, issue_parameters, metadata, of_issue

MAX_LENGTH = 200


class Tag(StrEnum):
    """A kind of tag. Each has one writer, which replaces all of an issue's at once."""

    LABEL = "label"
    """As the index has it: people's."""
    OWN_LABEL = "own label"
    """As the bot's last run wanted it."""
    VERSION = "version"
    """An index on the issues' own column would draw SQLite away from their index by group."""
    OWNER = "owner"
    PLACE = "place"
    """The file that is likeliest to need the fix."""


tags = sa.Table(
    "report_tags",
    metadata,
    sa.Column("repository_id", Id, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("value", AnyText, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Index("report_tags_by_issue", "repository_id", "number", "kind", "value"),
    sqlite_with_rowid=False,
)

_OF_ISSUE = sa.select(*tags.c["kind", "value"]).where(of_issue(tags))


def set_tags(
    database: Database, repository_id: int, number: int, values: Mapping[Tag, Iterable[str]]
) -> None:
    """Replace an issue's tags of these kinds."""
    wanted = {(kind.value, text[:MAX_LENGTH]) for kind, texts in values.items() for text in texts}
    stored = fetch(database, _OF_ISSUE, issue_parameters(repository_id, number))
    if {(kind, text) for kind, text in stored if kind in values} == wanted:
        return
    issue = {"repository_id": repository_id, "number": number}
    with writing(database) as connection:
        connection.execute(tags.delete().filter_by(**issue).where(tags.c.kind.in_(values)))
        if rows := [issue | {"kind": kind, "value": text} for kind, text in wanted]:
            connection.execute(insert(database, tags).on_conflict_do_nothing(), rows)
