"""A C or C++ program's own last output: an abort message, a stack that it printed, or both."""

from collections.abc import Iterator, Sequence

from bot.crash import signals
from bot.crash.formats import assertions, handlers
from bot.crash.formats.base import Evidence, Format, Trace
from bot.crash.formats.frames import execinfo_frame, glog_frame, make_frame
from bot.crash.formats.scanning import Stack, find_stacks, skip_handler, trace_of
from bot.crash.model import Frame
from bot.crash.patterns import Pattern

_FRAME = r"\S(?:\([^\s()]*\+0x[0-9a-f]+\) ?|\(\) ?)\[0x[0-9a-f]+\]"
_GLOG = r"@[ \t]+0x[0-9a-f]{6,16}[ \t]"
_SWIFT = r"\*\*\* Program crashed: "
_SWIFT_FRAME = Pattern(
    r"\d+ (?:\[\w+\] )*0x[0-9a-f]+ (?P<symbol>.+?) in (?P<module>\S+)(?: at (?P<location>\S+))?"
)
_NUMBERING = Pattern(r"(?:#\d+:?|\d+[:.]|\[bt\]:?(?: \(\d+\))?|\[\d+\]:?) ")
_SIGNAL_NUMBER = Pattern(r"(?i)\bsignal:? (\d{1,2})\b")
# How many lines above a stack its message may be.
_REACH = 6


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    explained: set[int] = set()
    headed = list(handlers.find_handler_stacks(lines))
    taken = {index for _, stack in headed for index in range(stack.start, stack.end)}
    bare = [
        ("glibc", stack)
        for stack in find_stacks(_frame, lines)
        if len(stack.frames) > 1 and stack.start not in taken
    ]
    for key, stack in headed + bare:
        trace = _backtrace(key, lines, stack, is_headed=stack.start in taken)
        explained.add(trace.start)
        yield trace
    for words in assertions.find_last_words(lines):
        if words.start not in explained:
            trace = trace_of("glibc", None, Evidence.ERROR, words.start, words.end)
            words.explain(trace)
            yield trace


def _frame(line: str) -> Frame | None:
    """Programs print these lines themselves, and many put a number in front."""
    if line.endswith("]") and (found := _NUMBERING.match(line)):
        line = line[found.end() :]
    if line[0].isdecimal() and " in " in line and (found := _SWIFT_FRAME.fullmatch(line)):
        return make_frame(found["symbol"], found["module"], found["location"])
    return execinfo_frame(line) or glog_frame(line)


def _backtrace(key: str, lines: Sequence[str], stack: Stack, *, is_headed: bool) -> Trace:
    reach = max(stack.start - _REACH, 0)
    trace = trace_of(key, None, Evidence.FRAMES, stack.start, stack.end)
    nearby = list(reversed(range(reach, stack.start)))
    if is_headed:  # The heading may name the signal, and so may the line below the frames.
        nearby = [stack.start, *nearby, *range(stack.end, len(lines))[:1]]
    for index in nearby:
        number = _SIGNAL_NUMBER.search(lines[index])
        if cause := signals.from_text(lines[index]) or (
            number and signals.from_number(int(number[1]))
        ):
            trace = trace_of(
                key, cause, Evidence.ERROR, min(index, stack.start), max(index + 1, stack.end)
            )
            break
    trace.frames = skip_handler(stack.frames)
    assertions.explain_abort(trace, lines, reach, stack.start)
    if trace.message:
        trace.evidence = Evidence.ERROR
    return trace


FORMAT = Format((*assertions.TRIGGERS, *handlers.TRIGGERS, _FRAME, _GLOG, _SWIFT), parse)
