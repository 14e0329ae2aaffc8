"""Tell source code that someone pasted from the source lines that tools quote in their logs."""

from bot.crash.patterns import Pattern
from bot.triage.config.requests import Supply

# Anchored at the start of a line, so that `12 | fn main() {` and gdb's listings do not count.
# RE2 has no verbose mode, so the layout is stripped.
_DEFINITION = Pattern(
    r"""(?:
      \#\s*(?:include\s*[<"]|define\s+\w|pragma\s+\w) | \#!?\[\w+.*\]
    | template\s*<.*> | typedef\s.*; | using\s+[\w.:\s=<>]+; | use\s+\w+::.*; | extern\s+(?:crate\s|"C")
    | (?:(?:pub(?:\(\w+\))?|public|private|internal|static|final|abstract|sealed|unsafe|async|const|export)\s+)*
      (?: (?:class|struct|enum|union|trait|interface|protocol|extension|namespace|mod|module)\s+[\w.:@]+[^.]*[{;]
        | (?:class|struct|interface)\s+\w+(?:\s*:\s*\w+)?$
        | (?:fn|func|fun|function)\s+(?:\([^)]*\)\s*)?\w+\s*[<(\[] | impl\b.*\{ | macro_rules!
        | (?:let|var|const|static|type|auto)\s+(?:mut\s+)?\w+[^=]{0,60}=\s*\S.*[;{)\]]$ )
    | (?:[\w:<>,\[\]]+[\s*&]+){1,6}[\w:]+\s*\([^()]*\)\s*(?:const\s*|noexcept\s*|throws\s[\w.]+\s*)?\{
    | (?:void|int|long|char|bool|float|double|unsigned|auto|constexpr|static)\s[\w\s*&:<>]*\w\s*(?:\([^()]*\);?|[=\[].*;|;)$
    | package\s+(?:main|p)$ | def\s+\w+\(.*\).*:$ | import\s+[\w."]+;?$ | from\s+[\w.]+\s+import\s
    | (?:define|declare)\s.*@[\w."$]+\( | target\s+(?:triple|datalayout)\s*= | \w+\.func\s.*@ | module\s.*\{
    | (?i:end\s+(?:program|subroutine|module)\b) | \.(?:text|globl|section)\b
    )""".replace("\n", "").replace(" ", "")
)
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
    lines = [line.strip().replace("&lt;", "<").replace("&gt;", ">") for line in text.splitlines()]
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
