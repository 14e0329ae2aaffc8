"""The labels and owners of each crash report, in a table that can be filtered by them."""

from collections.abc import Iterable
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
    OWNER = "owner"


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

_THESE = of_issue(tags) & (tags.c.kind == sa.bindparam("tag"))
_VALUES = sa.select(tags.c.value).where(_THESE)


def set_tags(
    database: Database, repository_id: int, number: int, kind: Tag, values: Iterable[str]
) -> None:
    wanted = {value[:MAX_LENGTH] for value in values}
    these = {**issue_parameters(repository_id, number), "tag": kind.value}
    if {row.value for row in fetch(database, _VALUES, these)} == wanted:
        return
    key = {"repository_id": repository_id, "number": number, "kind": kind.value}
    with writing(database) as connection:
        connection.execute(tags.delete().where(_THESE), these)
        if wanted:
            rows = [key | {"value": value} for value in wanted]
            connection.execute(insert(database, tags).on_conflict_do_nothing(), rows)
