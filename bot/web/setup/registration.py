"""Register the App: the manifest that asks GitHub for it, and the credentials that come back."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gidgethub import sansio
from yarl import URL

from bot.github.transport import Transport
from bot.settings import SettingsError
from bot.web.setup.answers import Answers

MAX_NAME = 34


@dataclass(frozen=True, slots=True)
class AppPermission:
    name: str
    level: str
    purpose: str
    is_optional: bool = False

    def __str__(self) -> str:
        return f"{self.name}: {self.level}"


PERMISSIONS = (
    AppPermission("issues", "write", "read issues, comment on them and set their labels"),
    # A manifest cannot ask for a single file.
    AppPermission("contents", "read", "read .github/crashbot.yml, the code and its history"),
    AppPermission("metadata", "read", "list repositories and tell who may give commands"),
    AppPermission(
        "pull_requests", "read", "see which pull request fixed a crash", is_optional=True
    ),
)
EVENTS = ("issues", "issue_comment", "repository", "installation_target")
"""The events to subscribe to. The others about installations need no subscription."""


def manifest(answers: Answers, redirect_url: str, setup_url: str) -> str:
    """GitHub sends the browser to the first once it is registered, the second once installed."""
    # Names are unique across a server. GitHub's page lets the owner choose another.
    name = f"{answers.organization} crashbot" if answers.organization else "crashbot"
    return json.dumps(
        {
            "name": name[-MAX_NAME:],
            "description": "Triages crash reports.",
            "url": str(URL(answers.github_url) / answers.organization),
            "hook_attributes": {"url": answers.webhook_url},
            "redirect_url": redirect_url,
            "setup_url": setup_url,
            "public": False,
            "default_permissions": {each.name: each.level for each in PERMISSIONS},
            "default_events": EVENTS,
        }
    )


def registration_url(answers: Answers, *, state: str) -> str:
    owner = f"/organizations/{answers.organization}" if answers.organization else ""
    return f"{answers.github_url}{owner}/settings/apps/new?state={state}"


async def fetch_app(api_url: str, code: str, *, timeout: float) -> Any:
    """Trade GitHub's one-time code for the new App with its key. Raises `GitHubError`."""
    url = f"{api_url}/app-manifests/{quote(code, safe='')}/conversions"
    transport, headers = Transport(api_url, timeout), sansio.create_headers("crashbot")
    try:
        return (await transport.send("POST", url, headers, b"", follow=False)).page().data
    finally:
        await transport.close()


def check_writable(path: Path) -> None:
    """Check that the credentials can be stored, since GitHub hands the key over only once."""
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise SettingsError(
            f"setup cannot write {path}: {error.strerror}; set CRASHBOT_CREDENTIALS_FILE"
        ) from None


def store_credentials(app: Any, api_url: str, path: Path, **settings: object) -> None:
    """Write the credentials file atomically, and at no moment readable by anyone but its owner."""
    credentials = {
        "app_id": str(app["id"]),
        "private_key": app["pem"],
        "webhook_secret": app["webhook_secret"],
        "github_api_url": api_url,
        **settings,
    }
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            json.dump(credentials, file, indent=2)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
