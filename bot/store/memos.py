"""What the bot remembers of an issue between runs. Losing it loses no one's decision."""

from dataclasses import dataclass

import sqlalchemy as sa

from bot.store.database import upsert
from bot.store.schema import Id, metadata, of_issue
from bot.triage.commands.receipts import Receipt, dump_receipts, load_receipts

memos = sa.Table(
    "memos",
    metadata,
    sa.Column("repository_id", Id, primary_key=True, autoincrement=False),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("receipts", sa.Text, nullable=False),
    sa.Column("comment_digest", sa.Text),
)
_OF_ISSUE = memos.select().where(of_issue(memos))


@dataclass(frozen=True, slots=True)
class Memo:
    receipts: tuple[Receipt, ...] = ()
    """They spare a request for each command comment's reactions, and outlast its edits."""
    comment_digest: str | None = None
    """Of the text that we left on the issue. If that is gone, a person deleted it."""


class Memos:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._upsert = upsert(engine, memos)

    def get(self, repository_id: int, number: int) -> Memo:
        issue = {"repository": repository_id, "issue": number}
        with self._engine.connect() as connection:
            row = connection.execute(_OF_ISSUE, issue).first()
        return Memo(load_receipts(row.receipts), row.comment_digest) if row else Memo()

    def put(self, repository_id: int, number: int, memo: Memo) -> None:
        values = {"receipts": dump_receipts(memo.receipts), "comment_digest": memo.comment_digest}
        key = {"repository_id": repository_id, "number": number}
        with self._engine.begin() as connection:
            connection.execute(self._upsert, key | values)

    def remove(self, repository_id: int, number: int | None = None) -> None:
        """Forget an issue, or without a number the whole repository."""
        statement = memos.delete().filter_by(repository_id=repository_id)
        with self._engine.begin() as connection:
            connection.execute(statement if number is None else statement.filter_by(number=number))
