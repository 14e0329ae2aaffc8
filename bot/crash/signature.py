"""A crash's identity, which survives a rebuild, another machine and another input."""

from collections.abc import Mapping, Sequence
from hashlib import sha256

from bot.crash.model import Fault, Frame
from bot.crash.patterns import Pattern, encode

_FRAMES = 3
_QUOTED = Pattern(r"`[^`]*`|\"[^\"]*\"|\B'[^']*'")
_PATH = Pattern(r"(?:\b[A-Za-z]:)?(?:[\w.~+-]*[/\\])+")
# Each compiler and demangler has its own name for a lambda.
_LAMBDA = Pattern(r"\{lambda(?:#\d+)?\}|'lambda\d*'|<lambda>|\$_\d+")
_NUMBER = Pattern(r"\b(?:0[xX][0-9a-fA-F]+|[0-9a-f]*\d[0-9a-f]*)\b")


def signature_of(
    kind: str, fault: Fault, message: str | None, frames: Sequence[Frame], facts: Mapping[str, str]
) -> str:
    """Hash the fault with the innermost meaningful frames, or with its words if there are none."""
    named = [frame for frame in frames if frame.function and not frame.skipped]
    parts = [fault.value, *_place(named, fault)]
    if fault in (Fault.EXCEPTION, Fault.MEMORY_ERROR, Fault.UNDEFINED_BEHAVIOR) or not named:
        parts.append(kind)
    if assertion := facts.get("assertion"):
        parts.append(_without_numbers(assertion))
    elif not named:
        parts.append(_without_numbers(_QUOTED.sub("", message or "")))
    if not named:
        parts += [_without_numbers(facts.get(key, "")) for key in ("location", "pass", "module")]
        parts.append(facts.get("vm_state", ""))
    return sha256(encode("\n".join(parts))).hexdigest()[:16]


def _place(frames: Sequence[Frame], fault: Fault) -> list[str]:
    """The names that say where. A stack runs out anywhere in a cycle, so there it is the cycle."""
    cycle = {frame.function or "" for frame in frames if frame.repeats > 2}
    if fault is Fault.STACK_OVERFLOW and cycle:
        return sorted(cycle)
    names = dict.fromkeys(frame.function or "" for frame in frames)
    return [_LAMBDA.sub("lambda", name) for name in list(names)[:_FRAMES]]


def _without_numbers(text: str) -> str:
    """`text` less its directories, numbers and spacing."""
    return "".join(_NUMBER.sub("", _PATH.sub("", text)).split())
