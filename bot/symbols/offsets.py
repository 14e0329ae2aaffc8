"""Turns a report's addresses into offsets in a debug file: load bias and return addresses."""

from collections.abc import Iterator, Mapping, Sequence

from bot.crash.formats import format_of
from bot.crash.formats.base import Addresses
from bot.crash.naming import Call, StrippedModule
from bot.symbols.query import Query
from bot.symbols.reading.files import DebugFile, Location

Locations = Mapping[int, Sequence[Location]]
"""What a debug file has at each offset."""

_TRAMPOLINES = ("__restore_rt", "__restore")


def offsets_in(file: DebugFile, module: StrippedModule, query: Query) -> dict[Call, int]:
    """Where each frame's address is in a debug file, if the report shows that."""
    offsets = {call: _offset(file, call, query) for call in module.calls}
    return {call: offset for call, offset in offsets.items() if offset is not None}


def to_look_up(offsets: Mapping[Call, int]) -> list[int]:
    """Each offset, the byte before it, and where the report says that its function starts."""
    steps = ((offset, (0, 1, call.offset or 0)) for call, offset in offsets.items())
    return [offset - step for offset, back in steps for step in back]


def located(
    offsets: Mapping[Call, int], found: Locations
) -> Iterator[tuple[Call, Sequence[Location]]]:
    """Each call with what is at its instruction, which for a return address is a byte before."""
    was_interrupted = False
    for call, offset in offsets.items():
        # In a static program, only its name shows which frame delivered a signal.
        is_trampoline = any(each.function in _TRAMPOLINES for each in found[offset])
        is_exact = is_trampoline or was_interrupted or not call.is_return
        yield call, found[offset if is_exact else offset - 1]
        was_interrupted = is_trampoline


def _offset(file: DebugFile, call: Call, query: Query) -> int | None:
    offset, layout = call.module_offset, file.layout
    if layout is None:
        # Only ELF says where it is linked, which an offset that equals its address counts from.
        return None if offset == call.address else offset
    if layout.is_fixed and call.address is not None:
        return call.address - layout.load_address
    if offset is None or query.format == "breakpad":
        return offset
    if layout.is_fixed and format_of(query.format).addresses is not Addresses.CALLS:
        # A program's own handler may count from the start of the image, or from zero.
        return offset if offset < layout.load_address else None
    return offset - layout.load_address
