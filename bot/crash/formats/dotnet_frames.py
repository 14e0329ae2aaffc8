"""Managed frames as .NET, Mono, Unity and their debuggers print them."""

from bot.crash.formats import java
from bot.crash.formats.runs import line_number
from bot.crash.model import Frame
from bot.crash.patterns import Pattern

# .NET Framework prints "at" in the language of the machine.
AT = (
    "(?:at|bei|à|en|em|in|в|w|v|bij|vid|ved|kohteessa|konum:|a következő helyen:|σε"
    "|在|於|場所|위치:)"
)
_NAME = r"[\pL_<][^\s(\[]*(?:\[[^(]*\][^\s(\[]*)?"
_WRAPPER = r"\(wrapper (?P<wrapper>[\w-]+)\) "
# Ben.Demystifier adds modifiers and the return type.
_RETURNS = (
    r"(?:(?:async|static|new) )*(?:void|bool|int|string|object|[A-Z]\w*(?:<[^(]*>)?(?:\[\])?) "
)
_FRAME = Pattern(
    rf"(?:{AT} )+(?:{_WRAPPER}|{_RETURNS})?(?P<name>{_NAME})"
    r"(?: ?\((?P<arguments>[^)]*)(?:\)(?P<rest>.*))?| <0x\w+>| ?)$"
)
_DEBUGGER_FRAME = Pattern(
    rf"(?:{_WRAPPER})?(?P<name>{_NAME}) ?\(.*\)(?P<rest> in(?: \S*[/\\].*)?| \(at .*| \[0x.*)$"
    rf"|0x[0-9A-F]+ in (?P<listed>{_NAME})(?P<place> at .*|\s+C#)$"
)
_PLACE = Pattern(r"(?:\bin|\bat|^ [^\s\[<]+) ([^\[(]\S.*?):(?:\S+ )?(\d+)(?:[.,)\s<].*)?$")
_AFTER_CALL = Pattern(r"\s*(?:$|\[0x|<0x|<IL|<---|\+|in\b|\S+ .*:\S+ \d|:\d|\(at )")
_JAVASCRIPT_PLACE = Pattern(r":\d+:\d+$|^(?:<anonymous>|native|index \d+)$|\.js:\d")


def read_frame(line: str) -> Frame | None:
    """Read `at Shop.Cart.Add(Int32 id) in Cart.cs:line 3` or one of its many variants."""
    if line.startswith("at <unknown>"):
        return Frame(skipped="call between managed and native code")
    if "." not in line and ":" not in line:
        return None
    if match := _FRAME.match(line):
        wrapper, name, arguments, rest = match.groups()
        if not _AFTER_CALL.match(rest) or _is_foreign(line, name, arguments):
            return None
    elif match := _DEBUGGER_FRAME.match(line):
        wrapper, name, rest, listed, place = match.groups()
        name, rest = name or listed, rest or place
    else:
        return None
    if "." not in name.rstrip(".") and ":" not in name.rstrip(":"):
        return None
    return _frame(name, wrapper, rest)


def _is_foreign(line: str, name: str, arguments: str) -> bool:
    """Java and JavaScript also begin a frame with "at", and so does prose."""
    if arguments:
        may_be_place = ":" in arguments or " " not in arguments or arguments[0] in "NUi"
        return may_be_place and bool(java.read_frame(line) or _JAVASCRIPT_PLACE.search(arguments))
    is_bare = line.endswith(name)
    return is_bare and not (line.startswith("at ") and name[0].isupper() and name.count(".") > 1)


def _frame(name: str, wrapper: str, rest: str) -> Frame:
    # A call into native code is the program's own; every other wrapper is the runtime's.
    skipped = "runtime wrapper" if wrapper and wrapper != "managed-to-native" else None
    if not rest.endswith((">", ":0")) and (place := _PLACE.search(rest)):
        return Frame(name, place[1], line_number(place[2]), skipped=skipped)
    return Frame(name, skipped=skipped)
