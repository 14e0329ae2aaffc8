"""What each issue has asked of an extra, such as the source or debug files, and the answers.

Triage only looks here, so no extra can hold it up. `bot.reconcile.extras` does the answering.
"""

from typing import NamedTuple

import sqlalchemy as sa

from bot.store.database import execute, fetch, upsert
from bot.store.schema import AnyText, issue_parameters, key_columns, metadata, of_issue

extras = sa.Table(
    "extras",
    metadata,
    *key_columns("number"),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("question", AnyText, nullable=False),
    sa.Column("answer", AnyText),
)
_ENTRIES = sa.select(*extras.c["number", "name", "question", "answer"])
_OF_ISSUE = _ENTRIES.where(of_issue(extras))


class Entry(NamedTuple):
    number: int
    name: str
    """The extra's."""
    question: str
    """All that the answer depends on in the issue, so that an edit outdates it."""
    answer: str | None
    """None until there is one. Empty where the extra has nothing to add."""


class Extras:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._upsert = upsert(engine, extras)

    def ask(self, repository_id: int, number: int, name: str, question: str | None) -> str | None:
        """The answer, if there is one yet. A question replaces the last, and None withdraws it."""
        entry = next((each for each in self.of(repository_id, number) if each.name == name), None)
        key = {"repository_id": repository_id, "number": number, "name": name}
        if entry and entry.question == question:
            return entry.answer
        if question is not None:
            execute(self._engine, self._upsert, key | {"question": question, "answer": None})
        elif entry:
            execute(self._engine, extras.delete().filter_by(**key))
        return None

    def answer(self, repository_id: int, entry: Entry) -> None:
        """Store an entry's answer, unless its question has changed meanwhile."""
        asked = {"number": entry.number, "name": entry.name, "question": entry.question}
        update = extras.update().filter_by(repository_id=repository_id, **asked)
        execute(self._engine, update.values(answer=entry.answer))

    def of(self, repository_id: int, number: int) -> list[Entry]:
        rows = fetch(self._engine, _OF_ISSUE, issue_parameters(repository_id, number))
        return [Entry(*row) for row in rows]

    def has_any(self, repository_id: int, name: str) -> bool:
        query = sa.select(extras.c.number).filter_by(repository_id=repository_id, name=name)
        return bool(fetch(self._engine, query.limit(1)))

    def named(self, repository_id: int, name: str, *, only_open: bool = False) -> list[Entry]:
        """All that a repository's issues have asked of one extra."""
        query = _ENTRIES.filter_by(repository_id=repository_id, name=name)
        if only_open:
            query = query.where(extras.c.answer.is_(None))
        return [Entry(*row) for row in fetch(self._engine, query.order_by(extras.c.number))]
