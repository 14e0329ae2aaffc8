"""The `crashbot` command. Each subcommand is a function of that name in a module here."""

import gc
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click

COMMANDS = (
    "action", "analyze", "backfill", "demo", "doctor", "init", "jobs", "replay", "serve", "worker",
)  # fmt: skip


class LazyGroup(click.Group):
    """Imports a subcommand on use, so that `analyze` never pays for the server's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if near := get_close_matches(cmd_name, COMMANDS, n=1):
                ctx.fail(f"No such command {cmd_name!r}. Did you mean {near[0]!r}?")
            return None
        module = "serve" if cmd_name == "worker" else cmd_name
        # Imports make many objects and no garbage, so collecting among them only slows the start.
        gc.disable()
        try:
            command: click.Command = getattr(import_module(f"bot.cli.{module}"), cmd_name)
        finally:
            gc.freeze()
            gc.enable()
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click ends quietly for a reader that has seen enough.
            raise
        except OSError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="crashbot")
def main() -> None:
    """Triage crash reports on GitHub."""
