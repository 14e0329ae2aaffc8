"""Finds where a function is defined in a source file of any language, by its header and indent.

It needs no grammar for each language, is not confused by macros, and reads only a few lines.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.crash.patterns import Pattern

_MAX_HEADER_LINES = 40
_MAX_LINE = 500
_MAX_MENTIONS = 400

_NAME = r"~?[A-Za-z_$][\w$]*[?!]?"
_KEYWORD = Pattern(
    r"^\s*(?:[\w@]+(?:\([\w: ]*\))?\s+|\"C\"\s+)*?"
    r"(?:def|defp|defmacro|fn|func|function|fun|proc|sub|method|iterator|subroutine)\b\*?\s*"
    rf"(?:\([^)]*\)\s*|<[^>]*>\s*)?&?(?:[\w$]+[.:]+)*({_NAME})(?:\s*(?:[(\[<{{:=*]|$)|\s+do\b)"
)
_ASSIGNED = Pattern(
    rf"^\s*(?:[\w$]+[\s.]+)*({_NAME})\s*(?::?=|:|<-)\s*(?:async\s+)?"
    r"(?:func(?:tion)?\s*\*?\s*[\w$]*\(|\([^()]*\)[^=()]*=>|\w+\s*=>)"
)
_TYPED = Pattern(
    r"^\s*(?P<type>(?:[A-Za-z_@\[](?:[\w\s:*&<>,\[\]?~@^]|\.\w|\([\w\s*,()]*\)\s)*?[\s*&:>])?)"
    rf"(?P<name>operator\s*(?:\(\)|[^\s(]+)|{_NAME})\s*(?:<[^()]*>)?\("
)
_OBJECTIVE_C = Pattern(r"^[-+]\s*\([^)]*\)\s*(\w+)[^;]*$")
_STATEMENT = Pattern(
    r"\b(?:if|else|elif|for|foreach|while|switch|catch|return|do|case|await|throw|with|using|lock"
    r"|synchronized|assert|match|when|class|sizeof|not|and|or|in|yield|raise|except|try)\b"
)
_MACRO = Pattern(r"^[A-Z][A-Z\d_]+$")
_FIRST_ARGUMENT = Pattern(r"\(\s*(\w+)")
_STRING_OR_COMMENT = Pattern(r'"(?:[^"\\\n]|\\.)*"|(?s:/\*.*?\*/)|//.*')
_BODY = Pattern(r"^\s*(?:\{|=>|(?:[\w:&]|->)[^;={}]*\{)")
_INSIDE = Pattern(
    r"^(?:[{)\]#*:,]|/[/*]|-[->]|(?:where|rescue|ensure|else|catch|after|noexcept|requires)\b)"
)
_CLOSING = Pattern(r"^(?:\}|end\b|\{.*\}$)")
_WRAPPING = Pattern(
    r"(?:(?:::|\.)(?:\{[^:]*\}|func\d+|gowrap\d+|\d+|'lambda\d*'|\$_\d+|operator\(\)|<\w+>"
    r"|cold|part|isra|constprop|lto_priv)|-fm)+$"
)
_LAMBDA = Pattern(r"lambda\$(\w+)\$\d+$|<(\w+)>\w*(?:\.MoveNext)?$")
_PART = Pattern(r"operator\s*(?:\(\)|[^\s(]+)|~?[A-Za-z_]\w*[?!]?")
_WORD = Pattern(r"[A-Z]+[a-z]*|[a-z]+")
_CONSTRUCTOR = Pattern(r"\.(?:<init>|\.?ctor)$")


class Extent(NamedTuple):
    """A function's first and last line, counted from 1."""

    name: str
    first: int
    last: int

    def holds(self, line: int | None) -> bool:
        return line is not None and self.first <= line <= self.last


def name_parts(function: str) -> list[str]:
    """A frame's function as the source spells it: its namespaces, and last its own name.

    A closure counts as the function that holds it, and a constructor as its class.
    """
    function = _LAMBDA.sub(lambda found: found[1] or found[2], _CONSTRUCTOR.sub("", function))
    return _PART.findall(_WRAPPING.sub("", function))


def words_of(text: str) -> list[str]:
    """The words of a sentence, or of a name in any case, in lower case."""
    return [word.lower() for word in _WORD.findall(text)]


def may_define(line: str, name: str) -> bool:
    """Whether a line, seen without those after it, could open the definition of `name`."""
    return not line.rstrip().endswith(";") and _defined([line, ") {"], 0, is_cut=True) == name


class SourceFile:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")

    def line(self, number: int) -> str:
        return self.lines[number - 1][:_MAX_LINE] if 0 < number <= len(self.lines) else ""

    def code(self, extent: Extent) -> str:
        """A function's text without white space, which no formatter changes."""
        return "".join("".join(self.lines[extent.first - 1 : extent.last]).split())

    def definitions(self, name: str) -> list[Extent]:
        """Every function of this name: overloads, and methods of different classes."""
        mentions = [index for index, line in enumerate(self.lines) if name in line]
        starts = (n for n in mentions[:_MAX_MENTIONS] if _defined(self.lines, n) == name)
        return [Extent(name, start + 1, self._end(start) + 1) for start in starts]

    def function_at(self, number: int) -> Extent | None:
        """The innermost named function that holds a line."""
        for start in self._outer_lines(number):
            if (name := _defined(self.lines, start)) and (end := self._end(start) + 1) >= number:
                return Extent(name, start + 1, end)
        return None

    def _outer_lines(self, number: int) -> Iterator[int]:
        """The indexes of a line and of those above it that may open a block around it."""
        depth = _MAX_LINE
        for index in reversed(range(number if number <= len(self.lines) else 0)):
            line = self.lines[index]
            if line.strip() and _indent(line) < depth and not _is_aside(line.strip()):
                yield index
                depth = _indent(line)

    def _end(self, start: int) -> int:
        """The index of a function's last line: the last before the indent returns to its own."""
        header = self.lines[start].rstrip()
        if header.endswith(("}", "};")) and header.count("{") == header.count("}"):
            return start
        depth, last, has_braces = _indent(header), start, header.endswith("{")
        for index in range(start + 1, len(self.lines)):
            line = self.lines[index]
            if not (text := line.strip()):
                continue
            if _indent(line) > depth or text[0] == ")":
                has_braces |= last - start < _MAX_HEADER_LINES and text.endswith(") {")
                last = index
            elif _CLOSING.match(text) and not (has_braces and text.startswith("end")):
                return index
            elif text[0] == "{":
                has_braces = True
            elif not has_braces and not _INSIDE.match(text):
                break
        return last


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs())


def _is_aside(text: str) -> bool:
    """Whether a line's indent says nothing of its block, as with a comment or a `goto` label."""
    is_label = text.endswith(":") and text[:-1].isidentifier()
    return is_label or _INSIDE.match(text) is not None


def _defined(lines: Sequence[str], index: int, *, is_cut: bool = False) -> str | None:
    """The name of the function whose definition opens on a line."""
    line = lines[index][:_MAX_LINE].rstrip()
    if found := _KEYWORD.match(line) or _ASSIGNED.match(line) or _OBJECTIVE_C.match(line):
        return found[1]
    found = _TYPED.match(line)
    if not found or _STATEMENT.search(found[0]):
        return None
    following = (each[:_MAX_LINE] for each in lines[index + 1 : index + _MAX_HEADER_LINES])
    rest = _STRING_OR_COMMENT.sub("", "\n".join([line[found.end() :], *following]))
    if is_cut:
        return found["name"] if found["type"] or not _indent(line) or "{" in line else None
    if not _BODY.match(_after_parameters(rest)):
        return None
    if not found["type"] and _MACRO.match(found["name"]):
        # At the margin, a macro defines the function that it is given. Further in, it is a loop.
        argument = _FIRST_ARGUMENT.search(f"({rest}")
        return argument[1] if argument and not _indent(line) else None
    is_loop = not found["type"] and _indent(line) and "each" in found["name"].lower()
    return None if is_loop else found["name"]


def _after_parameters(text: str) -> str:
    """What follows the parenthesis that closes one opened just before `text`."""
    depth = 1
    for index, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if not depth:
            return text[index + 1 :]
    return ""
