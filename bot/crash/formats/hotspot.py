"""The HotSpot JVM's fatal error banner, and the hs_err file that begins with it."""

from collections.abc import Iterator, Sequence

from bot.crash import signals
from bot.crash.formats.base import Format, Stack, Trace
from bot.crash.formats.toolkit import native, scan
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Pattern

_PARTS = {
    "banner": r"error has been detected by (?:the )?(?:Java Runtime|HotSpot)",
    "memory": r"insufficient memory for the Java Runtime Environment",
    "signal": r"(?:SIG[A-Z]+|EXCEPTION_\w+) \(0x[0-9a-f]+\) at pc=",
    "error": r"(?:Internal|Out of Memory) Error \(.+\), pid=",
    "frame": r"Problematic frame:",
    "native": r"Native frames: \(J=",
}
_ANY_PART = scan.any_part(_PARTS)
_NATIVE_FRAME = Pattern(r"[CV] (?:\[(.+?)\+(0x[0-9a-f]+)\]|0x[0-9a-f]+) ?(.*?)(?: \((\S+:\d+)\))?")
_JAVA_FRAME = Pattern(r"[JjA] (?:\d+%? )?(?:[Cc][12] |jvmci )?([\w$./<>+]+)\(")
_INTERNAL = Pattern(r"Error \((?P<location>.+?:\d+)\), pid=.*\n[# ]*(?P<message>.*)")
_CHECK = Pattern(r"(?:assert|guarantee)\((.*)\) failed")
_MEMORY = Pattern(r"Native memory allocation .*")
_FACTS = (
    Pattern(r"JRE version: .*?\((?:build )?(?P<version>\d[\d._]*)"),
    Pattern(r"Java VM: .*[ ,](?P<os>linux|windows|bsd|aix|solaris)-(?P<arch>\w+)"),
    Pattern(r'Current thread \(\w+\): \w+ "(?P<thread>[^"]+)"'),
    Pattern(r"Current CompileTask:\s+(?:C[12]|JVMCI):.*? (?P<compiling>[\w$./]+::[\w$<>]+)"),
    Pattern(r"si_addr: (?P<address>0x[0-9a-f]+)"),
)
_SYSTEMS = {"linux": "Linux", "windows": "Windows", "bsd": "macOS", "aix": "AIX"}
_FILE = Pattern(r"(?m)^[# ]*(.*(?:hs_err|replay)_pid\d+\.log)$")


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    for report in scan.find_reports(_ANY_PART, lines):
        text = "\n".join(lines[report.start : report.end])
        trace = _read_banner(lines, report, text)
        trace.attach(_stack(lines, report))
        trace.facts |= _facts(text, trace.frames)
        for index, found in scan.find_lines(_FILE, lines, report.first, report.end):
            if "saved as" in lines[index - 1]:
                trace.files.append(found[1])
                trace.end = max(trace.end, index + 1)
        yield trace


def _read_banner(lines: Sequence[str], report: scan.Report, text: str) -> Trace:
    cause = signals.from_text(lines[report.parts["signal"]]) if "signal" in report.parts else None
    trace = Trace("hotspot", report.first, report.last + 1)
    trace.set_cause(cause)
    if "memory" in report.parts or "Out of Memory Error" in text:
        trace.kind, trace.fault = "Out of Memory Error", Fault.OUT_OF_MEMORY
        trace.message = found[0] if (found := _MEMORY.search(text)) else None
    elif "error" in report.parts:
        trace.kind, trace.fault = "Internal Error", Fault.INTERNAL_ERROR
        if found := _INTERNAL.search(text):
            trace.message, trace.facts["location"] = found["message"] or None, found["location"]
            trace.end = max(trace.end, min(report.parts["error"] + 2, len(lines)))
        if check := _CHECK.search(trace.message or ""):
            trace.fault, trace.facts["assertion"] = Fault.ASSERTION, check[1]
    return trace


def _stack(lines: Sequence[str], report: scan.Report) -> Stack | None:
    """The native frames, which go on through Java code, or else the banner's one frame."""
    for index in (report.parts[part] for part in ("native", "frame") if part in report.parts):
        java = (i for i in range(index, report.end) if lines[i].startswith("Java frames"))
        stack = scan.first_stack(_frame, lines, index, next(java, report.end))
        if stack and stack.start - index <= 2:
            return stack
    return None


def _frame(line: str) -> Frame | None:
    line = line.removeprefix("# ")
    if line[1:2] != " ":
        return None
    if line.startswith("v ~"):
        return Frame(skipped="generated stub")
    if found := _NATIVE_FRAME.fullmatch(line):
        return native.make_frame(found[3], found[1], found[4], None, native.hexadecimal(found[2]))
    if found := _JAVA_FRAME.match(line):
        return Frame(found[1])
    return None


def _facts(text: str, frames: list[Frame]) -> dict[str, str]:
    facts = scan.facts_in(text, _FACTS) | {"runtime": "HotSpot", "runtime_fault": "yes"}
    if "version" in facts:
        facts["version"] = f"JDK {facts['version']}"
    if "os" in facts:
        facts["os"] = _SYSTEMS.get(facts["os"], "Solaris")
    if frames and frames[0].module:
        facts["module"] = frames[0].module
    if "compiling" in facts or "CompilerThread" in facts.get("thread", ""):
        facts["component"] = "jit"
    if "T H R E A D" in text:
        facts["full_log"] = "yes"
    if "Can not save log file" in text:
        facts["files_failed"] = "yes"
    return facts


FORMAT = Format(
    name="HotSpot",
    triggers=tuple(_PARTS.values()),
    parse=parse,
    plumbing=("hotspot", "native"),
    landmarks=(_FILE.source,),
)
