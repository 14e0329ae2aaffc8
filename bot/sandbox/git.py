"""Git over HTTP, by `git upload-pack`, for those whose token may read a repository's contents."""

import asyncio
import os
from contextlib import suppress

from aiohttp import BasicAuth, hdrs, web

from bot.sandbox.api.access import allows
from bot.sandbox.model import Repository, Token, now
from bot.sandbox.world import World

_SERVICE = "git-upload-pack"
_GREETING = b"001e# service=git-upload-pack\n0000"
_NO_REFS = b"0000"


class GitServer:
    """Serves each repository's `git_directory`. One that has none is empty."""

    def __init__(self, world: World) -> None:
        self._world = world

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/{owner}/{name}.git/info/refs", self._advertise),
            web.post(f"/{{owner}}/{{name}}.git/{_SERVICE}", self._upload),
        ]

    async def _advertise(self, request: web.Request) -> web.Response:
        repository = self._readable(request)
        if request.query.get("service") != _SERVICE:
            raise web.HTTPForbidden
        refs = _NO_REFS
        if repository.git_directory:
            refs = await _upload_pack(repository, b"", "--advertise-refs")
        content_type = f"application/x-{_SERVICE}-advertisement"
        return web.Response(body=_GREETING + refs, content_type=content_type)

    async def _upload(self, request: web.Request) -> web.Response:
        pack = await _upload_pack(self._readable(request), await request.read())
        return web.Response(body=pack, content_type=f"application/x-{_SERVICE}-result")

    def _readable(self, request: web.Request) -> Repository:
        place, token = request.match_info, self._token(request)
        repository = self._world.names.get(f"{place['owner']}/{place['name']}".casefold())
        if repository and (not repository.private or (token and _may_read(token, repository))):
            return repository
        if token is None:
            raise _challenge()
        raise web.HTTPNotFound(text="Repository not found.")

    def _token(self, request: web.Request) -> Token | None:
        """The caller's token, which is its password. A bad one is refused even in public."""
        if hdrs.AUTHORIZATION not in request.headers:
            return None
        with suppress(ValueError, KeyError):
            password = BasicAuth.decode(request.headers[hdrs.AUTHORIZATION]).password
            token = self._world.tokens[password]
            if not token.expires_at or token.expires_at > now():
                return token
        raise _challenge()


def _may_read(token: Token, repository: Repository) -> bool:
    if not token.account.is_bot:
        return repository.grants(token.account, "read")
    installation = token.installation
    is_installed = installation is repository.installation and not (
        installation is None or installation.suspended_at
    )
    covers = is_installed or token.repository is repository
    return covers and allows(token.permissions, "contents", "read")


def _challenge() -> web.HTTPUnauthorized:
    return web.HTTPUnauthorized(headers={hdrs.WWW_AUTHENTICATE: 'Basic realm="GitHub"'})


async def _upload_pack(repository: Repository, request: bytes, *options: str) -> bytes:
    process = await asyncio.create_subprocess_exec(
        *("git", "upload-pack", "--stateless-rpc", *options, str(repository.git_directory)),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env={"PATH": os.environ.get("PATH", os.defpath)},
    )
    return (await process.communicate(request))[0]
