"""The `crashbot` command. Each subcommand is the function of its name in the module of its name."""

import gc
from importlib import import_module

import click

COMMANDS = ("action", "analyze", "backfill", "demo", "doctor", "jobs", "replay", "serve", "worker")


class LazyGroup(click.Group):
    """Imports a subcommand on use, so that `analyze` never pays for the server's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        # Imports make many objects and no garbage, so collecting among them only slows the start.
        gc.disable()
        try:
            command: click.Command = getattr(import_module(f"bot.cli.{cmd_name}"), cmd_name)
        finally:
            gc.freeze()
            gc.enable()
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="crashbot")
def main() -> None:
    """Triage crash reports on GitHub."""
