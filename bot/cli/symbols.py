"""`--symbols`, for the commands that triage offline."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import click

from bot.crash.model import Names
from bot.symbols import NOT_INSTALLED, is_installed
from bot.triage.state import Facts

symbols_option = click.option(
    "--symbols",
    metavar="DIR_OR_URL",
    multiple=True,
    help="Name stripped frames from the debug files in a folder, or on a debuginfod or symbol"
    " server. May be repeated.",
)


def finding_names(
    sources: Sequence[str], *, explain: bool = False
) -> AbstractContextManager[Callable[[Facts], Names | None]]:
    """A look-up of a crash's names. With `explain`, it says why a stripped crash got none."""
    if not sources:
        return nullcontext(lambda facts: None)
    if not is_installed():
        raise click.ClickException(f"--symbols: {NOT_INSTALLED}")
    # Imported here, so that a run without symbols starts quickly.
    from bot.cli.symbols_lookup import looking_up

    return looking_up(sources, explain=explain)
