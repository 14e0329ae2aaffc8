"""Where a replay's results go: a summary or JSON on standard output, and an HTML report."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import click
import sqlalchemy as sa
from rich.console import Console
from rich.progress import track

from bot.cli.replay_report import ROWS, report
from bot.replay.filters import IssueFilter
from bot.replay.run import REPOSITORY_ID
from bot.replay.summary import Summary
from bot.store.index.groups import largest_groups
from bot.triage.changes import Changes
from bot.triage.config import Config
from bot.triage.output import assessment_json
from bot.triage.thread import Thread

SAMPLE = 3
HTML_SAMPLE = 30


@dataclass(frozen=True, slots=True)
class Output:
    name: str
    """The export's."""
    config: Config
    as_json: bool
    filter: IssueFilter
    sample: int | None
    html: Path | None

    def show(
        self, total: int, scratch: sa.Connection, results: Iterable[tuple[Thread, Changes]]
    ) -> None:
        printed, written = (SAMPLE, HTML_SAMPLE) if self.sample is None else (self.sample,) * 2
        summary, errors = Summary(self.config, self.filter, written), Console(stderr=True)
        is_hidden = self.as_json or not errors.is_terminal
        for thread, changes in track(
            results, "Replaying", total, console=errors, transient=True, disable=is_hidden
        ):
            assessment = changes.assessment
            if self.html or not self.as_json:
                summary.add(thread, assessment)
            if self.as_json and self.filter.accepts(thread, assessment):
                click.echo(json.dumps({"number": thread.number, **assessment_json(assessment)}))
        groups = largest_groups(scratch, REPOSITORY_ID, ROWS)
        if not self.as_json:
            Console().print(*report(summary, groups, printed), sep="\n")
        if self.html:
            # Imported here, so that a plain replay never loads the web framework.
            from bot.web.replay_report import html_report

            page = html_report(self.name, summary, groups, written)
            self.html.write_text(page, "utf-8", errors="replace")
            click.echo(f"Wrote {self.html}", err=True)
