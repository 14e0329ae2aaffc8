"""`crashbot demo`."""

import io
import signal
import sys

import click
from rich.console import Console

from bot.demo.history import open_todays_reports, seed_history
from bot.demo.narration import Narrator
from bot.demo.stage import DemoFailed, Stage, staged
from bot.demo.story import scenes

_WIDTH = 100


@click.command()
@click.option("--serve", is_flag=True, help="Stay up, with months of history in the dashboard.")
def demo(serve: bool) -> None:
    """Watch the bot triage sample issues, with no credentials.

    Runs the real server against a stand-in for GitHub on this machine. Your own settings are
    ignored, and nothing is left behind.
    """
    # Unwind on SIGTERM too, so that the server is stopped and its files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    console = _console()
    console.print("Starting crashbot and a stand-in for GitHub, both on this machine...")
    try:
        with staged() as stage:
            _play(stage, console, with_history=serve)
            if serve:
                _stay_up(stage, console)
    except DemoFailed as error:
        raise click.ClickException(str(error)) from None
    if not serve:
        console.print(
            "\nNext: [bold]crashbot analyze FILE[/] on a crash of your own,"
            " [bold]crashbot demo --serve[/] for the dashboard,"
            " or [bold]crashbot serve[/] to set it up on GitHub."
        )


def _play(stage: Stage, console: Console, *, with_history: bool) -> None:
    sandbox, narrator = stage.sandbox, Narrator(console)
    repository = sandbox.owner.create_repository("acme/engine")
    if with_history:
        seed_history(sandbox, repository)
    sandbox.owner.install(repository)
    stage.wait_until_idle()
    for scene in scenes(sandbox, repository):
        stage.wait_until_idle()
        narrator.tell(scene)
    if with_history:
        open_todays_reports(sandbox, repository)
        stage.wait_until_idle()


def _stay_up(stage: Stage, console: Console) -> None:
    try:
        console.print(f"\nDashboard:   [bold]{stage.url}/dashboard[/]")
        console.print(f"Admin token: [bold]{stage.admin_token}[/]")
        console.print("Press Ctrl-C to stop.")
        stage.stay_up()
    except KeyboardInterrupt:
        console.print("Stopping.")


def _console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    return Console(highlight=False, width=min(Console().width, _WIDTH))
