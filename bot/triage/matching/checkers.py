"""Tells the crashes that only report a mistake made elsewhere. `data/checkers.txt` lists them."""

from functools import cache, lru_cache

from bot.crash.datafiles import read_lines
from bot.crash.model import Crash, Fault
from bot.triage import wildcards
from bot.triage.matching.profile import Profile
from bot.triage.matching.words import DATA_DIR

_COLLECTOR_DEPTH = 3

# A function that follows a bad pointer may well have a bug of its own, whatever its job.
DELIBERATE = {
    *(Fault.ABORT, Fault.ASSERTION, Fault.PANIC, Fault.EXCEPTION),
    *(Fault.INTERNAL_ERROR, Fault.ILLEGAL_INSTRUCTION, Fault.OUT_OF_MEMORY),
}


def is_checker(profile: Profile) -> bool:
    """Whether a verifier or its like ended the program."""
    places = (*profile.frames[:1], profile.phase)
    is_in_checker = any(_is("checker", place) for place in places)
    is_stopped = profile.fault in DELIBERATE or profile.fault == Fault.UNKNOWN
    return profile.said.is_finding or is_summary(profile) or (is_stopped and is_in_checker)


def is_summary(profile: Profile) -> bool:
    """Whether the message says that a check failed, but not which."""
    return _is("summary", profile.said.text)


def is_refusal(profile: Profile) -> bool:
    """Whether the message turns down an input that the program has no code for."""
    return _is("refusal", profile.said.text)


def is_unnamed_refusal(profile: Profile) -> bool:
    return is_refusal(profile) and _is("unnamed", profile.said.text)


def in_library(profile: Profile) -> bool:
    """Whether the failed check is one of those that catch the mistakes of many callers."""
    return _is("library", profile.file)


def in_collector(crash: Crash) -> bool:
    in_gc_state = crash.facts.get("vm_state", "").startswith("0x0002")
    innermost = (frame.function or "" for frame in crash.meaningful_frames[:_COLLECTOR_DEPTH])
    is_called_by_it = any(_is("collector", function) for function in innermost)
    return in_gc_state or crash.facts.get("component") == "gc" or is_called_by_it


@lru_cache(maxsize=4096)
def _is(kind: str, text: str) -> bool:
    return wildcards.matching(_globs(kind), [text]) is not None


@cache
def _globs(kind: str) -> tuple[str, ...]:
    rows = (line.split(" | ") for line in read_lines(DATA_DIR / "checkers.txt"))
    return tuple(glob for row_kind, glob in rows if row_kind == kind)
