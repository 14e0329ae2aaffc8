"""`crashbot demo`: watch the bot work on invented issues."""

import io
import shutil
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from rich.console import Console

from bot.cli.errors import plain_errors
from bot.demo.history import open_todays_reports, seed_history
from bot.demo.project import write_history
from bot.demo.scenes import play_scenes
from bot.demo.server import DemoServer

_WIDTH = 100


@click.command()
@click.option("--serve", is_flag=True, help="Stay up, with months of history in the dashboard.")
@plain_errors()
def demo(serve: bool) -> None:
    """Watch the bot triage sample issues, with no credentials.

    Runs the real server against a stand-in for GitHub on this machine. Your own settings are
    ignored, and nothing is left behind.
    """
    # Unwind on SIGTERM too, so that the server is stopped and its files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    console = Console(highlight=False, width=min(Console().width, _WIDTH))
    console.print("Starting crashbot and a stand-in for GitHub, both on this machine...")
    with ExitStack() as stack:
        server = DemoServer(stack)
        repository = server.sandbox.owner.create_repository("acme/engine")
        if shutil.which("git"):
            folder = stack.enter_context(TemporaryDirectory(prefix="crashbot-demo-"))
            repository.git_directory = write_history(Path(folder)).directory
        else:
            console.print("Without git, the scene with a line, a commit and an owner is left out.")
        if serve:
            seed_history(server.sandbox, repository)
        server.sandbox.owner.install(repository)
        server.wait_until_idle()
        play_scenes(server, repository, console)
        if serve:
            open_todays_reports(server.sandbox, repository)
            server.wait_until_idle()
            _stay_up(server, console)
            return
    console.print(
        "\nNext: [bold]crashbot analyze FILE[/] on a crash of your own,"
        " [bold]crashbot demo --serve[/] for the dashboard,"
        " or [bold]crashbot serve[/] to set it up on GitHub."
    )


def _stay_up(server: DemoServer, console: Console) -> None:
    try:
        console.print(f"\nDashboard:   [bold]{server.url}/dashboard[/]")
        console.print(f"Admin token: [bold]{server.admin_token}[/]")
        console.print("Press Ctrl-C to stop.")
        server.run_until_interrupted()
    except KeyboardInterrupt:
        console.print("Stopping.")
