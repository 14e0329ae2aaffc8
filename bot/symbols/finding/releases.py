"""`ReleaseAssets`: the debug files that a repository publishes with its own releases."""

from collections.abc import AsyncIterator, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from yarl import URL

from bot.crash.model import Origin
from bot.crash.naming import StrippedModule
from bot.crash.platforms import Platform
from bot.github import Client
from bot.github.downloads import DownloadFailed, DownloadLimits
from bot.github.errors import GitHubError
from bot.symbols import Unusable
from bot.symbols.finding import Candidate
from bot.symbols.query import Query
from bot.triage import wildcards
from bot.triage.state import Project

ASSET_HOST = "release-assets.githubusercontent.com"
RECENT_RELEASES = 5
"""How many of the newest releases are searched for a build id, after the report's own."""
MAX_PAGES = 5
_SCOPE = "repository-"


class Asset(NamedTuple):
    id: int
    name: str
    tag: str
    size: int
    updated_at: str


class ReleaseAssets:
    """The assets that a repository's config names, as they are when first asked for.

    It sees one repository, and what it downloads is cached for that repository alone.
    """

    def __init__(
        self, client: Client, project: Project, hosts: Collection[URL], limits: DownloadLimits
    ) -> None:
        self._client, self._project = client, project
        self._hosts, self._limits = hosts, limits
        self._lists: dict[str, list[Any]] = {}

    def __str__(self) -> str:
        return f"the releases of {self._project.name}"

    async def assets(self) -> list[Asset]:
        """Those of the newest release first. A draft is nobody's build, and is not public."""
        globs = self._project.config.symbols.release_assets
        return [
            Asset(each["id"], each["name"], release["tag_name"], each["size"], each["updated_at"])
            for release in await self._list("releases")
            if not release["draft"]
            for each in release["assets"]
            if each["state"] == "uploaded" and wildcards.matching(globs, [each["name"]])
        ]

    async def candidates(self, query: Query, module: StrippedModule) -> AsyncIterator[Candidate]:
        # Or every report's C library would be searched for through gigabytes.
        if module.is_system:
            return
        system = Platform(query.platform.system)
        assets = [
            a for a in await self.assets() if not Platform.named_in(a.name).differs_from(system)
        ]
        tags = list(dict.fromkeys(asset.tag for asset in assets))
        own = await self._own(query, tags)
        hinted = [*own, *filter(query.is_of, tags), *tags[:RECENT_RELEASES]]
        for tag in dict.fromkeys(hinted if module.build_id else own):
            for asset in (each for each in assets if each.tag == tag):
                yield Candidate(
                    name=asset.name,
                    key=f"{asset.id} {asset.size} {asset.updated_at}",
                    fetch=partial(self._download, asset),
                    origin=Origin("release", asset.name, tag),
                    is_of_release=tag in own,
                    scope=f"{_SCOPE}{self._project.id}",
                )

    async def state(self) -> str:
        return repr(await self.assets())

    async def _own(self, query: Query, tags: Sequence[str]) -> list[str]:
        """The tags of the report's release. A commit outranks a version, which builds share."""
        if not (query.commit and tags):
            return list(filter(query.is_of, tags))
        commits = {each["name"]: each["commit"]["sha"] for each in await self._list("tags")}
        return [tag for tag in tags if commits.get(tag, "").startswith(query.commit)]

    async def _list(self, what: str) -> list[Any]:
        if what not in self._lists:
            items: list[Any] = []
            url: str | None = f"/repos/{{+repo}}/{what}?per_page=100"
            try:
                while url and len(items) < 100 * MAX_PAGES:
                    page = await self._client.page(url, {"repo": self._project.name})
                    items, url = items + page.data, page.next_url
            except GitHubError as error:
                raise Unusable(str(error), is_temporary=True) from None
            self._lists[what] = items
        return self._lists[what]

    async def _download(self, asset: Asset, path: Path) -> None:
        if asset.size > self._limits.max_mb << 20:
            raise Unusable(f"it is larger than {self._limits.max_mb} MB")
        template = "/repos/{+repo}/releases/assets/{id}"
        variables: dict[str, str | int] = {"repo": self._project.name, "id": asset.id}
        try:
            await self._client.download(template, variables, path, self._hosts, self._limits)
        except (DownloadFailed, GitHubError) as error:
            is_temporary = not isinstance(error, DownloadFailed) or error.is_temporary
            raise Unusable(str(error), is_temporary=is_temporary) from None


def repository_of(scope: str) -> int | None:
    """The id of the repository whose assets a part of the cache holds, if any."""
    digits = scope.removeprefix(_SCOPE)
    return int(digits) if digits != scope and digits.isdecimal() else None
