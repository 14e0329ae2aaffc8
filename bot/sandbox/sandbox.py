"""The stand-in as its owner sees it: a server on a background thread, and the ways to steer it."""

import asyncio
import socket
import threading
from datetime import datetime
from typing import Self

from aiohttp import web

from bot.sandbox.actor import Actor
from bot.sandbox.api.gateway import Gateway, Request
from bot.sandbox.faults import Faults
from bot.sandbox.git import GitServer
from bot.sandbox.limits import RateLimits
from bot.sandbox.model import App, Permissions, Repository, Token, Upload, now
from bot.sandbox.owner import Owner
from bot.sandbox.releases import Asset, Release
from bot.sandbox.site import Site, upload_path
from bot.sandbox.webhooks import Webhooks
from bot.sandbox.world import PERMISSIONS, World


class Sandbox:
    """A context manager. It sends webhooks once `app.webhook_url` is set.

    With one webhook connection deliveries arrive in order; load tests want more.
    """

    def __init__(self, *, webhook_connections: int = 1) -> None:
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="sandbox", daemon=True)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        """The web site, and the host of uploads."""
        self.webhooks = Webhooks(self._loop, webhook_connections)
        self.world = World(self.url, self.webhooks)
        self.api_url = self.world.payloads.api
        self.owner = Owner(self.world)
        self.faults = Faults()
        self.limits = RateLimits()
        self._gateway = Gateway(self.world, self.faults, self.limits)

    def __enter__(self) -> Self:
        # The socket listens already, so early requests wait for the thread.
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    @property
    def app(self) -> App:
        return self.world.app

    @property
    def requests(self) -> list[Request]:
        """Every API request so far, oldest first. Clear it to count afresh."""
        return self._gateway.requests

    @property
    def bot_requests(self) -> list[Request]:
        return [request for request in self.requests if request.login.endswith("[bot]")]

    @property
    def bot_writes(self) -> list[Request]:
        """The bots' attempts to change a repository, whatever their outcome."""
        return [request for request in self.bot_requests if request.is_write]

    def actor(self, login: str, *, at: datetime | None = None) -> Actor:
        """Act as someone, without HTTP and whatever their role. See `Actor.at` for history."""
        return Actor(self.world, self.world.account(login), at)

    def user_token(self, login: str) -> str:
        return self.world.issue_token("ghp", Token(self.world.account(login)))

    def actions_token(
        self,
        repository: Repository,
        permissions: Permissions = PERMISSIONS,
        *,
        login: str = "github-actions[bot]",
    ) -> str:
        """The GITHUB_TOKEN of a job in this repository, or another account's in its place."""
        account = self.world.account(login)
        return self.world.issue_token("ghs", Token(account, permissions, repository=repository))

    def expire_tokens(self) -> None:
        """Bring every installation token to the end of its hour."""
        with self.world.lock:
            for token in self.world.tokens.values():
                if token.installation:
                    token.expires_at = now()

    def upload(self, repository: Repository, name: str, content: bytes) -> str:
        """Store an attachment, and return the URL that an issue would hold."""
        upload_id = self.world.next_id()
        self.world.uploads[upload_id] = Upload(repository, content)
        return self.url + upload_path(upload_id, name)

    def publish(
        self, repository: Repository, tag: str, *, commit: str = "0" * 40, draft: bool = False
    ) -> Release:
        """Make a release. Neither it nor its assets send a webhook."""
        release = Release(self.world.next_id(), repository, tag, commit, now(), draft)
        self.world.releases.append(release)
        return release

    def add_asset(self, release: Release, name: str, content: bytes) -> None:
        asset = Asset(self.world.next_id(), name, content, now())
        self.world.uploads[asset.id] = Upload(release.repository, content)
        release.assets.append(asset)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        application = web.Application()
        application.add_routes([*self._gateway.routes(), *Site(self.world).routes()])
        application.add_routes(GitServer(self.world).routes())
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, self._socket).start()
        deliveries = asyncio.create_task(self.webhooks.run())
        await self._stopping.wait()
        deliveries.cancel()
        await runner.cleanup()
