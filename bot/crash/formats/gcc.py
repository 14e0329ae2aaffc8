"""GCC's internal compiler errors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.crash import signals
from bot.crash.formats.base import Format, Stack, Trace
from bot.crash.formats.toolkit import aborts, native, scan, verifiers
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Pattern

_WORDS = (
    "internal compiler error",
    "interner Compiler-Fehler",
    "erreur interne du compilateur",
    "error interno del compilador",
    "внутренняя ошибка компилятора",
    "внутрішня помилка компілятора",
    "internt kompilatorfel",
    "コンパイラ内部エラー",
    "编译器内部错误",
    "編譯器內部錯誤",
)
# rustc and Go use the same words, so the line must look like GCC's or precede its request.
_ERROR = Pattern(rf"(?m)^(?P<place>.*?):? ?(?:{'|'.join(_WORDS)}) ?[:\x{{FF1A}}] ?(?P<what>.*)")
_OWN_PLACE = Pattern(
    r"(?i)(?:\.(?:c|cc|cpp|cxx|c\+\+|h|hh|hpp|tcc|ipp|inl|ii?|mm?|f|f\d\d|ad[bs]|d|cu):\d+(?::\d+)?"
    r"|(?:gcc|g\+\+|c\+\+|cc|cc1|cc1plus|lto1|go1|d21|gnat1|gfortran|f951)(?:-[\d.]+)?(?:\.exe)?)$"
)
_REPORT_REQUEST = "submit a full bug report"
_CHECK = Pattern(r"in (?P<function>.+), at (?P<location>\S+:\d+)")
_KILLED = Pattern(r"Killed(?: signal| \(program)")
_PASS = Pattern(r"during (GIMPLE|RTL|IPA) pass: (\S+)")
_STAGES = {"GIMPLE": "optimizer", "IPA": "optimizer", "RTL": "backend"}
_FRONT_END = Pattern(r"(?:^|(?:^|/)gcc/)(?:cp|c|c-family|fortran|objc)/[^/\\]*$")
_FUNCTION = Pattern(
    r"In (?:\w+ ){0,2}(?:function|constructor|destructor) "
    r"['\x{2018}](?:[^(\n]* )?([^\s(]+?)[('\x{2019}]"
)
_FACTS = (
    Pattern(r"gcc version (?P<version>\d+(?:\.\d+)+)"),
    Pattern(r"(?:gcc|g\+\+)\S* \(.+\) (?P<version>\d+(?:\.\d+)+)"),
    Pattern(r"Target: (?P<target>\w+(?:-[\w.]+){1,3})"),
)
_FILE = Pattern(r"Preprocessed source stored into (\S+) file")
# Diagnostics quote source lines between the pass, the error and the backtrace.
_REACH = 30


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    before = -1
    for found, index, end in scan.sections(_ERROR, lines):
        start, before = max(before + 1, index - _REACH), index
        request = next((i for i in range(index, end) if _REPORT_REQUEST in lines[i]), None)
        if request is None and not _OWN_PLACE.search(found["place"]):
            continue
        trace = _read_banner(found["what"], index)
        stack = scan.first_stack(_frame, lines, index, end)
        if stack and stack.start - index <= _REACH:
            trace.attach(_with_sources(stack, lines))
        if request is not None and request - trace.end <= _REACH:
            trace.end = max(trace.end, request + 1)
        _describe(trace, lines, start, end)
        verifiers.add_gcc_finding(trace, lines, start, index)
        aborts.explain(trace, lines, start, index)
        yield trace


def _read_banner(what: str, index: int) -> Trace:
    cause = signals.from_name("SIGKILL") if _KILLED.match(what) else signals.from_text(what)
    message = None if cause else what or None
    trace = Trace("gcc", index, index + 1, "internal compiler error", Fault.INTERNAL_ERROR, message)
    trace.set_cause(cause)
    if found := _CHECK.search(what):
        trace.fault, trace.facts["location"] = Fault.ASSERTION, found["location"]
        trace.frames = [native.make_frame(found["function"], "", found["location"])]
    return trace


def _frame(line: str) -> Frame | None:
    """Read `0xe588df name(int)`."""
    address, _, symbol = line.partition(" ")
    return native.make_frame(symbol) if symbol and native.is_address(address) else None


def _with_sources(stack: Stack, lines: Sequence[str]) -> Stack:
    """`stack`, with the source position that follows each frame on a line of its own."""
    for depth, index in enumerate(stack.indexes):
        below = "".join(lines[index + 1 : index + 2])
        if " " not in below and below.rpartition(":")[2].isdecimal():
            file, line = native.split_location(below)
            stack.frames[depth] = replace(stack.frames[depth], file=file, line=line)
            stack.end = max(stack.end, index + 2)
    return stack


def _describe(trace: Trace, lines: Sequence[str], start: int, end: int) -> None:
    trace.facts |= scan.facts_in("\n".join(lines[start:end]), _FACTS)
    error = trace.start
    in_front_end = any(_FRONT_END.search(frame.file or "") for frame in trace.frames)
    trace.note(compiler="yes", tool="gcc", stage="frontend" if in_front_end else None)
    for index, found in scan.find_lines(_PASS, lines, start, error):
        trace.note(pass_=found[2], stage=_STAGES[found[1]])
        trace.start = index
    for index, found in scan.find_lines(_FUNCTION, lines, start, error):
        trace.note(compiling=found[1])
        trace.cover(index, index)
    trace.note(component=trace.facts.get("stage"))
    for index, found in scan.find_lines(_FILE, lines, error, end):
        trace.files.append(found[1])
        trace.end = max(trace.end, index + 1)


FORMAT = Format(
    name="GCC",
    triggers=_WORDS,
    parse=parse,
    plumbing=("gcc", "native"),
    advice={
        "reproducer": "Run the failing command with `-freport-bug`, then zip and attach the "
        "preprocessed source that it names, with the output of `gcc -v`."
    },
    identifies_compilers=True,
)
