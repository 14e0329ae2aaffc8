"""Any stack, known by its structure: for the layouts that have no format of their own.

`fields` splits a line, `rows` keeps those that may be frames, and `runs` finds neighbours of one
shape. `context` reads the words around them, and `evidence` decides whether they are a stack.
`columns` then makes frames of them, and `order` puts the innermost first. This module builds the
traces.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.crash.formats.backtrace import evidence, order
from bot.crash.formats.backtrace.columns import frames_of
from bot.crash.formats.backtrace.context import (
    CAUSE,
    HEADING,
    THREAD,
    Context,
    context_of,
    exception_in,
)
from bot.crash.formats.backtrace.fields import Row
from bot.crash.formats.backtrace.runs import Run, find_runs
from bot.crash.formats.base import Certainty, Format, Stack, Trace
from bot.crash.formats.toolkit import aborts, threads
from bot.crash.model import Fault
from bot.crash.patterns import Pattern

# Configs name these handlers by the key that the docs list them under, so their reports keep it.
_LISTED_UNDER = {
    "glibc": Pattern(
        r"(?m)^(?:PC: )?@ (?:0x)?[0-9a-f]{6,16} |^ ?\d+# |^#\d+ (?:\| )?(?:Object|Source) \""
        r"|\*\*\* Program crashed: |Dumping the backtrace\.|base::debug::|\*\*\* Caught signal \("
        r"|^ceph version |\(most recent call first\):\n(?:frame #|[0-9A-F]{32} )"
    ),
    "windbg": Pattern(
        r"Unhandled Exception: (?:EXCEPTION_[A-Z]|0x[0-9a-f]{8}\b)"
        r"|= OUTPUT+ING STACK TRACE =|Stack trace:\n\S+ ?:0x"
    ),
}
_CRASHED_THREAD = Pattern(r"(?i)thread.*\bcrashed\b|\b(?:crashed|crashing|faulting|current) thread")
_MESSAGE_REACH = 12
_MAX_STACKS = 200


class Reading(NamedTuple):
    """A trace, and the run of lines that holds its frames."""

    trace: Trace
    run: Run


def read(lines: Sequence[str]) -> list[Reading]:
    """The stacks that may be those of a crash."""
    readings: list[Reading] = []
    for run, context, is_marked in _stacks(lines):
        if context.is_survived:
            continue
        floor = readings[-1].trace.end if readings else 0
        reading = Reading(_trace(lines, run, context, floor), run)
        if is_marked:
            return [reading]
        if readings and _supersedes(reading, readings[-1], lines):
            readings[-1] = _superseded(readings[-1], reading)
        else:
            readings.append(reading)
    # A dump of several threads, none of them dying, is what people send of a hang.
    is_dump = any(_is_waiting(each.trace) for each in readings)
    return [each for each in readings if each.trace.certainty > Certainty.FRAMES or not is_dump]


def has_stack(lines: Sequence[str]) -> bool:
    """Whether the lines hold a stack, whatever it is the stack of."""
    return any(
        evidence.is_call_chain(run)
        or evidence.is_stack(run, context_of(lines, run.body, run.end, 0, len(lines)))
        for run in _candidates(lines)
    )


def _candidates(lines: Sequence[str]) -> list[Run]:
    runs = find_runs(lines)
    runs = [run for run in runs if len(run.rows) > 1 or evidence.may_stand_alone(run.rows[0])]
    return [run for run in runs if not evidence.is_listing(run)][:_MAX_STACKS]


def _stacks(lines: Sequence[str]) -> Iterator[tuple[Run, Context, bool]]:
    """Each stack with its context, and whether it is marked as the crashed thread's."""
    runs, floor = _candidates(lines), 0
    ceilings = [*(run.start for run in runs[1:]), len(lines)]
    for run, ceiling in zip(runs, ceilings, strict=False):
        is_marked = _CRASHED_THREAD.find("\n".join(lines[max(run.start - 2, 0) : run.start])) >= 0
        context = context_of(lines, run.body, run.end, 0 if is_marked else floor, ceiling)
        if evidence.is_stack(run, context):
            floor = run.end
            yield run, context, is_marked


def _is_waiting(trace: Trace) -> bool:
    return threads.is_waiting(Stack(0, 0, trace.frames))


def _supersedes(later: Reading, earlier: Reading, lines: Sequence[str]) -> bool:
    """Whether `later` tells more of one death: as its cause, decoded, or the running thread's."""
    if lines[later.run.start - 1].startswith(CAUSE):
        return True
    if len(earlier.run.rows) == 1 and len(later.run.rows) > 1:
        is_near = later.run.start - earlier.run.end <= _MESSAGE_REACH
        return (is_near or earlier.run.rows[0].is_fault) and not _is_waiting(later.trace)
    if later.trace.certainty > Certainty.FRAMES or earlier.trace.certainty is Certainty.FRAMES:
        return False
    if _is_waiting(earlier.trace):
        return not _is_waiting(later.trace)
    between = lines[earlier.run.end : later.run.start]
    is_raw = not any(frame.function or frame.module for frame in earlier.trace.frames)
    is_named = any(frame.function for frame in later.trace.frames)
    return is_raw and is_named and not any(map(THREAD.length, between))


def _superseded(earlier: Reading, later: Reading) -> Reading:
    trace = earlier.trace
    trace.frames = later.trace.frames
    trace.facts |= later.trace.facts
    trace.cover(later.trace.start, later.trace.end)
    return Reading(trace, later.run)


def _trace(lines: Sequence[str], run: Run, context: Context, floor: int) -> Trace:
    trace = Trace("backtrace", run.start, run.end, certainty=Certainty.FRAMES)
    rows = run.rows
    frames = frames_of(rows, bare_words_are_modules=context.heading is None)
    if order.is_innermost_last(run, frames, context):
        rows, frames = rows[::-1], frames[::-1]
    trace.frames = order.skip_handler(rows, frames)
    _explain(trace, lines, context)
    has_aborted = _explain_abort(trace, lines, max(run.start - _MESSAGE_REACH, floor), run.start)
    trace.format = _key(lines[max(trace.start - 1, 0) : run.start + 3], rows, has_aborted)
    return trace


def _key(opening: Sequence[str], rows: Sequence[Row], has_aborted: bool) -> str:
    """The format to report. Abort messages and backtrace_symbols are the C library's own."""
    text = "\n".join(opening)
    listed = (key for key, pattern in _LISTED_UNDER.items() if pattern.find(text) >= 0)
    is_libc = has_aborted or 2 * sum(row.is_execinfo for row in rows) >= len(rows) > 1
    return next(listed, "glibc" if is_libc else "backtrace")


def _explain(trace: Trace, lines: Sequence[str], context: Context) -> None:
    """Add the heading, and the kind and message that the words around the stack give."""
    if context.heading is not None:
        trace.cover(context.heading, context.heading + 1)
    if death := context.death:
        trace.set_cause(death.cause)
        trace.message, trace.certainty = death.message, Certainty.ERROR
        trace.cover(death.line, death.line + 1)
    elif context.error is not None:
        trace.message = lines[context.error]
        trace.set_cause(exception_in(trace.message))
        trace.cover(context.error, context.error + 1)


def _explain_abort(trace: Trace, lines: Sequence[str], start: int, end: int) -> bool:
    """Add the last abort message in `lines[start:end]`, unless another signal ended the program."""
    reasons = list(aborts.find(lines, start, end))
    if not reasons or ("signal" in trace.facts and trace.fault is not Fault.ABORT):
        return False
    if "signal" not in trace.facts:
        trace.kind = reasons[-1].kind
    aborts.add_reason(trace, reasons[-1])
    trace.certainty = Certainty.ERROR
    return True


FORMAT = Format(
    name="Backtrace",
    triggers=(),
    parse=lambda lines: (each.trace for each in read(lines)),
    plumbing=("cocoa", "embedded", "go", "languages", "llvm", "swift", "native"),
    landmarks=(
        HEADING,
        r"\S(?:\([^\s()]*\+0x[0-9a-f]+\) ?|\(\) ?)\[0x[0-9a-f]+\]",
        r"@[ \t]+0x[0-9a-f]{6,16}[ \t]",
        r"\bSIG(?:SEGV|ABRT|BUS|ILL|FPE)\b|\b[Ss]ignal:? (?:4|6|7|8|11)\b",
        r"(?i:unhandled|uncaught) [Ee]xception|EXCEPTION_ACCESS_VIOLATION|Program crashed",
    ),
)
