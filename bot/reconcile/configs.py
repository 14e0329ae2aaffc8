"""Read a repository's config from GitHub, and fall back safely when it is wrong."""

import asyncio
import base64
import logging
from contextlib import suppress

from bot.github import Client
from bot.github.errors import Forbidden, NotFound
from bot.store.repositories import Repositories, Repository
from bot.triage.config import Config, ConfigError, parse_config, restrained

log = logging.getLogger(__name__)

CONFIG_PATHS = (".github/crashbot.yml", ".github/crashbot.yaml")


async def load_config(
    client: Client, repositories: Repositories, repository: Repository
) -> tuple[Config, str | None]:
    """The config in force: the file's, or else the last good one with the error, also stored."""
    good, error, data = repository.config, None, None
    try:
        path, data = await read_config_file(client, repository.name)
        config = await asyncio.to_thread(parse_config, data, path)
        good = data
    except (ConfigError, Forbidden) as problem:
        error = str(problem)
        config = _fallback(good, rejected=data or b"")
        if data is None and good is None:  # For all we know, the file asks for dry-run.
            error += "; nothing is written until the config can be read"
            config = Config(dry_run=True)
    if (good, error) != (repository.config, repository.config_error):
        await asyncio.to_thread(repositories.update, repository.id, config=good, config_error=error)
        if error:
            # The error may quote a private file, so it goes to the database and not to the log.
            log.warning(
                "%s: the config cannot be used; `crashbot doctor` says why", repository.name
            )
    return config, error


async def read_config_file(client: Client, name: str) -> tuple[str, bytes]:
    """Its path and content. Having no file is the same as having an empty one."""
    for path in CONFIG_PATHS:
        with suppress(NotFound):
            file = await client.get("/repos/{+repo}/contents/{+path}", {"repo": name, "path": path})
            # A directory comes as a list, and a file over 1 MB without its content.
            if not isinstance(file, dict) or file.get("encoding") != "base64":
                raise ConfigError(f"{path}: too large, or not a file")
            return path, base64.b64decode(file["content"])
    return CONFIG_PATHS[0], b""


def stored_config(repository: Repository) -> Config:
    """The last good config, with no request to GitHub."""
    return _fallback(repository.config, rejected=b"")


def _fallback(good: bytes | None, *, rejected: bytes) -> Config:
    try:
        config = parse_config(good or b"", CONFIG_PATHS[0])
    except ConfigError:  # An earlier release accepted it.
        return _fallback(None, rejected=(good or b"") + b"\n" + rejected)
    return restrained(config, rejected)
