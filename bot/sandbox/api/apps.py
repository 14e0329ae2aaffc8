"""The App, its installations and their tokens."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from bot.sandbox.api.access import allows
from bot.sandbox.api.call import Call, Reply, Route
from bot.sandbox.api.paging import numbered_page
from bot.sandbox.model import Installation, Json, Token, now
from bot.sandbox.payloads import timestamp
from bot.sandbox.refusals import Refusal, not_found
from bot.sandbox.webhooks import Delivery

TOKEN_LIFE = timedelta(hours=1)


def get_app(call: Call) -> Reply:
    count = len(call.world.installations)
    return Reply(call.payloads.app(call.world.app) | {"installations_count": count})


def get_hook_config(call: Call) -> Reply:
    url = call.world.app.webhook_url
    if url is None:
        raise not_found()
    return Reply({"url": url, "content_type": "json", "insecure_ssl": "0", "secret": "********"})


def update_hook_config(call: Call) -> Reply:
    app = call.world.app
    app.webhook_url = call.fields.get("url", app.webhook_url)
    app.webhook_secret = call.fields.get("secret", app.webhook_secret)
    return get_hook_config(call)


def list_deliveries(call: Call) -> Reply:
    """The last attempt of each delivery, newest first."""

    def render(numbered: tuple[int, Delivery]) -> Json:
        number, delivery = numbered
        status = delivery.statuses[-1]
        return {
            "id": number,
            "guid": delivery.guid,
            "event": delivery.event,
            "action": delivery.action,
            "delivered_at": timestamp(delivery.attempted_at),
            "redelivery": len(delivery.statuses) > 1,
            "duration": 0,
            "status": "OK" if 200 <= status < 300 else "Failed",
            "status_code": status,
            "installation_id": delivery.payload["installation"]["id"],
            "repository_id": delivery.payload.get("repository", {}).get("id"),
        }

    attempted = [each for each in call.world.webhooks.deliveries if each.statuses]
    return numbered_page(call, list(enumerate(attempted, 1))[::-1], render)


def convert_manifest(call: Call) -> Reply:
    """The code works once. Its App takes the place of the one that the stand-in had."""
    app = call.world.unclaimed_apps.pop(call.params["code"], None)
    if app is None:
        raise not_found()
    call.world.app = app
    credentials = {
        "pem": app.private_key,
        "webhook_secret": app.webhook_secret,
        "client_id": f"Iv1.{app.id}",
        "client_secret": "unused",
    }
    return Reply(call.payloads.app(app) | credentials, 201)


def list_installations(call: Call) -> Reply:
    render = partial(call.payloads.installation, app=call.world.app)
    return numbered_page(call, list(call.world.installations.values()), render)


def get_installation(call: Call) -> Reply:
    return Reply(call.payloads.installation(_installation(call), call.world.app))


def get_repository_installation(call: Call) -> Reply:
    if installation := call.repository.installation:
        return Reply(call.payloads.installation(installation, call.world.app))
    raise not_found()


def create_token(call: Call) -> Reply:
    installation = _installation(call)
    if installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")
    permissions = call.fields.get("permissions") or dict(installation.permissions)
    if not all(allows(installation.permissions, *wanted) for wanted in permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    token = Token(call.token.account, permissions, installation, expires_at=now() + TOKEN_LIFE)
    grant = {
        "token": call.world.issue_token("ghs", token),
        "expires_at": timestamp(token.expires_at),
        "permissions": permissions,
        "repository_selection": "selected",
    }
    return Reply(grant, 201)


def list_repositories(call: Call) -> Reply:
    repositories = [each for each in call.world.repositories.values() if call.covers(each)]
    page = numbered_page(call, repositories, call.payloads.repository)
    return replace(page, data={"total_count": len(repositories), "repositories": page.data})


def _installation(call: Call) -> Installation:
    if installation := call.world.installations.get(int(call.params["id"])):
        return installation
    raise not_found()


ROUTES = (
    Route("GET", "/app", get_app, "app"),
    Route("GET", "/app/hook/config", get_hook_config, "app"),
    Route("PATCH", "/app/hook/config", update_hook_config, "app"),
    Route("GET", "/app/hook/deliveries", list_deliveries, "app", extra="deliveries"),
    Route("POST", "/app-manifests/{code}/conversions", convert_manifest, "anyone"),
    Route("GET", "/app/installations", list_installations, "app"),
    Route("GET", "/app/installations/{id}", get_installation, "app"),
    Route("POST", "/app/installations/{id}/access_tokens", create_token, "app"),
    Route("GET", "{repository}/installation", get_repository_installation, "app"),
    Route(
        "GET", "/installation/repositories", list_repositories, extra="installation-repositories"
    ),
)
