"""Whether a run of rows is a stack. The less its rows show, the more must be said around it."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

from bot.crash.formats.backtrace.context import Context
from bot.crash.formats.backtrace.fields import Kind, Row
from bot.crash.formats.backtrace.runs import Run
from bot.crash.model import PAGE, Fault
from bot.crash.patterns import Pattern

# Functions that people never call, so that a list which holds one is a stack.
_LANDMARK = Pattern(
    r"(?m)^_*(?:libc_start_main|start_thread|pthread_start|BaseThreadInitThunk|RtlUserThreadStart"
    r"|sigtramp|restore_rt|assert_fail|cxa_throw|runtime\.go(?:exit|panic))(?:\(\))?$"
)
_LONGEST_INSTRUCTION = 16
_LINES_TO_DEATH = 3
_SURE = (Fault.SEGFAULT, Fault.MEMORY_ERROR, Fault.ASSERTION, Fault.PANIC)


class Likeness(IntEnum):
    """How much a row looks like a frame."""

    NAME = 0
    """A name alone."""
    ONE_PART = 1
    """An address or a place alone."""
    TWO_PARTS = 2
    """Two of a number, an address, a place and a name, as other lists have too."""
    FRAME = 3
    """Little else is written this way."""


def is_stack(run: Run, context: Context) -> bool:
    rows, death = run.rows, context.death
    is_headed, has_died, is_long = context.heading is not None, death is not None, len(rows) > 2
    is_below_death = death is not None and 0 < run.body - death.line <= _LINES_TO_DEATH
    is_above_death = death is not None and death.line == run.end
    if len(rows) == 1:
        return _is_whole_stack(rows[0], run.start, context)
    if is_below_death and any(map(_is_call, rows[:_LINES_TO_DEATH])):
        return True
    if is_long and _has_landmark(rows) and (is_headed or has_died or context.speaks_of_crash):
        return True
    match sorted(map(_likeness, rows))[len(rows) // 2]:
        case Likeness.FRAME:
            return is_headed or has_died or is_long or rows[0].is_execinfo
        case Likeness.TWO_PARTS:
            if is_above_death and is_long:
                return True
            is_explained = context.error is not None or (is_long and context.speaks_of_crash)
            return is_headed or is_below_death or (is_explained and _is_chain(rows))
        case Likeness.ONE_PART:
            return (is_headed and (has_died or is_long)) or (is_below_death and _are_code(rows))
    is_signalled = is_below_death and death is not None and death.is_signal
    is_repetitive = len({row.fields[0].text for row in rows}) < len(rows)
    are_calls = all(row.has(Kind.SYMBOL) for row in rows[:3])
    if are_calls and is_headed and context.speaks_of_crash:
        return True
    return is_long and ((is_headed and has_died) or (is_signalled and (is_repetitive or are_calls)))


def _is_whole_stack(row: Row, line: int, context: Context) -> bool:
    """Whether one row is a stack, which takes a death and a heading, or a sure death just above."""
    death, heading = context.death, context.heading
    if death is None or row.is_fault:
        return death is not None
    if row.index is None:
        return death.line == line - 1 and death.cause.fault in _SURE
    return _likeness(row) >= Likeness.TWO_PARTS and heading is not None and line - heading <= 4


def may_stand_alone(row: Row) -> bool:
    """Whether one row may be a whole stack: the fault, the first of several, or `at` a call."""
    return row.is_fault or row.index in (0, 1) or (_opens_with_at(row) and _is_call(row))


def is_call_chain(run: Run) -> bool:
    """Whether a run is one of calls, even if nothing around it says so."""
    rows = run.rows
    return len(rows) > 2 and _is_chain(rows) and min(map(_likeness, rows)) >= Likeness.TWO_PARTS


def is_listing(run: Run) -> bool:
    """Whether the addresses are those of loaded modules, or of code or memory in sequence."""
    addresses = [row.address for row in run.rows if row.address]
    if len(addresses) < 2 or any(row.line for row in run.rows):
        return False
    if 2 * sum(address % PAGE == 0 for address in addresses) > len(addresses):
        return True
    steps = (after - before for before, after in pairwise(addresses))
    is_sequence = all(0 < step <= _LONGEST_INSTRUCTION for step in steps)
    return is_sequence and not any(row.has(Kind.MODULE, Kind.SYMBOL) for row in run.rows)


def _likeness(row: Row) -> Likeness:
    is_symbol, has_address = row.has(Kind.SYMBOL), row.address is not None
    is_named = is_symbol or row.has(Kind.WORD)
    has_offset = any(each.offset is not None for each in row.fields)
    is_placed = has_offset or row.has(Kind.SOURCE, Kind.MODULE)
    if (
        row.is_execinfo
        or (has_address and is_placed and (is_named or row.has_index_mark))
        or (row.has_index_mark and (is_symbol or (is_named and (is_placed or has_address))))
        or (is_symbol and (has_address or (has_offset and row.index is not None)))
        or (is_placed and is_named and any(each.text.lower() == "called" for each in row.fields))
    ):
        return Likeness.FRAME
    parts = (has_address, is_placed, row.index is not None, is_symbol and _opens_with_at(row))
    if not any(parts):
        return Likeness.ONE_PART if row.has(Kind.UNKNOWN) else Likeness.NAME
    return Likeness(min(is_named + sum(parts), Likeness.TWO_PARTS))


def _has_landmark(rows: Sequence[Row]) -> bool:
    return _LANDMARK.find("\n".join(each.text for row in rows for each in row.fields)) >= 0


def _opens_with_at(row: Row) -> bool:
    return row.fields[0].text == "at"


def _is_call(row: Row) -> bool:
    """Whether a row has a function, and its module or source."""
    return row.has(Kind.SYMBOL) and row.has(Kind.MODULE, Kind.SOURCE)


def _is_chain(rows: Sequence[Row]) -> bool:
    """Whether the rows read as calls: numbered, joined by "at", or a name and then a place."""
    return any(row.has(Kind.SYMBOL, Kind.WORD) for row in rows[:3]) and all(
        row.index is not None or row.has(Kind.JOINER, Kind.SYMBOL) or _ends_in_source(row)
        for row in rows[:3]
    )


def _ends_in_source(row: Row) -> bool:
    return row.fields[-1].kind is Kind.SOURCE


def _are_code(rows: Sequence[Row]) -> bool:
    """Whether rows with one part each are code addresses or calls, and so no dump of memory."""
    return all(
        row.count(Kind.ADDRESS) <= 1 and (row.address is not None or not row.has(Kind.NUMBER))
        for row in rows
    )
