"""Which end of a stack is the innermost, and where the code that printed it ends."""

from collections.abc import Sequence

from bot.crash.formats.backtrace.context import Context
from bot.crash.formats.backtrace.fields import Row
from bot.crash.formats.backtrace.runs import Run
from bot.crash.formats.toolkit import native
from bot.crash.model import SIGNAL_HANDLING, Frame
from bot.crash.patterns import Pattern

_ENTRY_POINT = Pattern(
    r"(?:^|[.:])_*(?:start|[mM]ain|MAIN__|w?WinMain|libc_start_\w+|start_thread|clone3?"
    r"|thread_start|BaseThreadInitThunk|RtlUserThreadStart)(?:\(|$)"
)
_HANDLER = Pattern(
    r"(?i)(?:back|stack)_?(?:trace|dump|walk)|call_?stack|(?:print|dump)_?(?:[a-z]+_)?stack"
    r"|crash_?(?:log|report)|exception_?filter|sig_?fatal"
    r"|(?:sig(?:nal|segv|abrt|action)?|segv|segfault|crash|fault|fatal)_?(?:handle|callback|cb\b)"
    r"|(?:handle|on|catch)_?(?:\w*signal|sig[a-z]{3,4}\b|crash|segv|segfault)"
)
# Where a trap enters its handler. A stripped libc names its trampoline after a neighbour.
_TRAMPOLINE = Pattern(
    r"_*(?:funlockfile|killpg|(?:libc_)?sigaction|L_unlock_\d+|calltrap|page_fault|alltraps\w*"
    r"|HardFault(?:_Handler|Trampoline)?)(?:\(\))?"
)
_HANDLER_DEPTH = 12


def is_innermost_last(run: Run, frames: Sequence[Frame], context: Context) -> bool:
    if context.innermost_last is not None:
        return context.innermost_last
    indexes = [row.index for row in run.rows if row.index is not None]
    if len(indexes) > 1 and indexes[0] > indexes[-1] and (not indexes[-1] or run.rows[0].address):
        return True
    names = [frame.function for frame in frames if frame.function]
    is_entry = [_ENTRY_POINT.find(name) >= 0 for name in names]
    if any(is_entry[-3:][len(names) < 4 :]) or run.rows[0].address:
        return len(names) > 2 and is_entry[0] and is_entry[1] and not is_entry[-1]
    # An interpreter that prints its error below the stack ends on the call that failed.
    said_at = context.death.line if context.death else context.error
    is_signal = context.death is not None and context.death.is_signal
    is_said_below = said_at is not None and said_at >= run.end and not (indexes or is_signal)
    return (len(names) > 2 and is_entry[0]) or (is_said_below and context.heading is None)


def skip_handler(rows: Sequence[Row], frames: list[Frame]) -> list[Frame]:
    """Mark the frames of the code that caught the signal and printed this stack."""
    addresses = [row.address for row in rows[:_HANDLER_DEPTH]]
    if rows[0].is_fault and addresses[0] in addresses[1:]:
        depth = addresses.index(addresses[0], 1)
        return native.skipped(frames[1:depth], SIGNAL_HANDLING) + frames[depth:]
    if rows[0].is_fault and len(rows) > 1:
        return frames[:1] + skip_handler(rows[1:2], frames[1:])
    frames, depth = native.skip_nameless_handler(native.skip_handler(frames)), 0
    for count, frame in enumerate(frames[:_HANDLER_DEPTH], 1):
        function = frame.function or ""
        name = function.removeprefix("(anonymous namespace)").partition("(")[0]
        if _TRAMPOLINE.fullmatch(function) or (count <= depth + 2 and _HANDLER.find(name) >= 0):
            depth = count
    return native.skipped(frames[:depth], SIGNAL_HANDLING) + frames[depth:]
