"""Crashes of programs built on LLVM's support library: clang, lld, opt, llc, MLIR, Swift."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from bot.crash import signals
from bot.crash.formats import llvm_facts
from bot.crash.formats.assertions import LastWords, find_last_words
from bot.crash.formats.base import Evidence, Format, Trace
from bot.crash.formats.frames import (
    darwin_frame,
    execinfo_frame,
    glog_frame,
    make_frame,
    symbolizer_frame,
)
from bot.crash.formats.scanning import (
    Stack,
    attach,
    find_lines,
    find_stacks,
    set_cause,
    skip_handler,
    trace_of,
)
from bot.crash.model import Fault, Frame
from bot.crash.patterns import Pattern

_PLEA = r"PLEASE submit a bug report to|Please submit a bug report \(https://swift"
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
    rf"(?m)(?P<banner>{_PLEA}|{_DUMP}|{_ENTRY}|{_DRIVER}|{_HANDLER})"
    rf"|{_FATAL}|{_OWN_ASSERTION}|Exception Code: 0x"
)
_OPENING = Pattern(rf"{_PLEA}|{_FATAL}|Assertion (?:`|failed: )")
_FATAL_ERROR = Pattern(r"(?:LLVM ERROR|fatal error: error in backend): (.+)")
_UNREACHABLE = Pattern(r"UNREACHABLE executed(?: at (.+:\d+))?")
_OWN_NAME = Pattern(r"(?:llvm|clang|mlir|lld|swift)(?:::|\d|$)")
_WINDOWS_FRAME = Pattern(
    r"0x[0-9A-F]{8,16}(?: \((?:0x[0-9A-F]+ ?)+\)|, (?P<module>.+?)\(0x[0-9A-F]+\) \+ \w+ byte\(s\))"
    r"(?:, (?P<name>.+?)(?:\(\))? \+ (?P<offset>0x[0-9A-F]+) bytes?\(s\))?"
    r"(?:, (?P<file>.+), line (?P<line>\d+))?"
)
_DEATH = Pattern(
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
    marks = {index: bool(found["banner"]) for index, found in find_lines(_LANDMARK, lines)}
    is_announced = any(marks.values())
    stacks = [
        stack
        for stack in find_stacks(_frame, lines)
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
            trace.evidence = Evidence.BANNER
        yield trace


def _frame(line: str) -> Frame | None:
    if line.startswith("#"):
        # With `in` after the address, or no address, the frame is gdb's or a sanitizer's.
        words = line.split(None, 3)
        is_foreign = len(words) < 2 or not words[1].startswith("0x") or words[2:3] == ["in"]
        return None if is_foreign else symbolizer_frame(line)
    if line.startswith("0x") and (found := _WINDOWS_FRAME.match(line)):
        symbol = f"{found['name']}+{found['offset']}" if found["name"] else ""
        location = f"{found['file']}:{found['line']}" if found["file"] else ""
        return make_frame(symbol, found["module"], location)
    return darwin_frame(line) or execinfo_frame(line) or glog_frame(line)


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
    trace = trace_of("llvm", None, Evidence.ERROR if marks else Evidence.FRAMES, first, last + 1)
    attach(trace, stack)
    trace.frames = _skip_lone_main(skip_handler(trace.frames))
    _add_death(trace, lines, start, end)
    if words := _last_words(lines, start, end):
        words.explain(trace)
        trace.kind = words.kind
        if words.frame and not any(map(_names_a_caller, trace.frames)):
            trace.frames.append(words.frame)
    _distrust_caller_of_abort(trace)
    notes = range(trace.end, min(trace.end + _NOTES, end))
    trace.end = max((i + 1 for i in notes if llvm_facts.is_note(lines[i])), default=trace.end)
    llvm_facts.describe(trace, "\n".join(lines[start:end]))
    return trace


def _skip_lone_main(frames: list[Frame]) -> list[Frame]:
    """A stripped tool still exports `main`, which is far from wherever it crashed."""
    for depth, (inner, frame) in enumerate(pairwise(frames), 1):
        if frame.function == "main" and not inner.function and not inner.skipped:
            frames[depth] = replace(frame, skipped="start-up")
    return frames


def _is_abort(frame: Frame) -> bool:
    if frame.function is None:
        return frame.module == "libsystem_c.dylib"
    return frame.function in ("abort", "__GI_abort", "__abort")


def _distrust_caller_of_abort(trace: Trace) -> None:
    """Nothing follows a call of abort, so its return address lies in the next function.

    LLVM names frames by that address, and so puts a bystander where its error reporting was.
    """
    frames = trace.frames
    aborts = [depth for depth, frame in enumerate(frames[:_HANDLER_DEPTH]) if _is_abort(frame)]
    if not aborts or aborts[-1] + 2 >= len(frames):
        return
    depth = aborts[-1] + 1
    caller, outer = frames[depth : depth + 2]
    name = caller.function or ""
    is_bystander = (
        trace.kind in ("UNREACHABLE", "LLVM ERROR")
        or caller.offset == 0
        or (name.startswith("llvm::") and not caller.module and not outer.function)
    )
    if name and is_bystander and "report_" not in name and "unreachable" not in name:
        frames[depth] = replace(caller, skipped="misnamed: it follows the real caller of abort")


def _names_a_caller(frame: Frame) -> bool:
    name = frame.function or ""
    is_cpp = "::" in name or name.startswith("_Z")
    return is_cpp and not name.startswith(("llvm::sys::", "_ZN4llvm3sys"))


def _add_death(trace: Trace, lines: Sequence[str], start: int, end: int) -> None:
    """Add the signal and exit code that the driver, the Windows handler or the shell gave."""
    cause = None
    for index, found in find_lines(_DEATH, lines, start, end):
        if not (code := found["code"]):
            cause = signals.from_text(found["words"] or found["shell"])
        elif "signal" in found[0]:
            cause = signals.from_number(int(code))
        else:
            cause, trace.facts["exit_code"] = signals.from_exit_code(int(code)), code
        if cause or code:
            trace.start, trace.end = min(trace.start, index), max(trace.end, index + 1)
            break
    # A wrapper may report another signal, or the reporter may have left that line out.
    if "exit_code" not in trace.facts and any(map(_is_abort, trace.frames[:_HANDLER_DEPTH])):
        cause = signals.from_name("SIGABRT")
    set_cause(trace, cause)


def _last_words(lines: Sequence[str], start: int, end: int) -> LastWords | None:
    for index, found in find_lines(_UNREACHABLE, lines, start, end):
        # llvm_unreachable's argument has the line above to itself, if there is one.
        above = lines[index - 1] if index > start else ""
        message = (
            above if above and not above.startswith(("$", "^")) and ": " not in above else None
        )
        message = None if message and message.endswith(":") else message
        facts = {"location": found[1]} if found[1] else {}
        return LastWords(
            index - bool(message), index + 1, "UNREACHABLE", Fault.ASSERTION, message, facts
        )
    # People quote an assertion in their prose before they paste it whole.
    said = list(find_last_words(lines, start, end))
    if said:
        return next((words for words in said if "location" in words.facts), said[0])
    for index, found in find_lines(_FATAL_ERROR, lines, start, end):
        fault = Fault.OUT_OF_MEMORY if "out of memory" in found[1] else Fault.INTERNAL_ERROR
        return LastWords(index, index + 1, "LLVM ERROR", fault, found[1])
    return None


FORMAT = Format(
    (_PLEA, f"(?m:{_DUMP})", _ENTRY, _DRIVER, _FATAL, _HANDLER, _OWN_FRAME, _OWN_ASSERTION), parse
)
