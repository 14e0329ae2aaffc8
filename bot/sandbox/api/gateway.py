"""The way of every API request: identify, limit, inject faults, answer and record."""

import hashlib
import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus
from typing import Any

from aiohttp import web

from bot.sandbox.api import access, apps, comments, graphql, issues, labels, releases, repositories
from bot.sandbox.api.call import Call, Reply, Route
from bot.sandbox.faults import Faults
from bot.sandbox.limits import RateLimits
from bot.sandbox.model import Token
from bot.sandbox.payloads import API_PREFIX
from bot.sandbox.refusals import Refusal, not_found
from bot.sandbox.world import World

ROUTES = (
    *apps.ROUTES,
    *repositories.ROUTES,
    *issues.ROUTES,
    *comments.ROUTES,
    *labels.ROUTES,
    *releases.ROUTES,
)
_REPOSITORY_PATHS = ("/repos/{owner}/{name}", "/repositories/{repository_id}")


@dataclass(slots=True)
class Request:
    """The record of one request."""

    method: str
    path: str
    """Without the API's prefix or the query."""
    query: dict[str, str]
    time: float = field(default_factory=time.monotonic)
    data: Any = None
    login: str = ""
    """Empty if the caller's credentials were refused."""
    installation_id: int = 0
    status: int = 0
    """0 while it is unanswered."""

    @property
    def is_write(self) -> bool:
        return self.method != "GET" and self.path.startswith("/repos")


class Gateway:
    def __init__(self, world: World, faults: Faults, limits: RateLimits) -> None:
        self.requests: list[Request] = []
        self._world = world
        self._faults = faults
        self._limits = limits

    def routes(self) -> Iterator[web.RouteDef]:
        for route in (*ROUTES, *repositories.PARTIAL_ROUTES, *releases.PARTIAL_ROUTES):
            paths = {route.path.replace("{repository}", each) for each in _REPOSITORY_PATHS}
            for path in paths:
                path = re.sub(r"\{(number|\w*id)\}", r"{\1:[0-9]+}", path)
                yield web.route(route.method, API_PREFIX + path, partial(self._handle, route))
        yield web.post("/api/graphql", partial(self._handle, graphql.ROUTE))
        yield web.route("*", "/api/{unknown:.*}", partial(self._handle, None))

    async def _handle(self, route: Route | None, request: web.Request) -> web.Response:
        path = request.rel_url.raw_path.removeprefix(API_PREFIX).removeprefix("/api")
        record = Request(request.method, path, dict(request.query))
        self.requests.append(record)
        token = None
        try:
            if route is None or route.extra in self._faults.switched_off:
                raise not_found()
            token = self._identify(route, request)
            record.login, record.installation_id = token.account.login, token.installation_id
            record.data = _parse(await request.read())
            call = Call(
                self._world,
                token,
                record.method,
                path,
                request.match_info,
                record.query,
                record.data,
            )
            reply = await self._answer_with_faults(route, call)
        except Refusal as refusal:
            reply = Reply(refusal.document, refusal.status, refusal.headers)
        if request.method == "GET" and reply.status == HTTPStatus.OK:
            etag = f'"{hashlib.sha1(json.dumps(reply.data).encode()).hexdigest()}"'
            is_unchanged = request.headers.get("If-None-Match") == etag
            reply = (
                Reply(None, 304)
                if is_unchanged
                else replace(reply, headers={**reply.headers, "ETag": etag})
            )
        record.status = reply.status
        quota = self._limits.headers(token.installation_id) if token and _is_limited(token) else {}
        return _response(reply, quota)

    def _identify(self, route: Route, request: web.Request) -> Token:
        if not request.headers.get("User-Agent"):
            raise Refusal(403, "Please make sure your request has a User-Agent header")
        return access.identify(self._world, route, request.headers.get("Authorization", ""))

    async def _answer_with_faults(self, route: Route, call: Call) -> Reply:
        if _is_limited(call.token):
            method = "GET" if route is graphql.ROUTE else call.method  # A query creates nothing.
            self._limits.charge(call.token.installation_id, method)
        fault = self._faults.pick(call.method, call.path) if call.token.account.is_bot else None
        if fault and not fault.stored:
            await fault.strike()
        try:
            return self._answer(route, call)
        finally:
            if fault and fault.stored:
                await fault.strike()

    def _answer(self, route: Route, call: Call) -> Reply:
        with self._world.lock:
            if route.path.startswith("{repository}"):
                access.check_repository_access(call, route)
            return route.answer(call)


def _is_limited(token: Token) -> bool:
    return token.account.is_bot and not token.is_jwt


def _parse(body: bytes) -> Any:
    try:
        return json.loads(body) if body else None
    except ValueError:
        raise Refusal(400, "Problems parsing JSON") from None


def _response(reply: Reply, quota: dict[str, str]) -> web.Response:
    headers = {**quota, **reply.headers}
    if reply.data is None:
        return web.Response(status=reply.status, headers=headers)
    return web.json_response(reply.data, status=reply.status, headers=headers)
