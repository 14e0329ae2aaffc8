"""What a compiler's verifier found, printed above an error that says only that it failed."""

from collections.abc import Sequence

from bot.crash.formats.base import Trace
from bot.crash.formats.toolkit import scan
from bot.crash.patterns import Pattern

# The offending code is dumped between the finding and the error.
_REACH = 60

_BROKEN_IR = Pattern(r"Broken (?:module|function) found")
_IR_LINE = Pattern(r"[%@]|![\d{]|^in function |^\S+(?: \S+)?$|^ret ")
_BAD_MACHINE_CODE = Pattern(r"\*\*\* Bad machine code: (.+?) \*\*\*")
_MACHINE_ERRORS = Pattern(r"Found \d+ machine code error")
_PIPELINE = Pattern(r"(?m)\bopt\b.* --?(?:passes|p)[= ]['\"]?([^\s'\"]+)")
_GCC_VERIFIER = Pattern(r"verif\w+ failed")
_GCC_ERROR = Pattern(r"(?m)^\S+: error: (.+)")


def add_llvm_finding(trace: Trace, lines: Sequence[str], start: int, end: int) -> None:
    """Add the facts `verifier` and `pipeline` to the report in `lines[start:end]`."""
    for error, _ in scan.find_lines(_MACHINE_ERRORS, lines, start, end):
        _add_first(trace, _BAD_MACHINE_CODE, lines, max(start, error - _REACH), error)
        return
    for error, _ in scan.find_lines(_BROKEN_IR, lines, max(start, trace.start), end):
        above = range(error - 1, max(start, error - _REACH) - 1, -1)
        index = next((index for index in above if not _IR_LINE.search(lines[index])), None)
        if index is not None and _is_finding(lines[index]):
            trace.note(verifier=lines[index])
            trace.cover(index, index + 1)
        for index, found in scan.find_lines(_PIPELINE, lines, start, end):
            trace.note(pipeline=found[1])
            trace.cover(index, index + 1)
        return


def add_gcc_finding(trace: Trace, lines: Sequence[str], start: int, error: int) -> None:
    """Add the fact `verifier` to the report whose internal compiler error is `lines[error]`."""
    if _GCC_VERIFIER.search(trace.message or ""):
        _add_first(trace, _GCC_ERROR, lines, start, error)


def _is_finding(line: str) -> bool:
    """Whether the line is neither blank, a command nor the reporter's introduction."""
    return line[:1].isalpha() and not line.endswith(":") and " -" not in line


def _add_first(trace: Trace, finding: Pattern, lines: Sequence[str], start: int, end: int) -> None:
    for index, found in scan.find_lines(finding, lines, start, end):
        trace.note(verifier=found[1])
        trace.cover(index, index + 1)
        return
