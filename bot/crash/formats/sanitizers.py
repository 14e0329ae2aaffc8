"""AddressSanitizer, LeakSanitizer, MemorySanitizer, ThreadSanitizer and UBSan.

They share one runtime, and so one layout: a banner, the faulting stack, then further stacks,
each under a line that says what it shows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.crash import signals
from bot.crash.datafiles import read_table
from bot.crash.formats.base import Addresses, Format, Trace
from bot.crash.formats.toolkit import aborts, native, scan
from bot.crash.model import Fault
from bot.crash.patterns import Pattern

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
    if not (reports := scan.sections(_OPENING, lines)):
        yield from _headless(lines)
    for _, start, end in reports:
        if trace := _opened_by(lines[start], start):
            _read_body(trace, lines, start + 1, end)
            aborts.explain(trace, lines, start - _REACH, start)
            yield trace


def _opened_by(line: str, index: int) -> Trace | None:
    if found := _RUNTIME_ERROR.search(line):
        file, number = native.split_location(found[1])
        unknown = ("undefined-behavior", Fault.UNDEFINED_BEHAVIOR)
        kind, fault = _classify("ubsan", found[2]) or unknown
        facts = {"location": f"{file}:{number}"}
        return Trace("ubsan", index, index + 1, kind, fault, found[2], facts=facts)
    # Only the warnings of MSan and TSan are findings.
    is_notice = "WARNING" in line and ("AddressSanitizer" in line or "memory layout" in line)
    if (found := _HEADLINE.search(line)) and not is_notice:
        return _read_banner(_KEYS[found[1]], found[2], index)
    return None


def _read_banner(key: str, headline: str, index: int) -> Trace:
    """The trace that a banner's words describe, beginning at line `index`."""
    kind = word[0] if (word := _KIND.match(headline)) else "error"
    fault, facts = _DEFAULT_FAULTS.get(key, Fault.MEMORY_ERROR), {}
    if known := _classify("banner", headline):
        kind, fault = known
    elif cause := signals.from_name(kind):
        fault, facts = cause.fault, {"signal": cause.kind}
    return Trace("lsan" if fault is Fault.LEAK else key, index, index + 1, kind, fault, facts=facts)


def _classify(scope: str, headline: str) -> tuple[str, Fault] | None:
    for row_scope, words, kind, fault in read_table("sanitizer-kinds"):
        if row_scope == scope and words in headline:
            return kind, Fault(fault)
    return None


def _headless(lines: Sequence[str]) -> Iterator[Trace]:
    """A report whose banner was cut off, known by its summary or by the lines above its stacks."""
    remnants = list(scan.find_lines(_REMNANT, lines))
    if not remnants:
        yield from _bare_stack(lines)
        return
    first, found = remnants[0]
    summary = next((index for index, _ in remnants if "SUMMARY: " in lines[index]), None)
    if summary is not None and (headline := _HEADLINE.search(lines[summary])):
        key, words = _KEYS[headline[1]], headline[2]
    elif found["lsan"] or found["tsan"]:
        key, words = ("lsan", "detected memory leaks") if found["lsan"] else ("tsan", "data race")
    else:
        is_freed = any("freed by" in lines[index] for index, _ in remnants)
        key, words = "asan", "heap-use-after-free" if is_freed else "invalid-access"
    above = scan.first_stack(native.symbolizer_frame, lines, 0, first)
    trace = _read_banner(key, words, above.start if above else first)
    _read_body(trace, lines, trace.start, len(lines))
    if trace.frames or summary is not None:
        yield trace


def _bare_stack(lines: Sequence[str]) -> Iterator[Trace]:
    for stack in scan.find_stacks(native.symbolizer_frame, lines):
        line = lines[stack.start]
        if len(stack.frames) > 1 and _BARE_FRAME.match(line) and not native.gdb_frame(line):
            yield scan.bare_trace("asan", stack)
            return


def _read_body(trace: Trace, lines: Sequence[str], start: int, end: int) -> None:
    summary = next((i for i in range(start, end) if lines[i].startswith("SUMMARY: ")), None)
    body_end = end if summary is None else summary
    for stack in scan.find_stacks(native.symbolizer_frame, lines, start, body_end):
        role = _role(lines, stack.start)
        is_first = not trace.frames and not trace.other_stacks
        if is_first and role not in ("freed", "allocated"):
            if trace.format == "ubsan" and stack.start - start > _REACH:
                break  # UBSan prints a stack only on request: this one is another tool's.
            trace.attach(stack)
            _skip_interceptor(trace)
        elif role and role != "aside":
            trace.other_stacks.setdefault(role, stack.frames)
            trace.end = stack.end
    if summary is not None:
        trace.end = summary + 1
        if not trace.frames and (found := _SUMMARY_LINE.match(lines[summary])) and found[2]:
            frame = native.symbolizer_frame(f"#0 0x0 in {found[2]} {found[1]}")
            trace.frames = [frame] if frame else []
    text = "\n".join(lines[trace.start : min(max(trace.end, start + 3), end)])
    if trace.format != "ubsan" or "signal" in trace.facts:
        trace.facts |= scan.facts_in(text, _FACTS)
    trace.note(sizes=_sizes(text))


def _skip_interceptor(trace: Trace) -> None:
    """Mark a first frame that is the sanitizer's stand-in for a function of libc.

    Clang links these into the program, under libc's names and with no source. Only a signal can
    stop in other code that was built without the sanitizer.
    """
    if len(trace.frames) < 2 or "signal" in trace.facts or trace.fault is Fault.STACK_OVERFLOW:
        return
    first, caller = trace.frames[:2]
    is_in_program = first.module and not first.file and ".so" not in first.module
    if is_in_program and caller.line and (first.function or "").isidentifier():
        trace.frames[0] = replace(first, skipped="sanitizer")


def _role(lines: Sequence[str], stack_start: int) -> str | None:
    caption = next(filter(None, reversed(lines[max(stack_start - 2, 0) : stack_start])), "")
    return found.first_name() if (found := _ROLE.search(caption)) else None


def _sizes(text: str) -> str | None:
    if found := _MISMATCH.search(text):
        return f"{found[1]} bytes allocated, freed as {found[2]}"
    if found := _REGION.search(text):
        return found[1]
    if leaks := list(_LEAKED.finditer(text)):
        size, count = filter(None, (leaks[-1] if leaks[-1][1] else leaks[0]).groups())
        return f"{size} bytes leaked in {count} allocation{'' if count == '1' else 's'}"
    return None


ASAN = Format(
    name="AddressSanitizer",
    triggers=(_BANNER, _UNDEFINED, _SUMMARY, _LEAK, _ACCESS, _RACING, _FREED, _FRAME),
    parse=parse,
    plumbing=("embedded", "llvm", "native"),
    advice={
        "backtrace": "Paste the whole report, with every stack in it.",
        "symbols": "This one has only addresses. Build with `-g`, put `llvm-symbolizer` on `PATH` "
        "(or set `ASAN_SYMBOLIZER_PATH`), run again and paste the new report.",
    },
    addresses=Addresses.CALLS,
    is_checker=True,
)
# One parser reads all five, so the first one's triggers serve the rest.
MSAN = replace(ASAN, name="MemorySanitizer", triggers=())
TSAN = replace(MSAN, name="ThreadSanitizer")
LSAN = replace(MSAN, name="LeakSanitizer", plumbing=("embedded", "native"))
_PRINT_STACK = "Run again with `UBSAN_OPTIONS=print_stacktrace=1` and paste the whole report."
UBSAN = replace(
    MSAN,
    name="UndefinedBehaviorSanitizer",
    plumbing=("llvm", "native"),
    advice={**ASAN.advice, "backtrace": _PRINT_STACK},
)
