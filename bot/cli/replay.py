"""`crashbot replay`: what the bot would have done on a tracker's history."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click

from bot.children import ChildDied, ChildExecutor
from bot.cli.files import load_config
from bot.cli.replay_output import HTML_SAMPLE, SAMPLE, Output
from bot.cli.source import LocalSource, repo_option
from bot.cli.symbols import finding_names, symbols_option
from bot.replay import run as replaying
from bot.replay.export import open_export
from bot.replay.filters import FilterError, IssueFilter
from bot.replay.records import ExportError

MAX_SAMPLE = 10_000


def _read_filter(_context: object, _option: object, texts: tuple[str, ...]) -> IssueFilter:
    try:
        return IssueFilter(texts)
    except FilterError as error:
        raise click.BadParameter(str(error)) from None


def _check_folder(_context: object, _option: object, path: Path | None) -> Path | None:
    """Refuse a report that has nowhere to go before the replay, which can be long."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--config", "config_path", metavar="FILE", help="The crashbot.yml to try.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object an issue.")
@click.option(
    "--sample",
    type=click.IntRange(0, MAX_SAMPLE),
    help=f"How many comments to show.  [default: {SAMPLE}, and {HTML_SAMPLE} in the HTML report]",
)
@click.option(
    "--filter",
    "issue_filter",
    metavar="TERMS",
    multiple=True,
    callback=_read_filter,
    help="Sample, or print as JSON, only the issues with all of these: words of the title or the"
    " crash, label:, request:, link:likely, format:, fault:, #NUMBER.",
)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_check_folder,
    help="Also write the report to this file, as one page that needs no server.",
)
@click.option("--serve", is_flag=True, help="Then stay up, and show the result in the dashboard.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="For --serve, on loopback.  [default: a free one]"
)
@symbols_option
@repo_option
def replay(
    file: BinaryIO,
    config_path: str | None,
    as_json: bool,
    sample: int | None,
    issue_filter: IssueFilter,
    html: Path | None,
    serve: bool,
    port: int | None,
    symbols: tuple[str, ...],
    repo: Path | None,
) -> None:
    """Show what the bot would have done on a tracker's history.

    Triages an issue export offline, each issue knowing only what came before it. FILE (- is
    standard input) holds JSON Lines, or what either of these prints:

    \b
      gh api --paginate 'repos/OWNER/REPO/issues?state=all&per_page=100'
      gh issue list --state all --limit 10000 \\
        --json number,title,body,labels,createdAt,closedAt,stateReason
    """
    if port is not None and not serve:
        raise click.UsageError("--port needs --serve")
    if html and html.exists() and Path(file.name).resolve() == html.resolve():
        raise click.UsageError("--html would overwrite the export")
    config, name = load_config(config_path), Path(file.name).name
    source = LocalSource(repo) if repo else None
    output = Output(name, config, as_json, issue_filter, sample, html)
    try:
        with (
            finding_names(symbols) as find_names,
            open_export(file) as export,
            replaying.scratch_database() as scratch,
            ChildExecutor(1) if len(export) > replaying.BATCH else nullcontext() as parser,
        ):
            results = replaying.replay(
                export,
                config,
                scratch,
                parser=parser,
                record=serve,
                find_names=find_names,
                with_source=source,
            )
            show = partial(output.show, len(export), scratch)
            if serve:
                # Imported here, so that a plain replay never loads the web server.
                from bot.cli.replay_server import serve_replay

                serve_replay(results, show, scratch, config, name, port or 0)
            else:
                show(results)
    except (ExportError, ChildDied) as error:
        raise click.ClickException(f"{file.name}: {error}") from None
