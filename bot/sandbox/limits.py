"""Rate limits, for each installation by its id. An Actions token counts as installation 0."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field

from bot.sandbox.refusals import Refusal


@dataclass(slots=True)
class _Quota:
    # Far above GitHub's, so that a load test meets a limit only where it sets one.
    limit: int = 10_000_000
    window: float = 3600
    status: int = 403
    used: int = 0
    reset: int = 0

    def spend(self) -> bool:
        if time.time() >= self.reset:
            self.used, self.reset = 0, math.ceil(time.time() + self.window)
        if self.used >= self.limit:
            return False
        self.used += 1
        return True


@dataclass(frozen=True, slots=True)
class _Block:
    until: float = 0
    status: int = 403
    retry_after: bool = True
    writes_only: bool = False


@dataclass(slots=True)
class RateLimits:
    _quotas: defaultdict[int, _Quota] = field(default_factory=lambda: defaultdict(_Quota))
    _blocks: defaultdict[int, _Block] = field(default_factory=lambda: defaultdict(_Block))

    def set_quota(
        self, installation_id: int, requests: int, *, seconds: float = 3600, status: int = 403
    ) -> None:
        """Allow this many requests in each window, the first of which opens on the next one."""
        self._quotas[installation_id] = _Quota(requests, seconds, status)

    def exhaust(self, installation_id: int, seconds: float, *, status: int = 403) -> None:
        """The primary limit: nothing is left of the quota until a reset that far away."""
        quota = self._quotas[installation_id]
        quota.used, quota.status = quota.limit, status
        quota.reset = math.ceil(time.time() + seconds)

    def throttle(
        self,
        installation_id: int,
        seconds: float,
        *,
        status: int = 403,
        retry_after: bool = True,
        writes_only: bool = False,
    ) -> None:
        """A secondary limit. With `writes_only`, it is the cap on content creation."""
        until = time.time() + seconds
        self._blocks[installation_id] = _Block(until, status, retry_after, writes_only)

    def charge(self, installation_id: int, method: str) -> None:
        """Count a request, or refuse it."""
        block, quota = self._blocks[installation_id], self._quotas[installation_id]
        wait = block.until - time.time()
        if wait > 0 and not (block.writes_only and method == "GET"):
            headers = {"Retry-After": str(math.ceil(wait))} if block.retry_after else {}
            raise Refusal(block.status, "You have exceeded a secondary rate limit", headers=headers)
        if not quota.spend():
            message = f"API rate limit exceeded for installation ID {installation_id}."
            raise Refusal(quota.status, message)

    def headers(self, installation_id: int) -> dict[str, str]:
        quota = self._quotas[installation_id]
        return {
            "X-RateLimit-Limit": str(quota.limit),
            "X-RateLimit-Remaining": str(quota.limit - quota.used),
            "X-RateLimit-Used": str(quota.used),
            "X-RateLimit-Reset": str(quota.reset),
            "X-RateLimit-Resource": "core",
        }
