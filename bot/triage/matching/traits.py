"""The parts of a crash that stay the same from one report of a bug to the next."""

from itertools import islice

from bot.crash.model import Crash, Fault
from bot.crash.patterns import Pattern
from bot.triage.matching.messages import TOLD_BY_THE_TOOL
from bot.triage.matching.words import tokens

_FRAMES = 12
_MESSAGE_WORDS = 24
_AREA_FRAMES = 6
_AREA_FACTS = ("component", "module", "os", "pass", "runtime", "stage", "target", "tool")
_RUNAWAY = 16
"""The repeats of a top frame that show a segfault to be a stack overflow."""

_QUOTED_OR_PATH = Pattern(r"`[^`]*`|\"[^\"]*\"|\B'[^']*'|\S*[/\\]\S*")


def functions(crash: Crash) -> list[str]:
    names = dict.fromkeys(frame.function or "" for frame in crash.meaningful_frames)
    return list(islice(names, _FRAMES))


def cycle(crash: Crash) -> list[str]:
    """The functions of a runaway recursion, sorted: the stack may run out in any of them."""
    frames = crash.meaningful_frames
    if crash.fault is Fault.SEGFAULT and any(frame.repeats >= _RUNAWAY for frame in frames[:2]):
        return sorted({f.function or "" for f in frames if f.repeats >= _RUNAWAY})[:_FRAMES]
    if crash.fault is Fault.STACK_OVERFLOW:
        return sorted({f.function or "" for f in frames if f.repeats > 2})[:_FRAMES]
    return []


def message(crash: Crash) -> str:
    """The first of the program's own words, without quoted values, paths and numbers."""
    text = crash.facts.get("verifier") or crash.facts.get("assertion")
    if not text:
        if crash.fault in TOLD_BY_THE_TOOL or not crash.format:
            return ""
        text = _QUOTED_OR_PATH.sub(" ", crash.message or "")
    words = (word for word in tokens(text.lower()) if not word[0].isdigit())
    return " ".join(islice(words, _MESSAGE_WORDS))[:300]


def file(crash: Crash) -> str:
    """The name of the file with the failed check. Lines and directories vary with the build."""
    return file_name(crash.facts.get("location", ""))


def line(crash: Crash) -> int:
    """The line of the failed check, or else of the blamed frame; 0 if there is none."""
    number = _path(crash.facts.get("location", ""))[-1].partition(":")[2].partition(":")[0]
    top = crash.top_frame
    return int(number[:9]) if number.isdecimal() else (top and top.line) or 0


def file_name(location: str) -> str:
    return _path(location)[-1].partition(":")[0]


def phase(crash: Crash) -> str:
    """The compiler pass, or else a vmState that is narrower than a whole component."""
    state = crash.facts.get("vm_state", "").lower()
    if state and not state.endswith(("0000", "ffff")):
        return f"vmState {state}"
    return crash.facts.get("pipeline") or crash.facts.get("pass", "")


def areas(crash: Crash) -> list[str]:
    """Where in the project it happened, innermost first: namespaces, directories and facts."""
    frames = crash.meaningful_frames[:_AREA_FRAMES]
    found = [scope for frame in frames for scope in _scopes(frame.function or "")]
    for path in (crash.facts.get("location"), *(frame.file for frame in frames[:3])):
        found += [f"{directory}/" for directory in _path(path or "")[-4:-1] if directory]
    found += [crash.facts[key] for key in _AREA_FACTS if key in crash.facts]
    # An exception's type belongs to a component; a signal does not.
    found += [crash.kind] if crash.fault is Fault.EXCEPTION else []
    return list(dict.fromkeys(found))


def _scopes(function: str) -> list[str]:
    """`a`, `a::b` and `a::b::c` for `a::b::c::d::f`. C has only prefixes, as in `gc_mark`."""
    separator = next((mark for mark in ("::", ".") if mark in function), "_")
    parts = function.split(separator)[:-1]
    scopes = (separator.join(parts[:depth]) for depth in range(1, min(len(parts), 3) + 1))
    return [f"{scope}{separator}" for scope in scopes if scope]


def _path(path: str) -> list[str]:
    return path.replace("\\", "/").split("/")
