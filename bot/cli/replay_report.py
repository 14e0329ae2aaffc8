"""A replay's summary, for the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import RenderableType
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from bot.reconcile.replay_summary import Summary
from bot.store.index_groups import CrashGroup
from bot.triage.comment import MARKER
from bot.triage.findings import Verdict

ROWS = 10


def report(summary: Summary, groups: Sequence[CrashGroup]) -> Iterator[RenderableType]:
    yield Text(f"{summary.comments:,} of {summary.issues:,} issues would get a comment.", "bold")
    if not summary.formats:
        return
    traces = {key: count for key, count in summary.formats.most_common() if key}
    yield _counts(
        "Crashes",
        [
            ("with a trace", sum(traces.values())),
            *((f"  {key}", count) for key, count in traces.items()),
            ("told in prose", summary.formats[None]),
            ("linked to a likely duplicate", summary.verdicts[Verdict.LIKELY]),
            ("linked only to related issues", summary.verdicts[Verdict.RELATED]),
        ],
    )
    if groups:
        yield _groups(groups)
    for title, counts in (("Requests", summary.requests), ("Labels", summary.labels)):
        if counts:
            yield _counts(title, counts.most_common(ROWS))
    for kind, sample in sorted(summary.samples.items()):
        heading = _inert(f"{kind}: #{sample.number} {sample.title}")
        yield Panel(_inert(sample.comment.removeprefix(MARKER).strip()), title=heading)


def _counts(title: str, counts: Iterable[tuple[str, int]]) -> Table:
    table = Table(title, Column("Issues", justify="right"), box=box.SIMPLE_HEAD)
    for name, count in counts:
        table.add_row(_inert(name), f"{count:,}")
    return table


def _groups(groups: Sequence[CrashGroup]) -> Table:
    crash = Column("Largest crash groups", overflow="fold")
    numbers = (Column(name, justify="right") for name in ("Issues", "First", "Last"))
    table = Table(crash, *numbers, box=box.SIMPLE_HEAD)
    for group in groups:
        name = f"{group.kind} in {group.top}" if group.top else group.message or group.kind
        table.add_row(_inert(name), f"{group.issues:,}", f"#{group.first}", f"#{group.last}")
    return table


def _inert(text: str) -> Text:
    """Reporters' text, read neither as rich's markup nor as the terminal's escape codes."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in text))
