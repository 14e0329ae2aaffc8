"""Node.js: uncaught errors with their causes, and fatal errors in Node or V8."""

from collections.abc import Iterator, Sequence

from bot.crash.formats.base import Certainty, Format, Stack, Trace
from bot.crash.formats.toolkit import aborts, native, scan
from bot.crash.formats.toolkit.exceptions import ADVICE, Thrown, chain_trace, is_credible
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Match, Pattern
from bot.crash.symbols import native_name

_PLACE = r"(?P<file>.+?):(?P<line>\d+):\d+"
_CALL = Pattern(
    r"at (?:async )?(?:new )?(?P<function>[^(]+?)(?: \[as [^\]]+\])? "
    rf"\((?:{_PLACE}|(?P<built_in><anonymous>|native|index \d+|unknown location))\)(?: \{{|,)?$"
)
_ANONYMOUS_CALL = Pattern(rf"at (?:async )?{_PLACE}(?: \{{|,)?$")
# A name of a letter or two, far along its line.
_MINIFIED = Pattern(r"^at (?:Object\.)?[\w$]{1,2}[ .].*:\d{4,}\)$")
_HEADER = Pattern(
    r"(?:^|[\s\[])(?P<type>(?:[A-Z]\w*)?(?:Error|Exception))(?: \[(?P<code>\w+)\])?"
    r"(?:: ?(?P<message>.*)|$)"
)
_LOGGED = Pattern(r"Warning: |^Trace(?::|$)")
_STACK_END = Pattern(f"{_HEADER.source}|{_LOGGED.source}")
_VERSION = Pattern(r"Node\.js v(\d\S*)$")
_MAX_HEADER_LINES = 12
_MAX_PROPERTY_LINES = 30
_DECORATION = Pattern(r"^(?:async |new )+| \[as [^\]]*\]")


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    yield from _fatal_errors(lines)
    yield from filter(is_credible, (_trace(lines, chain) for chain in _chains(lines)))


def _read_frame(line: str) -> Frame | None:
    if not line.startswith("at "):
        return None
    if call := _CALL.match(line):
        function, file, number, built_in = call.groups()
        file = "<anonymous>" if built_in else file
    elif call := _ANONYMOUS_CALL.match(line):
        function, (file, number) = "", call.groups()
        if not any(mark in file for mark in ("/", "\\", ".js", "node:")) or file.endswith(".rs"):
            return None
    else:
        return None
    if _MINIFIED.search(line):
        function = ""
    return Frame(function or None, file, scan.line_number(number))


def _chains(lines: Sequence[str]) -> list[list[Thrown]]:
    """Each error with its causes."""
    chains: list[list[Thrown]] = []
    for stack in scan.unnumbered_stacks(_read_frame, lines, _STACK_END.search):
        floor = chains[-1][-1].end if chains else 0
        thrown = _with_header(lines, stack, floor)
        if not thrown.type and not any(frame.function for frame in thrown.frames):
            continue  # Other runtimes print a place after "at" too.
        above = scan.lines_above(lines, stack.start, 0, 3)
        if not thrown.type and any(_LOGGED.search(lines[index]) for index in above):
            continue  # After a warning or `console.trace`, the program went on.
        if not chains or not _is_cause(lines[floor - 1 : thrown.start + 1]):
            chains.append([])
        chains[-1].append(thrown)
    return chains


def _is_cause(lines: Sequence[str]) -> bool:
    """Whether the lines from one error's last frame to the next error nest the second in the first.

    Node prints causes and the members of an AggregateError among the properties, in braces.
    """
    return (lines[0].endswith("{") and "}" not in lines) or lines[-1].startswith("Caused by: ")


def _with_header(lines: Sequence[str], stack: Stack, floor: int) -> Thrown:
    for index in scan.lines_above(lines, stack.start, floor, _MAX_HEADER_LINES):
        if header := _HEADER.search(lines[index]):
            message = scan.join_message([header["message"], *lines[index + 1 : stack.start]])
            return Thrown(header["type"], message, index, stack.end, stack.frames)
    return Thrown(None, None, stack.start, stack.end, stack.frames)


def _trace(lines: Sequence[str], chain: list[Thrown]) -> Trace:
    """The trace of a chain. Node quotes the line that threw, and its version, only if uncaught."""
    above = scan.lines_above(lines, chain[0].start, 0, 1)
    is_quoted = bool(above) and not lines[above[0]].strip("^")
    trace = chain_trace("node", chain, uncaught=is_quoted)
    trace.start = above[0] if is_quoted else trace.start
    for index in range(trace.end, min(trace.end + _MAX_PROPERTY_LINES, len(lines))):
        if lines[index].startswith("at "):
            break
        if version := _VERSION.match(lines[index]):
            trace.note(version=version[1])
            trace.end, trace.certainty = index + 1, Certainty.BANNER
            break
    return trace


# Fatal errors in Node.js and V8: failed checks, exhausted memory and native stacks.

_FATAL_TRIGGERS = (
    r"FATAL ERROR: ",
    r"Fatal (?:error in|JavaScript|javascript|process)",
    r"\[\d+\]: .* at \S+\.(?:cc|h):\d",
    r"\.(?:cc|h):\d+:\S.*: Assertion ",
    r"\d: (?:0x)?[0-9A-Fa-f]+ (?:node|v8)::",
    r"- Native stack trace -",
)
_BANNER = Pattern(
    r"(?m)FATAL ERROR: (?P<fatal>.*(?:Allocation failed|out of memory|v8::|napi_|Error::|Handle).*)"
    r"|^(?:# *)?Fatal (?P<memory>(?i:javascript|process) (?:OOM|out of memory|invalid).*)"
    r"|^(?:# *)?Fatal error in (?P<file>\S*), line (?P<line>\d+)$"
    # Unlike libc, Node puts no space between the line and the function.
    r"|(?P<source>\S+\.(?:cc|h):\d+):[^\s\d].*: Assertion [`'](?P<assertion>.*)' failed"
    r"|\[\d+\]: .* at (?P<place>\S+\.(?:cc|h):\d+)$"
)
_FRAME = Pattern(r"\d+: (?:0x[0-9a-f]+|[0-9A-F]{8,16})(?:\s+|$)(.*?)\s*(?:\[([^\[\]]+)\])?$")
_ADDRESSLESS_FRAME = Pattern(r"\d+: (.*?) \[([^\[\]]+)\]$")
_NODE_FRAME = Pattern(r"(?m)^\d+: (?:0x)?[0-9A-Fa-f]+ (?:node|v8)::|-+ Native stack trace -")
_FAILED_CHECK = Pattern(r"(?:Debug check|Check|Assertion) failed: (.*?)\.?$")
_MAX_LINES_TO_STACK = 40


def _fatal_errors(lines: Sequence[str]) -> Iterator[Trace]:
    """Each fatal error, or failing that a native stack that lost its banner."""
    reports = scan.sections(_BANNER, lines)
    for banner, start, end in reports:
        if trace := _fatal_error(banner, lines, start, end):
            yield trace
    for _, first, _ in [] if reports else scan.sections(_NODE_FRAME, lines)[:1]:
        trace = Trace("node", first, first, "abort", Fault.ABORT, certainty=Certainty.ERROR)
        _add_stack(trace, lines, len(lines))
        if trace.frames:
            yield trace


def _fatal_error(banner: Match, lines: Sequence[str], start: int, end: int) -> Trace | None:
    trace = Trace("node", start, start + 1, "fatal error", Fault.INTERNAL_ERROR)
    trace.message = banner["fatal"] or banner["memory"] or banner["assertion"]
    if not trace.message:
        trace.end = min(start + 2, end)
        trace.message = "".join(lines[start + 1 : trace.end]).lstrip("# ")
    check = _FAILED_CHECK.match(trace.message)
    if banner["place"] and not check:
        return None
    own_place = banner["source"] or banner["place"]
    location = own_place or (banner["file"] and f"{banner['file']}:{banner['line']}")
    assertion = check[1] if check else banner["assertion"]
    trace.note(runtime="Node.js" if own_place else "V8", runtime_fault="yes")
    trace.note(location=location)
    if assertion:
        aborts.set_assertion(trace, assertion)
    trace.message = trace.message or None
    _add_stack(trace, lines, end)
    return trace


def _add_stack(trace: Trace, lines: Sequence[str], end: int) -> None:
    below = lines[trace.end : end]
    stacks = scan.unnumbered_stacks(_native_frame, below, lambda line: "stack trace" in line)
    if (stack := next(stacks, None)) and stack.start <= _MAX_LINES_TO_STACK:
        trace.frames, trace.end = stack.frames, trace.end + stack.end
    clues = [trace.message or "", *(frame.function or "" for frame in trace.frames[:6])]
    if any(word in clue for clue in clues for word in ("out of memory", "OOM", "OutOfMemory")):
        trace.kind, trace.fault = "out of memory", Fault.OUT_OF_MEMORY
        trace.facts.pop("runtime_fault", None)
        # Whichever allocation came last is no more to blame than those before it.
        trace.frames = native.skipped(trace.frames, "memory allocation")


def _native_frame(line: str) -> Frame | None:
    if not (match := _FRAME.match(line) or _ADDRESSLESS_FRAME.match(line)):
        return native.execinfo_frame(line) or native.darwin_frame(line)
    function, plus, offset = match[1].rpartition("+")
    if plus and offset.isdecimal() and len(offset) < 16:
        # On Windows the name is that of the nearest exported symbol.
        return Frame(function, offset=int(offset))
    name = None if match[1].startswith("0x") else match[1]
    address = native.hexadecimal(line.split()[1])
    return Frame(name or None, module=match[2] or None, address=address)


def _normalize(name: str) -> str:
    """A JavaScript function's name without `async`, `new` or its alias, or else a native one's."""
    if "::" in name or "(" in name or name.startswith(("_Z", "__Z")):
        return native_name(name)
    return _DECORATION.sub("", name) if " " in name else name


FORMAT = Format(
    name="Node.js",
    triggers=(r"at .*:\d+:\d+\)", r"at \S+\.[cm]?[jt]sx?:\d+:\d", *_FATAL_TRIGGERS),
    parse=parse,
    normalize=_normalize,
    plumbing=("node", "native"),
    advice=ADVICE,
    identifies_compilers=True,
    landmarks=(_VERSION.source,),
)
