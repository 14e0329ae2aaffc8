"""AddressSanitizer, LeakSanitizer, MemorySanitizer, ThreadSanitizer and UBSan.

They share one runtime, and so one layout: a banner, the faulting stack, then further stacks,
each under a line that says what it shows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from bot.crash import signals
from bot.crash.formats.assertions import explain_abort
from bot.crash.formats.base import Evidence, Format, Trace
from bot.crash.formats.frames import gdb_frame, split_location, symbolizer_frame
from bot.crash.formats.scanning import attach, facts_in, find_lines, find_stacks, trace_of
from bot.crash.model import Fault
from bot.crash.patterns import Pattern
from bot.crash.tables import read_table

_KEYS = {
    "Address": "asan",
    "HWAddress": "asan",
    "Leak": "lsan",
    "Memory": "msan",
    "Thread": "tsan",
    "UndefinedBehavior": "ubsan",
}
_DEFAULT_FAULTS = {"tsan": Fault.RACE, "ubsan": Fault.UNDEFINED_BEHAVIOR}

_TOOL = rf"(?:{'|'.join(_KEYS)})Sanitizer"
_BANNER = rf"(?:ERROR|WARNING): ?{_TOOL}:? "
# Go has the same words, after a position that has no column.
_UNDEFINED = r"(?::\d+|\.(?:c|cc|cpp|h|hpp)):\d+: runtime error: "
_SUMMARY = rf"SUMMARY: {_TOOL}: "
_LEAK = r"(?:Direct|Indirect) leak of \d+ byte"
_ACCESS = r"(?:READ|WRITE) of size \d+ at 0x"
_RACING = r"(?:[Rr]ead|[Ww]rite) of size \d+ at 0x[0-9a-f]+ by (?:main )?thread"
_FREED = r"freed by thread T\d+.* here:"
_FRAME = r"#\d+ 0x[1-9a-f][0-9a-f]* in .* (?:\S+:\d+|\(\S+\+0x[0-9a-f]+\))"

_BARE_FRAME = Pattern(_FRAME)
_OPENING = Pattern(rf"{_BANNER}|{_UNDEFINED}")
_REMNANT = Pattern(rf"{_SUMMARY}|(?P<lsan>{_LEAK})|(?P<tsan>{_RACING})|{_ACCESS}|{_FREED}")
_HEADLINE = Pattern(rf"({'|'.join(_KEYS)})Sanitizer:? (.*)")
_RUNTIME_ERROR = Pattern(r"(\S+:\d+(?::\d+)?): runtime error: (.*)")
_SUMMARY_LINE = Pattern(rf"{_SUMMARY}.*?(?: (\S+:\d+(?::\d+)?|\(.*\)|\S*/\S+))?(?: in (.+))?$")
_KIND = Pattern(r"[\w-]+")
_ROLE = Pattern(
    r"(?i)(?P<freed>freed (?:by thread|here)|heap deallocation)"
    r"|(?P<allocated>allocated (?:by|here)|heap block of size|value was created)"
    r"|(?P<previous>^previous |acquired here while)"
    r"|(?P<aside>created (?:by|at)|is located in stack|stored to memory|leak of)"
)
_FACTS = (
    Pattern(r"(?P<access>(?:READ|WRITE|(?:Atomic r|R)ead|(?:Atomic w|W)rite) of size \d+)"),
    Pattern(r"caused by a (?P<access>READ|WRITE) memory access"),
    Pattern(r"(?:on (?:unknown )?address|of size \d+ at| on) (?P<address>0x[0-9a-f]+)"),
    Pattern(r"(?:[ (]thread |[0-9a-f] )(?P<thread>T\d+)\b"),
)
_MISMATCH = Pattern(r"allocated type: +(\d+) bytes;\s+size of the deallocated type: +(\d+) bytes")
_REGION = Pattern(r"is located (\d+ bytes (?:[a-z]+ ){1,4}\d+-byte region)")
_LEAKED = Pattern(r"(\d+) byte\(s\) leaked in (\d+) alloc|leak of (\d+) byte\(s\) in (\d+) obj")
# How far a stack may lie from its banner, or an abort message above it.
_REACH = 12


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    starts = sorted({index for index, _ in find_lines(_OPENING, lines)})
    if not starts:
        yield from _headless(lines)
    for start, end in pairwise([*starts, len(lines)]):
        if trace := _opened_by(lines[start], start):
            _read_body(trace, lines, start + 1, end)
            explain_abort(trace, lines, start - _REACH, start)
            yield trace


def _opened_by(line: str, index: int) -> Trace | None:
    if found := _RUNTIME_ERROR.search(line):
        file, number = split_location(found[1])
        kind, fault = _classify("ubsan", found[2]) or ("undefined-behavior", None)
        trace = Trace("ubsan", kind, fault or Fault.UNDEFINED_BEHAVIOR, Evidence.BANNER, 0, 0)
        trace.message, trace.facts = found[2], {"location": f"{file}:{number}"}
    elif (found := _HEADLINE.search(line)) and not _is_notice(line):
        trace = _announced(_KEYS[found[1]], found[2])
    else:
        return None
    trace.start, trace.end = index, index + 1
    return trace


def _is_notice(line: str) -> bool:
    """Only MemorySanitizer and ThreadSanitizer call their findings warnings."""
    return "WARNING" in line and ("AddressSanitizer" in line or "memory layout" in line)


def _announced(key: str, headline: str) -> Trace:
    first_word = word[0] if (word := _KIND.match(headline)) else "error"
    if known := _classify("banner", headline):
        kind, fault = known
    elif cause := signals.from_name(first_word):
        return Trace(
            key, first_word, cause.fault, Evidence.BANNER, 0, 0, facts={"signal": cause.kind}
        )
    else:
        kind, fault = first_word, _DEFAULT_FAULTS.get(key, Fault.MEMORY_ERROR)
    return Trace("lsan" if fault is Fault.LEAK else key, kind, fault, Evidence.BANNER, 0, 0)


def _classify(scope: str, headline: str) -> tuple[str, Fault] | None:
    for row_scope, words, kind, fault in read_table("sanitizer-kinds"):
        if row_scope == scope and words in headline:
            return kind, Fault(fault)
    return None


def _headless(lines: Sequence[str]) -> Iterator[Trace]:
    """A report whose banner was cut off, known by its summary or by the lines above its stacks."""
    remnants = list(find_lines(_REMNANT, lines))
    if not remnants:
        yield from _bare_stack(lines)
        return
    first, found = remnants[0]
    summary = next((index for index, _ in remnants if "SUMMARY: " in lines[index]), None)
    if summary is not None and (headline := _HEADLINE.search(lines[summary])):
        trace = _announced(_KEYS[headline[1]], headline[2])
    elif found["lsan"] or found["tsan"]:
        key, words = ("lsan", "detected memory leaks") if found["lsan"] else ("tsan", "data race")
        trace = _announced(key, words)
    else:
        is_freed = any("freed by" in lines[index] for index, _ in remnants)
        trace = _announced("asan", "heap-use-after-free" if is_freed else "invalid-access")
    above = next(find_stacks(symbolizer_frame, lines, 0, first), None)
    trace.start = above.start if above else first
    trace.end = trace.start + 1
    _read_body(trace, lines, trace.start, len(lines))
    if trace.frames or summary is not None:
        yield trace


def _bare_stack(lines: Sequence[str]) -> Iterator[Trace]:
    for stack in find_stacks(symbolizer_frame, lines):
        line = lines[stack.start]
        if len(stack.frames) > 1 and _BARE_FRAME.match(line) and not gdb_frame(line):
            trace = trace_of("asan", None, Evidence.FRAMES, stack.start, stack.end)
            trace.frames = stack.frames
            yield trace
            return


def _read_body(trace: Trace, lines: Sequence[str], start: int, end: int) -> None:
    summary = next((i for i in range(start, end) if lines[i].startswith("SUMMARY: ")), None)
    for stack in find_stacks(symbolizer_frame, lines, start, end if summary is None else summary):
        role = _role(lines, stack.start)
        is_first = not trace.frames and not trace.other_stacks
        if is_first and role not in ("freed", "allocated"):
            if trace.format == "ubsan" and stack.start - start > _REACH:
                break  # UBSan prints a stack only on request: this one is another tool's.
            attach(trace, stack)
            _skip_interceptor(trace)
        elif role and role != "aside":
            trace.other_stacks.setdefault(role, stack.frames)
            trace.end = stack.end
    if summary is not None:
        trace.end = summary + 1
        if not trace.frames and (found := _SUMMARY_LINE.match(lines[summary])) and found[2]:
            trace.frames = list(
                filter(None, [symbolizer_frame(f"#0 0x0 in {found[2]} {found[1]}")])
            )
    text = "\n".join(lines[trace.start : min(max(trace.end, start + 3), end)])
    if trace.format != "ubsan" or "signal" in trace.facts:
        trace.facts |= facts_in(text, _FACTS)
    if sizes := _sizes(text):
        trace.facts["sizes"] = sizes


def _skip_interceptor(trace: Trace) -> None:
    """Clang links its stand-ins for libc into the program, under libc's names and with no source.

    Only a signal can stop in other code that was built without the sanitizer.
    """
    if len(trace.frames) < 2 or "signal" in trace.facts or trace.fault is Fault.STACK_OVERFLOW:
        return
    first, caller = trace.frames[:2]
    is_in_program = first.module and not first.file and ".so" not in first.module
    if is_in_program and caller.line and (first.function or "").isidentifier():
        trace.frames[0] = replace(first, skipped="sanitizer")


def _role(lines: Sequence[str], stack_start: int) -> str | None:
    caption = next(filter(None, reversed(lines[max(stack_start - 2, 0) : stack_start])), "")
    found = _ROLE.search(caption)
    return next(role for role, text in found.groupdict().items() if text) if found else None


def _sizes(text: str) -> str | None:
    if found := _MISMATCH.search(text):
        return f"{found[1]} bytes allocated, freed as {found[2]}"
    if found := _REGION.search(text):
        return found[1]
    if leaks := list(_LEAKED.finditer(text)):
        size, count = filter(None, (leaks[-1] if leaks[-1][1] else leaks[0]).groups())
        return f"{size} bytes leaked in {count} allocation{'' if count == '1' else 's'}"
    return None


FORMAT = Format((_BANNER, _UNDEFINED, _SUMMARY, _LEAK, _ACCESS, _RACING, _FREED, _FRAME), parse)
