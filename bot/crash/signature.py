"""Computes a crash's signature: a hash that is the same for another build, machine or input."""

from collections.abc import Mapping, Sequence
from hashlib import sha256

from bot.crash.model import PAGE, Fault, Frame
from bot.crash.patterns import Pattern, encode

_FRAMES = 3
_ADDRESSES = 8
_QUOTED = Pattern(r"`[^`]*`|\"[^\"]*\"|\B'[^']*'")
_PATH = Pattern(r"(?:\b[A-Za-z]:)?(?:[\w.~+-]*[/\\])+")
# Each compiler and demangler has its own name for a lambda.
_LAMBDA = Pattern(r"\{lambda(?:#\d+)?\}|'lambda\d*'|<lambda>|\$_\d+")
_NUMBER = Pattern(r"\b(?:0[xX][0-9a-fA-F]+|[0-9a-f]*\d[0-9a-f]*)\b")


def signature_of(
    kind: str, fault: Fault, message: str | None, frames: Sequence[Frame], facts: Mapping[str, str]
) -> str:
    """The hash of `signature_parts`."""
    parts = signature_parts(kind, fault, message, frames, facts)
    return sha256(encode("\n".join(value for _, value in parts))).hexdigest()[:16]


def signature_parts(
    kind: str, fault: Fault, message: str | None, frames: Sequence[Frame], facts: Mapping[str, str]
) -> list[tuple[str, str]]:
    """What identifies a crash, each part with its label: the fault, and its frames or its words."""
    named = [frame for frame in frames if frame.function and not frame.skipped]
    parts = [("fault", fault.value), *(("frame", name) for name in _place(named, fault))]
    if fault in (Fault.EXCEPTION, Fault.MEMORY_ERROR, Fault.UNDEFINED_BEHAVIOR) or not named:
        parts.append(("kind", kind))
    if assertion := facts.get("assertion"):
        parts.append(("assertion", _without_numbers(assertion)))
    elif not named:
        parts.append(("message", _without_numbers(_QUOTED.sub("", message or ""))))
    if not named:
        keys = ("location", "pass", "module")
        parts += [(key, _without_numbers(facts.get(key, ""))) for key in keys]
        parts.append(("vm_state", facts.get("vm_state", "")))
    # A failed check is the same in every build, which its offsets are not.
    if not named and not assertion and (offsets := facts.get("page_offsets")):
        parts.append(("page_offsets", offsets))
        if build_id := next((frame.build_id for frame in frames if frame.lacks_symbol), None):
            parts.append(("build_id", build_id))
    return parts


def page_offsets(frames: Sequence[Frame]) -> str:
    """What stays the same of the nameless frames' addresses, wherever the build is loaded."""
    addresses = (frame.module_offset or frame.address for frame in frames if frame.lacks_symbol)
    return " ".join([f"{address % PAGE:03x}" for address in addresses if address][:_ADDRESSES])


def _place(frames: Sequence[Frame], fault: Fault) -> list[str]:
    """The innermost names, or for a stack overflow those of the cycle, wherever it ran out."""
    cycle = {frame.function or "" for frame in frames if frame.repeats > 2}
    if fault is Fault.STACK_OVERFLOW and cycle:
        return sorted(cycle)
    names = dict.fromkeys(frame.function or "" for frame in frames)
    return [_LAMBDA.sub("lambda", name) for name in list(names)[:_FRAMES]]


def _without_numbers(text: str) -> str:
    """`text` less its directories, numbers and spacing."""
    return "".join(_NUMBER.sub("", _PATH.sub("", text)).split())
