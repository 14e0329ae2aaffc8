"""Decides whether a debug file is of the report's build. A wrong name is worse than none."""

from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID

from bot.crash.formats.toolkit.native import base_name, is_library
from bot.crash.naming import Call, StrippedModule
from bot.crash.patterns import Pattern
from bot.crash.platforms import Platform
from bot.symbols.offsets import Locations, located
from bot.symbols.query import Query
from bot.symbols.reading.files import DebugFile

_UUID_DIGITS = 32
_SYSTEMS = {
    "elf": ("Linux", "Android", "FreeBSD"),
    "macho": ("macOS", "iOS"),
    "pdb": ("Windows",),
    "pe": ("Windows",),
}
_SUFFIXES = Pattern(
    r"(?:\.(?:debug|debugsymbols|dbg|sym|pdb|dwarf|exe|dll|dylib|so|\d+|gz|xz|bz2|unstripped))+$"
)
# The names that must agree before a program under another name is taken for the report's.
_NAMES_FOR_RENAMED = 3


def stem_of(name: str) -> str:
    """What a module and its debug files have in common: `libz` for `libz.so.1.debug`."""
    return _SUFFIXES.sub("", base_name(name).lower())


def breakpad_ids(build_id: str) -> list[str]:
    """What Breakpad may call the module of a Mach-O UUID or an ELF build id, likeliest first."""
    if len(build_id) % 2:
        return [build_id]
    digits = build_id[:_UUID_DIGITS].ljust(_UUID_DIGITS, "0")
    of_elf = f"{UUID(bytes_le=bytes.fromhex(digits)).hex}0"
    return [f"{build_id}0", of_elf] if len(build_id) == _UUID_DIGITS else [of_elf]


def has_id(file: DebugFile, build_id: str) -> bool:
    """Whether a file has the id that a report gives, in the same spelling or in Breakpad's."""
    if build_id in (file.code_id, file.debug_id):
        return True
    is_whole = file.code_id is not None and len(file.code_id) == len(build_id)
    return file.format == "breakpad" and not is_whole and file.debug_id in breakpad_ids(build_id)


def platform_of(file: DebugFile, path: str) -> Platform:
    """A file's platform, where it or its path shows it. ELF does not tell Linux from Android."""
    named = Platform.named_in(f"{path} {file.member}")
    own = Platform.named_in(f"{file.system} {file.processor}")
    return Platform(named.system or own.system, own.processor or file.processor)


def suits_platform(file: DebugFile, path: str, query: Query) -> bool:
    """Whether a file is for the report's system, and for no other processor than its."""
    system = query.platform.system
    is_native = system is not None and system in _SYSTEMS.get(file.format, (system,))
    return is_native and not platform_of(file, path).differs_from(query.platform)


def is_named_for(file: DebugFile, path: str, module: StrippedModule) -> bool:
    return stem_of(file.module or file.member or path) == stem_of(module.name)


def may_be_renamed(file: DebugFile, path: str, module: StrippedModule) -> bool:
    """Whether a file could be that of a program which the report calls otherwise, or nothing."""
    if not module.name:
        return file.layout is not None and file.layout.is_fixed
    names = {call.function for call in module.calls if call.function}
    is_program = not is_library(module.name) and not is_library(base_name(file.member or path))
    return is_program and len(names) >= _NAMES_FOR_RENAMED


class Verdict(NamedTuple):
    """How a debug file fits what the report shows of a module that has no id."""

    confirmed: int
    """How many of the report's functions are where the file has them."""
    is_refuted: bool

    def suffices(self, query: Query, module: StrippedModule, *, is_named: bool) -> bool:
        """Whether the fit makes up for an unknown processor, and for another name or none."""
        needed = int(query.platform.processor is None or not is_named)
        if module.name and not is_named:
            needed = _NAMES_FOR_RENAMED
        return not self.is_refuted and self.confirmed >= needed


def check(offsets: Mapping[Call, int], found: Locations) -> Verdict:
    """Compare a file with the report, since people also build a release's version themselves."""
    confirmed, misnamed, is_refuted = set[str | None](), set[str | None](), False
    for call, locations in located(offsets, found):
        is_refuted |= not locations
        if call.offset is not None:
            # The name may be an alias or a neighbour's, but a function starts where it does.
            start = offsets[call] - call.offset
            at_start = found[start][-1:]
            is_refuted |= any(each.start != start for each in at_start)
            confirmed.update(each.function for each in at_start if each.function == call.function)
        elif call.function and locations:
            agrees = call.function in (each.function for each in locations)
            (confirmed if agrees else misnamed).add(call.function)
    # Identical functions are folded into one, so a long stack may have a few other names.
    return Verdict(len(confirmed), is_refuted or 4 * len(misnamed) > len(confirmed))
