"""Lists the debug files in a file or an archive, and turns one into a table for quick look-up.

`symbolic` is imported only here, and only in the child process.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from bot.crash.model import MAX_TEXT
from bot.crash.symbols import native_name, normalize
from bot.symbols import Unusable
from bot.symbols.limits import MB, Limits
from bot.symbols.reading import archives, elf

if TYPE_CHECKING:
    from symbolic.debuginfo import Object

T = TypeVar("T")

# These have no size, so they are the nearest symbol to whatever lies beyond them.
_SECTION_MARKS = frozenset(("_init", "_fini", "_mh_execute_header"))
_NO_NAME = frozenset(("?", "<name omitted>", "<unknown>"))
_MAX_INLINED = 32


@dataclass(frozen=True, slots=True)
class DebugFile:
    """The symbols of one module for one processor."""

    member: str
    """Its name in its archive, if it is in one."""
    format: str
    """`elf`, `macho`, `pdb`, `pe` or `breakpad`."""
    processor: str
    code_id: str | None
    debug_id: str
    """As Breakpad spells it, in small letters."""
    has_lines: bool
    layout: elf.Layout | None = None
    system: str = ""
    module: str = ""
    """The system and the module that a Breakpad file names."""


class Location(NamedTuple):
    """A function that an address is in, and the line in it."""

    function: str | None
    file: str | None
    line: int | None
    start: int
    """The function's own address, unless it was inlined."""


def within(limits: Limits, function: Callable[..., T], *arguments: object) -> T | Unusable:
    """Call a function of this module under the limit on memory. A refusal is returned."""
    import resource  # Windows lacks it too.

    from symbolic.exceptions import SymbolicError

    # Unlike a limit on address space, this one leaves out the files that are mapped for reading.
    _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    with contextlib.suppress(ValueError):  # The ceiling is lower already.
        resource.setrlimit(resource.RLIMIT_DATA, (limits.memory_mb * MB, ceiling))
    try:
        return function(*arguments)
    except Unusable as refusal:
        return refusal
    except MemoryError:
        return Unusable(f"it needs more than {limits.memory_mb} MB of memory")
    except (SymbolicError, *archives.ERRORS):
        return Unusable("it is damaged")
    except OSError as error:
        # The decompressors raise this too, but with no number.
        return Unusable(error.strerror or "it is damaged", is_temporary=error.errno is not None)


def describe(path: Path, scratch: Path, limits: Limits) -> list[DebugFile]:
    """The debug files that a file is or holds. One that is damaged hides no other."""
    from symbolic.exceptions import SymbolicError

    if not archives.is_archive(archives.head_of(path)):
        return list(_debug_files(path, ""))
    found: list[DebugFile] = []
    for member in archives.unpack(path, scratch, limits.cache_mb):
        with contextlib.suppress(SymbolicError):
            found += _debug_files(scratch, member)
    return found


def convert(path: Path, wanted: DebugFile, table: Path, limits: Limits) -> None:
    """Write the table of a debug file that `describe` found."""
    if archives.is_archive(archives.head_of(path)):
        unpacked = table.with_name("unpacked")
        for _ in archives.unpack(path, unpacked, limits.cache_mb, only=wanted.member):
            break
        path = unpacked
    for each in _objects(path):
        if (_debug_id(each), each.arch) == (wanted.debug_id, wanted.processor):
            with table.open("wb") as file:
                each.make_symcache().dump_into(file)  # type: ignore[no-untyped-call]
            return
    raise Unusable("it changed while it was being read", is_temporary=True)


def look_up(table: Path, offsets: Sequence[int]) -> dict[int, list[Location]]:
    """The functions at each offset, the innermost of those inlined first."""
    from symbolic.symcache import SymCache

    cache = SymCache.open(str(table))  # type: ignore[no-untyped-call]
    return {
        offset: [
            Location(_name(each.symbol), _path(each.full_path), each.line or None, each.sym_addr)
            for each in (cache.lookup(offset) if 0 <= offset < 1 << 32 else [])[-_MAX_INLINED:]
            if each.symbol not in _SECTION_MARKS
        ]
        for offset in offsets
    }


def _name(symbol: str) -> str | None:
    # Demangled here, where a name that kills the demangler costs nothing.
    return None if symbol in _NO_NAME else normalize(symbol, native_name)


def _path(path: str | None) -> str | None:
    return path[-MAX_TEXT:] if path else None


def _objects(path: Path) -> Iterator["Object"]:
    from symbolic.debuginfo import Archive

    archive = Archive.open(str(path))  # Its objects point into it, so it must outlive them.
    yield from archive.iter_objects()


def _debug_id(found: "Object") -> str:
    digits = found.debug_id.replace("-", "")
    return digits if len(digits) > 32 else f"{digits}0"


def _debug_files(path: Path, member: str) -> Iterator[DebugFile]:
    for each in _objects(path):
        format_, has_lines = each.file_format, "debug" in each.features
        # Only ELF gives its symbols a size. Elsewhere a stripped function takes a neighbour's name.
        if each.kind == "rel" or not (has_lines or format_ == "elf"):
            continue
        layout = elf.layout_of(path) if format_ == "elf" else None
        system, module = _breakpad_module(path) if format_ == "breakpad" else ("", "")
        ids = each.code_id, _debug_id(each)
        yield DebugFile(member, format_, each.arch, *ids, has_lines, layout, system, module)


def _breakpad_module(path: Path) -> tuple[str, str]:
    """The system and the name in `MODULE Linux x86_64 ID kiln`."""
    words = archives.head_of(path).decode(errors="replace").splitlines()[0].split(None, 4)
    return words[1], words[-1]
