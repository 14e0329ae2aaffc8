"""Answers the questions that need a repository's clone: a crash's source, and a fix's releases."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.children import ChildDied, ChildExecutor
from bot.reconcile.api.graphql import closing_commit
from bot.reconcile.api.reader import Reader
from bot.reconcile.extras import Answerer, NoAnswer
from bot.source import child
from bot.source.clones import READ_SECONDS, Clones, Remote, Unreachable
from bot.source.git import SourceError
from bot.source.releases import fixed_in
from bot.source.repository import Repository
from bot.store.extras import Entry, Extras
from bot.store.index.crashes import CrashIndex
from bot.store.links import Links
from bot.store.repositories import Repositories
from bot.triage.groups.model import Fix
from bot.triage.source.question import FIX, SOURCE

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Closing:
    """The answer to a question about a fix. Stored: add a key, rename none."""

    commit: str
    tags: str = ""
    """A digest of the tags that were last searched for the commit."""


_CLOSING = TypeAdapter(_Closing)


class SourceAnswers:
    """Clones from the website at `site`. A `checkout` of the one repository may stand in."""

    def __init__(
        self, engine: sa.Engine, clones: Clones, site: str, checkout: Path | None = None
    ) -> None:
        self._extras = Extras(engine)
        self._index = CrashIndex(engine)
        self._links = Links(engine)
        self._clones = clones
        self._site = site
        self._checkout = checkout
        # Of its own, so that a long fetch takes no thread from triage.
        self._threads = ThreadPoolExecutor(thread_name_prefix="git")
        self._child = ChildExecutor(2, time_limit=READ_SECONDS * 2, name="the look-up")

    def close(self) -> None:
        self._clones.close()
        self._child.shutdown()

    @property
    def answerers(self) -> dict[str, Answerer]:
        return {SOURCE: self._source, FIX: self._fix} if self._clones.budget else {}

    def has_fixes(self, repository_id: int) -> bool:
        return any(entry.answer for entry in self._extras.named(repository_id, FIX))

    async def follow_releases(self, reader: Reader) -> None:
        """Look for the known fixes in any releases that have been tagged since."""
        entries = await asyncio.to_thread(self._extras.named, reader.project.id, FIX)
        closings = {each: _CLOSING.validate_json(each.answer) for each in entries if each.answer}
        try:
            if closings and self._clones.budget and reader.project.config.source:
                await self._run(reader, lambda remote: self._follow(remote, closings))
        except NoAnswer as reason:
            log.info("cannot read the releases of %s: %s", reader.project.name, reason)

    async def _source(self, reader: Reader, entry: Entry) -> str:
        def answer(remote: Remote) -> str:
            with self._opened(remote) as repository:
                asked = repository.git.directory, entry.question, READ_SECONDS
                found = self._child.submit(child.answer, *asked).result()
            if isinstance(found, SourceError):
                raise found
            return found

        return await self._run(reader, answer)

    async def _fix(self, reader: Reader, entry: Entry) -> str:
        commit = await closing_commit(reader.client, reader.project.name, entry.number)
        if commit is None:
            return ""

        def answer(remote: Remote) -> str:
            closing = _Closing(commit, self._clones.tags_digest(remote))
            with self._opened(remote) as repository:
                self._record(remote.id, entry, fixed_in(repository, commit))
            return _CLOSING.dump_json(closing).decode()

        return await self._run(reader, answer)

    def _follow(self, remote: Remote, closings: dict[Entry, _Closing]) -> None:
        tags = self._clones.tags_digest(remote)
        if stale := {entry: each for entry, each in closings.items() if each.tags != tags}:
            with self._opened(remote) as repository:
                for entry, closing in stale.items():
                    # Each gets the whole of a report's time.
                    versions = fixed_in(repository.renewed(READ_SECONDS), closing.commit)
                    if self._record(remote.id, entry, versions):
                        self._links.revisit(remote.id, [entry.number])
                    answer = _CLOSING.dump_json(replace(closing, tags=tags)).decode()
                    self._extras.answer(remote.id, entry._replace(answer=answer))

    def _record(self, repository_id: int, entry: Entry, versions: tuple[str, ...]) -> bool:
        fix = Fix(entry.number, datetime.fromisoformat(entry.question), versions)
        return self._index.set_released(repository_id, entry.number, fix if versions else None)

    @contextmanager
    def _opened(self, remote: Remote) -> Iterator[Repository]:
        """A whole checkout, else a clone, else what a shallow checkout has."""
        checkout = Repository.open(self._checkout, READ_SECONDS) if self._checkout else None
        if checkout and (checkout.is_whole() or remote.size > self._clones.budget):
            yield checkout
        else:
            with self._clones.fetched(remote) as clone:
                yield clone

    async def _run(self, reader: Reader, work: Callable[[Remote], T]) -> T:
        project = reader.project
        url = f"{self._site}/{project.name}.git"
        remote = Remote(project.id, url, await reader.client.token(), project.size)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, remote)
        except (ChildDied, SourceError) as error:
            raise NoAnswer(str(error), is_temporary=isinstance(error, Unreachable)) from None


def remove_abandoned_clones(engine: sa.Engine, clones: Clones) -> None:
    """Delete this machine's clones of the repositories that the App is no longer installed on."""
    for repository_id in clones.ids():
        if Repositories(engine).get(repository_id) is None:
            clones.remove(repository_id)
