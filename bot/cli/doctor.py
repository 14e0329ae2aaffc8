"""`crashbot doctor`: check a deployment."""

import asyncio

import click

from bot.doctor.checklist import Checklist
from bot.doctor.github import check_github
from bot.doctor.local import check_database, check_settings
from bot.doctor.source import SourceChecks
from bot.doctor.symbols import SymbolChecks
from bot.settings import SettingsError, load_settings


@click.command()
def doctor() -> None:
    """Check settings, credentials, permissions, database, git, symbols and config.

    Changes nothing. Exits with 1 if a check fails; warnings alone exit with 0.
    """
    checks = Checklist()
    try:
        settings = load_settings()
    except SettingsError as error:
        checks.fail("Settings", str(error), "Correct it; every other check needs the settings.")
    else:
        check_settings(checks, settings)
        check_database(checks, settings)
        source = SourceChecks(checks, settings)
        source.check_machine()
        symbols = SymbolChecks(checks, settings)
        asyncio.run(symbols.check_sources())
        if settings.app_id and settings.private_key:
            asyncio.run(
                check_github(checks, settings, [source.check_repository, symbols.check_repository])
            )
    counts = checks.counts
    click.echo(f"\n{counts['ok']} passed, {counts['warn']} warned, {counts['FAIL']} failed.")
    if counts["FAIL"]:
        raise SystemExit(1)
