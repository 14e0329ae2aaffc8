"""Signed webhook deliveries, which a test can hold, drop, reorder and repeat."""

import asyncio
import hmac
import json
import threading
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

import aiohttp

from bot.sandbox.model import App, Json, now

TIMEOUT = 10.0
"""How long GitHub waits for an answer."""


@dataclass(eq=False, slots=True)
class Delivery:
    app: App = field(repr=False)
    event: str
    action: str | None
    body: bytes = field(repr=False)
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    statuses: list[int] = field(default_factory=list)
    """The answer to each attempt; 0 where none came."""
    attempted_at: datetime | None = None

    @property
    def name(self) -> str:
        """Such as `issues.opened`."""
        return f"{self.event}.{self.action}" if self.action else self.event

    @property
    def payload(self) -> Json:
        payload: Json = json.loads(self.body)
        return payload

    @property
    def accepted(self) -> bool:
        return any(200 <= status < 300 for status in self.statuses)

    @property
    def headers(self) -> dict[str, str]:
        secret = self.app.webhook_secret.encode()
        return {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/sandbox",
            "X-GitHub-Event": self.event,
            "X-GitHub-Delivery": self.guid,
            "X-Hub-Signature": "sha1=" + hmac.new(secret, self.body, "sha1").hexdigest(),
            "X-Hub-Signature-256": "sha256=" + hmac.new(secret, self.body, "sha256").hexdigest(),
        }


class Webhooks:
    """Like GitHub, it never resends a failure unasked. Any thread may call its methods."""

    def __init__(self, loop: asyncio.AbstractEventLoop, connections: int) -> None:
        self.deliveries: list[Delivery] = []
        """Every delivery made, held and dropped ones included."""
        self._loop = loop
        self._connections = connections
        self._queue: asyncio.Queue[Delivery] = asyncio.Queue()
        self._held: list[Delivery] | None = None
        self._under_way = 0
        self._changed = threading.Condition()

    def send(self, app: App, event: str, payload: Json) -> Delivery:
        delivery = Delivery(app, event, payload.get("action"), json.dumps(payload).encode())
        with self._changed:
            self.deliveries.append(delivery)
            if self._held is None:
                self.redeliver([delivery])
            else:
                self._held.append(delivery)
        return delivery

    def redeliver(self, deliveries: Iterable[Delivery]) -> None:
        """Send these, in this order and under their own GUIDs."""
        with self._changed:
            for delivery in deliveries:
                self._under_way += 1
                self._loop.call_soon_threadsafe(self._queue.put_nowait, delivery)

    def hold(self) -> None:
        """Keep new deliveries back until `release` or `drop`."""
        with self._changed:
            self._held = self._held or []

    def drop(self) -> list[Delivery]:
        """Stop holding, and return what was held without sending it."""
        with self._changed:
            held, self._held = self._held or [], None
        return held

    def release(self, *, reverse: bool = False) -> None:
        """Stop holding, and send what was held."""
        with self._changed:
            held = self.drop()
            self.redeliver(reversed(held) if reverse else held)

    @property
    def idle(self) -> bool:
        return self._under_way == 0

    def wait(self, timeout: float = 60) -> None:
        """Block until each delivery that is not held has been answered or has failed."""
        with self._changed:
            if not self._changed.wait_for(lambda: self.idle, timeout):
                raise TimeoutError(f"{self._under_way} webhooks are still under way")

    async def run(self) -> None:
        # A connection for each delivery, so that a restarted receiver never meets a stale one.
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(force_close=True),
            timeout=aiohttp.ClientTimeout(total=TIMEOUT),
        ) as session:
            await asyncio.gather(*(self._drain(session) for _ in range(self._connections)))

    async def _drain(self, session: aiohttp.ClientSession) -> None:
        while True:
            delivery = await self._queue.get()
            delivery.attempted_at = now()
            delivery.statuses.append(await _post(session, delivery))
            with self._changed:
                self._under_way -= 1
                self._changed.notify_all()


async def _post(session: aiohttp.ClientSession, delivery: Delivery) -> int:
    try:
        async with session.post(
            delivery.app.webhook_url or "",
            data=delivery.body,
            headers=delivery.headers,
            allow_redirects=False,
        ) as response:
            return response.status
    except (aiohttp.ClientError, TimeoutError):
        return 0
