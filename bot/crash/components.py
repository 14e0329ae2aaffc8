"""Which runtime, and which part of it, a stack died in, whatever tool printed the stack."""

from collections.abc import Sequence
from functools import cache

from bot.crash.model import Frame
from bot.crash.patterns import PatternSet, escape
from bot.crash.tables import read_table


@cache
def _rules() -> PatternSet:
    return PatternSet(
        [
            f"(?m)^{field}={escape(glob).replace(escape('*'), '.*')}$"
            for _, _, field, glob in read_table("components")
        ]
    )


def locate(frames: Sequence[Frame]) -> dict[str, str]:
    """The facts `runtime` and `component`, where the innermost blamed frame shows them."""
    frame = next((frame for frame in frames if frame.function and not frame.skipped), None)
    if frame is None:
        return {}
    file = (frame.file or "").replace("\\", "/")
    matching = _rules().matching(f"name={frame.function}\nfile=/{file}\nmodule={frame.module}")
    if not matching:
        return {}
    runtime, component, _, _ = read_table("components")[matching[0]]
    return {key: value for key, value in (("runtime", runtime), ("component", component)) if value}
