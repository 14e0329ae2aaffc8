"""Follow installations and their repositories, and delete what is no longer ours to keep."""

import asyncio
import logging
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.github import GitHub
from bot.github.errors import Forbidden, NotFound, Suspended, Uninstalled
from bot.reconcile.api.payloads import Json, time_from
from bot.reconcile.projects import DELIVERY_DELAY
from bot.store.activity import activity, open_requests
from bot.store.explanations import explanations
from bot.store.extras import extras
from bot.store.index.crashes import CrashIndex
from bot.store.links import links, revisits
from bot.store.memos import memos
from bot.store.repositories import Repositories
from bot.store.tags import tags
from bot.store.timers import timers

log = logging.getLogger(__name__)

_OF_ISSUES = (activity, open_requests, explanations, extras, tags, memos, links, revisits, timers)


async def admit_repository(
    github: GitHub,
    engine: sa.Engine,
    installation_id: int,
    repository_id: int,
    name: str,
    heard_at: datetime | None = None,
) -> list[int]:
    """Like `sync_installation`, but only if a delivery names a repository that is new to us.

    `heard_at` is when the delivery came, by which time we must have been installed.
    """
    repositories, unindexed = Repositories(engine), []
    known = await asyncio.to_thread(repositories.get, repository_id)
    if not known or known.installation_id != installation_id:
        unindexed = await sync_installation(github, engine, installation_id, {repository_id: name})
        known = await asyncio.to_thread(repositories.get, repository_id)
    if known and heard_at and known.installed_at > heard_at:
        since = heard_at - DELIVERY_DELAY
        await asyncio.to_thread(repositories.update, repository_id, installed_at=since)
    return unindexed


def forget_issue(engine: sa.Engine, repository_id: int, number: int) -> None:
    """Delete all that is stored of an issue, and have the issues that link it visited again."""
    CrashIndex(engine).remove(repository_id, number)
    _delete(engine, repository_id=repository_id, number=number)


def forget_repository(engine: sa.Engine, repository_id: int) -> None:
    CrashIndex(engine).remove_repository(repository_id)
    _delete(engine, repository_id=repository_id)
    # Last, so that a run that is cut short leaves the row by which the next one finds the rest.
    Repositories(engine).remove(repository_id)


def _delete(engine: sa.Engine, **key: int) -> None:
    with engine.begin() as connection:
        for table in _OF_ISSUES:
            connection.execute(table.delete().filter_by(**key))


def _forget_installation(engine: sa.Engine, installation_id: int, app_id: int) -> None:
    for repository in Repositories(engine).of_installation(installation_id):
        if repository.app_id in {app_id, None}:
            forget_repository(engine, repository.id)
            log.info("uninstalled from %s: deleted what was stored for it", repository.name)
        else:  # No App can see another's installations.
            log.warning("%s is kept: it was stored for App %d", repository.name, repository.app_id)


async def sync_installation(
    github: GitHub, engine: sa.Engine, installation_id: int, named: dict[int, str] | None = None
) -> list[int]:
    """Make the stored repositories match GitHub's. Returns the ids of those to backfill.

    `named` holds those that a delivery named, for a server that does not list them.
    """
    # Read first: a repository that another job records meanwhile must not look removed.
    repositories = Repositories(engine)
    known = await asyncio.to_thread(repositories.of_installation, installation_id)
    installation = await _read_installation(github, installation_id)
    try:
        listed = await _list_repositories(github, installation_id)
    except Uninstalled:
        app = await github.authenticate()
        if installation is None:
            await asyncio.to_thread(_forget_installation, engine, installation_id, app["id"])
        return []
    except Suspended as reason:
        log.warning("%s: nothing to do until it is resumed", reason)
        return []
    if listed is not None:
        for repository in (each for each in known if each.id not in listed):
            await asyncio.to_thread(forget_repository, engine, repository.id)
            log.info("%s left the installation: deleted what was stored for it", repository.name)
    names = (named or {}) if listed is None else listed
    since = _installed_at(installation, is_first_sight=not known)
    app_id = installation.get("app_id") if installation else None
    return await asyncio.to_thread(_record, repositories, installation_id, app_id, names, since)


async def _read_installation(github: GitHub, installation_id: int) -> Json | None:
    installation: Json | None
    try:
        installation = await github.app.get("/app/installations/{id}", {"id": installation_id})
    except NotFound:
        installation = None
    if installation is None or installation.get("suspended_at"):
        # Deleting is final, so let a request for a token confirm it, which a cached one would not.
        github.installations.pop(installation_id, None)
    return installation


async def _list_repositories(github: GitHub, installation_id: int) -> dict[int, str] | None:
    """Their names by id, or None on a server that does not list them."""
    client = github.installation(installation_id)
    found = client.items("/installation/repositories?per_page=100", key="repositories")
    try:
        return {repository["id"]: repository["full_name"] async for repository in found}
    except (NotFound, Forbidden):
        return None


def _installed_at(installation: Json | None, *, is_first_sight: bool) -> datetime:
    """When a repository joined. GitHub does not say, so in doubt this errs on the late side."""
    if installation is None:
        return datetime.now(UTC) - DELIVERY_DELAY
    chosen = installation.get("repository_selection") == "selected"
    changed_at = time_from(installation["updated_at" if chosen else "created_at"])
    return changed_at if is_first_sight else max(changed_at, datetime.now(UTC) - DELIVERY_DELAY)


def _record(
    repositories: Repositories,
    installation_id: int,
    app_id: int | None,
    names: dict[int, str],
    since: datetime,
) -> list[int]:
    stored = {each.id: each.name for each in repositories.of_installation(installation_id)}
    for repository_id, name in names.items() - stored.items():
        repositories.record(repository_id, installation_id, name, since)
    current = repositories.of_installation(installation_id)
    for repository in current:
        if app_id and repository.app_id != app_id:
            repositories.update(repository.id, app_id=app_id)
    return [repository.id for repository in current if repository.backfilled_at is None]
