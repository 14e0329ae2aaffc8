"""Checks of each installation, and of each of its repositories' config."""

from collections.abc import AsyncIterator, Mapping
from typing import Any

from bot.doctor.check import Check, failure, ok, warning
from bot.github import Client, GitHub
from bot.github.errors import Forbidden, NotFound
from bot.reconcile.configs import read_config_file
from bot.triage.config import ConfigError, parse_config
from bot.web.setup.manifest import PERMISSIONS, Permission


def missing_permissions(granted: Mapping[str, str]) -> list[Permission]:
    return [each for each in PERMISSIONS if granted.get(each.name) not in {each.level, "write"}]


async def check_installations(github: GitHub, app: Any) -> AsyncIterator[Check]:
    installations = [each async for each in github.app.items("/app/installations?per_page=100")]
    if not installations:
        fix = f"Choose repositories at {app['html_url']}/installations/new"
        yield warning("Installations", "the App is not installed anywhere", fix)
    for installation in installations:
        async for check in _installation(github.installation(installation["id"]), installation):
            yield check


async def _installation(client: Client, installation: Any) -> AsyncIterator[Check]:
    # An enterprise has a slug in place of a login.
    account = installation["account"].get("login") or installation["account"]["slug"]
    page = installation.get("html_url")
    if installation.get("suspended_at"):
        yield failure(account, "the installation is suspended", f"Unsuspend it at {page}")
        return
    if missing := missing_permissions(installation["permissions"]):
        names = ", ".join(f"{each.name}: {each.level}" for each in missing)
        fix = f"Once the App asks for them, an owner must accept its new permissions at {page}"
        yield failure(account, f"the installation lacks {names}", fix)
        return
    try:
        listing = client.items("/installation/repositories?per_page=100", key="repositories")
        repositories = [each async for each in listing]
    except NotFound:
        fix = "Check each config with `crashbot analyze --config FILE -`."
        yield warning(account, "this server does not list an installation's repositories", fix)
        return
    for repository in repositories:
        yield await _repository(client, repository)


async def _repository(client: Client, repository: Any) -> Check:
    name = repository["full_name"]
    if repository["archived"] or not repository["has_issues"]:
        state = "it is archived" if repository["archived"] else "its issues are switched off"
        return warning(name, f"{state}, so nothing is triaged", "Take it out of the installation.")
    try:
        path, data = await read_config_file(client, name)
        config = parse_config(data, path)
    except ConfigError as error:
        fix = "Correct it on the default branch. Until then the last good config stays in force."
        return failure(name, str(error), fix)
    except Forbidden as error:
        return failure(name, str(error), "Give the installation access to this repository.")
    if config.dry_run:
        fix = f"Take dry-run out of {path} to let the bot comment and label."
        return warning(name, "dry run: nothing is written here", fix)
    return ok(name, f"{path} is valid" if data else "no config, so the defaults apply")
