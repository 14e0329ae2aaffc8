"""What signals, exit codes and Windows exception codes mean."""

from typing import NamedTuple

from bot.crash.model import Fault
from bot.crash.patterns import Pattern


class Cause(NamedTuple):
    """Why a process died."""

    kind: str
    """`SIGSEGV`, `EXCEPTION_ACCESS_VIOLATION`."""
    fault: Fault
    description: str
    """In plain words: "segmentation fault"."""


_CAUSES = {
    cause.kind: cause
    for cause in (
        Cause("SIGILL", Fault.ILLEGAL_INSTRUCTION, "illegal instruction"),
        Cause("SIGTRAP", Fault.ABORT, "trap"),
        Cause("SIGABRT", Fault.ABORT, "abort"),
        Cause("SIGBUS", Fault.SEGFAULT, "bus error"),
        Cause("SIGFPE", Fault.ARITHMETIC, "arithmetic exception"),
        Cause("SIGKILL", Fault.KILLED, "killed"),
        Cause("SIGSEGV", Fault.SEGFAULT, "segmentation fault"),
        Cause("SIGSYS", Fault.ILLEGAL_INSTRUCTION, "bad system call"),
        Cause("EXC_BAD_ACCESS", Fault.SEGFAULT, "bad memory access"),
        Cause("EXC_BAD_INSTRUCTION", Fault.ILLEGAL_INSTRUCTION, "illegal instruction"),
        Cause("EXC_ARITHMETIC", Fault.ARITHMETIC, "arithmetic exception"),
        Cause("EXC_BREAKPOINT", Fault.ABORT, "trap"),
        Cause("EXC_CRASH", Fault.ABORT, "abnormal exit"),
    )
}

_WINDOWS = {
    0x80000002: Cause("EXCEPTION_DATATYPE_MISALIGNMENT", Fault.SEGFAULT, "misaligned access"),
    0x80000003: Cause("EXCEPTION_BREAKPOINT", Fault.ABORT, "breakpoint"),
    0x80131506: Cause("COR_E_EXECUTIONENGINE", Fault.INTERNAL_ERROR, "internal CLR error"),
    0x80131623: Cause("COR_E_FAILFAST", Fault.ABORT, "fail-fast"),
    0xC0000005: Cause("EXCEPTION_ACCESS_VIOLATION", Fault.SEGFAULT, "access violation"),
    0xC0000006: Cause("EXCEPTION_IN_PAGE_ERROR", Fault.SEGFAULT, "page could not be read"),
    0xC0000017: Cause("STATUS_NO_MEMORY", Fault.OUT_OF_MEMORY, "out of memory"),
    0xC000001D: Cause(
        "EXCEPTION_ILLEGAL_INSTRUCTION", Fault.ILLEGAL_INSTRUCTION, "illegal instruction"
    ),
    0xC000008E: Cause("EXCEPTION_FLT_DIVIDE_BY_ZERO", Fault.ARITHMETIC, "division by zero"),
    0xC0000094: Cause("EXCEPTION_INT_DIVIDE_BY_ZERO", Fault.ARITHMETIC, "division by zero"),
    0xC0000095: Cause("EXCEPTION_INT_OVERFLOW", Fault.ARITHMETIC, "integer overflow"),
    0xC0000096: Cause(
        "EXCEPTION_PRIV_INSTRUCTION", Fault.ILLEGAL_INSTRUCTION, "privileged instruction"
    ),
    0xC00000FD: Cause("EXCEPTION_STACK_OVERFLOW", Fault.STACK_OVERFLOW, "stack overflow"),
    0xC0000374: Cause("STATUS_HEAP_CORRUPTION", Fault.MEMORY_ERROR, "heap corruption"),
    # Despite its name, this is the code of every __fastfail, abort() included.
    0xC0000409: Cause("STATUS_STACK_BUFFER_OVERRUN", Fault.ABORT, "fail-fast"),
    0xC0000420: Cause("STATUS_ASSERTION_FAILURE", Fault.ASSERTION, "assertion failure"),
    0xC0000602: Cause("STATUS_FAIL_FAST_EXCEPTION", Fault.ABORT, "fail-fast"),
    0xE0434352: Cause("CLR exception", Fault.EXCEPTION, "unhandled .NET exception"),
    0xE06D7363: Cause("C++ exception", Fault.EXCEPTION, "unhandled C++ exception"),
}
_CAUSES |= {cause.kind: cause for cause in _WINDOWS.values()}

# SIGBUS is 7 on Linux and 10 on macOS and the BSDs; neither number kills by accident elsewhere.
_NUMBERS = {
    4: "SIGILL",
    5: "SIGTRAP",
    6: "SIGABRT",
    7: "SIGBUS",
    8: "SIGFPE",
    9: "SIGKILL",
    10: "SIGBUS",
    11: "SIGSEGV",
}

_PHRASES = {
    "segmentation fault": "SIGSEGV",
    "segmentation error": "SIGSEGV",
    "segmentation violation": "SIGSEGV",
    "segfault": "SIGSEGV",
    "bus error": "SIGBUS",
    "illegal instruction": "SIGILL",
    "illegal hardware instruction": "SIGILL",
    "floating point exception": "SIGFPE",
    "floating-point exception": "SIGFPE",
    "arithmetic exception": "SIGFPE",
    "trace/breakpoint trap": "SIGTRAP",
    "trace/bpt trap": "SIGTRAP",
    "abort trap": "SIGABRT",
    "aborted": "SIGABRT",
    "iot instruction": "SIGABRT",
    "bad system call": "SIGSYS",
    "access violation": "EXCEPTION_ACCESS_VIOLATION",
}
_NAMED = Pattern(
    r"\b(?:SIG[A-Z]{3,4}|(?:EXC|EXCEPTION|STATUS)_[A-Z_]+)\b|(?i:\b(?:0x)?[8ce][0-9a-f]{7}\b)"
    rf"|(?i:{'|'.join(_PHRASES)})"
)


def from_name(name: str) -> Cause | None:
    """Decode `SIGSEGV`, `SEGV`, `EXC_BAD_ACCESS` or `STATUS_ACCESS_VIOLATION`.

    A signal that is no crash, such as SIGINT or SIGPIPE, gives None here and below.
    """
    name = name.upper()
    spellings = (name, f"SIG{name}", name.replace("STATUS_", "EXCEPTION_"))
    return next((_CAUSES[spelling] for spelling in spellings if spelling in _CAUSES), None)


def from_number(number: int) -> Cause | None:
    """Decode a signal number."""
    return _CAUSES.get(_NUMBERS.get(number, ""))


def from_windows_code(code: int) -> Cause | None:
    """Decode an exception code, signed or not."""
    return _WINDOWS.get(code & 0xFFFFFFFF)


def from_exit_code(code: int) -> Cause | None:
    """Decode a shell's 128 + signal, a parent's -signal, or a Windows code."""
    return from_number(code - 128) or from_number(-code) or from_windows_code(code)


def from_text(text: str) -> Cause | None:
    """The first cause that `text` names: a signal, a Windows code, or "Segmentation fault"."""
    for found in (match[0] for match in _NAMED.finditer(text)):
        if cause := from_name(_PHRASES.get(found.lower(), found)):
            return cause
        if found[0] in "08cCeE" and "_" not in found and (code := int(found, 16)) in _WINDOWS:
            return _WINDOWS[code]
    return None
