"""Time lookup and ranking in an index, in one a tenth of its size, and in a flood of one crash.

Usage: python -m benchmarks.lookup [--crashes N] [--postgres-url EMPTY_DATABASE]

On SQLite all but the newest 5,000 crashes are written in bulk. A million take 6 GB in TMPDIR.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import click
import sqlalchemy as sa

from benchmarks import bulk_index
from benchmarks.synthetic_tracker import Issue, issues
from bot.store.database import connect, open_database
from bot.store.index.crashes import CrashIndex
from bot.store.schema import metadata
from bot.triage.config import parse_config
from bot.triage.findings import Findings
from bot.triage.matching.reports import Subject
from bot.triage.reading import read_crash
from bot.triage.thread import Thread

LOOKUPS = 1000
PARSED = 5000
FLOODS = (20, 2000)
LIMIT_MS = 50
LIMIT_RATIO = 2

_CONFIG = parse_config(b'labels: {learn: ["area-*"]}', "crashbot.yml")


@dataclass
class Series:
    """Lookups of one kind."""

    name: str
    repository: "Repository"
    queries: list[Issue]
    milliseconds: list[float] = field(default_factory=list)
    cpu_milliseconds: list[float] = field(default_factory=list)
    found: list[bool] = field(default_factory=list)

    def look_up(self, index: CrashIndex, turn: int) -> None:
        issue, bugs = self.queries[turn], self.repository.bugs
        crash = read_crash(issue.thread, _CONFIG)
        start, cpu_start = time.perf_counter(), time.process_time()
        matches = self.repository.find(index, Subject.of(issue.thread, crash)).matches
        self.milliseconds.append(1000 * (time.perf_counter() - start))
        self.cpu_milliseconds.append(1000 * (time.process_time() - cpu_start))
        if bugs.get(issue.bug) == issue.bug:
            self.found.append(any(bugs.get(match.number) == issue.bug for match in matches[:1]))

    def percentile(self, rank: int) -> float:
        return statistics.quantiles(self.milliseconds, n=100)[rank - 1]


@dataclass
class Repository:
    """Its id is its size."""

    size: int
    floods: tuple[int, ...] = ()
    bugs: dict[int, int | None] = field(default_factory=dict)
    series: list[Series] = field(default_factory=list)

    def fill(self, index: CrashIndex, first: int = 1) -> None:
        """Index the reports from `first` on, then the floods, and choose what to look up."""
        stream = issues(crash_share=1, first=first)
        for issue in islice(stream, self.size + 1 - first):
            self._put(index, issue)
        sources = []
        for reports in self.floods:
            sources.append(next(each for each in stream if each.bug == each.thread.number))
            self._put(index, sources[-1])
            for issue in islice(stream, reports - 2):
                self._put(index, _repeating(sources[-1], issue.thread))
        queries = list(islice(stream, LOOKUPS))
        self.series.append(Series(f"Any, among {self.size:,} crashes", self, queries))
        for reports, source in zip(self.floods, sources, strict=True):
            repeats = [_repeating(source, each.thread) for each in queries]
            self.series.append(Series(f"Report {reports:,} of one crash", self, repeats))

    def find(self, index: CrashIndex, subject: Subject) -> Findings:
        with index.search(self.size, subject) as search:
            return search.findings(_CONFIG, ())

    def _put(self, index: CrashIndex, issue: Issue) -> None:
        number = issue.thread.number
        index.put(self.size, issue.thread, read_crash(issue.thread, _CONFIG), _CONFIG)
        index.join(self.size, number, issue.bug if issue.bug in self.bugs else None)
        self.bugs[number] = issue.bug


def _repeating(source: Issue, thread: Thread) -> Issue:
    """The source's trace under another report's title and prose."""
    prose, trace = thread.body.partition("```")[0], source.thread.body.partition("```")[2]
    return Issue(replace(thread, body=f"{prose}```{trace}"), source.bug)


@click.command(help=__doc__)
@click.option("--crashes", default=1_000_000, show_default=True)
@click.option("--postgres-url", help="Measure this empty database. It parses every crash.")
def main(crashes: int, postgres_url: str | None) -> None:
    repositories = Repository(crashes // 10), Repository(crashes, FLOODS)
    with tempfile.TemporaryDirectory() as folder:
        indexes = {
            each.size: CrashIndex(
                _postgres(postgres_url, each) if postgres_url else _sqlite(folder, each)
            )
            for each in repositories
        }
        small, large, few, many = series = [one for each in repositories for one in each.series]
        # In turns, so that all meet the same load on the machine.
        for turn in range(LOOKUPS):
            for each in series:
                each.look_up(indexes[each.repository.size], turn)
    click.echo("\n".join(_table(series)))
    by_size = large.percentile(99) / small.percentile(99)
    by_flood = many.percentile(50) / few.percentile(50)
    click.echo(f"\np99 ratio by size: {by_size:.2f}; p50 ratio by flood: {by_flood:.2f}")
    if large.percentile(99) >= LIMIT_MS or max(by_size, by_flood) > LIMIT_RATIO:
        raise click.ClickException(f"the limits are {LIMIT_MS} ms and ratios of {LIMIT_RATIO}")


def _sqlite(folder: str, repository: Repository) -> sa.Engine:
    """A file opened as the server opens it, but filled without waiting for the disk."""
    path, in_bulk = Path(folder, f"{repository.size}.db"), max(0, repository.size - PARSED)
    with sa.create_engine(f"sqlite:///{path}", poolclass=sa.NullPool).connect() as connection:
        for setting in "journal_mode = OFF", "synchronous = OFF", "cache_size = -1000000":
            connection.exec_driver_sql(f"PRAGMA {setting}")
        metadata.create_all(connection)
        if in_bulk:
            bulk_index.fill(connection, repository.size, in_bulk, _CONFIG)
        repository.fill(CrashIndex(connection), in_bulk + 1)
        connection.commit()
    click.echo(f"{repository.size:,} crashes take {path.stat().st_size / 1e6:,.0f} MB", err=True)
    return connect(f"sqlite:///{path}")


def _postgres(url: str, repository: Repository) -> sa.Engine:
    engine = open_database(url)
    repository.fill(CrashIndex(engine))
    return engine


def _table(series: list[Series]) -> Iterator[str]:
    yield "| Lookup | p50, ms | p99, ms | p99 of CPU, ms | Repeats whose first match is right |"
    yield "|---|---|---|---|---|"
    for each in series:
        cpu = statistics.quantiles(each.cpu_milliseconds, n=100)[98]
        times = f"{each.percentile(50):.1f} | {each.percentile(99):.1f} | {cpu:.1f}"
        yield f"| {each.name} | {times} | {statistics.fmean(each.found):.0%} |"


if __name__ == "__main__":
    main()
