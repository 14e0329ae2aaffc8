"""The registry of trace formats."""

from functools import cache
from importlib import import_module

from bot.crash.formats.base import Format

MODULES: dict[str, str] = {
    "asan": "sanitizers",
    "lsan": "sanitizers",
    "ubsan": "sanitizers",
    "tsan": "sanitizers",
    "msan": "sanitizers",
    "llvm": "llvm",
    "openj9": "openj9",
    "hotspot": "hotspot",
    "gcc": "gcc",
    "rust": "rust",
    "go": "go",
    "dotnet": "dotnet",
    "java": "java",
    "python": "python",
    "node": "node",
    "valgrind": "valgrind",
    "tombstone": "tombstone",
    "apple": "apple",
    "gdb": "gdb",
    "lldb": "lldb",
    "windbg": "windbg",
    "glibc": "glibc",
}
"""Each format key, and the module here whose `FORMAT` reads it. Earlier keys win ties."""


@cache
def load_formats() -> tuple[Format, ...]:
    """Import the parsers, which commands that read no trace never pay for."""
    names = dict.fromkeys(MODULES.values())
    return tuple(import_module(f"{__name__}.{name}").FORMAT for name in names)
