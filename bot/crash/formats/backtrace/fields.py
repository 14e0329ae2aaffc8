"""Splitting one line into the fields that a frame can have, in whatever order they come."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache

from bot.crash.formats.toolkit import native, scan
from bot.crash.patterns import Pattern, PatternSet


class Kind(Enum):
    """What a field looks like, taken alone."""

    NUMBER = auto()
    ADDRESS = auto()
    SOURCE = auto()
    MODULE = auto()
    SYMBOL = auto()
    """Surely a function: it has a scope, arguments or a mangled name."""
    WORD = auto()
    """A function, a module or prose. Only its column can tell."""
    UNKNOWN = auto()
    """What a tool prints for a name that it lacks."""
    JOINER = auto()
    """A word between fields, such as "at"."""
    OTHER = auto()


@dataclass(slots=True)
class Field:
    """One part of a line."""

    kind: Kind
    text: str
    offset: int | None = None
    is_bracketed: bool = False


@dataclass(slots=True)
class Row:
    """The fields of one line."""

    fields: list[Field] = field(default_factory=list)
    index: int | None = None
    """The number that opens the line."""
    has_index_mark: bool = False
    """Whether that number is written as only frames are, as in `#3`."""
    address: int | None = None
    module: Field | None = None
    """The module and the offset in it, where they are set apart from the other fields."""
    build_id: str | None = None
    file: str | None = None
    line: int | None = None
    is_fault: bool = False
    """Whether it is labelled as the faulting instruction, as by `PC:`."""
    is_execinfo: bool = False
    """Whether it has the layout of glibc's backtrace_symbols."""

    def has(self, *kinds: Kind) -> bool:
        return any(each.kind in kinds for each in self.fields)

    def count(self, *kinds: Kind) -> int:
        """How many fields outside brackets are of these kinds."""
        return sum(each.kind in kinds and not each.is_bracketed for each in self.fields)


BINARY = r"\.(?i:so(?:\.\d+)*|dll|exe|dylib|pyd|node|sys|drv|ocx|bpl|bundle|elf|mex\w+)"
NO_NAME = (
    r"(?i:<?(?:unknown|unresolved|unnamed)[ _-]?(?:func(?:tion)?|symbol|module|src|source|file"
    r"|line(?: number)?|image)>?|(?:(?:function[ -]name|symbols?|filename) )?not available"
    r"|(?:error\(-?\d+\): )?no (?:debug info|symbol)[\w /]*|<couldn't map[^>]*>)"
)
_EXTENSION = r"\.[A-Za-z][\w+]{0,7}"
_PATH_PART = r"[^\s\"'`()\[\]<>,|@!=]"
_FILE = (
    rf"(?:\b[A-Za-z]:[\\/](?:[^\\/:\"<>|\[\]]+[\\/]+)*{_PATH_PART}+"
    rf"|(?:{_PATH_PART}*[/\\](?:{_PATH_PART}|@)*|{_PATH_PART}+){_EXTENSION}"
    rf"|{_PATH_PART}*/{_PATH_PART}*/[A-Za-z_][\w-]*)"
)
_SOURCES = tuple(
    Pattern(source)
    for source in (
        r"\"(?P<file>[^\"]+)\", line (?P<line>\d+)(?:, characters [\d-]+)?",
        rf"(?P<file>{_FILE})(?::(?P<line>\d+)(?:[:.]\d+)?\b|:\?| ?\((?P<row>\d+)(?:[,:] ?\d+)?\)"
        r"| \([Ll]ine (?P<bracketed>\d+)\)"
        r"|['\"]?[,:]? ?(?:(?:at|on) )?(?:[Ll]ine:?|@) (?P<nth>\d+)\b)",
        rf"\b[Ll]ine:? (?P<line>\d+),? (?:column \d+ )?(?:(?:of|in) )?(?:file )?['\"]?"
        rf"(?P<file>{_FILE})",
        r"\b(?P<line>\d+) (?P<file>[\w-]+\.(?i:f\d*|for|c|cpp|pas))$",
        r"(?:\?+|<unknown>|\[?\x02\]?|\B):(?:\d+\b|\?)|\(@.*:\d+\)$"
        r"|\b[Ll]ine (?P<line>\d+)(?:,? col(?:umn)? \d+)?",
    )
)
_LINE_GROUPS = ("line", "row", "bracketed", "nth")
_MAY_HAVE_SOURCE = Pattern(r"[:(@] ?[\d?]|[Ll]ine:? \d|\d \S+\.\w+$")
_NOT_SOURCE = Pattern(rf"(?:{BINARY}|\.(?:com|org|net|io|local))$")
_NO_NAME = Pattern(NO_NAME)
_WINDOWS_MODULE = Pattern(rf"\b[A-Za-z]:\\(?:[^\\:\"<>|]+\\)+([^\\:\"<>|]+?{BINARY})")
# No file's extension is this long or has a capital.
_NAME_AND_LINE = Pattern(r"(\S+\.(?:[A-Za-z_]\w{5,}|[A-Z]\w+|func\d+)(?:\.\d+)*):[?+=]?(\d{1,9})")
_REMARK = Pattern(
    r" ?[(\[](?:discriminator|BuildId|clone|inlined?|Inline|wrapper|mapped at)\b[^)\]]*[)\]]"
    # The instruction at the address
    r"| (?:mov\w*|call|cmp|test|lea|jmp|add|sub|xor|push|pop|nop) (?:[re]\w\w?\b|[qd]?word |byte "
    r"|\[|xmm)[^|]*"
)
# Interpreters quote a function's name, and put brackets around one that they made up.
_QUOTED_NAME = Pattern(r"[`'][\w.:#$]+[?!]?'[,:]?|[`']?<(?:main|module|lambda|anonymous)>'?")
_TYPE_AND_NAME = Pattern(r"[A-Z][\w.\[\]]* [a-z]\w*")
_JOINED_PLACE = Pattern(r"\[(?:0x|[^\[\]]*(?:\+0x|\x02))")
_LOOSE_OFFSET = Pattern(r" \+ ?[\d$]|\+ \d")
_OFFSET = Pattern(
    r"\+(?:(?:0x|\$)([0-9a-fA-F]{1,16})(?:/0x[0-9a-f]+|/frame)?|([0-9a-fA-F]{1,16}))$"
)
_MODULE_AND_OFFSET = Pattern(r"(\w+):(\w+\+(?:0x)?[0-9a-f]+)")
_RESTATED = Pattern(r"(?:^| )([0-9a-f]{5,16}) \(([^()]+)\+([0-9a-f]{3,16})\) - ")
_INNER_OFFSET = Pattern(r"^([\w:~]+)(\+0x[0-9a-f]+)\(.*\)$")
# The first shape that fits a whole word gives its kind.
_SHAPES = {
    Kind.NUMBER: r"(?:=>|#)?\d{1,5}[#.:)]?",
    Kind.ADDRESS: r"(?:[a-z]{2}=)?(?:0[xX][0-9a-fA-F]{1,16}|\$?(?:[0-9a-fA-F]{8}`?){1,4}"
    r"|\$?[0-9a-fA-F]{6,16})",
    Kind.UNKNOWN: r"\x02|\?{2,}(?:\(\))?|<?(?i:unknown|unavailable|redacted|null|n/a|missing)>?"
    r"|___lldb_unnamed_\w+|UnknownFunction|\(?nil\)?|\(Missing\)(?:\(\))?"
    # The linker's marks for the end of a section are nearest to any address beyond it.
    r"|_end|_fini|_edata|__bss_start",
    Kind.SOURCE: r"[\w./\\+-]+\.(?:cc?|cpp|cxx|hh?|hpp|inc|inl|mm|pas|pp|rs|f90)",
    Kind.MODULE: rf"[^\s(]*{BINARY}|(?:\.{{0,2}}/|[A-Za-z]:\\)[^\s(]+|[\w.-]+(?:/[\w.-]+)+/[\w-]+"
    r"|ntdll|(?i:kernel32|kernelbase)",
    Kind.SYMBOL: r"(?:_?_[ZR][A-Z0-9a-z]|ZN?K?\d|_?\$[sS]|\?[\w?$]+@)\S*|[-+]\[.*\].*"
    r"|[\w$~<({*&`].*::.*|[\pL_$~][^\s(=]*(?:<.*>)?\(.*|operator\b.*",
    Kind.WORD: r"(?:\d/)?[\pL_$~<*][\pL\w$.:#/\\<>*'`~-]*[?!=]?|[\pL_]\w*(?:<.*>|\[.*\])",
}
_ANY_SHAPE = PatternSet([f"^(?:{shape})$" for shape in _SHAPES.values()])
_JOINERS = frozenset((
    "at", "in", "from", "by", "of", "on", "call", "called", "raised", "frame", "function", "func",
    "method", "procedure", "sub", "routine", "file", "source", "object", "module", "pc", "ip", "sp",
    "fp", "rip", "eip", "inlined", "inline", "block", "bytes", "byte(s)", "native",
    # The words of a declaration
    "const", "volatile", "noexcept", "void", "bool", "int", "char", "long", "short", "unsigned",
    "float", "double", "auto", "static", "virtual", "non-virtual", "thunk", "to", "class", "struct",
    "public", "private", "protected", "__cdecl", "__thiscall", "__stdcall", "async", "new",
    "pure", "nothrow", "safe", "trusted", "nogc", "extern", "final",
))  # fmt: skip
_FAULT_LABELS = ("PC: ", "RIP: ", "EIP: ")
_CLOSING = {"(": ")", "[": "]", "<": ">", "{": "}"}
_MAX_LINE = 4000
_MAX_FIELDS = 24


def read_row(line: str) -> Row:
    """The fields of `line`, whether or not it is a frame."""
    if len(line) > _MAX_LINE:
        line = f"{line[: _MAX_LINE // 2]} {line[-_MAX_LINE // 2 :]}"
    row = Row(is_fault=line.startswith(_FAULT_LABELS))
    row.build_id = native.build_id(line.partition("(BuildId: ")[2].partition(")")[0])
    line = _take_module(line, row)
    if found := _NAME_AND_LINE.fullmatch(line):
        row.fields, row.line = [Field(Kind.SYMBOL, found[1]), Field(Kind.SOURCE, "")], int(found[2])
        return row
    line = _take_source(_NO_NAME.sub("\x02", _REMARK.sub("", line)), row)
    if ":\\" in line:
        line = _WINDOWS_MODULE.sub(lambda found: found[1].replace(" ", "_"), line)
    if "+" in line:
        line = _LOOSE_OFFSET.sub(lambda found: found[0].replace(" ", ""), line)
    for joined in ("@0x", ":0x", "!0x"):
        line = line.replace(joined, " 0x")
    if "[" in line:
        line = _JOINED_PLACE.sub(lambda found: f" {found[0]}", line)
    _add_fields(line, row, is_bracketed=False)
    _take_index(row)
    _take_address(row)
    return row


def _take_module(line: str, row: Row) -> str:
    """`line` less the `(module+1f2a)` that restates the address before it."""
    if ") - " not in line or not (found := _RESTATED.search(line)):
        return line
    address, module, offset = found.groups()
    if address[-3:] != offset[-3:]:
        return line
    row.module = Field(Kind.MODULE, module, int(offset, 16))
    return f"{line[: found.start()]} 0x{address} {line[found.end() :]}"


def _take_address(row: Row) -> None:
    address = next((each for each in row.fields if each.kind is Kind.ADDRESS), None)
    if address is None:
        return
    digits = address.text.rpartition("=")[2].replace("`", "").lstrip("$")
    row.address, offset = int(digits, 16), address.offset if address.is_bracketed else None
    if len(digits) == 32:  # The address and its symbol's, with nothing between.
        row.address, start = divmod(row.address, 1 << 64)
        offset = max(row.address - start, 0)
    names = (each for each in row.fields if each.kind in (Kind.SYMBOL, Kind.WORD))
    if offset is not None and (name := next(names, None)) and name.offset is None:
        name.offset = offset


def _take_source(line: str, row: Row) -> str:
    """`line` with a mark in place of its file and line, which go into `row`."""
    if _MAY_HAVE_SOURCE.find(line) < 0:
        return line
    for pattern in _SOURCES:
        # Arguments may name files too, so the frame's own is at one end.
        places = [
            (found, parts)
            for found in pattern.finditer(line)
            if _NOT_SOURCE.find((parts := found.groupdict()).get("file", "")) < 0
        ]
        if places:
            found, parts = places[0] if places[0][0].start() == 0 else places[-1]
            row.file = parts.get("file") or None
            row.line = scan.line_number("".join(parts.get(name, "") for name in _LINE_GROUPS))
            before, after = line[: found.start()], line[found.end() :]
            if before[-1:] + after[:1] in ("()", "[]"):
                before, after = before[:-1], after[1:]
            return f"{before} \x01 {after}"
    return line


def _take_index(row: Row) -> None:
    opening = [each for each in row.fields[:3] if each.kind is not Kind.JOINER][:1]
    if opening and opening[0].kind is Kind.NUMBER:
        row.index = int(opening[0].text.strip("=>#.:)"))
        row.has_index_mark = "#" in opening[0].text or row.fields[0].text == "frame"


def _words(text: str) -> Iterator[str]:
    """The words of `text`. Spaces in brackets or in an operator's name part nothing."""
    pieces: list[str] = []
    depth = angles = 0
    for word in text.split():
        is_continued = pieces and (pieces[-1].endswith("operator") or word.startswith("const::"))
        if pieces and not (depth or angles or is_continued):
            yield " ".join(pieces)
            pieces = []
        pieces.append(word)
        if not word.isalnum():
            opened = word.count("(") + word.count("[") + word.count("{")
            depth = max(depth + opened - word.count(")") - word.count("]") - word.count("}"), 0)
            if "operator<" not in word and word.strip("<=-"):
                angles = max(angles + word.count("<") - word.replace("->", "").count(">"), 0)
    if pieces:
        yield " ".join(pieces)


def _add_fields(text: str, row: Row, *, is_bracketed: bool, depth: int = 0) -> None:
    for spelled in _words(text):
        if len(row.fields) > _MAX_FIELDS:
            return
        word = spelled.strip(",:'\"`|@") if not spelled.startswith("`anon") else spelled
        if row.fields and spelled[0] in "`'<" and _QUOTED_NAME.fullmatch(spelled):
            row.fields.append(Field(Kind.SYMBOL, word, None, is_bracketed))
        elif (inside := _inside(word)) is not None and depth < 2:
            if not _is_arguments(inside, row):
                _add_fields(inside, row, is_bracketed=True, depth=depth + 1)
        elif word == "\x01":
            row.fields.append(Field(Kind.SOURCE, word))
        elif word.strip("-=>*?.|"):
            _add_word(word, row, is_bracketed=is_bracketed)
        elif word.startswith("??"):
            row.fields.append(Field(Kind.UNKNOWN, word, None, is_bracketed))
        elif word in ("=", "==", "=>") and row.fields:
            row.fields.append(Field(Kind.OTHER, "=", None, is_bracketed))


def _inside(word: str) -> str | None:
    """What the brackets around the whole of `word` enclose."""
    if len(word) < 2 or _CLOSING.get(word[0]) != word[-1] or word.startswith("(anonymous"):
        return None
    return None if word[0] == "<" and ">::" in word else word[1:-1]


def _is_arguments(inside: str, row: Row) -> bool:
    """Whether brackets hold the arguments of the name before them, which is then a function."""
    if not (row.fields and row.fields[-1].kind in (Kind.WORD, Kind.SYMBOL)) or "\x01" in inside:
        return False
    is_typed = "." in row.fields[-1].text and _TYPE_AND_NAME.fullmatch(inside)
    if inside and "=" not in inside and ", " not in inside and not is_typed:
        return False
    row.fields[-1].kind = Kind.SYMBOL
    return True


def _add_word(word: str, row: Row, *, is_bracketed: bool) -> None:
    fields = [Field(*parts, is_bracketed) for parts in _split_word(word)]
    first = fields[0]
    if first.kind is Kind.JOINER and first.offset is not None:
        _add_offset(row, first.offset, is_bracketed=is_bracketed)
        return
    if first.kind is Kind.ADDRESS and is_bracketed and row.fields and not row.has(Kind.SOURCE):
        # `program() [0x4f2a]` and `program [0x4f2a]` are backtrace_symbols without a name.
        last = row.fields[-1]
        if last.text.endswith("()") and "::" not in last.text and last.offset is None:
            last.kind, last.text = Kind.MODULE, last.text[:-2]
        row.is_execinfo = row.has(Kind.MODULE)
    if first.kind is Kind.SOURCE:
        row.file = row.file or first.text
    # As in `name (in program)`.
    if first.kind is Kind.WORD and is_bracketed and row.fields and row.fields[-1].text == "in":
        first.kind = Kind.MODULE
    row.fields += fields


def _add_offset(row: Row, offset: int, *, is_bracketed: bool) -> None:
    """Give an offset that stands alone to the name before it."""
    names = [n for n, each in enumerate(row.fields) if each.kind is not Kind.JOINER]
    if not names:
        return
    name = row.fields[names[-1]]
    name.offset = offset
    # As in `in kernel32 (+0x4f2a)`.
    if is_bracketed and name.kind is Kind.WORD and row.fields[names[-1] - 1].text == "in":
        name.kind = Kind.MODULE


@lru_cache(maxsize=4096)
def _split_word(word: str) -> tuple[tuple[Kind, str, int | None], ...]:
    """The kind, text and offset of each field in a word: a module may be joined to a name."""
    if found := _INNER_OFFSET.match(word):
        word = f"{found[1]}(){found[2]}"
    module, name = _split_module(word)
    name, offset = _split_offset(name)
    if name == "()":
        name = ""
    if module:
        is_named = _kind(name) in (Kind.WORD, Kind.SYMBOL) or name.lower() in _JOINERS
        symbol = (Kind.SYMBOL, name, offset) if is_named else (Kind.UNKNOWN, "", None)
        return (Kind.MODULE, module, None if is_named else offset), symbol
    return ((_kind(name), name, offset),)


def _split_module(word: str) -> tuple[str, str]:
    """The two parts of `module!name`, ``module`name``, `module:name+1f` or `module(name+0x1f)`."""
    head, opened, rest = word.partition("(")
    for mark in "!`":
        module, found, name = head.partition(mark)
        if found and name and not name[0].isdecimal() and "::" not in module and " " not in module:
            return module, word[len(module) + 1 :]
    if scoped := _MODULE_AND_OFFSET.fullmatch(word):
        return scoped[1], scoped[2]
    is_call = opened and rest.endswith(")") and head and "::" not in head
    if is_call and (_OFFSET.find(rest[:-1]) >= 0 or _kind(head) is Kind.MODULE):
        return head, rest[:-1]
    return "", word


def _split_offset(word: str) -> tuple[str, int | None]:
    if "+" not in word or not (found := _OFFSET.search(word)):
        return word, None
    is_decimal = found[2].isdecimal()
    return word[: found.start()], int(found[1] or found[2], 10 if is_decimal else 16)


def _kind(word: str) -> Kind:
    if not word or word.lower() in _JOINERS:
        return Kind.JOINER
    found = _ANY_SHAPE.matching(word)
    kind = list(_SHAPES)[found[0]] if found else Kind.OTHER
    # `decade` is no address.
    return Kind.WORD if kind is Kind.ADDRESS and word.islower() and word.isalpha() else kind
