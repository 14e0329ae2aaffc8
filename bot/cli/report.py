"""A plan for the terminal. Text reaches rich only as `Text`, so none of it is read as markup."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from bot.crash.model import Crash, Frame
from bot.triage import wording
from bot.triage.escape import printable, shorten
from bot.triage.plan import Plan

_FRAMES = 8
_WIDTH = 300


def print_report(name: str, plan: Plan, *, explain: bool) -> None:
    console = Console(soft_wrap=True)
    for line in _report(printable(name), plan, explain):
        encodable = line.plain.encode(console.encoding, "replace").decode(console.encoding)
        console.print(Text(encodable, line.style, spans=line.spans))


def _report(name: str, plan: Plan, explain: bool) -> Iterator[Text]:
    crash = plan.crash
    if crash is None:
        yield Text.assemble((f"{name}: ", "dim"), "no crash found")
        return
    yield Text.assemble((f"{name}: ", "dim"), _line(wording.headline(crash), "bold"))
    yield from (_line(f"  {line}") for line in wording.details(crash))
    yield from (_line(f"  Also: {wording.headline(other)}") for other in crash.others)
    if explain:
        yield from _explanation(crash)
    else:
        stack = wording.stack_lines(crash.frames, _FRAMES)
        yield from _section("Stack", [Text(f"  {shorten(line, _WIDTH)}") for line in stack])
    labels = [_line(f"  `{printable(label.name)}`: {label.reason}") for label in plan.labels]
    yield from _section("Labels", labels)
    yield from _section("Asks for", list(_requests(plan)) or [Text("  Nothing")])
    yield Text()


def _requests(plan: Plan) -> Iterator[Text]:
    for request in plan.requests:
        yield _line(f"  {printable(request.title)}. {printable(request.how)}")
        yield from (Text(f"    {shorten(path, _WIDTH)}") for path in request.files)
        for path in request.private_files:
            yield Text(f"    {shorten(path, _WIDTH)} (to keep, never to post)")


def _explanation(crash: Crash) -> Iterator[Text]:
    yield from _section("Stack", _every_frame(crash.frames, crash.top_frame))
    for name, frames in crash.other_stacks.items():
        yield from _section(f"Stack ({name})", _every_frame(frames, None))
    facts = {"format": crash.format or "none", "kind": crash.kind, "signature": crash.signature}
    lines = [f"{key}: {value}" for key, value in (facts | dict(crash.facts)).items()]
    yield from _section("Facts", [Text(f"  {shorten(line, _WIDTH)}") for line in lines])


def _every_frame(frames: Sequence[Frame], blamed: Frame | None) -> list[Text]:
    lines = []
    for number, frame in enumerate(frames):
        line = f"  {number:>3} {shorten(wording.frame_text(frame), _WIDTH)}"
        if frame is blamed:
            lines.append(Text(f"{line}  <- blamed", "bold"))
        elif frame.skipped or not frame.function:
            lines.append(Text(f"{line}  skipped: {frame.skipped or 'no name'}", "dim"))
        else:
            lines.append(Text(line))
    return lines


def _section(title: str, lines: list[Text]) -> list[Text]:
    return [Text(), Text(title, "bold"), *lines] if lines else []


def _line(markdown: str, style: str = "") -> Text:
    """Inert Markdown reads well as it is; its code spans only gain a colour."""
    line = Text(markdown, style)
    line.highlight_regex("`[^`]+`", "cyan")
    return line
