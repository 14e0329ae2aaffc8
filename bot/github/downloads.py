"""Download a large file from a few allowed hosts, within limits on its size and time."""

import asyncio
from collections.abc import Collection, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

import aiohttp
from yarl import URL

from bot.github.transport import MAX_REDIRECTS, origin_of, proxy_for

# A bucket that may not be listed answers 403 for what it lacks.
_MISSING = {HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN, HTTPStatus.GONE, HTTPStatus.BAD_REQUEST}
_REDIRECTS = range(300, 400)


class DownloadLimits(NamedTuple):
    max_mb: int
    seconds: float
    silence: float
    """How long the server may send nothing."""


class DownloadFailed(Exception):
    """Why a file could not be had. The message holds no URL, since one may be signed."""

    def __init__(self, reason: str, *, is_temporary: bool = False, is_missing: bool = False):
        super().__init__(reason)
        self.is_temporary, self.is_missing = is_temporary, is_missing


async def download(
    url: URL,
    path: Path,
    allowed: Collection[URL],
    limits: DownloadLimits,
    headers: Mapping[str, str] | None = None,
) -> None:
    """Stream `url` into a file. It may redirect to `allowed` hosts, without the `headers`."""
    session = aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(connect=limits.silence, sock_read=limits.silence),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"user-agent": "crashbot"},
    )
    origins = {origin_of(each) for each in (url, *allowed)}
    try:
        async with asyncio.timeout(limits.seconds), session:
            for _ in range(MAX_REDIRECTS):
                if origin_of(url) not in origins:
                    reason = f"it redirects to {url.host}, which is not allowed"
                    raise DownloadFailed(reason, is_temporary=True)
                request = session.get(
                    url, headers=headers, allow_redirects=False, proxy=proxy_for(url)
                )
                async with request as response:
                    if response.status not in _REDIRECTS:
                        return await _save(response, path, limits.max_mb)
                    # The target may be signed, so its query must stay exactly as it is.
                    url = url.join(URL(response.headers["location"], encoded=True))
                headers = None
    except TimeoutError:
        raise DownloadFailed("the server is too slow", is_temporary=True) from None
    except (aiohttp.ClientError, KeyError, ValueError):
        raise DownloadFailed("the server did not answer properly", is_temporary=True) from None
    raise DownloadFailed("it redirects too often")


async def _save(response: aiohttp.ClientResponse, path: Path, max_mb: int) -> None:
    if response.status != HTTPStatus.OK:
        reason = f"the server answered {response.status}"
        raise DownloadFailed(reason, is_temporary=True, is_missing=response.status in _MISSING)
    with path.open("wb") as file:
        async for chunk in response.content.iter_any():
            file.write(chunk)
            if max(file.tell(), response.content_length or 0) > max_mb << 20:
                raise DownloadFailed(f"it is larger than {max_mb} MB")
