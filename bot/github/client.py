"""Requests to the API under one identity: the App itself, an installation or a token."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any

from gidgethub import sansio
from yarl import URL

from bot.github.credentials import TokenCache
from bot.github.downloads import DownloadLimits, download
from bot.github.errors import Forbidden, Invalid, NotFound, RetryLater, Unavailable
from bot.github.pacing import Pacer
from bot.github.replies import SECONDARY_LIMIT_WAIT, ApiPage, Reply
from bot.github.transport import Transport

API_VERSION = "2022-11-28"

Variables = Mapping[str, str | int] | None
"""Values for a URI template such as `/repos/{+repo}/labels/{name}`, which escapes them."""


class Client:
    """Calls the API. It raises the errors of `bot.github.errors` and sends no write twice."""

    def __init__(
        self,
        transport: Transport,
        tokens: TokenCache,
        login: Callable[[], Awaitable[str]],
        *,
        installation_id: int = 0,
        pacer: Pacer | None = None,
    ) -> None:
        self.installation_id = installation_id
        """The installation that it acts for, or 0 for none."""
        self.rate_limit: sansio.RateLimit | None = None
        """The hourly REST quota as last reported; Enterprise Server may have none."""
        self.requests_sent = 0
        self._transport = transport
        self._tokens = tokens
        self._login = login
        self._pacer = pacer
        self._blocked_until = 0.0
        self._limits_in_a_row = 0

    async def bot_login(self) -> str:
        """The account that our writes appear under."""
        return await self._login()

    async def token(self) -> str:
        """The credential itself, for git."""
        return await self._tokens.get()

    async def get(self, template: str, variables: Variables = None, *, follow: bool = True) -> Any:
        """Read one resource. Without `follow`, a redirect raises `Moved`."""
        return (await self._request("GET", self._url(template, variables), follow=follow)).data

    async def page(self, template: str, variables: Variables = None) -> ApiPage:
        """Read one page of a list. Its `next_url` can be stored, and passed here as it is."""
        return await self._request("GET", self._url(template, variables))

    async def items(
        self, template: str, variables: Variables = None, *, key: str | None = None
    ) -> AsyncIterator[Any]:
        """Read a whole list, which some endpoints wrap in an object under `key`."""
        url: str | None = self._url(template, variables)
        while url:
            page = await self._request("GET", url)
            for item in page.data[key] if key else page.data:
                yield item
            url = page.next_url

    async def post(self, template: str, variables: Variables = None, *, data: Any = None) -> Any:
        return await self._write("POST", self._url(template, variables), data)

    async def patch(self, template: str, variables: Variables = None, *, data: Any) -> Any:
        return await self._write("PATCH", self._url(template, variables), data)

    async def delete(self, template: str, variables: Variables = None) -> None:
        await self._write("DELETE", self._url(template, variables), None)

    async def download(
        self,
        template: str,
        variables: Variables,
        path: Path,
        hosts: Collection[URL],
        limits: DownloadLimits,
    ) -> None:
        """Stream a binary resource into a file. The `hosts` that it may be on get no token."""
        self._raise_if_blocked()
        token = await self._tokens.get()
        headers = {"accept": "application/octet-stream", "authorization": f"Bearer {token}"}
        self.requests_sent += 1
        await download(
            URL(self._url(template, variables), encoded=True), path, hosts, limits, headers
        )

    async def graphql(self, query: str, **variables: Any) -> Any:
        """Run a query. Fields that are absent or hidden from us are null.

        Raises `NotFound` only for a server that lacks GraphQL, or a field of the query.
        """
        # Enterprise Server has /api/graphql beside /api/v3.
        url = self._transport.base_url.removesuffix("/v3") + "/graphql"
        try:
            reply = await self._request("POST", url, {"query": query, "variables": variables})
        except (Forbidden, Invalid) as error:
            raise Unavailable(str(error)) from None
        data, problems = reply.data.get("data") or {}, reply.data.get("errors") or []
        kinds = {each.get("type") or each.get("extensions", {}).get("code") for each in problems}
        if kinds & {"RATE_LIMIT", "RATE_LIMITED"}:
            raise RetryLater(SECONDARY_LIMIT_WAIT, "GraphQL rate limit")
        if any(data.values()) and kinds <= {"NOT_FOUND", "FORBIDDEN"}:
            return data
        failure = NotFound if "undefinedField" in kinds else Unavailable
        raise failure(f"GraphQL: {problems[0].get('message') if problems else 'no data'}")

    def _url(self, template: str, variables: Variables) -> str:
        return sansio.format_url(template, variables, base_url=self._transport.base_url)

    async def _write(self, method: str, url: str, data: Any) -> Any:
        self._raise_if_blocked()
        if self._pacer:
            wait = await self._pacer.reserve(self.installation_id, creates_content=method == "POST")
            await asyncio.sleep(wait)
        return (await self._request(method, url, data)).data

    async def _request(
        self, method: str, url: str, data: Any = None, *, follow: bool = True
    ) -> ApiPage:
        self._raise_if_blocked()
        reply = await self._send(method, url, data, follow=follow)
        # A second try is safe after a read, and after a refused token, which changed nothing.
        is_failed_read = method == "GET" and reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR
        if is_failed_read or reply.status == HTTPStatus.UNAUTHORIZED:
            reply = await self._send(method, url, data, follow=follow)
        self._track_limits(reply)
        return reply.page()

    async def _send(self, method: str, url: str, data: Any, *, follow: bool) -> Reply:
        token = await self._tokens.get()
        # GitHub takes the bearer scheme for every kind of token, and demands it for a JWT.
        headers = sansio.create_headers("crashbot", accept="application/vnd.github+json")
        headers |= {"authorization": f"Bearer {token}", "x-github-api-version": API_VERSION}
        body = b""
        if data is not None:
            headers["content-type"] = "application/json"
            body = json.dumps(data).encode()
        self.requests_sent += 1
        reply = await self._transport.send(method, url, headers, body, follow=follow)
        if reply.status == HTTPStatus.UNAUTHORIZED:
            self._tokens.discard(token)
        return reply

    def _track_limits(self, reply: Reply) -> None:
        quota = sansio.RateLimit.from_http(reply.headers)
        if quota is not None and reply.headers.get("x-ratelimit-resource", "core") == "core":
            self.rate_limit = quota
        wait = reply.rate_limit_wait(self._limits_in_a_row)
        if wait is None:
            self._limits_in_a_row = 0
            return
        if time.monotonic() >= self._blocked_until:
            # Requests that were already under way met the same limit, not a further one.
            self._limits_in_a_row += 1
        self._blocked_until = time.monotonic() + wait
        raise RetryLater(wait)

    def _raise_if_blocked(self) -> None:
        """Raise during a rate limit, since GitHub may ban an integration that keeps calling."""
        if (wait := self._blocked_until - time.monotonic()) > 0:
            raise RetryLater(wait)
