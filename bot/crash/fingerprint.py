"""Takes a stack's fingerprint: the offsets that identify a crash within one build, names or not."""

from collections.abc import Iterable
from dataclasses import replace

from bot.crash.formats import format_of
from bot.crash.formats.base import Addresses
from bot.crash.model import FIXED_ADDRESSES, PAGE, SIGNAL_HANDLING, Crash, Fault, Fingerprint, Frame
from bot.crash.platforms import Platform
from bot.crash.plumbing import rule_for

MAX_PLACES = 16
# A program that gives up does so through helpers, which only names could tell from their callers.
_DECISIVE_AT_FAULT = 3
_DECISIVE_IN_CHECKER = 6
_AT_AN_INSTRUCTION = (Fault.SEGFAULT, Fault.ARITHMETIC)


def fingerprint_of(crash: Crash) -> Fingerprint | None:
    """The fingerprint of the crashing stack, if it has addresses outside the system's code."""
    format_ = format_of(crash.format or "")
    frames = [
        frame
        for frame in crash.frames
        if frame.address is not None or frame.module_offset is not None
        if frame.skipped != SIGNAL_HANDLING and (frame.module or frame.lacks_symbol)
        if not rule_for(format_.plumbing, None, None, frame.module)
    ]
    if crash.fault is Fault.STACK_OVERFLOW:  # The stack runs out anywhere in the cycle.
        frames = sorted((frame for frame in frames if frame.repeats > 2), key=_offset)
    if not frames:
        return None
    platform = Platform.of(crash)
    return Fingerprint(
        places=tuple((frame.module or "", _offset(frame)) for frame in frames[:MAX_PLACES]),
        decisive=_decisive(crash),
        is_stripped=crash.is_stripped,
        build_id=frames[0].build_id,
        commit=crash.facts.get("commit"),
        version=crash.facts.get("version"),
        system=platform.system,
        processor=platform.processor,
    )


def with_captures(crash: Crash, others: Iterable[Crash]) -> Crash:
    """`crash` with the fingerprints of those of an issue's other crashes that it gives names to.

    People who are asked for symbols post the same death again. That is safe to assume only where
    the issue has one stripped stack, of the same fault.
    """
    stripped = {
        fingerprint.places: fingerprint
        for other in others
        if other.is_stripped and other.fault is crash.fault and other.top in (None, *_names(crash))
        for fingerprint in other.fingerprints
    }
    if len(stripped) != 1 or crash.is_stripped or not crash.top:
        return crash
    fingerprints = dict.fromkeys([*crash.fingerprints, *stripped.values()])
    return replace(crash, fingerprints=tuple(fingerprints))


def with_version(crash: Crash, version: str | None) -> Crash:
    """`crash` with its fingerprints marked as those of the project's version in its report."""
    # The version is the reporter's, and someone else's trace may be of any other.
    if not (version and crash.fingerprints) or "author" in crash.facts:
        return crash
    return replace(
        crash, fingerprints=tuple(replace(f, version=version) for f in crash.fingerprints)
    )


def _names(crash: Crash) -> list[str | None]:
    return [frame.function for frame in crash.frames]


def _offset(frame: Frame) -> str:
    """A frame's offset, or else as much of its address as is the same wherever it is loaded."""
    if frame.module_offset is not None:
        return f"{frame.module_offset:#x}"
    address = frame.address or 0
    return f"{address:#x}" if address < FIXED_ADDRESSES else f"…{address % PAGE:03x}"


def _decisive(crash: Crash) -> int:
    format_ = format_of(crash.format or "")
    has_handler = any(frame.skipped == SIGNAL_HANDLING for frame in crash.frames)
    starts_at_fault = has_handler or format_.addresses is not Addresses.RETURNS
    if starts_at_fault and crash.fault in _AT_AN_INSTRUCTION:
        return _DECISIVE_AT_FAULT
    return _DECISIVE_IN_CHECKER if format_.is_checker else MAX_PLACES
