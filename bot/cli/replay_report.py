"""A replay's summary, for the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import RenderableType
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from bot.replay.hits import RuleHits
from bot.replay.summary import Summary
from bot.store.index.groups import CrashGroup
from bot.triage.comment.hidden import visible

ROWS = 10


def report(
    summary: Summary, groups: Sequence[CrashGroup], samples: int
) -> Iterator[RenderableType]:
    yield Text(f"{summary.comments:,} of {summary.issues:,} issues would get a comment.", "bold")
    if not summary.formats:
        return
    yield _counts("Crashes", summary.crashes)
    if groups:
        yield _groups(groups)
    for title, counts in (("Requests", summary.requests), ("Labels", summary.labels)):
        if counts:
            yield _counts(title, counts.most_common(ROWS))
    yield from _rules(summary.rules.results())
    if summary.filter.text:
        yield _literal(f"Issues that match the filter {summary.filter.text}: {summary.eligible:,}")
    for sample in summary.samples(samples):
        heading = _literal(f"{sample.kind}: #{sample.number} {sample.title}")
        text = visible(sample.comment) if sample.comment else ", ".join(sample.labels)
        yield Panel(_literal(text), title=heading)


def _rules(rules: Sequence[RuleHits]) -> Iterator[RenderableType]:
    if rules:
        yield _counts("Rules", ((f"{each.section}: {each.rule}", each.hits) for each in rules))
    if idle := [each for each in rules if not each.hits]:
        yield Text("These rules matched nothing:", "bold")
        for each in idle:
            yield _literal(f"  {each.section}: {each.rule}\n    {each.advice}")
        yield Text()


def _counts(title: str, counts: Iterable[tuple[str, int]]) -> Table:
    names = Column(title, overflow="fold")
    table = Table(names, Column("Issues", justify="right"), box=box.SIMPLE_HEAD)
    for name, count in counts:
        table.add_row(_literal(name), f"{count:,}")
    return table


def _groups(groups: Sequence[CrashGroup]) -> Table:
    crash = Column("Largest crash groups", overflow="fold")
    numbers = (Column(name, justify="right") for name in ("Issues", "First", "Last"))
    table = Table(crash, *numbers, box=box.SIMPLE_HEAD)
    for group in groups:
        name = f"{group.kind} in {group.top}" if group.top else group.message or group.kind
        table.add_row(_literal(name), f"{group.issues:,}", f"#{group.first}", f"#{group.last}")
    return table


def _literal(text: str) -> Text:
    """Reporters' text, read neither as rich's markup nor as the terminal's escape codes."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in text))
