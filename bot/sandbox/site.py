"""The few parts of GitHub's web site that matter here: issues, uploads and an App's setup."""

import json
import re
import secrets
from html import escape
from urllib.parse import quote

from aiohttp import web
from yarl import URL

from bot.sandbox.model import Account, App, Json
from bot.sandbox.owner import Owner
from bot.sandbox.world import World, new_key

MAX_APP_NAME = 34


class Site:
    """Whoever visits is signed in as `maintainer`."""

    def __init__(self, world: World) -> None:
        self._world = world

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/user-attachments/files/{id:[0-9]+}/{name}", self._locate_upload),
            web.get("/storage/{id:[0-9]+}", self._download),
            web.post("/settings/apps/new", self._register),
            web.post("/organizations/{organization}/settings/apps/new", self._register),
            web.get("/github-apps/{slug}/installations/new", self._offer_installation),
            web.post("/github-apps/{slug}/installations/new", self._install),
            web.get("/{owner}/{name}/issues/{number:[0-9]+}", self._show_issue),
        ]

    async def _show_issue(self, request: web.Request) -> web.Response:
        """As plain text, so that the links on the demo's dashboard lead somewhere."""
        place = request.match_info
        repository = self._world.names.get(f"{place['owner']}/{place['name']}".casefold())
        issue = repository.issues.get(int(place["number"])) if repository else None
        if issue is None:
            raise web.HTTPNotFound
        heading = f"#{issue.number} {issue.title} ({issue.state})\n{', '.join(issue.label_names)}"
        posts = [(issue.user, issue.body), *((each.user, each.body) for each in issue.comments)]
        texts = (f"--- {user.login} wrote:\n\n{body or ''}" for user, body in posts)
        return web.Response(text="\n\n".join([heading, *texts]))

    async def _locate_upload(self, request: web.Request) -> web.Response:
        upload = self._world.uploads.get(int(request.match_info["id"]))
        # A private repository's files need a browser's session; no token will do.
        if upload is None or upload.repository.private:
            raise web.HTTPNotFound
        raise web.HTTPFound(self._world.storage_url(int(request.match_info["id"])))

    async def _download(self, request: web.Request) -> web.Response:
        if (
            request.query.get("signature") != self._world.signature
            or "Authorization" in request.headers
        ):
            raise web.HTTPForbidden
        return web.Response(body=self._world.uploads[int(request.match_info["id"])].content)

    async def _register(self, request: web.Request) -> web.Response:
        """Show the manifest's App for confirmation, which leads back with a code."""
        organization = request.match_info.get("organization")
        owner = self._world.account(organization or "maintainer", "Organization")
        try:
            manifest = json.loads(str((await request.post())["manifest"]))
            app, back = self._app_from(manifest, owner), URL(manifest["redirect_url"])
        except (KeyError, TypeError, ValueError) as error:
            raise web.HTTPUnprocessableEntity(text=f"Invalid manifest: {error}") from None
        code = secrets.token_hex(20)
        self._world.unclaimed_apps[code] = app
        back = back.update_query({**request.query, "code": code})
        link = f'<a href="{escape(str(back))}">Create GitHub App for {escape(owner.login)}</a>'
        return _page(f"Register {app.slug}", link)

    def _app_from(self, manifest: Json, owner: Account) -> App:
        name = manifest.get("name", "app")
        if not manifest["url"] or len(name) > MAX_APP_NAME:
            raise ValueError(f"it needs a url, and a name of at most {MAX_APP_NAME} characters")
        return App(
            id=self._world.app.id + 1 + len(self._world.unclaimed_apps),
            slug=re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-"),
            owner=owner,
            key=new_key(),
            permissions={"metadata": "read", **manifest.get("default_permissions", {})},
            events=manifest.get("default_events", []),
            webhook_secret=secrets.token_hex(20),
            webhook_url=manifest["hook_attributes"]["url"],
            setup_url=manifest.get("setup_url"),
        )

    async def _offer_installation(self, request: web.Request) -> web.Response:
        form = '<form method="post"><button>Install</button></form>'
        return _page(f"Install {self._app_named(request).slug}", form)

    async def _install(self, request: web.Request) -> web.Response:
        """Install the App on all the repositories of its owner."""
        app = self._app_named(request)
        for repository in list(self._world.repositories.values()):
            if repository.owner == app.owner and not repository.installation:
                Owner(self._world).install(repository)
        if app.setup_url:
            raise web.HTTPFound(URL(app.setup_url).update_query(setup_action="install"))
        return _page(f"{app.slug} is installed", "")

    def _app_named(self, request: web.Request) -> App:
        if request.match_info["slug"] != self._world.app.slug:
            raise web.HTTPNotFound
        return self._world.app


def upload_path(upload_id: int, name: str) -> str:
    return f"/user-attachments/files/{upload_id}/{quote(name)}"


def _page(title: str, body: str) -> web.Response:
    title = escape(title)
    text = f"<!doctype html><title>{title}</title><h1>{title}</h1>{body}"
    return web.Response(text=text, content_type="text/html")
