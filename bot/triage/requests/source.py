"""Tell source code that someone pasted from the source lines that tools quote in their logs."""

from html import unescape

from bot.crash.patterns import Pattern
from bot.triage.config.requests import Supply

_MODIFIERS = (
    r"(?:(?:pub(?:\(\w+\))?|public|private|internal|static|final|abstract|sealed|unsafe|async"
    r"|const|export) +)*"
)
# Matched at the start of a line, so that `12 | fn main() {` and gdb's listings do not count.
_DEFINITIONS = (
    # Imports and directives
    r'# *(?:include *[<"]|define +\w|pragma +\w)|#!?\[\w+.*\]|extern +(?:crate |"C")',
    r'using +[\w.: =<>]+;|use +\w+::.*;|import +[\w."]+;?$|from +[\w.]+ +import ',
    r"package +(?:main|p)$",
    # Types
    r"template *<.*>|typedef .*;",
    _MODIFIERS + r"(?:class|struct|enum|union|trait|interface|protocol) +\w[^.]*[{;]",
    _MODIFIERS + r"(?:extension|namespace|mod|module|impl)\b.*\{",
    # Functions
    _MODIFIERS + r"(?:fn|func|fun|function) +(?:\([^)]*\) *)?\w+[<(\[]|macro_rules!",
    r"(?:[\w:<>,\[\]]+[ *&]+)+[\w:]+ *\([^()]*\) *(?:const *|noexcept *|throws [\w.]+ *)?\{",
    r"def +\w+\(.*\).*:$|(?i:end +(?:program|subroutine|module)(?: \w+)?$)",
    # Variables and prototypes
    _MODIFIERS + r"(?:let|var|const|static|type|auto) +\w[^=]*= *\S.*[;{)\]]$",
    r"(?:void|int|long|char|bool|float|double|unsigned|constexpr) [\w *&:<>]*\w *(?:[(=\[].*)?;",
    r"(?:void|int) +\w+\([^()]*\)$",
    # LLVM IR, MLIR and assembly
    r'(?:define|declare) .*@[\w."$]+\(|target +(?:triple|datalayout) *=|\w+\.func .*@',
    r"\.(?:globl|section)\s",
)
_DEFINITION = Pattern("|".join(_DEFINITIONS))
_ENTRY_POINT = Pattern(r"\b[mM]ain\s*\(|@Test\b|\[(?:Fact|Test)\]|__main__")
_STATEMENT = Pattern(r"[\w}].*(?:[\w)\]\"'];|\)\s*\{)$")
_CARET = Pattern(r"[\s|~]*\^[\s~^]*$")
_DIAGNOSTIC = Pattern(r"\S+:\d+(?::\d+)?:? .*(?:error|warning|note)|File \".*\", line \d+")
_LOG_LINE = Pattern(r"0x[0-9a-fA-F]{6}|^at |^#\d|^\d+\s|: |^\$ |^\[")
_SOURCE_FENCE = Pattern(
    r"(?i)(?:```|~~~)+\s*(?:c|cc|cpp|c\+\+|cxx|objc|cuda|hlsl|opencl|llvm|ll|mlir|asm|fortran|f90"
    r"|rust|rs|go|golang|swift|java|kotlin|cs|csharp|c#|fsharp|python|py|js|javascript|ts|zig)"
)
_CODE_LIKE = Pattern(r"[^:]*[;{}]$|[\w.]+!?\(.*\)$|.*\w\s*:?=\s*\S")
_PROGRAM_LINES = 3
_LONGEST_LINE = 400


def pasted_source(text: str) -> set[Supply]:
    """`source` for any code, and `program` too if there is enough of it to run."""
    lines = [" ".join(line.split()) for line in unescape(text).splitlines()]
    definitions, statements, has_entry_point, in_source_fence = 0, 0, False, False
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if line.startswith(("```", "~~~")):
            in_source_fence = bool(_SOURCE_FENCE.fullmatch(line))
        line = line.strip("`")
        if not line or len(line) > _LONGEST_LINE:
            continue
        defines = _DEFINITION.match(line) or (
            in_source_fence and _CODE_LIKE.match(line) and not _LOG_LINE.search(line)
        )
        if not (defines or (_STATEMENT.match(line) and not _LOG_LINE.search(line))):
            continue
        if not (_CARET.match(after) or _DIAGNOSTIC.match(before)):
            definitions += bool(defines)
            statements += 1
            has_entry_point |= bool(_ENTRY_POINT.search(line))
    if has_entry_point or statements >= _PROGRAM_LINES:
        return {Supply.SOURCE, Supply.PROGRAM}
    return {Supply.SOURCE} if definitions else set()
