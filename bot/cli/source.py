"""The `--repo` option of `analyze` and `replay`."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import click

from bot.source.git import SourceError, check_git
from bot.source.lookup import look_up
from bot.source.repository import Repository
from bot.triage.comment.escape import printable
from bot.triage.source.question import question_of
from bot.triage.state import Facts, IssueState

SECONDS = 300.0
"""How long git may work on one report. A clone without a commit-graph is slow."""

repo_option = click.option(
    "--repo",
    metavar="PATH",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A clone of the project, bare or not, in which to find lines, commits and owners.",
)


class LocalSource:
    """Adds what a local clone shows to an issue's facts."""

    def __init__(self, path: Path, rev: str | None = None) -> None:
        self._name, self._rev = printable(str(path)), rev
        try:
            check_git()
            self._repository = Repository.open(path, SECONDS)
            (commit,) = self._repository.resolve(rev or "HEAD")
        except SourceError as error:
            raise click.ClickException(f"{self._name}: {error}") from None
        if commit is None:
            problem = f"no revision {printable(rev)}" if rev else "it has no commit"
            raise click.ClickException(f"{self._name}: {problem}")

    def __call__(self, state: IssueState, facts: Facts, as_of: datetime | None = None) -> Facts:
        project, crash = state.project, facts.crash
        question = question_of(state.thread, crash, project.config, project.name) if crash else None
        if question is None:
            return facts
        repository = self._repository.renewed(SECONDS)
        try:
            return replace(facts, source=look_up(repository, question, rev=self._rev, as_of=as_of))
        except SourceError as error:
            click.echo(f"Warning: {self._name}: {error}", err=True)
            return facts
