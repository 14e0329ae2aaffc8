"""A repository's releases, their tags and their assets."""

from functools import partial
from hashlib import sha256
from urllib.parse import quote

from bot.sandbox.api.call import Call, Reply, Route
from bot.sandbox.api.paging import numbered_page
from bot.sandbox.model import Json
from bot.sandbox.payloads import timestamp
from bot.sandbox.refusals import not_found, redirect
from bot.sandbox.releases import Asset, Release


def list_releases(call: Call) -> Reply:
    """Newest first. Drafts show to whoever may push, as a workflow's token may."""
    return numbered_page(call, _releases(call), partial(_release, call))


def list_tags(call: Call) -> Reply:
    published = [release for release in _releases(call) if not release.draft]
    return numbered_page(call, published, lambda r: {"name": r.tag, "commit": {"sha": r.commit}})


def download_asset(call: Call) -> Reply:
    """A redirect to the contents, which is what `Accept: application/octet-stream` gets."""
    wanted = int(call.params["asset_id"])
    if not any(asset.id == wanted for release in _releases(call) for asset in release.assets):
        raise not_found()
    raise redirect(302, call.world.storage_url(wanted))


def _releases(call: Call) -> list[Release]:
    releases = reversed(call.world.releases)
    return [release for release in releases if release.repository is call.repository]


def _release(call: Call, release: Release) -> Json:
    repository = call.payloads.repository(release.repository)
    url = f"{repository['url']}/releases/{release.id}"
    return {
        "id": release.id,
        "node_id": f"RE_{release.id}",
        "url": url,
        "assets_url": f"{url}/assets",
        "upload_url": f"{url}/assets{{?name,label}}",
        "html_url": f"{repository['html_url']}/releases/tag/{quote(release.tag)}",
        "tarball_url": None,
        "zipball_url": None,
        "tag_name": release.tag,
        "target_commitish": "main",
        "name": release.tag,
        "draft": release.draft,
        "prerelease": False,
        "created_at": timestamp(release.created_at),
        "published_at": None if release.draft else timestamp(release.created_at),
        "author": call.payloads.user(call.world.account("maintainer")),
        "assets": [_asset(repository, release, asset) for asset in release.assets],
    }


def _asset(repository: Json, release: Release, asset: Asset) -> Json:
    page = f"{repository['html_url']}/releases/download/{quote(release.tag)}/{quote(asset.name)}"
    return {
        "id": asset.id,
        "node_id": f"RA_{asset.id}",
        "url": f"{repository['url']}/releases/assets/{asset.id}",
        "browser_download_url": page,
        "name": asset.name,
        "label": None,
        "state": "uploaded",
        "content_type": "application/octet-stream",
        "size": len(asset.content),
        "digest": f"sha256:{sha256(asset.content).hexdigest()}",
        "download_count": 0,
        "uploader": None,
        "created_at": timestamp(asset.created_at),
        "updated_at": timestamp(asset.created_at),
    }


ROUTES = (Route("GET", "{repository}/releases", list_releases, permission="contents"),)
PARTIAL_ROUTES = (
    Route("GET", "{repository}/tags", list_tags, permission="metadata"),
    Route("GET", "{repository}/releases/assets/{asset_id}", download_asset, permission="contents"),
)
"""These answer with only a part of what GitHub does."""
