"""Reads where an ELF file was linked to be loaded, which `symbolic` does not tell."""

import struct
from pathlib import Path
from typing import NamedTuple

MAGIC = b"\x7fELF"
_ET_EXEC, _PT_LOAD = 2, 1
# By the file's class: its type and where its program headers are, then one such header's start.
_LAYOUTS = {1: ("16xH10xI10xHH", "I4xI"), 2: ("16xH14xQ14xHH", "I12xQ")}


class Layout(NamedTuple):
    load_address: int
    """The address of its first segment, which `symbolic` counts from."""
    is_fixed: bool
    """Whether it is always loaded there, as a program that is not position-independent is."""


def layout_of(path: Path) -> Layout:
    with path.open("rb") as file:
        head = file.read(64)
        order = "<" if head[5] == 1 else ">"
        header, segment = (struct.Struct(order + each) for each in _LAYOUTS[head[4]])
        kind, table, size, count = header.unpack_from(head)
        file.seek(table)
        segments = (segment.unpack_from(file.read(size)) for _ in range(count))
        start = next((address for type_, address in segments if type_ == _PT_LOAD), 0)
    return Layout(start, kind == _ET_EXEC)
