"""What every run in a repository needs to know about it, kept for a few seconds."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from operator import attrgetter

import sqlalchemy as sa
from cachetools import TTLCache

from bot.github import Client
from bot.github.errors import Moved, NotFound
from bot.reconcile.api.payloads import Json
from bot.reconcile.configs import load_config, report_config_error
from bot.store.repositories import Repositories, StoredRepository
from bot.triage.config import Config
from bot.triage.state import Account, Project, RepositoryLabel

FRESH_SECONDS = 30.0
"""How long a project is cached: enough for a burst of issues, and a new config seems immediate."""
DELIVERY_DELAY = timedelta(minutes=10)
"""How long before we first heard of a repository we were installed, where nothing says when."""

_shared = attrgetter("name", "config_error", "installed_at")


@dataclass(slots=True)
class _Cached:
    installation_id: int
    project: Project
    labels: dict[str, RepositoryLabel] | None = None
    loaded_at: datetime = field(default_factory=lambda: datetime.now(UTC))


class Projects:
    """Loads repositories with their configs. With `report_errors`, it tells a config's author."""

    def __init__(
        self,
        engine: sa.Engine,
        *,
        dry_run: bool = False,
        start_in_dry_run: bool = False,
        report_errors: bool = False,
        fresh_seconds: float = FRESH_SECONDS,
    ) -> None:
        self._repositories = Repositories(engine)
        self._dry_run = dry_run
        self._start_in_dry_run = start_in_dry_run
        self._report_errors = report_errors
        self._reported: dict[int, str | None] = {}
        self._is_indexed: dict[int, bool] = {}
        self._recent: TTLCache[int, _Cached] = TTLCache(1000, fresh_seconds)

    async def get(self, client: Client, repository_id: int, name: str | None = None) -> Project:
        """A recent load. `name` is a hint. Raises `NotFound` if the client cannot reach it."""
        cached = self._recent.get(repository_id)
        if cached and cached.installation_id == client.installation_id:
            # Another process may have seen a new config, or a rename that frees the old name.
            known = await asyncio.to_thread(self._repositories.get, repository_id)
            project = cached.project
            if (
                known
                and _shared(known) == _shared(project)
                and name in {None, known.name}
                and project.dry_run == self._is_dry(known, project.config)
            ):
                return cached.project
        return await self.load(client, repository_id, name)

    async def load(self, client: Client, repository_id: int, name: str | None = None) -> Project:
        """Like `get`, but always from GitHub."""
        known = await asyncio.to_thread(self._repositories.get, repository_id)
        found = await _find(client, repository_id, name, known.name if known else None)
        place = (client.installation_id, found["full_name"])
        if known is None or (known.installation_id, known.name) != place:
            since = datetime.now(UTC) - DELIVERY_DELAY
            known = await asyncio.to_thread(self._repositories.record, repository_id, *place, since)
        config, known = await load_config(client, self._repositories, known)
        project = Project(
            config,
            known.id,
            known.name,
            known.installed_at,
            Account(await client.bot_login(), is_shared=client.installation_id == 0),
            known.config_error,
            known.awaits_config,
            dry_run=self._is_dry(known, config),
            is_archived=bool(found.get("archived")),
            is_private=bool(found.get("private")),
            has_issues=found.get("has_issues", True),
            url=found.get("html_url") or "",
            size=(found.get("size") or 0) * 1024,
            is_indexed=self._is_indexed.get(known.id, known.backfilled_at is not None),
        )
        is_news = project.config_error != self._reported.get(project.id)
        if self._report_errors and project.config_error and is_news and not project.dry_run:
            await report_config_error(client, project)
        self._reported[project.id] = project.config_error
        self._recent[repository_id] = _Cached(client.installation_id, project)
        return project

    def set_indexed(self, repository_id: int, is_indexed: bool) -> None:
        """Say whether the index is whole now, which the last backfill of a cached one cannot."""
        self._is_indexed[repository_id] = is_indexed
        if cached := self._recent.get(repository_id):
            cached.project = replace(cached.project, is_indexed=is_indexed)

    def loaded_at(self, project: Project) -> datetime:
        """When a project was loaded, or the earliest that it can have been."""
        cached = self._recent.get(project.id)
        return cached.loaded_at if cached else datetime.now(UTC) - timedelta(seconds=FRESH_SECONDS)

    async def labels(self, client: Client, project: Project) -> dict[str, RepositoryLabel]:
        """The repository's labels by case-folded name, kept as long as the project is."""
        cached = self._recent.get(project.id) or _Cached(client.installation_id, project)
        if cached.labels is None:
            found = client.items("/repos/{+repo}/labels?per_page=100", {"repo": project.name})
            labels = [RepositoryLabel(e["name"], bool(e.get("archived_at"))) async for e in found]
            cached.labels = {label.name.casefold(): label for label in labels}
        return cached.labels

    def forget_labels(self, project: Project) -> None:
        if cached := self._recent.get(project.id):
            cached.labels = None

    def _is_dry(self, repository: StoredRepository, config: Config) -> bool:
        is_on_trial = self._start_in_dry_run and not repository.is_live
        return self._dry_run or config.dry_run or is_on_trial


async def _find(client: Client, repository_id: int, *names: str | None) -> Json:
    for name in dict.fromkeys(filter(None, names)):
        with suppress(NotFound, Moved):
            found: Json = await client.get("/repos/{+repo}", {"repo": name})
            if found["id"] == repository_id:  # Another repository may have taken an old name.
                return found
    # The last resort, since GitHub redirects to this route but does not document it.
    by_id: Json = await client.get("/repositories/{id}", {"id": repository_id})
    return by_id
