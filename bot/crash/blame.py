"""Marks the frames of a stack that say nothing about the bug, and folds recursion."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from bot.crash.formats import format_of
from bot.crash.formats.base import Trace
from bot.crash.formats.toolkit.native import base_name, make_frame
from bot.crash.helpers import Callee, ends_program, is_helper, is_panic, prints_stack
from bot.crash.model import DISTANT_SYMBOL, NO_SYMBOL, SIGNAL_HANDLING, Fault, Frame
from bot.crash.patterns import Pattern
from bot.crash.plumbing import Globs, Mode, Rule, rule_for
from bot.crash.symbols import normalize
from bot.crash.trust import borrowed_names, is_name

MAX_FRAMES = 128
"""How many frames of a stack are kept, after folding."""
_MAX_READ = 1024
_LONGEST_CYCLE = 32
# How many of a project's own frames may lie between a failed check and the end.
_MAX_HELPERS = 6

_DELIBERATE = (Fault.ASSERTION, Fault.ABORT, Fault.PANIC, Fault.EXCEPTION, Fault.INTERNAL_ERROR)
# A runtime raises these by itself, in whatever function made the mistake.
_MISTAKE = Pattern(
    r"^(?:Null(?:Pointer|Reference)|MissingReference|\w*IndexOutOf|ClassCast|InvalidCast"
    r"|(?:Attribute|Name|Index|Key|Reference|UnboundLocal|NoMethod)Error)|out of range"
)
_DYING_REASON = Pattern(r"abort|panic|exception|reporting")
_RAISE = Pattern(r"raise$|kill|^gsignal$")

_HELPER = Rule("the project's own helper")
_CONFIGURED = Rule("configured as plumbing")
_UNNAMED = Rule(NO_SYMBOL)
_FAR = Rule(DISTANT_SYMBOL)
_configured = lru_cache(maxsize=64)(Globs)


class Failure(NamedTuple):
    """What a report says of its stack, apart from the frames."""

    callee: Callee = Callee.NOTHING
    """What the innermost frame was doing."""
    origin: Frame = Frame()
    """The file, line and function that the message gives as its own."""
    is_exception: bool = False


_UNEXPLAINED = Failure()


def failure_of(trace: Trace) -> Failure:
    origin = trace.origin or make_frame("", location=trace.facts.get("location", ""))
    if trace.fault is Fault.RACE:
        return Failure(Callee.OWN_WORK, origin)
    if trace.fault not in _DELIBERATE or _MISTAKE.find(trace.kind) >= 0:
        return Failure(Callee.NOTHING, origin)
    callee = Callee.ABORT if trace.kind == "abort" else Callee.THROW
    return Failure(callee, origin, trace.fault is Fault.EXCEPTION)


def blame(
    frames: Sequence[Frame],
    format_key: str,
    plumbing: tuple[str, ...],
    failure: Failure = _UNEXPLAINED,
) -> tuple[Frame, ...]:
    """Normalise the names, mark each frame that says nothing with the reason, fold recursion."""
    format_ = format_of(format_key)
    origin, *frames = (
        _named(frame, format_.normalize) for frame in (failure.origin, *frames[:_MAX_READ])
    )
    rules = [
        _rule(frame, is_borrowed, format_.plumbing, plumbing)
        for frame, is_borrowed in zip(frames, borrowed_names(frames), strict=True)
    ]
    _extend_boundary(rules)
    _skip_helpers(rules, frames, failure._replace(origin=origin))
    if (depth := _nameless_origin(rules, frames, origin)) is not None:
        frames.insert(depth, origin)
        rules.insert(depth, _rule(origin, False, format_.plumbing, plumbing))
    # A library is blamed only where no frame, named or not, could be the program's own.
    if {None, _UNNAMED, _FAR}.isdisjoint(rules):
        rules = [None if rule and rule.mode is Mode.LIBRARY else rule for rule in rules]
    blamed = [
        frame.renamed(frame.function, rule.reason if rule else None)
        for frame, rule in zip(frames, rules, strict=True)
    ]
    return tuple(_fold(blamed)[:MAX_FRAMES])


def raises_signal(function: str) -> bool:
    """Whether a function of the C library sends a signal, rather than handles one."""
    return _RAISE.find(function) >= 0 and not function.endswith("killpg")


def _named(frame: Frame, normalizer: Callable[[str], str]) -> Frame:
    """`frame` with its name normalised, or dropped if it is a path or an address."""
    printed = frame.function
    # Go once named packages by their directories, and its frames have lines.
    name = normalize(printed, normalizer) if printed and (frame.line or is_name(printed)) else None
    return frame.renamed(name, frame.skipped)


def _rule(
    frame: Frame, is_borrowed: bool, lists: tuple[str, ...], plumbing: tuple[str, ...]
) -> Rule | None:
    if frame.skipped:
        return Rule(frame.skipped)
    name = frame.function
    if name and plumbing and _configured(plumbing).first(name) is not None:
        return _CONFIGURED
    trusted = None if is_borrowed else name
    rule = rule_for(lists, trusted, frame.file, frame.module)
    if trusted:
        return rule
    if rule:
        return Rule(rule.reason) if rule.mode is Mode.LIBRARY else rule
    return _FAR if name else _UNNAMED


def _extend_boundary(rules: list[Rule | None]) -> None:
    """Skip whatever a signal trampoline or abort called, which only reports the crash."""
    boundary = None
    for index in reversed(range(len(rules))):
        rule = rules[index]
        if rule and rule.mode is Mode.BOUNDARY:
            boundary = rule
        elif boundary and (rule in (None, _UNNAMED, _FAR) or (rule and rule.mode is Mode.LIBRARY)):
            rules[index] = Rule(boundary.reason)


def _skip_helpers(rules: list[Rule | None], frames: Sequence[Frame], failure: Failure) -> None:
    """Skip the project's own functions that only check, report or allocate for their caller."""
    own = list(islice((n for n, rule in enumerate(rules) if rule is None), _MAX_HELPERS + 1))
    callee, reporting = failure.callee, 0
    for index, frame in enumerate(frames[: own[-1] + 1] if own else ()):
        if rule := rules[index]:
            callee = _as_callee(rule, frame, callee)
            continue
        if index == own[0]:
            reporting = _reporting_depth(frames, own, failure, callee)
        name = frame.function or ""
        if index < reporting or prints_stack(name):
            callee = Callee.ABORT
        elif not is_helper(name, callee):
            return
        elif _is_origin(frame, failure.origin) and not ends_program(name):
            return  # Its own check failed.
        elif is_panic(name):
            callee = Callee.ABORT
        rules[index] = _HELPER


def _as_callee(rule: Rule, frame: Frame, inner: Callee) -> Callee:
    """What calling a skipped frame amounts to, given what that frame did in turn."""
    name = frame.function or ""
    if inner is Callee.OWN_WORK:
        return inner
    if rule.reason == SIGNAL_HANDLING:
        return Callee.ABORT if raises_signal(name) else Callee.NOTHING
    if rule.reason == "allocator":
        return Callee.ALLOCATOR
    if rule.mode is Mode.LIBRARY or rule.reason in ("assertion", "C library call"):
        return Callee.PRINTF if "printf" in name else Callee.NOTHING
    # A stripped C library has no name for `__assert_fail`, but it shows above `abort`.
    if rule.reason == "standard library" and inner is Callee.ABORT:
        return Callee.NOTHING
    return Callee.ABORT if _DYING_REASON.find(rule.reason) >= 0 else inner


def _reporting_depth(
    frames: Sequence[Frame], own: list[int], failure: Failure, callee: Callee
) -> int:
    """How many frames ran only after the check had failed, whatever their names.

    The message names the frame that holds the check, or else a helper further out gives it away.
    """
    # The C library's `assert` has no helpers, so a match far out is only an earlier call.
    for index in own[:2] if callee is Callee.NOTHING else own:
        if _is_origin(frames[index], failure.origin):
            return index
    # An exception below a function that reports errors is a second failure, of its own.
    if callee is not Callee.ABORT and (callee is not Callee.THROW or failure.is_exception):
        return 0
    enders = (n for n in range(own[0], own[-1]) if ends_program(frames[n].function or ""))
    return max(enders, default=-1) + 1


def _nameless_origin(
    rules: Sequence[Rule | None], frames: Sequence[Frame], origin: Frame
) -> int | None:
    """Where the function that the message names belongs, in a stripped program's stack.

    In any other it is missing for being inlined, and its caller says more than such an accessor.
    """
    names = {frame.function for frame, rule in zip(frames, rules, strict=True) if rule is None}
    if not origin.function or names - {"main"} or any(_is_origin(f, origin) for f in frames):
        return None
    return next((n for n, rule in enumerate(rules) if rule in (_UNNAMED, _FAR)), None)


def _is_origin(frame: Frame, origin: Frame) -> bool:
    if frame.file and origin.file:
        if base_name(frame.file) != base_name(origin.file):
            return False
        if frame.line and frame.line == origin.line:
            return True
    return bool(origin.function) and f"::{frame.function}".endswith(f"::{origin.function}")


def _fold(frames: list[Frame]) -> list[Frame]:
    """Keep one turn of each cycle of calls, counting the turns in `repeats`."""
    keys = [_identity(frame) or index for index, frame in enumerate(frames)]
    if len(set(keys)) == len(keys):
        return frames
    folded: list[Frame] = []
    start = 0
    while start < len(frames):
        period, length = _cycle_at(keys, start)
        for index in range(start, start + period):
            if length == period:
                folded.append(frames[index])
            else:
                turns = frames[index : start + length : period]
                folded.append(replace(frames[index], repeats=sum(f.repeats for f in turns)))
        start += length
    return folded if len(folded) == len(frames) else _fold(folded)


def _identity(frame: Frame) -> object:
    """What two turns of a recursion share: the name, or the address where no name is trusted."""
    if frame.lacks_symbol and (frame.address or frame.module_offset):
        return frame.module, frame.address or frame.module_offset
    return frame.function


def _cycle_at(keys: list[object], start: int) -> tuple[int, int]:
    """The period and length of the whole turns that begin at `start`; (1, 1) where none do."""
    ahead = keys[start + 1 : start + 1 + _LONGEST_CYCLE]
    if keys[start] not in ahead:
        return 1, 1
    for period, key in enumerate(ahead, 1):
        if key != keys[start]:
            continue
        turn, end = keys[start : start + period], start + period
        while keys[end : end + period] == turn:
            end += period
        if end > start + period:
            return period, end - start
    return 1, 1
