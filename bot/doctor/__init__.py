"""Check a deployment, changing nothing, and say how to fix what is wrong."""

from collections.abc import AsyncIterator, Mapping

from bot.doctor.check import Check, Status, failure
from bot.doctor.github import check_github
from bot.doctor.local import check_database, check_settings
from bot.settings import SettingsError, load_settings

__all__ = ["Check", "Status", "examine"]


async def examine(environ: Mapping[str, str]) -> AsyncIterator[Check]:
    try:
        settings = load_settings(environ)
    except SettingsError as error:
        yield failure("Settings", str(error), "Correct it; every other check needs the settings.")
        return
    for check in (*check_settings(settings, environ), *check_database(settings)):
        yield check
    if settings.app_id and settings.private_key:
        async for check in check_github(settings):
            yield check
