"""Makes a `Source` of each folder and server that the operator names."""

from collections.abc import Sequence
from pathlib import Path

from bot.symbols.finding.folders import Folder
from bot.symbols.finding.servers import Server
from bot.symbols.limits import Limits
from bot.symbols.settings import server_url


def sources_of(names: Sequence[str], limits: Limits) -> list[Folder | Server]:
    """The sources in their order. One of the servers may redirect to another."""
    urls = {name: server_url(name) for name in names}
    allowed = [url for url in urls.values() if url]
    return [
        Server(url, allowed, limits) if url else Folder(Path(name)) for name, url in urls.items()
    ]
