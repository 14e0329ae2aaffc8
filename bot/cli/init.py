"""`crashbot init`: propose a config from a project's own history."""

import asyncio
import os
import re
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress, track

from bot.cli.errors import plain_errors
from bot.github import TokenCredentials
from bot.github.errors import NotFound
from bot.replay.export import open_export
from bot.replay.proposal import propose
from bot.replay.proposal.history import History
from bot.replay.proposal.sources import MAX_PAGES, forms_in, read_history
from bot.replay.records import ExportError
from bot.settings import load_settings

_REPOSITORY = re.compile(r"(?:https://github\.com/)?(\w[\w-]*/[\w.-]+?)(?:\.git)?/?", re.ASCII)
_EXPORT_SUFFIXES = (".json", ".jsonl", ".gz")


@click.command()
@click.argument("source", metavar="EXPORT|OWNER/REPO")
@click.option(
    "--repo",
    "checkout",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A checkout whose issue forms to read.",
)
@plain_errors()
def init(source: str, checkout: Path | None) -> None:
    """Propose a .github/crashbot.yml from a project's history.

    Prints a config that uses the project's own labels and issue form, with the evidence for each
    key in a comment. It reads an export, as `replay` does, or the newest issues of a repository
    on GitHub, with GH_TOKEN, GITHUB_TOKEN or the App's credentials.
    """
    console, repository = Console(stderr=True), _REPOSITORY.fullmatch(source)
    if Path(source).is_dir():
        raise click.UsageError(
            "a checkout holds no issues; give OWNER/REPO, or an export with --repo for the checkout"
        )
    if repository and not (Path(source).exists() or source.endswith(_EXPORT_SUFFIXES)):
        history = asyncio.run(_from_github(repository[1], console))
    else:
        history = _from_export(source, console)
    if checkout:
        history.forms = forms_in(checkout)
        history.name = history.name or checkout.resolve().name
    click.echo(propose(history).encode(), nl=False)


def _from_export(path: str, console: Console) -> History:
    history, is_hidden = History(), not console.is_terminal
    try:
        with click.open_file(path, "rb") as file, open_export(file) as export:  # type: ignore[arg-type]
            for thread in track(
                export, "Reading", len(export), console=console, transient=True, disable=is_hidden
            ):
                history.add(thread)
    except ExportError as error:
        raise click.ClickException(f"{path}: {error}") from None
    except OSError as error:
        raise click.ClickException(f"{path}: {error.strerror}") from None
    return history


async def _from_github(name: str, console: Console) -> History:
    settings = load_settings()
    token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
    if not (token or settings.has_credentials):
        raise click.ClickException(f"reading {name} needs a token: set GH_TOKEN=$(gh auth token)")
    async with settings.github(TokenCredentials(token) if token else None) as github:
        try:
            at = {"repo": name}
            found = {"id": 0} if token else await github.app.get("/repos/{+repo}/installation", at)
            with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
                task = bar.add_task("Reading", total=MAX_PAGES)
                client = github.installation(found["id"])
                return await read_history(client, name, lambda: bar.advance(task))
        except NotFound:
            reader = "the token cannot read it" if token else "the App is not installed on it"
            raise NotFound(f"{name} does not exist, or {reader}") from None
