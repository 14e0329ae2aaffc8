"""Which runtime or compiler, and which part of it, a stack died in, whatever tool printed it."""

from collections.abc import Sequence
from functools import cache

from bot.crash.model import Frame
from bot.crash.patterns import PatternSet, escape
from bot.crash.tables import read_table


def _line(glob: str) -> str:
    return f"(?m)^{escape(glob).replace(escape('*'), '.*')}$"


@cache
def _places() -> PatternSet:
    return PatternSet([_line(f"{field}={glob}") for _, _, field, glob in read_table("components")])


@cache
def _compilers() -> PatternSet:
    return PatternSet([_line(glob) for _, glob in read_table("compilers")])


def locate(frames: Sequence[Frame]) -> dict[str, str]:
    """The facts `runtime` and `component`, where the innermost blamed frame shows them."""
    frame = next((frame for frame in frames if frame.function and not frame.skipped), None)
    if frame is None:
        return {}
    file = (frame.file or "").replace("\\", "/")
    matching = _places().matching(f"name={frame.function}\nfile=/{file}\nmodule={frame.module}")
    if not matching:
        return {}
    runtime, component, _, _ = read_table("components")[matching[0]]
    return {key: value for key, value in (("runtime", runtime), ("component", component)) if value}


def compiler_in(frames: Sequence[Frame]) -> dict[str, str]:
    """The facts `compiler` and `tool`, where any frame shows them."""
    matching = _compilers().matching("\n".join(frame.function or "" for frame in frames))
    tool = read_table("compilers")[matching[0]][0] if matching else "-"
    if tool == "-":
        return {}
    return {"compiler": "yes"} if tool == "?" else {"compiler": "yes", "tool": tool}
