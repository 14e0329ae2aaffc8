"""Checks on GitHub: the App's key, permissions and webhook, its installations and their configs."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from bot.doctor.checklist import Checklist
from bot.github import Client, GitHub
from bot.github.errors import Forbidden, GitHubError, NotFound, RetryLater, Unauthorized
from bot.reconcile.configs import read_config_file
from bot.settings import Settings
from bot.triage.config import Config, ConfigError, parse_config
from bot.web.setup.registration import EVENTS, PERMISSIONS, AppPermission

RepositoryCheck = Callable[[Client, Any, Config], Awaitable[None]]
"""An extra's check of one repository, given its payload and its config."""

_PERMISSIONS_PAGE = "under Permissions & events in the App's settings"
_DELIVERY_FIXES = {
    401: "Make CRASHBOT_WEBHOOK_SECRET and the App's webhook secret the same.",
    404: "The App's webhook URL must lead to /webhook on this server.",
    405: "The App's webhook URL must lead to /webhook on this server.",
    503: "The server could not store it: check the database and the server's log.",
}
_CONFIG_FIX = (
    "Correct it on the default branch. Until then the bot keeps the last good config;"
    " if none has ever loaded, it writes nothing to issues."
)


async def check_github(
    checks: Checklist, settings: Settings, extras: Sequence[RepositoryCheck]
) -> None:
    async with settings.github() as github:
        try:
            app = await github.app.get("/app")
            checks.ok("App", f"{settings.github_api_url} knows this key as {app['slug']}")
            _check_permissions(checks, app["permissions"])
            _check_events(checks, app["events"])
            await _check_webhook(checks, github.app)
            await _check_installations(checks, github, app, extras)
        except GitHubError as error:
            checks.fail("App", str(error), _fix_for(error))


def _fix_for(error: GitHubError) -> str:
    match error:
        case Unauthorized():
            return "Check that the key belongs to this App, and that this machine's clock is right."
        case NotFound():
            return "Check CRASHBOT_APP_ID. On Enterprise Server the API's URL ends in /api/v3."
        case RetryLater():
            return "Run this again then."
        case _:
            return "Check CRASHBOT_GITHUB_API_URL, and that this machine can reach it."


def _missing_permissions(granted: Mapping[str, str]) -> list[AppPermission]:
    required = (each for each in PERMISSIONS if not each.is_optional)
    return [each for each in required if granted.get(each.name) not in {each.level, "write"}]


def _check_permissions(checks: Checklist, granted: Mapping[str, str]) -> None:
    needed = [str(each) for each in PERMISSIONS]
    held = [f"{name}: {level}" for name, level in granted.items()]
    if missing := _missing_permissions(granted):
        for each in missing:
            fix = f"It is needed to {each.purpose}. Grant it {_PERMISSIONS_PAGE}."
            checks.fail("Permissions", f"the App lacks {each}", fix)
    elif surplus := ", ".join(each for each in held if each not in needed):
        fix = f"Cut them down to {', '.join(needed)} {_PERMISSIONS_PAGE}."
        checks.warn("Permissions", f"more than crashbot needs: {surplus}", fix)
    else:
        checks.ok("Permissions", ", ".join(each for each in needed if each in held))


def _check_events(checks: Checklist, subscribed: list[str]) -> None:
    if missing := ", ".join(event for event in EVENTS if event not in subscribed):
        fix = f"Subscribe {_PERMISSIONS_PAGE}."
        # Without that one, a renamed account is only noticed later, by a sweep.
        report = checks.warn if missing == "installation_target" else checks.fail
        report("Events", f"the App is not subscribed to {missing}", fix)
    else:
        checks.ok("Events", ", ".join(EVENTS))


async def _check_webhook(checks: Checklist, client: Client) -> None:
    try:
        hook = await client.get("/app/hook/config")
    except NotFound:
        hook = {}
    if not hook.get("url"):
        # No failure: a server that lacks this endpoint gives the same answer.
        fix = "In the App's settings, make the webhook active and give it this server's URL."
        checks.warn("Webhook", "GitHub shows no active webhook", fix)
    elif not hook.get("secret"):
        fix = "In the App's settings, set the secret to that of CRASHBOT_WEBHOOK_SECRET."
        checks.fail("Webhook", "the App signs no delivery, so each is refused", fix)
    else:
        await _check_last_delivery(checks, client, hook["url"])


async def _check_last_delivery(checks: Checklist, client: Client, url: str) -> None:
    """Check that both sides have one secret, which only a delivery shows: GitHub hides its own."""
    try:
        deliveries = await client.get("/app/hook/deliveries?per_page=10")
    except NotFound:
        checks.ok("Webhook", f"{url}; this server does not list deliveries")
        return
    # The ping comes while the App is being registered, before the bot has its secret.
    last = next((each for each in deliveries if each["event"] != "ping"), None)
    if last is None:
        checks.ok("Webhook", f"{url}; no recent delivery")
    elif 200 <= (status := last["status_code"]) < 300:
        checks.ok("Webhook", f"{url} accepted the last delivery")
    else:
        answer = f"status {status}" if status else "no answer"
        fix = _DELIVERY_FIXES.get(status, "Start `crashbot serve`, and check its proxy or tunnel.")
        fix += " Then redeliver it under Advanced in the App's settings."
        finding = f"the last delivery to {url}, at {last['delivered_at']}, got {answer}"
        checks.fail("Webhook", finding, fix)


async def _check_installations(
    checks: Checklist, github: GitHub, app: Any, extras: Sequence[RepositoryCheck]
) -> None:
    installations = [each async for each in github.app.items("/app/installations?per_page=100")]
    if not installations:
        fix = f"Choose repositories at {app['html_url']}/installations/new"
        checks.warn("Installations", "the App is not installed anywhere", fix)
    for installation in installations:
        # An enterprise has a slug in place of a login.
        account = installation["account"].get("login") or installation["account"]["slug"]
        page = installation.get("html_url")
        if installation.get("suspended_at"):
            checks.fail(account, "the installation is suspended", f"Unsuspend it at {page}")
        elif missing := ", ".join(map(str, _missing_permissions(installation["permissions"]))):
            fix = f"Once the App asks for them, an owner must accept its new permissions at {page}"
            checks.fail(account, f"the installation lacks {missing}", fix)
        else:
            client = github.installation(installation["id"])
            await _check_repositories(checks, client, account, installation["permissions"], extras)


async def _check_repositories(
    checks: Checklist,
    client: Client,
    account: str,
    granted: Mapping[str, str],
    extras: Sequence[RepositoryCheck],
) -> None:
    try:
        listing = client.items("/installation/repositories?per_page=100", key="repositories")
        repositories = [each async for each in listing]
    except NotFound:
        fix = "Check each config with `crashbot analyze --config FILE -`."
        checks.warn(account, "this server does not list an installation's repositories", fix)
        return
    for repository in repositories:
        name = repository["full_name"]
        if repository["archived"] or not repository["has_issues"]:
            state = "it is archived" if repository["archived"] else "its issues are switched off"
            checks.warn(name, f"{state}, so nothing is triaged", "Take it out of the installation.")
        elif config := await _check_config(checks, client, name):
            if config.source and repository.get("private") and "pull_requests" not in granted:
                fix = f"Grant pull_requests: read {_PERMISSIONS_PAGE}, and have an owner accept it."
                checks.warn(name, "a fix by a pull request is not noticed", fix)
            for check in extras:
                await check(client, repository, config)


async def _check_config(checks: Checklist, client: Client, name: str) -> Config | None:
    try:
        path, data = await read_config_file(client, name)
        config = parse_config(data, path)
    except ConfigError as error:
        checks.fail(name, str(error), _CONFIG_FIX)
    except Forbidden as error:
        checks.fail(name, str(error), "Give the installation access to this repository.")
    else:
        if config.dry_run:
            fix = f"Take dry-run out of {path} to let the bot comment and label."
            checks.warn(name, "dry run: nothing is written here", fix)
        else:
            checks.ok(name, f"{path} is valid" if data else "no config, so the defaults apply")
        return config
    return None
