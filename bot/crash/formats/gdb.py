"""gdb sessions, live or on a core, and the stacks that systemd-coredump logs."""

from collections.abc import Iterator, Sequence

from bot.crash import signals
from bot.crash.formats.base import Addresses, Format, Stack, Trace
from bot.crash.formats.toolkit import native, scan, threads
from bot.crash.model import Frame
from bot.crash.patterns import Match, Pattern

_STOP = (
    r'(?:Program|Thread (?P<thread>[\d.]+)(?: ".*")?) received signal (?P<signal>\w+)'
    r"|Program terminated with signal (?P<core>\w+),|Signal: (?P<logged>\d+) \([A-Z]{3,4}\)"
)
_FRAME = (
    r"#\d+\s+(?:0x[0-9a-f]+ in .* (?:\(|at \S+:\d)|\S+ \(.*\) at \S+:\d|0x[0-9a-f]+ .* \(\S+ \+ 0x)"
)
_STOPS = Pattern(_STOP)
_BREAKPOINT = Pattern(r"[Bb]reakpoint \d+(?:\.\d+)?, ")
_CURRENT = Pattern(r"\[(?:Switching to|Current thread is) .*?(?:LWP (\d+)|[Tt]hread (0x[0-9a-f]+))")
_HEADING = Pattern(r"Thread [\d.]+ \(")
_LONGEST_FRAME = 24


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    stops = scan.sections(_STOPS, lines)
    fatal = [stop for stop in stops if _cause(stop.heading)]
    joined = _rejoin(lines)
    if not fatal:
        # SIGPIPE kills a program that does not expect it. People send the other signals.
        is_signalled = any("SIGPIPE" not in stop.heading[0] for stop in stops)
        interrupted = is_signalled or any(scan.find_lines(_BREAKPOINT, lines))
        stacks = list(scan.find_stacks(_frame, joined))
        yield from threads.unannounced("gdb", lines, stacks, interrupted=interrupted)
    for found, index, end in fatal:
        stacks = list(scan.find_stacks(_frame, joined, index, end))
        if not stacks and len(stops) == 1:
            stacks = list(scan.find_stacks(_frame, joined, 0, index))
        stack = _crashed(stacks, joined, index, found) or _stopped_at(joined, index, end)
        yield threads.fatal_stop("gdb", lines, index, _cause(found), stack)


def _cause(stop: Match) -> signals.Cause | None:
    name = stop["signal"] or stop["core"] or stop["logged"]
    return signals.from_number(int(name[:3])) if name.isdecimal() else signals.from_name(name)


def _frame(line: str) -> Frame | None:
    if line.startswith("#") and line.endswith(")") and " + 0x" in line and " in " not in line:
        return native.symbolizer_frame(line)
    return native.gdb_frame(line)


def _rejoin(lines: Sequence[str]) -> list[str]:
    """Undo gdb's wrapping at the terminal's width, leaving blanks so that indexes hold."""
    joined = list(lines)
    for index, line in enumerate(lines):
        if not line.startswith("#") or native.after_number(line) is None:
            continue
        for following in range(index + 1, min(index + _LONGEST_FRAME, len(lines))):
            if not _goes_on(joined[index], lines[following]):
                break
            joined[index] += f" {lines[following]}"
            joined[following] = ""
    return joined


def _goes_on(frame: str, line: str) -> bool:
    if not line or line.startswith(("#", "(gdb)", "Thread ")):
        return False
    if frame.endswith(")") or ("(" not in frame and line.startswith("at ")):
        return line.startswith(("at ", "from "))
    return frame.endswith((",", "(", " in", " at", " from", "=")) or (
        " at " not in frame and " from " not in frame and ("(" in frame or line.startswith("("))
    )


def _crashed(stacks: list[Stack], lines: Sequence[str], index: int, stop: Match) -> Stack | None:
    """The stack of the thread that stopped: a plain `bt`, or one among `thread apply all bt`."""
    headed = [(stack, lines[stack.start - 1]) for stack in stacks if stack.start > 0]
    headed = [(stack, heading) for stack, heading in headed if _HEADING.match(heading)]
    starts = {stack.start for stack, _ in headed}
    plain = [stack for stack in stacks if stack.start not in starts]
    whole = [stack for stack in plain if len(stack.frames) > 1]
    # Among the threads of a dump, frames without a #0 are what is left of one that was cut.
    if whole := [stack for stack in whole if not headed or lines[stack.start].startswith("#0 ")]:
        return whole[0]
    names = _thread_names(lines, index, stop)
    named = (stack for name in names for stack, heading in headed if name in heading)
    return next(named, None) or threads.likeliest(stacks) or next(iter(plain), None)


def _thread_names(lines: Sequence[str], index: int, stop: Match) -> list[str]:
    """What the heading of the thread that stopped at `lines[index]` may hold, surest first."""
    names = [f"Thread {stop['thread']} ("] if stop["thread"] else []
    for _, found in scan.find_lines(_CURRENT, lines, index, index + threads.MESSAGE_REACH):
        names.append(f"LWP {found[1]})" if found[1] else f"hread {found[2]}")
    return [*names, "Thread 1 ("] if stop["core"] else names


def _crashed_thread_names(text: str) -> Iterator[str]:
    lines = text.split("\n")
    for index, stop in scan.find_lines(_STOPS, lines):
        if _cause(stop):
            yield from _thread_names(lines, index, stop)


def _stopped_at(lines: Sequence[str], index: int, end: int) -> Stack | None:
    """The one frame that gdb prints unasked."""
    for following in range(index + 1, min(index + 5, end)):
        line = lines[following]
        if not line.startswith("[") and (frame := native.gdb_call(line)):
            return Stack(following, following + 1, [frame])
    return None


FORMAT = Format(
    name="gdb",
    triggers=(r"received signal (?:SIG|EXC_)", r"Program terminated with signal \w+,", _FRAME),
    parse=parse,
    plumbing=("embedded", "hotspot", "llvm", "openj9", "native"),
    addresses=Addresses.FAULT_THEN_RETURNS,
    is_debugger=True,
    landmarks=(_STOP, _BREAKPOINT.source, r"\(gdb\) "),
    infers_crashed_thread=True,
    thread_heading=rf"{_HEADING.source}|Stack trace of thread \d+:",
    crashed_thread_names=_crashed_thread_names,
)
