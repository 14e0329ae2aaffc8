"""Turning the rows of one stack into frames, by comparing their columns.

Alone, `kiln` could be a function or a module. Among its neighbours it shows which: a column of
modules holds a library somewhere and repeats itself, and a column of functions does neither.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from bot.crash.formats.backtrace.fields import Field, Kind, Row
from bot.crash.formats.toolkit import native
from bot.crash.model import DISTANT_SYMBOL, Frame

_TEXT = (Kind.SYMBOL, Kind.WORD, Kind.MODULE, Kind.UNKNOWN)
_LARGEST_FUNCTION = 20_000


@dataclass(slots=True)
class _Column:
    """The fields that follow the same kind of field in each row."""

    fields: list[Field] = field(default_factory=list)
    symbols: int = 0
    variety: int = 0
    holds_modules: bool = False

    def weigh(self) -> None:
        kinds = [each.kind for each in self.fields]
        words = [each for each in self.fields if each.kind is Kind.WORD]
        self.symbols = kinds.count(Kind.SYMBOL)
        self.variety = len({each.text for each in words})
        # One function is not called from many places far apart within itself.
        offsets = {each.offset for each in words}
        is_image = len(offsets) > 2 * self.variety or any(
            (offset or 0) > 50 * _LARGEST_FUNCTION for offset in offsets
        )
        # A function's place is taken by its module where it has no name.
        are_calls = self.variety > 2 and 3 * self.variety > 2 * len(words) and None not in offsets
        has_library = Kind.MODULE in kinds and not are_calls
        self.holds_modules = not self.symbols and (has_library or is_image)


_Cell = tuple[Field, _Column]


def frames_of(rows: Sequence[Row], *, bare_words_are_modules: bool = False) -> list[Frame]:
    """A frame for each row."""
    columns: defaultdict[object, _Column] = defaultdict(_Column)
    table = [[(each, columns[key]) for each, key in _places(row)] for row in rows]
    for cells in table:
        for each, column in cells:
            column.fields.append(each)
    for column in columns.values():
        column.weigh()
    # A column that stands beside a better one holds no names, even where that one is empty.
    for row, cells in zip(rows, table, strict=True):
        best = _name(row, cells)
        is_module_first = (bare_words_are_modules and len(row.fields) == 1) or _lacks_name(row)
        for each, column in cells:
            is_beaten = best and each is not best and each.kind is Kind.WORD
            if is_beaten or (is_module_first and each is row.fields[0]):
                column.holds_modules = not column.symbols
    frames = [_frame(row, cells) for row, cells in zip(rows, table, strict=True)]
    return _distrust_exports(rows, frames)


def _lacks_name(row: Row) -> bool:
    """Whether a row has a word, an address, and then a stand-in for the function's name."""
    return [each.kind for each in row.fields[:3]] == [Kind.WORD, Kind.ADDRESS, Kind.UNKNOWN]


def _places(row: Row) -> Iterator[tuple[Field, object]]:
    """Each field of text, with a key for its column."""
    before: object = None
    for each in row.fields:
        if each.kind in _TEXT:
            yield each, (each.is_bracketed, before, before == "text" and each is row.fields[-1])
        if not each.is_bracketed and each.kind not in (Kind.NUMBER, Kind.JOINER):
            before = "text" if each.kind in _TEXT else each.kind


def _name(row: Row, cells: list[_Cell]) -> Field | None:
    """The field that names the row's function, or that stands in for the name."""
    symbols = [each for each, _ in cells if each.kind is Kind.SYMBOL]
    if symbols:
        # A return type comes first, and has neither arguments nor an offset.
        return max(symbols, key=lambda s: (not s.is_bracketed, "(" in s.text, bool(s.offset)))
    words = [cell for cell in cells if cell[0].kind is Kind.WORD]
    plain = [each for each, _ in words if not each.is_bracketed]
    if row.line and len(plain or words) == 1 and not row.has(Kind.UNKNOWN):
        return (plain or [words[0][0]])[0]
    candidates = [
        (column.symbols + column.variety, each.kind is Kind.WORD, bool(each.offset), place, each)
        for place, (each, column) in enumerate(cells)
        if each.kind is not Kind.MODULE and not column.holds_modules
        if not each.is_bracketed or each.offset is not None
    ]
    return max(candidates)[-1] if candidates and len(plain) <= 3 else None


def _frame(row: Row, cells: list[_Cell]) -> Frame:
    name = _name(row, cells)
    modules = [each for each, _ in cells if each.kind is Kind.MODULE]
    modules += [e for e, column in cells if e.kind is Kind.WORD and column.holds_modules]
    modules.sort(key=lambda each: each.kind is Kind.WORD and each.is_bracketed)
    if row.module:  # The module's path follows it, and may have spaces in it.
        modules = modules[-1:]
    modules = [each for each in (*modules, row.module) if each and each is not name]
    module = native.base_name(modules[0].text) if modules else None
    offsets = (each.offset for each in (row.module, *modules) if each and each.offset is not None)
    place = row.address, next(offsets, None), row.build_id
    if name is None or name.kind is Kind.UNKNOWN:
        return Frame(None, row.file, row.line, module, None, 1, None, *place)
    return Frame(name.text, row.file, row.line, module, name.offset, 1, None, *place)


def _distrust_exports(rows: Sequence[Row], frames: list[Frame]) -> list[Frame]:
    """Mark the names in a stripped module, where no offset shows how far away they are."""
    modules: defaultdict[str, list[tuple[Row, Frame]]] = defaultdict(list)
    for row, frame in zip(rows, frames, strict=True):
        if frame.module and row.address:
            modules[frame.module].append((row, frame))
    stripped = {module for module, pairs in modules.items() if _is_stripped(pairs, len(frames))}
    return [
        replace(frame, skipped=DISTANT_SYMBOL)
        if frame.module in stripped and _may_be_export(frame)
        else frame
        for frame in frames
    ]


def _may_be_export(frame: Frame) -> bool:
    return bool(frame.function) and not frame.line and frame.offset is None


def _is_stripped(pairs: list[tuple[Row, Frame]], depth: int) -> bool:
    """Whether a module's frames are named after the nearest export.

    One name then covers addresses far apart. Windows gives the nearest export however far it is,
    so there a name also repeats, or stands beside frames that have none.
    """
    addresses: defaultdict[str, list[int]] = defaultdict(list)
    for row, frame in pairs:
        name = frame.function or ""
        if _may_be_export(frame) and "(" not in name and ":" not in name:
            addresses[name].append(row.address or 0)
    if not addresses or any(frame.line for _, frame in pairs):
        return False
    if any(
        len(each) > 2 and max(each) - min(each) > _LARGEST_FUNCTION for each in addresses.values()
    ):
        return True
    names = [frame.function for _, frame in pairs]
    repeats = sum(one == other for one, other in pairwise(names))
    return _is_windows(*pairs[0]) and (None in names or 0 < repeats < depth - 2)


def _is_windows(row: Row, frame: Frame) -> bool:
    """Whether the module has an extension of Windows, or the address its capitals."""
    digits = next(each.text for each in row.fields if each.kind is Kind.ADDRESS)
    is_library = (frame.module or "").lower().endswith((".dll", ".exe", ".pyd"))
    return is_library or digits[2:].isupper()
