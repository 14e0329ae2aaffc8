"""Crashes of programs built on LLVM's support library: clang, lld, opt, llc, MLIR, Swift."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from string import ascii_lowercase

from bot.crash import signals
from bot.crash.datafiles import read_table
from bot.crash.formats.base import Certainty, Format, Stack, Trace
from bot.crash.formats.toolkit import aborts, native, scan, verifiers
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Pattern
from bot.crash.symbols import demangle

_PLEASE = r"PLEASE submit a bug report to|Please submit a bug report \(https://swift"
_DUMP = r"Stack dump(?::\s*$| without symbol names|:\s+0\.\s)"
_ENTRY = r"\d\.\s+(?:Program arguments: |Running pass ['\"]|<eof> parser at end of file)"
_DRIVER = (
    r"error: (?:\w+ frontend|linker|compile|emit-module) command failed due to signal"
    r"|frontend command failed with exit code|PLEASE ATTACH THE FOLLOWING FILES"
)
_FATAL = r"UNREACHABLE executed|LLVM ERROR: |fatal error: error in backend: "
_HANDLER = r"llvm::sys::PrintStackTrace|_ZN4llvm3sys15PrintStackTrace"
_OWN_FRAME = r"#\d+ 0x[0-9a-f]+ (?:llvm|clang|mlir|lld|swift)::"
_OWN_ASSERTION = (
    r"(?:llvm|clang)\S*[/\\]\S+:\d+:\s.*\s?Assertion |(?:llvm|clang|mlir)::.*: Assertion `"
    r"|Assertion failed: .*(?:llvm|clang)|File: .*[/\\]llvm[/\\].*, Line \d+\s+Expression: "
)

_LANDMARK = Pattern(
    rf"(?m)(?P<banner>{_PLEASE}|{_DUMP}|{_ENTRY}|{_DRIVER}|{_HANDLER})"
    rf"|{_FATAL}|{_OWN_ASSERTION}|Exception Code: 0x"
)
_OPENING = Pattern(rf"{_PLEASE}|{_FATAL}|Assertion (?:`|failed: )")
_FATAL_ERROR = Pattern(r"(?:LLVM ERROR|fatal error: error in backend): (.+)")
_UNREACHABLE = Pattern(r"UNREACHABLE executed(?: at (.+:\d+))?")
_MEMORY_ROW = Pattern(r"(?:0x)?[0-9a-fA-F]{4,16}: (?:0x)?[0-9a-fA-F]{2,16} ")
_OWN_NAME = Pattern(r"(?:llvm|clang|mlir|lld|swift)(?:::|\d|$)")
_WINDOWS_FRAME = Pattern(
    r"(?P<address>0x[0-9A-F]{8,16})(?: \((?:0x[0-9A-F]+ ?)+\)"
    r"|, (?P<module>.+?)\(0x[0-9A-F]+\) \+ (?P<module_offset>\w+) byte\(s\))"
    r"(?:, (?P<name>.+?)(?:\(\))? \+ (?P<offset>0x[0-9A-F]+) bytes?\(s\))?"
    r"(?:, (?P<file>.+), line (?P<line>\d+))?"
)
_EXIT = Pattern(
    r"(?:frontend command failed with exit code|command failed due to signal) (?P<code>-?\d{1,10})"
    r"|(?:unable to execute command|Exception Code|terminated with signal):? (?P<words>.+)"
    r"|(?m:^(?:\S+ )*?(?P<shell>Segmentation fault|Aborted|Illegal instruction|Bus error)"
    r"(?: +\(core dumped\).*|: \d+)?$)"
)
# A stack this near to one of LLVM's own lines is LLVM's, even if it has no names.
_NEAR = 3
# The driver's notes end this far after the last line that says so.
_NOTES = 8
_HANDLER_DEPTH = 16


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    marks = {
        index: bool(found["banner"])
        for index, found in scan.find_lines(_LANDMARK, lines)
        if not _heads_memory(lines, index)
    }
    is_announced = any(marks.values())
    stacks = [
        stack
        for stack in scan.find_stacks(_frame, lines)
        if any(index in marks for index in range(stack.start - _NEAR, stack.end + _NEAR))
        # Apple's reports and glibc's backtraces share the other syntaxes.
        or ((is_announced or lines[stack.start].startswith(("#", "0x"))) and _has_own_name(stack))
    ]
    starts = [0, *(_boundary(lines, *pair) for pair in pairwise(stacks)), len(lines)]
    for position, (start, end) in enumerate(pairwise(starts)):
        stack = stacks[position] if stacks else None
        inside = [index for index in range(start, end) if index in marks]
        if not stack and all("Exception Code" in lines[index] for index in inside):
            continue
        trace = _report(lines, start, end, inside, stack)
        if any(marks[index] for index in inside):
            trace.certainty = Certainty.BANNER
        yield trace


def _heads_memory(lines: Sequence[str], index: int) -> bool:
    """Whether the line is another tool's "Stack dump:", such as Wine's, above raw memory."""
    below = "".join(lines[index + 1 : index + 2])
    return lines[index].endswith("Stack dump:") and _MEMORY_ROW.length(below) > 0


def _frame(line: str) -> Frame | None:
    if line.startswith("#"):
        # With `in` after the address, or no address, the frame is gdb's or a sanitizer's.
        words = line.split(None, 3)
        is_foreign = len(words) < 2 or not words[1].startswith("0x") or words[2:3] == ["in"]
        return None if is_foreign else native.symbolizer_frame(line)
    if line.startswith("0x") and (found := _WINDOWS_FRAME.match(line)):
        symbol = f"{found['name']}+{found['offset']}" if found["name"] else ""
        location = f"{found['file']}:{found['line']}" if found["file"] else ""
        address, offset = (native.hexadecimal(found[key]) for key in ("address", "module_offset"))
        return native.make_frame(symbol, found["module"], location, address, offset)
    return native.darwin_frame(line) or native.execinfo_frame(line) or native.glog_frame(line)


def _has_own_name(stack: Stack) -> bool:
    return any(_OWN_NAME.search(f"{frame.function} {frame.module}") for frame in stack.frames)


def _boundary(lines: Sequence[str], before: Stack, after: Stack) -> int:
    """Where the report of `after` begins. Before LLVM 7, "Stack dump:" followed its frames."""
    between = range(before.end, after.start)
    opening = next((index for index in between if _OPENING.search(lines[index])), None)
    dumps = [index for index in between if lines[index] == "Stack dump:" and index > before.end]
    return opening or next(iter(dumps), after.start)


def _report(
    lines: Sequence[str], start: int, end: int, marks: list[int], stack: Stack | None
) -> Trace:
    first, last = (marks[0], marks[-1]) if marks else (end, start - 1)
    trace = Trace("llvm", first, last + 1, certainty=Certainty.ERROR if marks else Certainty.FRAMES)
    trace.attach(stack)
    trace.frames = _skip_lone_main(native.skip_handler(trace.frames))
    _add_exit(trace, lines, start, end)
    if reason := _abort_message(lines, start, end):
        aborts.add_reason(trace, reason)
        trace.kind = reason.kind
        if not any(map(_names_a_caller, trace.frames)):
            trace.frames += reason.frames
    _distrust_caller_of_abort(trace)
    verifiers.add_llvm_finding(trace, lines, start, end)
    notes = range(trace.end, min(trace.end + _NOTES, end))
    trace.end = max((i + 1 for i in notes if _NOTE.search(lines[i])), default=trace.end)
    _add_facts(trace, "\n".join(lines[start:end]))
    return trace


def _skip_lone_main(frames: list[Frame]) -> list[Frame]:
    """Mark a `main` below nameless frames: a stripped tool exports it, wherever it crashed."""
    for depth, (inner, frame) in enumerate(pairwise(frames), 1):
        if frame.function == "main" and not inner.function and not inner.skipped:
            frames[depth] = replace(frame, skipped="start-up")
    return frames


def _is_abort(frame: Frame) -> bool:
    if frame.function is None:
        return frame.module == "libsystem_c.dylib"
    return frame.function in ("abort", "__GI_abort", "__abort")


def _distrust_caller_of_abort(trace: Trace) -> None:
    """Mark the caller of abort where its name is another function's.

    LLVM names a frame by its return address. Nothing follows a call of abort, so that address
    lies in the next function.
    """
    frames = trace.frames
    depths = [depth for depth, frame in enumerate(frames[:_HANDLER_DEPTH]) if _is_abort(frame)]
    if not depths or depths[-1] + 2 >= len(frames):
        return
    depth = depths[-1] + 1
    caller, outer = frames[depth : depth + 2]
    name = caller.function or ""
    is_misnamed = (
        trace.kind in ("UNREACHABLE", "LLVM ERROR")
        or caller.offset == 0
        or (name.startswith("llvm::") and not caller.module and not outer.function)
    )
    if name and is_misnamed and "report_" not in name and "unreachable" not in name:
        frames[depth] = replace(caller, skipped="misnamed: it follows the real caller of abort")


def _names_a_caller(frame: Frame) -> bool:
    name = frame.function or ""
    is_cpp = "::" in name or name.startswith("_Z")
    return is_cpp and not name.startswith(("llvm::sys::", "_ZN4llvm3sys"))


def _add_exit(trace: Trace, lines: Sequence[str], start: int, end: int) -> None:
    """Add the signal and exit code that the driver, the Windows handler or the shell gave."""
    cause = None
    for index, found in scan.find_lines(_EXIT, lines, start, end):
        if not (code := found["code"]):
            cause = signals.from_text(found["words"] or found["shell"])
        elif "signal" in found[0]:
            cause = signals.from_number(int(code))
        else:
            cause, trace.facts["exit_code"] = signals.from_exit_code(int(code)), code
        if cause or code:
            trace.cover(index, index + 1)
            break
    # A wrapper may report another signal, or the reporter may have left that line out.
    if "exit_code" not in trace.facts and any(map(_is_abort, trace.frames[:_HANDLER_DEPTH])):
        cause = signals.from_name("SIGABRT")
    trace.set_cause(cause)


def _abort_message(lines: Sequence[str], start: int, end: int) -> Trace | None:
    """The reason for giving up: an unreachable point, an assertion or a fatal error."""
    for index, found in scan.find_lines(_UNREACHABLE, lines, start, end):
        trace = Trace("llvm", index, index + 1, "UNREACHABLE", Fault.ASSERTION)
        trace.note(location=found[1])
        # llvm_unreachable's argument has the line above to itself, if there is one.
        above = lines[index - 1] if index > start else ""
        if above and not above.startswith(("$", "^")) and ": " not in f"{above} ":
            trace.start, trace.message = index - 1, above
        return trace
    # People quote an assertion in their prose before they paste it whole.
    if messages := list(aborts.find(lines, start, end)):
        return next((each for each in messages if "location" in each.facts), messages[0])
    for index, found in scan.find_lines(_FATAL_ERROR, lines, start, end):
        fault = Fault.OUT_OF_MEMORY if "out of memory" in found[1] else Fault.INTERNAL_ERROR
        return Trace("llvm", index, index + 1, "LLVM ERROR", fault, found[1])
    return None


# What the lines around a stack say: tool, stage, pass, version and files.

_NUMBERED_ENTRY = Pattern(r"(?m)^[1-9]\d?\. .+")
_PASS = Pattern(
    r"""Running pass ['"](?P<pass>.+?)['"]"""
    r"""(?: on (?:function ['"]@?"?(?P<compiling>[^'"]+))?|\.?$)"""
    r"""|While running pass #\d+ \w+ "(?P<swift_pass>[^"]+)\""""
)
_SUBJECT = Pattern(
    r"(?:parsing function body|instantiating function definition|Generating code for declaration)"
    r" '(.+)'"
)
_PROGRAMS = (
    Pattern(r'Program arguments: (?:"([^"]+)"|([A-Z]:\\.*?\.exe|\S*\w\S*))'),
    Pattern(r"(?m)^(\S+): error: .*command failed|^(\S+): \S+:\d+: .*Assertion"),
)
_TOOL = Pattern(
    r"(?P<lld>(?:^|\.)lld\b|wasm-ld)|(?P<clang>clang(?:\+\+|-cl)?(?:-[\d.]+)?$)"
    r"|(?P<swiftc>^swift(?:c|-frontend)?$)"
)
_LIBRARY = Pattern(r"(?i)^lib|\.(?:so|dll|dylib)\b|vdso")
_VERSION_SUFFIX = Pattern(r"-[\d.]+$")
_FACTS = (
    Pattern(r"(?:(?:clang|flang|flang-new|Swift) version|\bLLD) (?P<version>\d+(?:\.\d+)+)"),
    Pattern(r"Target: (?P<target>\w+(?:-[\w.]+){1,3})"),
    Pattern(r" -{1,2}(?:m?triple|target)[ =](?P<target>\w+(?:-[\w.]+){0,3})"),
    Pattern(r"(?m)^In function: (?P<compiling>\S+)"),
)
_NDK_RELEASE = Pattern(r"android-ndk-(r\d+[a-z]?)")
# Android Studio installs release 26b as ndk/26.1.N.
_NDK_DIRECTORY = Pattern(r"[/\\]ndk[/\\](\d\d)\.(\d)\.\d+")
_FILE = Pattern(r"(?m)note: diagnostic msg: (.*-[0-9a-f]{6}\.\w+)$")
_NOT_WRITTEN = Pattern(r"Error generating (?:preprocessed source|run script)")
_NOTE = Pattern(r"diagnostic msg|^\d+\.\s|^(?:Target|InstalledDir): |clang version")
_WRAPPERS = ("Pass Manager", "PassManager", "Pass Adaptor")


def _add_facts(trace: Trace, text: str) -> None:
    """Add to `trace` what the text of its report says."""
    entries = _NUMBERED_ENTRY.findall(text)
    facts = _current_work(entries) | scan.facts_in(text, _FACTS) | {"compiler": "yes"}
    if "compiling" in facts:
        facts["compiling"] = demangle(facts["compiling"])
    if ndk := _ndk_release(text):
        facts["version"] = f"{facts['version']} (NDK {ndk})" if "version" in facts else f"NDK {ndk}"
    facts["tool"] = _tool(trace, text) or ""
    stage = _stage(trace, entries, facts)
    trace.note(**facts, stage=stage, component=stage)
    if _NOT_WRITTEN.search(text):
        trace.note(files_failed="yes")
    trace.files = list(dict.fromkeys(_FILE.findall(text)))


def _ndk_release(text: str) -> str | None:
    """The NDK's release, from the compiler's path, which is surer than a form's answer."""
    if found := _NDK_DIRECTORY.search(text):
        minor = int(found[2])
        return f"r{found[1]}{ascii_lowercase[minor] if minor else ''}"
    return found[1] if (found := _NDK_RELEASE.search(text)) else None


def _current_work(entries: list[str]) -> dict[str, str]:
    """The facts `pass` and `compiling`, from the innermost entry. Those above it ran that one."""
    for entry in reversed(entries):
        if found := _PASS.search(entry):
            name = found["pass"] or found["swift_pass"]
            # A name with `(` is a whole pipeline, and what follows `<` are parameters.
            if "(" in name.partition(" ")[0] or any(wrapper in name for wrapper in _WRAPPERS):
                return {}
            facts = {"pass": name.partition("<")[0], "compiling": found["compiling"]}
            return {key: value for key, value in facts.items() if value}
        if found := _SUBJECT.search(entry):
            return {"compiling": found[1]}
    return {}


def _tool(trace: Trace, text: str) -> str | None:
    programs = (found[1] or found[2] for named in _PROGRAMS for found in named.finditer(text))
    modules = dict.fromkeys(frame.module for frame in trace.frames if frame.module)
    executables = (module for module in modules if not _LIBRARY.search(module))
    if not (program := next(programs, None) or next(executables, None)):
        return None
    name = native.base_name(program).removesuffix(".exe")
    if found := _TOOL.search(name):
        return found.first_name()
    return None if name.startswith("<") else _VERSION_SUFFIX.sub("", name)


def _stage(trace: Trace, entries: list[str], facts: dict[str, str]) -> str | None:
    """The stage that crashed. The driver says "frontend command failed" for all of them."""
    names = (frame.function for frame in trace.frames if frame.function)
    by_tool = {words: stage for kind, words, stage in read_table("llvm-stages") if kind == "tool"}
    return (
        _first_stage("entry", reversed(entries))
        or _first_stage("frame", names)
        or ("backend" if (trace.message or "").startswith("Cannot select") else None)
        or by_tool.get(facts.get("tool", ""))
        or _first_stage("path", [trace.facts.get("location", "").replace("\\", "/")])
    )


def _first_stage(evidence: str, texts: Iterable[str]) -> str | None:
    rows = [(words, stage) for kind, words, stage in read_table("llvm-stages") if kind == evidence]
    return next((stage for text in texts for words, stage in rows if words in text), None)


FORMAT = Format(
    name="LLVM",
    triggers=(_PLEASE, _DUMP, _ENTRY, _DRIVER, _FATAL, _HANDLER, _OWN_FRAME, _OWN_ASSERTION),
    parse=parse,
    plumbing=("llvm", "native"),
    advice={
        "symbols": "This one has only addresses. Put `llvm-symbolizer` on `PATH` (or set "
        "`LLVM_SYMBOLIZER_PATH`), run again and paste the new stack dump."
    },
    identifies_compilers=True,
)
