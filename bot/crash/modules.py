"""Completes a stack's addresses from the report's list of loaded modules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.crash.formats.base import Trace
from bot.crash.formats.toolkit import native, scan
from bot.crash.model import PAGE, Frame
from bot.crash.patterns import Pattern

_RANGE = r"0x(?P<start>[0-9a-f]{1,16}) - 0x(?P<end>[0-9a-f]{1,16}) "
_HEX = "[0-9a-fA-F]"
_LAYOUTS = tuple(
    Pattern(f"(?m)^{source}")
    for source in (
        # Apple's "Binary Images"
        rf"{_RANGE}.*<(?P<id>{_HEX}[0-9a-fA-F-]{{31,35}})> (?P<name>.+)",
        # minidump_stackwalk, for people and for programs
        rf"{_RANGE}(?P<name>.+?) (?:\?\?\?|[\d.]+)(?: \(main\))?"
        rf"(?: \(WARNING: \w+ symbols, .+, (?P<id>{_HEX}{{33,40}})\))?$",
        rf"Module\|(?P<name>[^|\n]+)\|[^|\n]*\|[^|\n]*\|(?P<id>{_HEX}{{33,40}})\|",
        # WinDbg
        r"ModLoad: (?P<start>[0-9a-f`]{8,17}) (?P<end>[0-9a-f`]{8,17}) (?P<name>.+)",
        # systemd-coredump
        rf"(?:Found m|M)odule (?P<name>\S+) with build-id:? (?P<id>{_HEX}{{16,64}})\b",
    )
)
_MAY_BE_LISTED = Pattern(r"[0-9a-f] - 0x[0-9a-f]|Module\||ModLoad: |with build-id")
# A program that prints its own id does so once, above the stack.
_OWN_ID = Pattern(rf"(?i)(?:^|[^h] |\()build[ _-]?id ?[:=] ?[\"']?({_HEX}{{16,64}})\b")
_OWN_ID_REACH = 12
_MAX_MODULES = 1000

LANDMARKS = ("Binary Images:", "Loaded modules:", r"Module\|")


class _Module(NamedTuple):
    """What one line says of a loaded module."""

    line: int
    name: str
    addresses: range
    build_id: str | None

    def holds(self, frame: Frame) -> bool:
        if frame.address is not None and self.addresses:
            return frame.address in self.addresses
        return (frame.module or "") == self.name


def locate_frames(trace: Trace, lines: Sequence[str]) -> None:
    """Give the frames that have no source line their module's build id, and their offset in it."""
    stacks = [trace.frames, *trace.other_stacks.values()]
    if not any(_is_bare(frame) for stack in stacks for frame in stack):
        return
    modules = [*_listed(lines), *_announced(trace, lines)]
    bases = _bases([frame for stack in stacks for frame in stack])
    for stack in stacks:
        for depth, frame in enumerate(stack):
            if not _is_bare(frame):
                continue
            holders = [module for module in modules if module.holds(frame)]
            trace.module_lines.update(module.line for module in holders)
            stack[depth] = _located(frame, holders, bases.get(frame.module))


def _is_bare(frame: Frame) -> bool:
    return not frame.line and (frame.address is not None or frame.module_offset is not None)


def _listed(lines: Sequence[str]) -> list[_Module]:
    if _MAY_BE_LISTED.find("\n".join(lines)) < 0:
        return []
    modules = []
    for layout in _LAYOUTS:
        for index, found in scan.find_lines(layout, lines):
            parts = found.groupdict()
            start, end = (int(parts.get(key, "0").replace("`", ""), 16) for key in ("start", "end"))
            name, build_id = native.base_name(parts["name"]), native.build_id(parts.get("id", ""))
            modules.append(_Module(index, name, range(start, end), build_id))
    return modules[:_MAX_MODULES]


def _announced(trace: Trace, lines: Sequence[str]) -> Iterator[_Module]:
    """The program, where it printed its build id and is the only one on the stack."""
    programs = {f.module for f in trace.frames if f.module and not native.is_library(f.module)}
    if len(programs) > 1 or any(frame.build_id for frame in trace.frames):
        return
    program = next(iter(programs), "")
    start = max(trace.start - _OWN_ID_REACH, 0)
    for index, found in scan.find_lines(_OWN_ID, lines, start, trace.end):
        yield _Module(index, program, range(0), native.build_id(found[1]))


def _bases(frames: Sequence[Frame]) -> dict[str | None, int]:
    """Where each module was loaded, as its frames with both an address and an offset show."""
    bases: defaultdict[str | None, set[int]] = defaultdict(set)
    for frame in frames:
        if frame.module and frame.address is not None and frame.module_offset is not None:
            bases[frame.module].add(frame.address - frame.module_offset)
    agreed = {module: found.pop() for module, found in bases.items() if len(found) == 1}
    return {module: base for module, base in agreed.items() if base % PAGE == 0}


def _located(frame: Frame, holders: Sequence[_Module], base: int | None) -> Frame:
    """`frame` with what its module's lines agree on. A text may list those of several runs."""
    ids = {module.build_id for module in holders if module.build_id}
    places = {(module.name, module.addresses.start) for module in holders if module.addresses}
    name, offset = frame.module, frame.module_offset
    if len(places) == 1 and frame.address is not None:
        listed, base = places.pop()
        name = name or listed
    if offset is None and base is not None and frame.address is not None:
        offset = frame.address - base if frame.address >= base else None
    build_id = frame.build_id or (ids.pop() if len(ids) == 1 else None)
    if (name, offset, build_id) == (frame.module, frame.module_offset, frame.build_id):
        return frame
    return replace(frame, module=name, module_offset=offset, build_id=build_id)
