"""What a stripped crash needs looked up in debug files, and the crash once the names are in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.crash.blame import raises_signal
from bot.crash.finder import crash_of
from bot.crash.formats import format_of
from bot.crash.formats.base import Addresses, Trace
from bot.crash.formats.toolkit import native
from bot.crash.model import (
    FIXED_ADDRESSES,
    SIGNAL_HANDLING,
    Crash,
    Fault,
    Frame,
    Names,
    ParseOptions,
)
from bot.crash.plumbing import rule_for

MAX_MODULES = 12
# Linkers put a program or library here by default, and a sanitizer's offsets count from zero.
_LINKED_AT = (0x1_8000_0000, 0x1_4000_0000, 0x1_0000_0000)


@dataclass(frozen=True, slots=True)
class Call:
    """A frame to look up."""

    key: str
    """What `Names` lists its frames under."""
    address: int | None
    module_offset: int | None
    is_return: bool
    """Whether it is the instruction after the call, which may be in another line or function."""
    function: str | None = None
    """The name that the report shows it to have, by which a debug file can be checked."""
    offset: int | None = None
    """How far the report says it is from the start of a function."""


@dataclass(frozen=True, slots=True)
class StrippedModule:
    """A program or library, with its frames that lack a source line."""

    name: str
    build_id: str | None
    calls: tuple[Call, ...]

    @property
    def is_system(self) -> bool:
        return rule_for(("native", "apple", "android"), None, None, self.name) is not None


def stripped_modules(crash: Crash) -> tuple[StrippedModule, ...]:
    """The modules to look up: none where the innermost of the program's frames has its line."""
    top = crash.top_frame
    if not crash.is_stripped and (top is None or (top.line and not _from_message(crash))):
        return ()
    calls: defaultdict[tuple[str, str | None], dict[str, Call]] = defaultdict(dict)
    for stack in (crash.frames, *crash.other_stacks.values()):
        for frame, call in zip(stack, _calls(stack, crash), strict=True):
            if call and (frame.module or frame.build_id or _is_fixed(frame)):
                calls[frame.module or "", frame.build_id].setdefault(call.key, call)
    modules = (StrippedModule(*module, tuple(each.values())) for module, each in calls.items())
    return tuple(modules)[:MAX_MODULES]


def with_names(crash: Crash, names: Names, options: ParseOptions) -> Crash:
    """`crash` with the frames that debug files gave, blamed afresh."""
    calls = (call for module in stripped_modules(crash) for call in module.calls)
    if crash.format is None or not any(call.key in names.frames for call in calls):
        return crash
    frames = _named(crash.frames, crash, names)
    others = {role: _named(stack, crash, names) for role, stack in crash.other_stacks.items()}
    facts = {key: value for key, value in crash.facts.items() if key != "page_offsets"}
    trace = Trace(crash.format, 0, 0, crash.kind, crash.fault, crash.message, frames=frames)
    trace.other_stacks, trace.facts = others, facts
    if origin := _from_message(crash):
        trace.origin, trace.frames = origin, [frame for frame in frames if frame is not origin]
    named = crash_of(trace, options)
    return replace(
        named,
        files=crash.files,
        others=crash.others,
        source=crash.source,
        fingerprints=crash.fingerprints,
        names=names,
    )


def restored(crash: Crash, stored: Crash, options: ParseOptions) -> Crash:
    """A crash that was parsed again, with what debug files and replies had added to it."""
    crash = with_names(crash, stored.names, options) if stored.names else crash
    if crash.is_stripped or crash.names:
        return crash
    captures = (each for each in stored.fingerprints if each.is_stripped)
    return replace(crash, fingerprints=tuple(dict.fromkeys([*crash.fingerprints, *captures])))


def _calls(stack: Sequence[Frame], crash: Crash) -> Iterator[Call | None]:
    """The call of each frame that has an address and no source line."""
    for depth, frame in enumerate(stack):
        if frame.line or (frame.address is None and frame.module_offset is None):
            yield None
            continue
        is_return = depth > 0 and _is_return(stack[depth - 1], frame, crash)
        key = f"{frame.module} {frame.build_id} {frame.module_offset} {frame.address} {is_return:d}"
        function = None if frame.lacks_symbol else frame.function
        if frame.function is None and _is_entry_point(stack, depth):
            function = "_start"
        offset = frame.offset if frame.function else None
        yield Call(key, frame.address, _image_offset(frame, crash), is_return, function, offset)


def _is_return(callee: Frame, frame: Frame, crash: Crash) -> bool:
    addresses = format_of(crash.format or "").addresses
    # Breakpad steps back to the call by itself, except on x86.
    is_stepped = crash.format == "breakpad" and crash.facts.get("arch", "").startswith("arm")
    if addresses is Addresses.CALLS or is_stepped:
        return False
    # A signal's handler returns to the very instruction that it interrupted.
    is_interrupted = callee.skipped == SIGNAL_HANDLING and frame.skipped != SIGNAL_HANDLING
    return not is_interrupted or raises_signal(callee.function or "")


def _is_entry_point(stack: Sequence[Frame], depth: int) -> bool:
    """Whether a frame is the outermost, and started the C library."""
    if not 0 < depth == len(stack) - 1 or native.is_library(stack[depth].module or ""):
        return False
    callee = stack[depth - 1]
    if not (stack[depth].module or callee.module):  # The program holds its own copy.
        return callee.function is None
    return native.is_libc(callee.module or "") and callee.function in (None, "__libc_start_main")


def _is_fixed(frame: Frame) -> bool:
    """Whether an address is low enough to be in a program that is not position-independent."""
    return frame.address is not None and frame.address < FIXED_ADDRESSES


def _image_offset(frame: Frame, crash: Crash) -> int | None:
    offset = frame.module_offset
    if offset is None or not format_of(crash.format or "").is_checker:
        return offset
    return offset - next((start for start in _LINKED_AT if offset >= start), 0)


def _from_message(crash: Crash) -> Frame | None:
    """The frame that was put into a stripped stack from the words of its failed check."""
    top = crash.top_frame
    if (
        top is None
        or top.module
        or top.address
        or crash.fault not in (Fault.ASSERTION, Fault.ABORT)
    ):
        return None
    is_alone = all(each is top or each.function == "main" for each in crash.meaningful_frames)
    return top if is_alone and any(each.lacks_symbol for each in crash.frames) else None


def _named(stack: Sequence[Frame], crash: Crash, names: Names) -> list[Frame]:
    """The stack as the tool would have printed it with symbols."""
    frames = []
    for frame, call in zip(stack, _calls(stack, crash), strict=True):
        if call and (found := names.frames.get(call.key)):
            # Whatever their names, a handler's frames ran after the fault.
            skipped = frame.skipped if frame.skipped == SIGNAL_HANDLING else None
            frames += [
                replace(frame, function=name, file=file, line=line, offset=None, skipped=skipped)
                for name, file, line in found
            ]
        else:
            frames.append(_unblamed(frame, crash))
    return frames


def _unblamed(frame: Frame, crash: Crash) -> Frame:
    """A frame less the mark that its name earned, since a rule may also bear on its neighbours."""
    rule = rule_for(
        format_of(crash.format or "").plumbing, frame.function, frame.file, frame.module
    )
    is_by_rule = rule is not None and rule.reason == frame.skipped != SIGNAL_HANDLING
    return frame.renamed(frame.function, None) if is_by_rule else frame
