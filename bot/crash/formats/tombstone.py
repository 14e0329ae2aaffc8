"""Android's native crash reports: tombstones, logcat, the Play Console and ndk-stack."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from bot.crash import signals
from bot.crash.formats.base import Addresses, Certainty, Format, Trace
from bot.crash.formats.toolkit import aborts, native, scan, threads
from bot.crash.model import Frame
from bot.crash.patterns import Pattern

_NDK_STACK = r"\*{10} Crash dump: "
_PARTS = {
    "logged": r"Fatal signal \d+ \(SIG[A-Z]+\)",
    "stars": rf"(?:\*\*\* ){{15}}\*\*\*|{_NDK_STACK}",
    "process": r"pid: \d+, tid: \d+",
    "signal": r"signal \d+ \(SIG[A-Z]+\), (?:code|fault addr) ",
    "abort": r"Abort message: ",
}
_ANY_PART = scan.any_part(_PARTS)
_FRAME = Pattern(r"(?:(?:Stack )?frame )?#\d+ pc (?:0x)?([0-9a-f]+) ?(\S*) ?")
_SYMBOLIZED = Pattern(r"(?m)^(#\d\d+) (0x[0-9a-f]{8,16} /(?:data|apex|system|vendor)/\S+)(.*)")
_NAME_AND_SOURCE = Pattern(r"(?:\(.*?\+\d+\) )?(.+?) (\S+:\d+:\d+)")
_ROUTINE = Pattern(r"Routine (.+?)(?: (?:at|in) (\S+))?")
# The offset ends the name, whatever a reporter wrote after it.
_NAMED = Pattern(r"\((.+?\+\d+)\)")
_NOTE = Pattern(r" ?\((?:BuildId: \w+|offset 0x[0-9a-f]+|deleted)\)")
_ABORT = Pattern(r"Abort message: '?(.*?)'?")
_FACTS = (
    Pattern(r"fault addr (?P<address>0x[0-9a-f]+)"),
    Pattern(r"ABI: '(?P<arch>\w+)'"),
    Pattern(r"tid: \d+, name: (?P<thread>.+?) >>>"),
)
_OTHER_THREAD = "--- --- ---"
_ROLES = {"deallocated by thread": "freed", "allocated by thread": "allocated"}


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    lines = _fold_symbols(lines)
    reports = list(scan.find_reports(_ANY_PART, lines))
    if not reports:
        yield from threads.unannounced("tombstone", lines, list(scan.find_stacks(_frame, lines)))
    for report in reports:
        stacks = list(scan.find_stacks(_frame, lines, report.first, report.end))
        signal_line = report.parts.get("signal", report.parts.get("logged"))
        cause = None if signal_line is None else signals.from_text(lines[signal_line])
        if signal_line is None and lines[report.first - 1].startswith(_OTHER_THREAD):
            continue
        has_aborted = "abort" in report.parts or any(map(threads.has_aborted, stacks[:1]))
        if signal_line is None and has_aborted:
            cause = signals.from_name("SIGABRT")
        # debuggerd dumps a live process on request too, with no signal or a harmless one.
        if not cause and (signal_line is not None or not stacks or threads.is_waiting(stacks[0])):
            continue
        # libc's one line is logged for a runtime's crash too, whose own report says more.
        certainty = Certainty.BANNER if stacks else Certainty.ERROR
        trace = Trace("tombstone", report.first, report.last + 1, certainty=certainty)
        trace.set_cause(cause)
        trace.attach(next(iter(stacks), None))
        for stack in stacks[1:3]:
            caption = lines[stack.start - 1]
            if role := next((role for words, role in _ROLES.items() if words in caption), None):
                trace.other_stacks[role], trace.end = stack.frames, stack.end
        text = "\n".join(lines[trace.start : trace.end])
        trace.facts |= scan.facts_in(text, _FACTS) | {"os": "Android"}
        if (index := report.parts.get("abort")) is not None:
            aborts.explain(trace, lines, index, index + 1)
            if not trace.message and (found := _ABORT.fullmatch(lines[index])):
                trace.message = found[1] or None
        yield trace


def _fold_symbols(lines: Sequence[str]) -> list[str]:
    """Rewrite the frames of today's ndk-stack, which puts name and source on lines of their own."""
    folded = list(lines)
    for index, found in scan.find_lines(_SYMBOLIZED, lines):
        below = takewhile(lambda line: not line.startswith("#"), lines[index + 1 : index + 3])
        rest = _NOTE.sub("", found[3]).strip()
        if source := _NAME_AND_SOURCE.match(" ".join([rest, *below]).lstrip()):
            rest = f"Routine {source[1]} at {source[2]}"
        build_id = "".join(note for note in _NOTE.findall(found[3]) if "BuildId" in note)
        folded[index] = f"{found[1]} pc {found[2]} {rest}{build_id}"
    return folded


def _frame(line: str) -> Frame | None:
    """Read `#01 pc 0004b3b1 /system/lib/libz.so (name+140) (BuildId: 1f)`."""
    if " pc " not in line or not (found := _FRAME.match(line)):
        return None
    if "::" in found[2]:  # Crash services put the name in the library's place.
        return native.make_frame(line[found.start(2) :])
    module = found[2].rpartition("!")[2].removesuffix(":")
    symbol, location = _name_and_source(_NOTE.sub("", line[found.end() :]).strip())
    offset = native.hexadecimal(f"0x{found[1]}")
    build_id = native.build_id(line.partition("(BuildId: ")[2].partition(")")[0])
    return native.make_frame(symbol, module, location, None, offset, build_id)


def _name_and_source(text: str) -> tuple[str, str]:
    if routine := _ROUTINE.fullmatch(text[max(text.find("Routine "), 0) :]):
        return routine[1], routine[2]
    if named := _NAMED.match(text):
        return named[1], ""
    return text[1:].removesuffix(")") if text.startswith("(") else "", ""


FORMAT = Format(
    name="Android tombstone",
    triggers=(_PARTS["logged"], _PARTS["signal"], _NDK_STACK, r"#\d\d+[ \t]+pc [0-9a-fx]{4}"),
    parse=parse,
    plumbing=("android", "embedded", "native"),
    advice={
        "symbols": "Pass the whole tombstone through `ndk-stack -sym DIRECTORY`, naming the "
        "directory of your unstripped libraries, and paste the result."
    },
    addresses=Addresses.CALLS,
    landmarks=(_PARTS["abort"],),
    infers_crashed_thread=True,
    thread_heading=r"\bbacktrace:",
)
