"""The Windows debuggers: WinDbg, cdb and Visual Studio's Call Stack window."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from bot.crash import signals
from bot.crash.formats.base import Addresses, Format, Trace
from bot.crash.formats.toolkit import native, scan, threads
from bot.crash.patterns import Pattern

_EXCEPTIONS = (
    r"(?:Unhandled exception|Exception thrown|First-chance exception) at 0x\w+ .*in .*",
    r"\(\w+\.\w+\): .* - code [0-9a-f]{8} \(",
    r"(?:ExceptionCode|EXCEPTION_CODE(?:_STR)?):[ \t]+(?:\(\w+\) )?(?:0x)?[8ce][0-9a-f]{7}",
    # The faulting instruction, with an operand that cannot be read.
    r"ds:[0-9a-f:`]+=\?{8}",
)
_EXCEPTION = Pattern("|".join(_EXCEPTIONS))
_CODE = Pattern(r"(?:: |code |\) )(?:0x)?([8CEce][0-9A-Fa-f]{7})\b")
_ACCESS = Pattern(r"violation (?P<access>reading|writing|executing) location (?P<address>0x\w+)")
_HEADING = Pattern(r"Call Site|ChildEBP +RetAddr")
_FAULTING_THREAD = Pattern(r"# ?\d+ Id: \w+\.\w+ Suspend: ")
_ACCESS_VIOLATION, _BREAK_IN = 0xC0000005, 0x80000003


def parse(lines: Sequence[str]) -> Iterator[Trace]:
    headings = [index for index, _ in scan.find_lines(_HEADING, lines)]
    spans = pairwise([0, *headings, len(lines)])
    stacks = [
        stack for span in spans for stack in scan.find_stacks(native.windows_frame, lines, *span)
    ]
    thrown = [(index, _code(lines[index])) for index, _ in scan.find_lines(_EXCEPTION, lines)]
    # Attaching and Ctrl+Break stop a program with the exception of a breakpoint.
    fatal = [(index, code) for index, code in thrown if code != _BREAK_IN]
    if not stacks:
        # Visual Studio logs each exception as it is thrown, handled or not.
        fatal = [(n, c) for n, c in fatal if c == _ACCESS_VIOLATION or _is_unhandled(lines[n])]
    if not fatal:
        yield from threads.unannounced("windbg", lines, stacks, interrupted=bool(thrown))
        return
    index, code = next((pair for pair in fatal if _is_unhandled(lines[pair[0]])), fatal[0])
    below = [stack for stack in stacks if stack.start > index]
    marks = {mark for mark, _ in scan.find_lines(_FAULTING_THREAD, lines)}
    marked = (stack for stack in stacks if stack.start - 2 in marks)
    stack = next(marked, None) or threads.likeliest(below or stacks)
    trace = threads.fatal_stop("windbg", lines, index, signals.from_windows_code(code), stack)
    trace.facts |= scan.facts_in(lines[index], [_ACCESS]) | {"os": "Windows"}
    yield trace


def _code(line: str) -> int:
    if "=????????" in line:
        return _ACCESS_VIOLATION
    return int(found[1], 16) if (found := _CODE.search(line)) else 0


def _is_unhandled(line: str) -> bool:
    return "Unhandled" in line or "second chance" in line


FORMAT = Format(
    name="Windows debugger",
    triggers=(*_EXCEPTIONS, r"\.(?:dll|exe|DLL)![^\s]", r"\w![^\s!][^!\n]*\+0x[0-9a-f]"),
    parse=parse,
    plumbing=("embedded", "hotspot", "llvm", "openj9", "native"),
    advice={
        "symbols": "Load this build's `.pdb` files (`.sympath+`, then `.reload`) and paste the new "
        "stack."
    },
    addresses=Addresses.FAULT_THEN_RETURNS,
    is_debugger=True,
    landmarks=("second chance|Unhandled exc", _FAULTING_THREAD.source),
    infers_crashed_thread=True,
    thread_heading=_HEADING.source,
)
