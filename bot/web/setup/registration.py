"""Trade GitHub's one-time code for the new App's credentials, and store them."""

import json
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from gidgethub import sansio

from bot.github.transport import Transport
from bot.settings import SettingsError


@dataclass(frozen=True, slots=True)
class RegisteredApp:
    slug: str
    installation_url: str
    credentials: dict[str, str] = field(repr=False)
    """As the credentials file holds them."""


async def claim_app(api_url: str, code: str, *, timeout: float) -> RegisteredApp:
    """The one request that needs no credentials. Raises the errors of `bot.github.errors`."""
    url = f"{api_url}/app-manifests/{quote(code, safe='')}/conversions"
    transport = Transport(api_url, timeout)
    try:
        reply = await transport.send(
            "POST", url, sansio.create_headers("crashbot"), b"", follow=False
        )
    finally:
        await transport.close()
    app = reply.page().data
    credentials = {
        "app_id": str(app["id"]),
        "private_key": app["pem"],
        "webhook_secret": app["webhook_secret"],
        "github_api_url": api_url,
    }
    return RegisteredApp(app["slug"], f"{app['html_url']}/installations/new", credentials)


def check_writable(path: Path) -> None:
    """Find out before registering, since GitHub hands the key over only once."""
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise SettingsError(
            f"setup cannot write {path}: {error.strerror}; set CRASHBOT_CREDENTIALS_FILE"
        ) from None


def store(app: RegisteredApp, path: Path) -> None:
    """The file is whole or absent, and at no moment readable by anyone but its owner."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            json.dump(app.credentials, file, indent=2)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
