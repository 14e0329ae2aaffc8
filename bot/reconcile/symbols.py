"""Answers the question of a stripped report's names, and again when new debug files appear."""

import asyncio
import logging
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from itertools import filterfalse, islice

import sqlalchemy as sa
from yarl import URL

from bot.crash.model import Names
from bot.reconcile.api.reader import Reader
from bot.reconcile.extras import Answerer, NoAnswer
from bot.store.extras import Entry, Extras
from bot.store.links import Links
from bot.store.repositories import Repositories
from bot.symbols import NOT_INSTALLED, Unusable, is_installed
from bot.symbols.cache import Cache
from bot.symbols.finding import Source, download_limits
from bot.symbols.finding.releases import ASSET_HOST, ReleaseAssets, repository_of
from bot.symbols.limits import MB
from bot.symbols.query import SYMBOLS, Query, dump_names, load_names
from bot.symbols.reader import Reader as FileReader
from bot.symbols.settings import SymbolSettings
from bot.symbols.sources import sources_of
from bot.symbols.symbolizer import Outcome, symbolize
from bot.triage.comment.escape import printable

log = logging.getLogger(__name__)

MAX_RETRIED = 500
"""How many of a repository's newest reports are looked up again when its sources change."""
_SEEN = 0, "symbol sources"
"""The entry whose question is the state of a repository's sources, and is answered once tried."""


class SymbolAnswers:
    """Looks in a repository's own release assets, and then in what the operator grants it."""

    def __init__(
        self, engine: sa.Engine, settings: SymbolSettings, github_hosts: Sequence[str]
    ) -> None:
        self._extras, self._links = Extras(engine), Links(engine)
        self._settings = settings
        self._hosts = [
            URL(h if "://" in h else f"https://{h}") for h in (ASSET_HOST, *github_hosts)
        ]
        self._granted: dict[tuple[str, ...], Sequence[Source]] = {}

    @property
    def answerers(self) -> dict[str, Answerer]:
        return {SYMBOLS: self._answer}

    def close(self) -> None:
        if "_files" in vars(self):
            self._files.close()

    def has_questions(self, repository_id: int) -> bool:
        return self._extras.has_any(repository_id, SYMBOLS)

    def sources(self, reader: Reader) -> list[Source]:
        project, limits = reader.project, self._settings.symbol_limits
        names = tuple(self._settings.symbol_sources_of(project.name))
        if names not in self._granted:
            self._granted[names] = sources_of(names, limits)
        if not project.config.symbols.release_assets:
            return list(self._granted[names])
        assets = ReleaseAssets(reader.client, project, self._hosts, download_limits(limits))
        return [assets, *self._granted[names]]

    async def follow_sources(self, reader: Reader) -> None:
        """Look again for the reports whose names are not final, if there is anything new."""
        repository_id, sources = reader.project.id, self.sources(reader)
        if not (sources and is_installed()):
            return
        state = sha256("\n".join([await _state_of(each) for each in sources]).encode()).hexdigest()
        for entry in await asyncio.to_thread(self._due, repository_id, state):
            outcome = await self._look_up(reader, entry, sources)
            await asyncio.to_thread(self._update, repository_id, entry, outcome)
        # A temporary failure has withdrawn this question, so that the next round tries again.
        await asyncio.to_thread(self._extras.answer, repository_id, Entry(*_SEEN, state, "tried"))

    @cached_property
    def _files(self) -> FileReader:
        return FileReader(self._settings.symbol_cache, self._settings.symbol_limits)

    async def _answer(self, reader: Reader, entry: Entry) -> str:
        if not (sources := self.sources(reader)):
            return ""
        if not is_installed():
            log.warning(
                "%s#%d goes without names: %s", reader.project.name, entry.number, NOT_INSTALLED
            )
            return ""
        outcome = await self._look_up(reader, entry, sources)
        if outcome.should_retry and not outcome.names:
            raise NoAnswer("a source of debug files failed", is_temporary=True)
        return dump_names(outcome.names)

    async def _look_up(self, reader: Reader, entry: Entry, sources: Sequence[Source]) -> Outcome:
        project = reader.project
        outcome = await symbolize(Query.load(entry.question), sources, self._files)
        for problem in dict.fromkeys(outcome.problems):
            log.warning("%s#%d: %s", project.name, entry.number, printable(problem))
        if outcome.should_retry:
            await asyncio.to_thread(self._extras.ask, project.id, *_SEEN, None)
        return outcome

    def _due(self, repository_id: int, state: str) -> list[Entry]:
        """The entries to look up, newest first. A backfill leaves some that no job will answer."""
        is_tried = self._extras.ask(repository_id, *_SEEN, state)
        entries = self._extras.named(repository_id, SYMBOLS, only_open=bool(is_tried))
        return list(islice(filterfalse(_is_final, reversed(entries)), MAX_RETRIED))

    def _update(self, repository_id: int, entry: Entry, outcome: Outcome) -> None:
        """Store what a second look found, unless it has only lost sight of a file."""
        old, new = load_names(entry.answer), outcome.names
        is_less = old is not None and len(new.frames if new else ()) < len(old.frames)
        if old and is_less and (outcome.should_retry or _is_proven(old)):
            return
        self._extras.answer(repository_id, entry._replace(answer=dump_names(new)))
        if new != old:
            self._links.revisit(repository_id, [entry.number])


async def _state_of(source: Source) -> str:
    try:
        return f"{source} {await source.state()}"
    except Unusable:
        return f"{source} fails"


def _is_proven(names: Names) -> bool:
    """Whether names rest on build ids. Others go with their file, which may have been wrong."""
    return not any(origin.platform for origin in names.origins)


def _is_final(entry: Entry) -> bool:
    """Whether no other debug file could improve on an answer."""
    if not (names := load_names(entry.answer)):
        return False
    own = (module for module in Query.load(entry.question).modules if not module.is_system)
    calls = (names.frames.get(call.key, ()) for module in own for call in module.calls[:1])
    return _is_proven(names) and all(any(frame.line for frame in each) for each in calls)


def remove_abandoned_symbols(engine: sa.Engine, settings: SymbolSettings) -> None:
    """Delete this machine's copies of the assets of repositories that the App has left."""
    cache = Cache(settings.symbol_cache, settings.symbol_cache_mb * MB)
    for scope in cache.scopes():
        repository_id = repository_of(scope)
        if repository_id is not None and Repositories(engine).get(repository_id) is None:
            cache.drop(scope)
