"""The frames of a Rust backtrace, in the syntax of every release."""

from collections.abc import Sequence
from dataclasses import replace

from bot.crash.formats.frames import darwin_frame, execinfo_frame
from bot.crash.formats.runs import Run, line_number
from bot.crash.model import Frame
from bot.crash.patterns import Pattern

_NUMBERED = Pattern(r"^\d+:\s+(?:0x[0-9a-f]+(?:\s+-\s+|$)|\S*::|<|[\w.$@]+$)")
_PLACE = Pattern(r"at (.+?):(\d+)(?::\d+)?$")
# Before 1.0, a symbol ended in a hash with a few more characters, or in a hash and a version.
_OLD_HASH = Pattern(r"::(?:h[0-9a-f]{16,}\w{0,4}|_[0-9a-f]{12,16}\w{0,3})(?:::v?_?\d[\w.]*)?$")
_OLD_METHOD = Pattern(r"(?:__extensions__::)?meth_?\d+::|__extensions__::")
_MAX_GAP = 3


def read_backtrace(lines: Sequence[str], start: int, end: int) -> Run | None:
    """The first backtrace in `lines[start:end]`."""
    run: Run | None = None
    gap = 0
    for index in range(start, end):
        line = lines[index]
        if run and len(run.frames) > 1 and line.startswith(("0: ", "stack backtrace:")):
            break
        if frame := _read_frame(line):
            run = run or Run(index, index)
            run.frames.append(frame)
            run.indexes.append(index)
        elif not run or not line:
            continue
        elif line.startswith("at ") and (place := _PLACE.match(line)):
            run.frames[-1] = replace(run.frames[-1], file=place[1], line=line_number(place[2]))
        elif (gap := gap + 1) > _MAX_GAP:
            break
        else:
            continue
        run.end, gap = index + 1, 0
    return run


def _read_frame(line: str) -> Frame | None:
    if line[:1].isdigit() and _NUMBERED.find(line) == 0:
        name = line.partition(":")[2].lstrip()
        if name.startswith("0x"):
            name = name.partition("- ")[2].lstrip()
        return Frame(None if name in ("", "<unknown>") else _without_old_marks(name))
    # The first runtime, and rustc's signal handler today, print through backtrace_symbols.
    if "0x" in line and (frame := execinfo_frame(line) or darwin_frame(line)):
        return replace(frame, function=frame.function and _without_old_marks(frame.function))
    return None


def _without_old_marks(name: str) -> str:
    if name.startswith(("_ZN", "__ZN")) and (path := _old_path(name)):
        name = _OLD_METHOD.sub("", path)
    old_hash = _OLD_HASH.find(name)
    return name if old_hash < 0 else name[:old_hash]


def _old_path(symbol: str) -> str | None:
    """Decode `_ZN3str4find17_9397a03c2e16f8243_06E`, whose hash today's demanglers would keep."""
    rest = symbol.partition("ZN")[2]
    parts = []
    while digits := len(rest) - len(rest.lstrip("0123456789")):
        stop = digits + int(rest[: min(digits, 4)])
        parts.append(rest[digits:stop])
        rest = rest[stop:]
    is_old = rest == "E" and len(parts) > 2 and parts[-1].startswith(("_0", "v0"))
    return "::".join(parts[:-2]) if is_old else None
