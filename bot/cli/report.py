"""An assessment for the terminal. Every value is made printable, so none can hold an escape."""

from collections.abc import Iterable, Iterator, Sequence

from click import style

from bot.crash.model import Crash, Frame
from bot.crash.signature import signature_parts
from bot.triage.assessment import Assessment
from bot.triage.comment import wording
from bot.triage.comment.escape import aligned, printable, shorten
from bot.triage.source.model import Source

_FRAMES = 8
_WIDTH = 300


def report(name: str, assessment: Assessment, *, explain: bool) -> Iterator[str]:
    """The lines to print. The comment's escaped Markdown reads well as it is."""
    crash = assessment.crash
    title = style(f"{printable(name)}:", dim=True)
    if crash is None:
        yield f"{title} no crash found"
        return
    # The signature is of the crash as parsed, and an explanation must show that one.
    crash = assessment.source.reblamed(crash) if assessment.source and not explain else crash
    yield f"{title} {style(wording.headline(crash), bold=True)}"
    yield from (f"  {line}" for line in wording.details(crash))
    yield from (f"  Also: {wording.headline(other)}" for other in crash.others)
    if explain:
        yield from _explanation(crash)
    else:
        stack = wording.stack_lines(crash.frames, _FRAMES)
        yield from _section("Stack", (aligned(line, _WIDTH) for line in stack))
    if assessment.source:
        yield from _section("Source", _source(assessment.source))
    labels = (
        f"{style(printable(each.name), 'cyan')} ({each.reason})" for each in assessment.labels
    )
    yield from _section("Labels", labels)
    yield from _section("Asks for", list(_requests(assessment)) or ["Nothing"])
    yield ""


def _requests(assessment: Assessment) -> Iterator[str]:
    for request in assessment.requests:
        yield f"{style(printable(request.title), 'yellow')}. {printable(request.how)}"
        yield from (f"  {shorten(path, _WIDTH)}" for path in request.files)
        for path in request.private_files:
            yield f"  {shorten(path, _WIDTH)} (to keep, never to post)"


def _source(source: Source) -> Iterator[str]:
    name = source.tag or source.revision[:10]
    yield f"At {printable(name)}{'' if source.exact else ', on the default branch'}"
    for place in source.places:
        line = f":{place.line}" if place.line else ""
        yield shorten(f"{place.path}{line} {place.function or ''}", _WIDTH)
    if source.owners:
        yield shorten(f"Owned by {', '.join(source.owners)}", _WIDTH)
    for change in source.changes:
        lead = style("Possibly from", "yellow") if change.shown else "Less likely from"
        yield f"{lead} {change.commit[:10]} ({change.subject}): it {printable(change.reason)}"
    if later := source.later_change:
        yield f"The first place has changed since, last in {later.commit[:10]} ({later.subject})"


def _explanation(crash: Crash) -> Iterator[str]:
    yield from _section("Stack", _every_frame(crash.frames, crash.top_frame))
    for name, frames in crash.other_stacks.items():
        yield from _section(f"Stack ({name})", _every_frame(frames, None))
    facts = [
        ("format", crash.format or "none"),
        ("kind", crash.kind),
        ("fault", crash.fault),
        ("signature", crash.signature),
        *sorted(crash.facts.items()),
    ]
    yield from _section("Facts", (shorten(f"{key}: {value}", _WIDTH) for key, value in facts))
    parts = signature_parts(crash.kind, crash.fault, crash.message, crash.frames, crash.facts)
    hashed = (shorten(f"{label}: {value}", _WIDTH) for label, value in parts if value)
    yield from _section("The signature is a hash of", hashed)


def _every_frame(frames: Sequence[Frame], blamed: Frame | None) -> Iterator[str]:
    for number, frame in enumerate(frames):
        line = f"{number:>3} {shorten(wording.frame_text(frame), _WIDTH)}"
        if frame is blamed:
            yield style(f"{line}  <- blamed", bold=True)
        else:
            yield style(f"{line}  skipped: {frame.skipped}", dim=True) if frame.skipped else line


def _section(title: str, lines: Iterable[str]) -> list[str]:
    indented = [f"  {line}" for line in lines]
    return ["", style(title, bold=True), *indented] if indented else []
