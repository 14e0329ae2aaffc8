"""`crashbot analyze`: triage texts offline."""

import json
import sys
from pathlib import Path

import click

from bot.cli.files import MB, load_config, read_text
from bot.cli.report import report
from bot.cli.source import LocalSource, repo_option
from bot.cli.symbols import finding_names, symbols_option
from bot.reconcile.issue.examine import examine_text
from bot.triage.decide import decide
from bot.triage.output import assessment_json
from bot.triage.state import IssueState, Project
from bot.triage.thread import Thread

MAX_REPORT_BYTES = 25 * MB


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--config", "config_path", metavar="FILE", help="A crashbot.yml to apply.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--explain", is_flag=True, help="Show skipped frames and the signature's parts.")
@symbols_option
@repo_option
@click.option("--rev", metavar="REV", help="With --repo: the revision that crashed.")
def analyze(
    files: tuple[str, ...],
    config_path: str | None,
    as_json: bool,
    explain: bool,
    symbols: tuple[str, ...],
    repo: Path | None,
    rev: str | None,
) -> None:
    """Triage each FILE as the body of an issue, offline.

    A FILE holds up to 25 MB of text; - is standard input. One that cannot be read is reported,
    the rest are still triaged, and the exit status is 1.
    """
    if rev and not repo:
        raise click.UsageError("--rev needs --repo")
    config = load_config(config_path)
    find_names = click.get_current_context().with_resource(finding_names(symbols, explain=True))
    source = LocalSource(repo, rev) if repo else None
    failed = False
    for path in files:
        try:
            thread = Thread(number=0, title="", body=read_text(path, MAX_REPORT_BYTES))
        except click.ClickException as error:
            error.show()
            failed = True
            continue
        state = IssueState(Project(config), thread)
        facts = examine_text(state)
        if names := find_names(facts):
            facts = examine_text(state, names=names)
        assessment = decide(state, source(state, facts) if source else facts).assessment
        if as_json:
            click.echo(json.dumps({"file": path} | assessment_json(assessment)))
        else:
            _echo("\n".join(report(path, assessment, explain=explain)))
    if failed:
        raise click.exceptions.Exit(1)


def _echo(text: str) -> None:
    """Print text, with `?` for the characters that the terminal's encoding lacks."""
    encoding = sys.stdout.encoding if sys.stdout else "utf-8"
    click.echo(text.encode(encoding, errors="replace").decode(encoding))
