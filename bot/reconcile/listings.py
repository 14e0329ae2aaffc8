"""The requests that read many issues at once."""

from datetime import UTC, datetime

from bot.github import Client
from bot.github.errors import Gone
from bot.github.replies import Page
from bot.reconcile.payloads import is_pull_request, time_from

_ISSUES = "/repos/{+repo}/issues?state=all&direction=desc{&sort,per_page,since}"


async def issue_page(
    client: Client, name: str, since: datetime | None, url: str | None, *, sort: str = "created"
) -> Page:
    """The page at `url`, or else the first: issues and pull requests changed since, newest first.

    Only GitHub's own links reach past 10,000 issues; page numbers do not.
    """
    variables: dict[str, str | int] = {"repo": name, "sort": sort, "per_page": 100}
    if since:
        variables["since"] = since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    try:
        return await client.page(url or _ISSUES, variables)
    except Gone:  # The repository has issues switched off.
        return Page([], None)


async def newest_change(client: Client, name: str) -> datetime | None:
    page = await issue_page(client, name, None, None, sort="updated")
    return max((time_from(issue["updated_at"]) for issue in page.data), default=None)


async def changes_since(client: Client, name: str, since: datetime) -> list[tuple[datetime, int]]:
    """When each issue last changed, and its number, oldest change first."""
    changes: dict[int, datetime] = {}
    url = None
    # Read newest first: an issue that changes meanwhile then cannot push another off its page.
    while True:
        page = await issue_page(client, name, since, url, sort="updated")
        for issue in page.data:
            if not is_pull_request(issue):
                changes.setdefault(issue["number"], time_from(issue["updated_at"]))
        if not (url := page.next_url):
            return sorted((at, number) for number, at in changes.items())
