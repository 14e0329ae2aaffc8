"""The frames that native tools print. Each reader gives None for a line of any other syntax.

Readers see every line of a text, so they turn most away on the first character, and prefer
string methods to patterns: a C++ frame can run to thousands of characters.
"""

from dataclasses import replace

from bot.crash.formats.toolkit import scan
from bot.crash.model import DISTANT_SYMBOL, SIGNAL_HANDLING, Frame
from bot.crash.patterns import Pattern

_NO_NAME = frozenset(("", "??", "???", "<null>", "<unknown>", "n/a", "<redacted>", "(Missing)"))
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".inc", ".m", ".mm", ".o", ".S")
_HEX_DIGITS = "0123456789abcdefABCDEF"
_LIBC = (
    "libc.so", "libc-2.", "libpthread", "libthr.", "libsystem_platform", "linux-vdso", "[vdso]",
    "ld-musl",
)  # fmt: skip
_HANDLER_DEPTH = 8
_EVENT_LOOPS = ("UIApplicationMain", "NSApplicationMain", "-[NSApplication run]", "mono_main")

# On Windows, gdb names an address in a library without symbols after the nearest export.
_EXPORT = Pattern(r"([\w.+-]+)![\w?]")
_SYSTEM_DLL = Pattern(r"(?i)ntdll|kernel(?:32|base)|msvcr|ucrtbase")
_DRIVE = Pattern(r"(?:^| )[A-Za-z]:[\\/]")
_EXECINFO = Pattern(r"([^\s(\[]+) ?(?:\((.*)\))? ?\[(0x[0-9a-fA-F]+)\]")
_DARWIN = Pattern(r"\d{1,5}\s+(\S+(?: [^\s0]\S*){0,4})\s+(0x[0-9a-fA-F]{4,16})(?:\s+|$)")
_WINDOWS = Pattern(
    r"((?:(?:[0-9a-fA-F`]{2,}|\(Inline(?: Function)?\)|[-`]{8,}|[:>]|\[Inline Frame\])\s+)*)"
    r"([\w.+-]+?)(?:!(\S.*)|\+(0x[0-9a-f]+))"
)
_WINDBG_SOURCE = Pattern(r" \[([^\[\]]+) @ (\d{1,9})\]")
_STUDIO_COLUMNS = Pattern(r"\s+(?:Line (\d{1,9})\b.*|C\+\+|C#|C|Unknown|\+ 0x[0-9a-f]+ bytes.*)$")
_LIBRARY = Pattern(r"(?i)^lib|\.(?:so|dll|dylib|pyd|node)\b|^\[?vdso|^(?:ntdll|kernel(?:32|base))$")
_STUDIO_ADDRESS = Pattern(r"\[.*|[0-9a-fA-F]{8,16}(?:\(\))?")


def is_address(text: str) -> bool:
    return text[:2] == "0x" and 2 < len(text) <= scan.MAX_DIGITS and not text[2:].strip(_HEX_DIGITS)


def hexadecimal(text: str) -> int | None:
    """The value of `0x1f`."""
    return int(text, 16) if is_address(text) else None


def build_id(text: str) -> str | None:
    """An id or a UUID in the spelling of `Frame.build_id`. Tools print zeros for a missing one."""
    digits = text.replace("-", "").lower()
    return (
        digits
        if digits.strip("0") and not digits.strip(_HEX_DIGITS) and len(digits) <= 64
        else None
    )


def is_library(module: str) -> bool:
    """Whether a module's name is that of a shared library, and not of a program."""
    return _LIBRARY.find(module) >= 0


def is_libc(module: str) -> bool:
    return module.startswith(_LIBC)


def base_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def split_location(location: str) -> tuple[str | None, int | None]:
    """The file and line of `file`, `file:line` or `file:line:column`."""
    line = None
    for _ in range(2):
        head, colon, tail = location.rpartition(":")
        if colon and tail.isdecimal():
            location, line = head, scan.number(tail)
    return (None if location in _NO_NAME else location), line or None


def make_frame(
    symbol: str,
    module: str = "",
    location: str = "",
    address: int | None = None,
    module_offset: int | None = None,
    build_id: str | None = None,
) -> Frame:
    """A frame from `name`, `name+0x1f` or `name + 31`, with any placeholder dropped."""
    symbol, offset = symbol.strip(), None
    name, plus, distance = symbol.rpartition("+")
    if plus:
        distance = distance.strip()
        offset = int(distance, 16) if is_address(distance) else scan.number(distance)
        symbol = symbol if offset is None else name.rstrip()
    if symbol in _NO_NAME or symbol.startswith(("0x", "___lldb_unnamed_")):
        symbol, offset = "", None
    file, line = split_location(location)
    module = "" if module in _NO_NAME else base_name(module)
    place = address, module_offset, build_id
    return Frame(symbol or None, file, line, module or None, offset, 1, None, *place)


def after_number(line: str) -> str | None:
    """What follows the `#12` that opens `line`."""
    if not line.startswith("#"):
        return None
    words = line[1:].split(None, 1)
    return words[1] if len(words) == 2 and words[0].isdecimal() else None


def symbolizer_frame(line: str) -> Frame | None:
    """Read `#1 0x4f2a in name(int) file.cc:7:3 (module+0x2a)`, any part of which may be absent."""
    rest = after_number(line)
    if rest is None:
        return None
    address, _, tail = rest.partition(" ")
    if is_address(address):
        rest = tail.lstrip().removeprefix("in ")
    rest, _, build = rest.partition(" (BuildId: ")
    rest, module, offset = _split_module(rest)
    if not module and not is_address(address) and ":" not in rest:
        return None
    symbol, location = _split_source(rest)
    if " 0x" in location:  # Windows without a PDB: the module and an offset, twice.
        module, location = location.partition(" 0x")[0], ""
    place = hexadecimal(address), offset, build_id(build.partition(")")[0]) if build else None
    return make_frame(symbol, module, location, *place)


def _split_module(text: str) -> tuple[str, str, int | None]:
    """The text before a closing `(module+0x2a)`, the module and the offset."""
    if text.endswith(")"):
        head, opened, tail = f" {text}".replace(" (x86)", "").rpartition(" (")
        module, plus, digits = tail.replace(" + 0x", "+0x").rpartition("+0x")
        if opened and plus:
            # macOS adds the architecture: `libz.dylib:arm64+0x1f`.
            return (
                head.strip(),
                base_name(module).partition(":")[0],
                hexadecimal(f"0x{digits[:-1]}"),
            )
        if tail == "<unknown module>)":
            return head.strip(), "", None
    return text, "", None


def _split_source(text: str) -> tuple[str, str]:
    if (":\\" in text or ":/" in text) and (drive := _DRIVE.search(text)):
        return text[: drive.start()], text[drive.start() :].strip()
    symbol, _, last = text.rpartition(" ")
    is_source = (
        last.rpartition(":")[2].isdecimal()
        or last.endswith(_SOURCE_SUFFIXES)
        or last == "<null>"
        or ("/" in last and not last.endswith((")", ">")))
    )
    return (symbol, last) if is_source else (text, "")


def gdb_frame(line: str) -> Frame | None:
    """Read `#1  0x4f2a in name (a=1) at file.c:7`, or `... from libz.so`."""
    rest = after_number(line)
    return None if rest is None else gdb_call(rest)


def gdb_call(text: str) -> Frame | None:
    """Read a gdb frame without its number, as printed where the program stops."""
    if text == "<signal handler called>":
        return Frame(text)
    address, _, tail = text.partition(" ")
    if is_address(address):
        if not tail.startswith("in "):
            return None
        text = tail[3:]
    call, module, location = text, "", ""
    head, _, last = text.rpartition(" ")
    if head.endswith(" at"):
        call, location = head[:-3], last
    elif head.endswith(" from"):
        call, module = head[:-5], last
    start = _arguments_start(call)
    if start < 0 and location and call.endswith(")"):  # Scripts put other things in the brackets.
        start = call.rfind(" (")
    if start < 0 and is_address(address) and ":" in location:  # Xcode and gfortran print no values.
        start = len(call)
    if start < 0:
        return None
    if (image := _EXPORT.match(call)) and not location:
        frame = make_frame(
            call[image.end() - 1 : start], module or image[1], "", hexadecimal(address)
        )
        return frame if _SYSTEM_DLL.match(image[1]) else replace(frame, skipped=DISTANT_SYMBOL)
    # Old releases mark an assembler name with `*`, and Apple's marks inlined calls.
    symbol = call[:start].lstrip("*").removesuffix(" [inlined]")
    return make_frame(symbol, module, location, hexadecimal(address))


def _arguments_start(call: str) -> int:
    """Where gdb's ` (a=1)` begins: a name can hold ` (` too, but never `=` or `)` right after."""
    start = call.find(" (")
    while start > 0:
        name, equals, _ = call[start + 2 : start + 82].partition("=")
        is_named = equals and name.replace("@entry", "").replace("~", "").strip().isidentifier()
        is_outside = call.count("<", 0, start) <= call.count(">", 0, start)
        if is_named or (is_outside and call.startswith((")", "...)"), start + 2)):
            return start
        if start > 4000:
            break
        start = call.find(" (", start + 2)
    return -1


def lldb_frame(line: str) -> Frame | None:
    """Read ``frame #1: 0x4f2a module`name(a=1) + 8 at file.c:7:3``."""
    line = line.removeprefix("* ")
    if not line.startswith("frame #"):
        return None
    rest = line.partition(": ")[2]
    if rest.startswith("0x"):
        rest = rest.partition(" ")[2]
    module, _, call = rest.partition("`")
    call = call.removesuffix(" [artificial]").removesuffix(" [opt]").removesuffix(" [inlined]")
    head, at, location = call.rpartition(" at ")
    if at and location.rpartition(":")[2].isdecimal():
        call = head
    else:
        location = ""
    # Before LLDB 21 an inlined call reads `caller [inlined] callee`.
    call = call.rpartition(" [inlined] ")[2]
    if "=" in call and (start := _values_start(call)) > 0:
        call = call[:start]
        call += "()" if call.endswith("::operator") else ""  # The values take its brackets.
    return make_frame(call, module, location)


def _values_start(call: str) -> int:
    """Where lldb's `(a=1)` begins. Values can hold anything, so only the first name is read."""
    equals = call.find("=", call.find("(", max(call.find("operator", 0, call.find("=")), 0)))
    return call.replace("(null)", "unused").rfind("(", 0, equals) if equals > 0 else -1


def execinfo_frame(line: str) -> Frame | None:
    """Read `module(name+0x1f)[0x4f2a]`, from glibc's backtrace_symbols."""
    if not line.endswith("]") or not (found := _EXECINFO.fullmatch(line)):
        return None
    module, symbol, digits = found.groups()
    address = hexadecimal(digits)
    offset = hexadecimal(symbol[1:]) if symbol.startswith("+") else None
    return make_frame(symbol, module, "", address, offset)


def glog_frame(line: str) -> Frame | None:
    """Read `@ 0x4f2a name()`, from glog and Abseil, which may add the frame's size."""
    line = line.removeprefix("PC: ")  # The faulting instruction, which the stack may leave out.
    if not line.startswith("@ 0x"):
        return None
    address, _, symbol = line[2:].partition(" ")
    size, _, rest = symbol.partition(" ")
    symbol = rest if size.isdecimal() or size == "(unknown)" else symbol
    return make_frame(symbol.replace("(unknown)", ""), address=hexadecimal(address))


def darwin_frame(line: str) -> Frame | None:
    """Read `3  module  0x4f2a name + 8 (file.c:7)`, from Apple's tools and from LLVM."""
    if not line[:1].isdecimal() or not (found := _DARWIN.match(line)):
        return None
    module, symbol, location = found[1], line[found.end() :].removesuffix(" [inlined]"), ""
    head, opened, tail = symbol.rpartition(" (")
    if opened and tail[:-1].rpartition(":")[2].isdecimal():
        symbol, location = head, tail[:-1]
    start, _, distance = symbol.rpartition(" + ")
    if start == module or is_address(start):  # An offset into the image, not into a function.
        offset = scan.number(distance) if start != "0x0" else None
        return make_frame("", module, location, hexadecimal(found[2]), offset)
    return make_frame(symbol, module, location, hexadecimal(found[2]))


def windows_frame(line: str) -> Frame | None:
    """Read WinDbg's `module!name+0x1f [file.c @ 7]` or Visual Studio's `a.dll!name() Line 7`."""
    if ("!" not in line and "+0x" not in line) or line.endswith(":"):
        return None
    if not (found := _WINDOWS.fullmatch(line)):
        return None
    columns, module, symbol, distance = found.groups()
    offset = hexadecimal(distance)
    if module.lower().endswith((".dll", ".exe", ".pyd", ".node")):
        # Neither debugger prints both addresses and extensions: a program's own handler does.
        if columns[:1].isalnum() or _WINDBG_SOURCE.search(symbol):
            return None
        location = ""
        if extra := _STUDIO_COLUMNS.search(symbol):
            symbol, location = symbol[: extra.start()], f":{extra[1]}" if extra[1] else ""
        if not _STUDIO_ADDRESS.fullmatch(symbol):
            return make_frame(symbol, module, location, None, offset)
        return make_frame("", module, location, hexadecimal(f"0x{symbol.removesuffix('()')}"))
    if not columns and "+0x" not in symbol:
        return None
    source = _WINDBG_SOURCE.search(symbol)
    symbol = (symbol[: source.start()] if source else symbol).partition(" (FPO:")[0]
    return make_frame(symbol, module, f"{source[1]}:{source[2]}" if source else "", None, offset)


def skipped(frames: list[Frame], reason: str) -> list[Frame]:
    """`frames`, each marked as never to blame."""
    return [replace(frame, skipped=reason) for frame in frames]


def skip_handler(frames: list[Frame]) -> list[Frame]:
    """Mark the signal handler of a stack that it printed itself.

    A stripped libc has no name for the trampoline, but it is the first frame of libc's, and
    unlike the start-up code it has the program's frames on both sides.
    """
    in_libc = [is_libc(frame.module or "") for frame in frames]
    if True not in in_libc[:_HANDLER_DEPTH]:
        return frames
    depth = in_libc.index(True)
    ends_in_entry = frames[-1].function in (None, "_start") and any(
        f.function for f in frames[depth:]
    )
    is_started = all(in_libc[depth:-1]) and (in_libc[-1] or ends_in_entry)
    if depth == 0 or is_started or frames[depth].function not in (None, "__restore_rt"):
        return frames
    return skipped(frames[: depth + 1], SIGNAL_HANDLING) + frames[depth + 1 :]


def skip_nameless_handler(frames: list[Frame]) -> list[Frame]:
    """Mark what delivered the fault, where a handler without symbols printed the stack.

    On Linux a handler may leave out its own frame, so that glibc's trampoline, which is aligned
    like a function, comes first. On Windows a few of ntdll's frames lead to the handler.
    """
    if len(frames) < 2 or frames[0].function or not frames[0].module:
        return frames
    modules = [(frame.module or "").lower() for frame in frames[:_HANDLER_DEPTH]]
    depth = 0
    if is_libc(modules[0]):
        depth = int(modules[1] != modules[0] and (frames[0].module_offset or 1) % 16 == 0)
    elif modules[1:4] == ["ntdll.dll"] * 3:
        depth = next((n for n in range(4, len(modules)) if modules[n] != "ntdll.dll"), 0)
    return skipped(frames[:depth], SIGNAL_HANDLING) + frames[depth:]


def skip_launch(frames: list[Frame]) -> list[Frame]:
    """Mark whatever started Cocoa's event loop, which is on every stack of the main thread."""
    for depth, frame in enumerate(frames):
        if frame.function and any(loop in frame.function for loop in _EVENT_LOOPS):
            return frames[:depth] + skipped(frames[depth:], "start-up")
    return frames
