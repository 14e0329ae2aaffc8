"""Apple's crash reports, as text or as .ips JSON, and the uncaught exceptions of Cocoa."""

import json
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import Any

from bot.crash import signals
from bot.crash.formats.base import Addresses, Certainty, Format, Stack, Trace
from bot.crash.formats.toolkit import aborts, native, scan, threads
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Pattern, encode

_PARTS = {
    "type": r"Exception Type:[ \t]+(?:EXC_|SIG)",
    "uncaught": r"Terminating app due to uncaught exception",
    "thrown": r"(?:Last Exception Backtrace|Application Specific Backtrace 1|throw call stack):",
    "crashed": r"Thread \d* ?:? Crashed:|(?m:^Crashed: \S)",
}
_ANY_PART = scan.any_part(_PARTS)
_FRAME = r"\d[ \t]+\S+[ \t]+0x[0-9a-f]{8,16} \S.* \+ \d"
_UNCAUGHT = Pattern(r"uncaught exception '(\w+)'(?:, reason: '(.*[^'\n]))?")
_SWIFT_ERROR = Pattern(r"(?:(\S+\.swift:\d+): )?((?:Fatal error|Precondition failed): .+)")
_FACTS = (
    Pattern(r"(?m)^Version: (?P<version>\d[\w.]*)"),
    Pattern(r"OS Version: (?P<os>[A-Za-z ]+ [\d.]+)"),
    Pattern(r"Code Type: (?P<arch>[\w-]+)"),
    Pattern(r"KERN_\w+ at (?P<address>0x[0-9a-f]+)"),
)


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    traces = [_report(lines, report) for report in scan.find_reports(_ANY_PART, lines)]
    traces += filter(None, [_ips_report(lines)])
    if not traces:
        # Many runtimes print this syntax under a banner of their own.
        bare = threads.unannounced("apple", lines, _stacks(lines, 0, len(lines)))
        traces = [replace(trace, certainty=Certainty.FRAMES) for trace in bare]
    for trace in traces:
        trace.frames = native.skip_launch(trace.frames)
        yield trace


def _report(lines: Sequence[str], report: scan.Report) -> Trace:
    exception = lines[report.parts["type"]] if "type" in report.parts else ""
    is_report = bool(exception) or "crashed" in report.parts
    certainty = Certainty.BANNER if is_report else Certainty.ERROR
    trace = Trace("apple", report.first, report.last + 1, certainty=certainty)
    trace.set_cause(_cause(exception))
    # The crashed thread of an uncaught exception shows only how it was rethrown.
    stack = _below(lines, report, "thrown") or _below(lines, report, "crashed")
    trace.attach(stack or threads.likeliest(_stacks(lines, report.first, report.end)))
    if signal := signals.from_text(exception.partition("(")[2]):
        trace.facts["signal"] = signal.kind
    text = "\n".join(lines[report.start : trace.end])
    trace.facts |= scan.facts_in(text, _FACTS)
    if found := _UNCAUGHT.search(text):
        trace.kind, trace.fault, trace.message = found[1], Fault.EXCEPTION, found[2] or None
    elif found := _SWIFT_ERROR.search("\n".join(lines[report.first : report.last])):
        trace.fault, trace.message = Fault.PANIC, found[2]
        trace.note(location=found[1])
    elif any("_assertionFailure" in (frame.function or "") for frame in trace.frames[:3]):
        trace.kind = "fatal error" if trace.kind == "crash" else trace.kind
        trace.fault = Fault.PANIC
    elif "thrown" in report.parts:
        trace.fault = Fault.EXCEPTION
    aborts.explain(trace, lines, report.first, report.last)
    return trace


def _stacks(lines: Sequence[str], start: int, end: int) -> list[Stack]:
    return list(scan.find_stacks(native.darwin_frame, lines, start, end))


def _below(lines: Sequence[str], report: scan.Report, mark: str) -> Stack | None:
    if (index := report.parts.get(mark)) is None:
        return None
    stack = scan.first_stack(native.darwin_frame, lines, index, report.end)
    if stack is None or any(line.startswith("Thread ") for line in lines[index + 1 : stack.start]):
        return None
    return stack


# An .ips report is read key by key, because a paste is usually cut off long before its end.

_DECODER = json.JSONDecoder(strict=False)
_EXCEPTION = Pattern(r'"exception" ?: ?\{[^{}]*\}?')
_FAULTING = Pattern(r'"faultingThread" ?: ?(\d{1,6})')
_KEY = Pattern(r'"(usedImages|lastExceptionBacktrace)" ?: ?\[')
_TRIGGERED = Pattern(r'"triggered" ?: ?true')
_FRAMES = Pattern(r'"frames" ?: ?\[')
_IPS_FACTS = (
    Pattern(r'"app_version" ?: ?"(?P<version>[^"]+)"'),
    Pattern(r'"train" ?: ?"(?P<os>[^"]+)"'),
    Pattern(r'"cpuType" ?: ?"(?P<arch>[^"]+)"'),
    Pattern(r'"signal" ?: ?"(?P<signal>SIG\w+)"'),
    Pattern(r"KERN_\w+ at (?P<address>0x[0-9a-f]+)"),
)

_Object = dict[str, Any]


def _cause(exception: str) -> signals.Cause | None:
    """The Mach exception, or the signal in place of EXC_CRASH, which any signal gives."""
    return signals.from_text(exception.replace("EXC_CRASH", "")) or signals.from_text(exception)


def _ips_report(lines: Sequence[str]) -> Trace | None:
    rows = [index for index, line in enumerate(lines) if line.startswith(('"', '{"', "}"))]
    rows = list(dropwhile(lambda index: lines[index].startswith("}"), rows))
    text = "\n".join(lines[rows[0] :]) if rows else ""
    if not (_FAULTING.search(text) or _TRIGGERED.search(text)):
        return None
    exception = found[0] if (found := _EXCEPTION.search(text)) else ""
    cause = _cause(exception[max(exception.find('"type"'), 0) :] + exception)
    trace = Trace("apple", rows[0], rows[-1] + 1)
    trace.set_cause(cause)
    trace.facts |= scan.facts_in(text, _IPS_FACTS)
    arrays = {found[1]: found.end() for found in _KEY.finditer(text)}
    images = list(_objects(text, arrays.get("usedImages")))
    if frames := list(_objects(text, arrays.get("lastExceptionBacktrace"))):
        trace.fault = Fault.EXCEPTION
    else:
        frames = list(_objects(text, _crashed_frames_start(text)))
    trace.frames = [_ips_frame(frame, images) for frame in frames]
    return trace


def _objects(text: str, position: int | None) -> Iterator[_Object]:
    """The objects of the array whose items start at `position`, as far as they are whole."""
    while position is not None:
        while text[position : position + 1] in (",", " ", "\n"):
            position += 1
        try:
            item, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            return
        if isinstance(item, dict):
            yield item


def _crashed_frames_start(text: str) -> int | None:
    """Where the crashed thread's frames begin. Other threads may have been cut out."""
    starts = [found.end() for found in _FRAMES.finditer(text)]
    if not (triggered := _TRIGGERED.search(text)):
        faulting = int(found[1]) if (found := _FAULTING.search(text)) else len(starts)
        return next(iter(starts[faulting:]), None)
    # The keys of a thread come in any order.
    rest_of_thread = next(_objects("{" + text[triggered.start() :], 0), None)
    following = bisect(starts, triggered.start())
    if rest_of_thread and "frames" not in rest_of_thread:
        return starts[following - 1] if following else None
    return next(iter(starts[following:]), None)


def _ips_frame(frame: _Object, images: list[_Object]) -> Frame:
    index = _integer(frame, "imageIndex")
    image = images[index] if index is not None and 0 <= index < len(images) else {}
    base, offset = _integer(image, "base"), _integer(frame, "imageOffset")
    return Frame(
        _string(frame, "symbol"),
        _string(frame, "sourceFile"),
        _integer(frame, "sourceLine"),
        _string(image, "name"),
        _integer(frame, "symbolLocation"),
        address=base + offset if base and offset else None,
        module_offset=offset,
        build_id=native.build_id(_string(image, "uuid") or ""),
    )


def _string(item: _Object, key: str) -> str | None:
    value = item.get(key)
    # JSON can spell a lone surrogate, which nothing downstream could encode.
    return encode(value).decode() or None if isinstance(value, str) else None


def _integer(item: _Object, key: str) -> int | None:
    return value if isinstance(value := item.get(key), int) and 0 <= value < 1 << 64 else None


FORMAT = Format(
    name="Apple crash reporter",
    triggers=(*_PARTS.values(), _FRAME, "faultingThread", r"triggered\S* ?: ?true"),
    parse=parse,
    plumbing=("apple", "cocoa", "embedded", "hotspot", "llvm", "swift", "native"),
    advice={
        "symbols": "Symbolicate the report with this build's `.dSYM`, in Xcode or with `atos`, and "
        "paste the crashed thread."
    },
    addresses=Addresses.FAULT_THEN_RETURNS,
    landmarks=("usedImages", "lastExceptionBacktrace", r'"uuid\W* ?:'),
    thread_heading=r"Thread \d+(?: Crashed)?:",
    infers_crashed_thread=True,
)
