"""Eclipse OpenJ9: the console's crash report, JIT and VM assertions, and the javacore."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.crash import signals
from bot.crash.datafiles import read_table
from bot.crash.formats.base import Certainty, Format, Stack, Trace
from bot.crash.formats.toolkit import aborts, native, scan
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Pattern

# JVMDUMP messages are translated; their ids, event names and file names are not.
_PARTS = {
    "signal": r"Type=[A-Za-z ]+ vmState=0x",
    "registers": r"J9Generic_Signal(?:_Number)?=",
    "jit_assertion": r"Assertion failed at \S*(?:omr|openj9|compiler)\S*:\d+",
    "vm_assertion": r"\*\* ASSERTION FAILED \*\* at ",
    "backtrace": r"-{5} Stack Backtrace -{5}",
    "event": r'JVMDUMP039I.*"(?:gpf|abort|traceassert)"',
    "memory": r'(?:JVMDUMP039I|1TISIGINFO).*"systhrow".*OutOfMemoryError',
    "javacore": r'1TISIGINFO +Dump Event "(?:gpf|abort|traceassert)"',
    "exception": r"1XHEXCPCODE +(?:Signal_Number|Windows_ExceptionCode)",
}
_OWN_FRAME = r"\(0x[0-9A-F]+ \[(?:lib)?j9\w+[.+]"
_ANY_PART = scan.any_part(_PARTS)

_FRAME = Pattern(
    r"(?:4XENATIVESTACK +)?(.*?) ?\((?:(\S+:\d+), )?0x[0-9A-Fa-f]+(?: \[(.*?)\+(0x\w*).*)?\)"
)
_JIT_ASSERTION = Pattern(
    r"Assertion failed at (?P<location>\S+:\d+):? ?(?P<assertion>.*)"
    r"(?:\nVMState: \w+\n(?P<reason>.*))?"
)
_VM_ASSERTION = Pattern(r"ASSERTION FAILED \*\* at (?P<location>.+?:\d+): (?P<assertion>.*)")
_TYPE = Pattern(r"Type=([A-Za-z ]+) vmState")
_CODE = Pattern(r"(Windows_ExceptionCode|\bSignal_Number)(?:=|: )([0-9A-Fa-f]{8})")
_STATE = Pattern(r"(?:vmState=0x|VMState: 0x|VM flags: ?0{0,8})([0-9A-Fa-f]{8})\b")
_METHOD = Pattern(r"(?m)(?:Method_being_compiled=|Compiling method: |^compiling )([^\s(]+)\(")
# The function that holds the faulting instruction, where its library exports it.
_SYMBOL = Pattern(r"\bSymbol=(\S+)\s+Symbol_address=")
_RUNNING = Pattern(r"Compiled_method=([^\s(]+)\(")
_FACTS = (
    Pattern(r"Inaccessible(?:Read|Write)?Address(?:=|: )(?P<address>[0-9A-F]+)"),
    Pattern(r"\bModule(?:=|: )(?P<module>.+\.(?:so|dll|dylib))"),
    Pattern(r'(?:openjdk|java) version "(?P<version>\d[\d._]*)'),
    Pattern(r"JRE (?P<version>\d[\d.]*) (?P<os>[A-Za-z/]+).*? (?P<arch>\w+)-(?:64|32|31)"),
    Pattern(r"Target=\w+ \((?P<os>[A-Za-z/]+(?: OS X)?)"),
    Pattern(r"CPU=(?P<arch>\w+) \("),
)
_FILE = Pattern(
    r"(?m)JVMDUMP010I.*?((?:[A-Z]:\\|/).*\.(?:dmp|txt|trc|phd)\b)|^1TIFILENAME.*: +(.+)"
)
_TRAILER = Pattern(
    r"JVMDUMP0\d\d[IEW]|1XHFLAGS|VMState: |Method_being_compiled=|Compiled_method=|Symbol_address="
    r"|CPU=\w+ \(|(?m:^compiling )"
)


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    reports = list(scan.find_reports(_ANY_PART, lines, ("jit_assertion", "vm_assertion")))
    if not reports and (stack := _stack(lines, scan.Report(0, len(lines), 0, 0, {}))):
        # Frames alone may be from a javacore that someone took of a hang.
        yield replace(scan.bare_trace("openj9", stack), facts={"runtime": "OpenJ9"})
    for report in reports:
        yield _report(lines, report)


def _report(lines: Sequence[str], report: scan.Report) -> Trace:
    text = "\n".join(lines[report.start : report.end])
    trace = Trace("openj9", report.first, report.last + 1)
    trace.set_cause(_cause(text))
    trace.facts |= _facts(text)
    if found := _JIT_ASSERTION.search(text):
        reason = "" if found["reason"].startswith(("compiling ", "#")) else found["reason"]
        # TR_ASSERT_FATAL(false, ...) has only its reason to tell it from the others.
        test = reason if reason and found["assertion"] in ("", "0", "false") else found["assertion"]
        aborts.set_assertion(trace, test, found["location"])
        trace.message = reason or trace.message
        trace.facts["component"] = "jit"
    elif found := _VM_ASSERTION.search(text):
        aborts.set_assertion(trace, found["assertion"], found["location"])
    elif trace.fault is Fault.UNKNOWN and "memory" in report.parts:
        # The exception may yet be caught, and its Java trace says more.
        trace.kind, trace.fault = "java.lang.OutOfMemoryError", Fault.OUT_OF_MEMORY
        trace.certainty = Certainty.ERROR
    if trace.fault is not Fault.OUT_OF_MEMORY:
        trace.attach(_stack(lines, report))
    if not trace.frames and (symbol := _SYMBOL.search(text)):
        trace.frames = [native.make_frame(symbol[1], trace.facts.get("module", ""))]
    if running := _RUNNING.search(text):
        # The fault was in compiled Java code, which the native backtrace cannot name.
        trace.frames = [Frame(running[1].replace("/", ".")), *trace.frames]
    for index, _ in scan.find_lines(_TRAILER, lines, trace.end, report.end):
        trace.end = index + 1
    trace.files = list(dict.fromkeys("".join(found.groups()) for found in _FILE.finditer(text)))
    return trace


def _cause(text: str) -> signals.Cause | None:
    if (found := _TYPE.search(text)) and (cause := signals.from_text(found[1])):
        return cause
    if found := _CODE.search(text):
        code = int(found[2], 16)
        return signals.from_windows_code(code) or signals.from_number(code)
    return signals.from_name("SIGABRT") if '"abort"' in text else None


def _facts(text: str) -> dict[str, str]:
    facts = scan.facts_in(text, _FACTS) | {"runtime": "OpenJ9", "runtime_fault": "yes"}
    if "version" in facts:
        facts["version"] = f"JDK {facts['version']}"
    if "module" in facts:
        facts["module"] = native.base_name(facts["module"])
    if "address" in facts:
        facts["address"] = f"0x{facts['address'].lower()}"
    # The report's own state comes after any that a title or the prose quotes.
    if found := _STATE.search(text[max(text.find("Type="), 0) :]) or _STATE.search(text):
        facts |= _decode_state(int(found[1], 16))
    if found := _METHOD.search(text):
        facts["compiling"] = found[1].replace("/", ".")
    if "JVMDUMP012E" in text and "JVMDUMP010I" not in text:
        facts["files_failed"] = "yes"
    if "0SECTION" in text and "1TISIGINFO" in text:
        facts["full_log"] = "yes"
    return facts


def _stack(lines: Sequence[str], report: scan.Report) -> Stack | None:
    """The port library's backtrace, or else the JIT's own, which has fewer names."""
    start = report.parts.get("backtrace", report.start)
    start = next((i for i in range(start, report.end) if "1XMCURTHDINFO" in lines[i]), start)
    stack = scan.first_stack(_port_frame, lines, start, report.end)
    return stack or scan.first_stack(_jit_frame, lines, report.start, report.end)


def _port_frame(line: str) -> Frame | None:
    """Read `name+0x26 (0x00007F1A273AF386 [libj9jit29.so+0x80a386])`."""
    if not line.endswith("])") or not (found := _FRAME.fullmatch(line)):
        return None
    symbol, location, module, offset = found.groups()
    return native.make_frame(symbol, module, location, None, native.hexadecimal(offset))


def _jit_frame(line: str) -> Frame | None:
    """Read `#3: function name(int)+0xb3 [0x2b7b]` or `#4: module(+0x9415) [0x2b7b]`."""
    rest = native.after_number(line.replace(":", "", 1)) if line.startswith("#") else None
    if rest and rest.startswith("function "):
        return native.make_frame(rest.removeprefix("function ").rpartition(" [")[0])
    return native.execinfo_frame(rest) if rest else None


# The vmState is decoded no further than holds for every release. The JIT's numbers are positions
# in lists that grow in the middle: optimizations up to 0x31 have kept theirs, but later ones have
# moved, and so have the code generator's phases.

_GC, _JIT = 2, 5
_LAST_STABLE_OPTIMIZATION = 0x31
# A state of the collector names no component: the heap is often damaged by compiled code.
_COMPONENTS = {1: "vm", 3: "vm", _JIT: "jit", 6: "vm", 7: "vm", 8: "vm"}


def _decode_state(state: int) -> dict[str, str]:
    """The facts that `state` supports."""
    area, detail = divmod(state, 0x10000)
    facts = {"vm_state": f"0x{state:08x}"}
    if area in _COMPONENTS:
        facts["component"] = _COMPONENTS[area]
    if area == _JIT:
        return facts | _jit_state(*divmod(detail, 0x100))
    meaning = _state_name("area", area)
    if area == _GC:
        phase = _state_name("gc", detail)
        meaning = f"{meaning}{f', {phase}' if phase else ''}; the cause may lie elsewhere"
    return facts | ({"vm_state_meaning": meaning} if meaning else {})


def _jit_state(optimization: int, phase: int) -> dict[str, str]:
    name = _state_name("optimization", optimization)
    if optimization == phase == 0xFF:
        meaning = "probably start-up or IL generation"
    elif optimization == 0xFF:
        meaning = f"code generation, phase {phase}"
    elif optimization == 0:
        meaning = "IL generation"
    elif name and optimization <= _LAST_STABLE_OPTIMIZATION:
        return {"vm_state_meaning": f"JIT compiler, {name}", "pass": name}
    elif name:
        meaning = f"perhaps {name} (the numbering differs between releases)"
    else:
        meaning = f"optimization {optimization}"
    return {"vm_state_meaning": f"JIT compiler, {meaning}"}


def _state_name(part: str, value: int) -> str | None:
    key = (part, f"{value:02x}")
    return next((row[2] for row in read_table("openj9-states") if row[:2] == key), None)


FORMAT = Format(
    name="OpenJ9",
    triggers=(*_PARTS.values(), _OWN_FRAME, "1XMCURTHDINFO"),
    parse=parse,
    plumbing=("openj9", "native"),
    landmarks=(_TRAILER.source, "1CIJAVAVERSION"),
    thread_heading="3XMTHREADINFO ",
)
