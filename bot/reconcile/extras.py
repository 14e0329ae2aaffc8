"""Extras: findings that are too slow for the first comment, and are edited into it later.

Examining an issue puts a question to `Extras.ask`, and goes on with the answer or without. A job
of its own then answers the open questions, and the issue is reconciled again.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping

import sqlalchemy as sa

from bot.reconcile.api.reader import Reader
from bot.store.extras import Entry, Extras
from bot.store.links import Links

log = logging.getLogger(__name__)

Answerer = Callable[[Reader, Entry], Awaitable[str]]
"""Answers an entry's question, with "" if there is nothing to add. It may raise `NoAnswer`."""


class NoAnswer(Exception):
    """Why an extra cannot be had now. Its question stays open for the issue's next run."""

    def __init__(self, reason: str, *, is_temporary: bool = False) -> None:
        super().__init__(reason)
        self.is_temporary = is_temporary


class Answering:
    """Answers open questions, each by the answerer of its extra's name."""

    def __init__(self, engine: sa.Engine, answerers: Mapping[str, Answerer]) -> None:
        self._extras = Extras(engine)
        self._links = Links(engine)
        self._answerers = answerers
        self._failed: set[int] = set()

    def waiting(self, repository_id: int, *numbers: int | None) -> list[int]:
        """Those of the issues that have an open question."""
        issues = sorted(set(filter(None, numbers)))
        return [number for number in issues if self._open(repository_id, number)]

    async def answer_all(self, reader: Reader, *numbers: int | None) -> bool:
        """Answer here and now, for a run that has no queue. Whether any question was settled.

        What fails is not tried again in this run.
        """
        project, settled = reader.project, False
        for number in set(filter(None, numbers)) - self._failed:
            asked = await asyncio.to_thread(self._open, project.id, number)
            await self.answer(reader, number)
            left = await asyncio.to_thread(self._open, project.id, number)
            settled |= left != asked
            self._failed |= {number} if left else set()
        return settled

    async def answer(self, reader: Reader, number: int) -> bool:
        """Answer an issue's questions, and mark it for another visit. False to try again soon."""
        project, is_settled = reader.project, True
        for entry in await asyncio.to_thread(self._open, project.id, number):
            try:
                answer = await self._answerers[entry.name](reader, entry)
            except NoAnswer as reason:
                log.info("%s#%d goes without its %s: %s", project.name, number, entry.name, reason)
                is_settled &= not reason.is_temporary
            else:
                await asyncio.to_thread(self._store, project.id, entry._replace(answer=answer))
        return is_settled

    def _open(self, repository_id: int, number: int) -> list[Entry]:
        entries = self._extras.of(repository_id, number)
        return [each for each in entries if each.answer is None and each.name in self._answerers]

    def _store(self, repository_id: int, entry: Entry) -> None:
        self._extras.answer(repository_id, entry)
        if entry.answer:
            self._links.revisit(repository_id, [entry.number])
