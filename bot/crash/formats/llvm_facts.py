"""What the lines around an LLVM stack say: tool, stage, pass, version and files."""

from collections.abc import Iterable
from string import ascii_lowercase

from bot.crash.formats.base import Trace
from bot.crash.formats.frames import base_name
from bot.crash.formats.scanning import facts_in
from bot.crash.patterns import Pattern
from bot.crash.symbols import demangle
from bot.crash.tables import read_table

_ENTRY = Pattern(r"(?m)^[1-9]\d?\. .+")
_PASS = Pattern(
    r"""Running pass ['"](?P<pass>.+?)['"]"""
    r"""(?: on (?:function ['"]@?"?(?P<compiling>[^'"]+))?|\.?$)"""
    r"""|While running pass #\d+ \w+ "(?P<swift_pass>[^"]+)\""""
)
_SUBJECT = Pattern(
    r"(?:parsing function body|instantiating function definition|Generating code for declaration)"
    r" '(.+)'"
)
_PROGRAMS = (
    Pattern(r'Program arguments: (?:"([^"]+)"|([A-Z]:\\.*?\.exe|\S*\w\S*))'),
    Pattern(r"(?m)^(\S+): error: .*command failed|^(\S+): \S+:\d+: .*Assertion"),
)
_TOOL = Pattern(
    r"(?P<lld>(?:^|\.)lld\b|wasm-ld)|(?P<clang>clang(?:\+\+|-cl)?(?:-[\d.]+)?$)"
    r"|(?P<swiftc>^swift(?:c|-frontend)?$)"
)
_LIBRARY = Pattern(r"(?i)^lib|\.(?:so|dll|dylib)\b|vdso")
_VERSION_SUFFIX = Pattern(r"-[\d.]+$")
_FACTS = (
    Pattern(r"(?:(?:clang|flang|flang-new|Swift) version|\bLLD) (?P<version>\d+(?:\.\d+)+)"),
    Pattern(r"Target: (?P<target>\w+(?:-[\w.]+){1,3})"),
    Pattern(r" -{1,2}(?:m?triple|target)[ =](?P<target>\w+(?:-[\w.]+){0,3})"),
    Pattern(r"(?m)^In function: (?P<compiling>\S+)"),
)
_NDK_RELEASE = Pattern(r"android-ndk-(r\d+[a-z]?)")
# Android Studio installs release 26b as ndk/26.1.N.
_NDK_DIRECTORY = Pattern(r"[/\\]ndk[/\\](\d\d)\.(\d)\.\d+")
_FILE = Pattern(r"(?m)note: diagnostic msg: (.*-[0-9a-f]{6}\.\w+)$")
_NOT_WRITTEN = Pattern(r"Error generating (?:preprocessed source|run script)")
_NOTE = Pattern(r"diagnostic msg|^\d+\.\s|^(?:Target|InstalledDir): |clang version")
_WRAPPERS = ("Pass Manager", "PassManager", "Pass Adaptor")


def is_note(line: str) -> bool:
    """Whether `line` is one that follows the frames of a report."""
    return _NOTE.search(line) is not None


def describe(trace: Trace, text: str) -> None:
    """Add to `trace` what the text of its report says."""
    entries = _ENTRY.findall(text)
    facts = _work_in_hand(entries) | facts_in(text, _FACTS) | {"compiler": "yes"}
    if "compiling" in facts:
        facts["compiling"] = demangle(facts["compiling"])
    if ndk := _ndk_release(text):
        facts["version"] = f"{facts['version']} (NDK {ndk})" if "version" in facts else f"NDK {ndk}"
    if tool := _tool(trace, text):
        facts["tool"] = tool
    if stage := _stage(trace, entries, facts):
        facts["stage"] = facts["component"] = stage
    if _NOT_WRITTEN.search(text):
        facts["files_failed"] = "yes"
    trace.facts |= facts
    trace.files = list(dict.fromkeys(_FILE.findall(text)))


def _ndk_release(text: str) -> str | None:
    """From the compiler's path, which is surer than what the reporter ticked in a form."""
    if found := _NDK_DIRECTORY.search(text):
        minor = int(found[2])
        return f"r{found[1]}{ascii_lowercase[minor] if minor else ''}"
    return found[1] if (found := _NDK_RELEASE.search(text)) else None


def _work_in_hand(entries: list[str]) -> dict[str, str]:
    """The innermost entry names the culprit; those above it are the pass managers that ran it."""
    for entry in reversed(entries):
        if found := _PASS.search(entry):
            name = found["pass"] or found["swift_pass"]
            # A name with `(` is a whole pipeline, and what follows `<` are parameters.
            if "(" in name.partition(" ")[0] or any(wrapper in name for wrapper in _WRAPPERS):
                return {}
            facts = {"pass": name.partition("<")[0], "compiling": found["compiling"]}
            return {key: value for key, value in facts.items() if value}
        if found := _SUBJECT.search(entry):
            return {"compiling": found[1]}
    return {}


def _tool(trace: Trace, text: str) -> str | None:
    programs = (found[1] or found[2] for named in _PROGRAMS for found in named.finditer(text))
    modules = dict.fromkeys(frame.module for frame in trace.frames if frame.module)
    executables = (module for module in modules if not _LIBRARY.search(module))
    if not (program := next(programs, None) or next(executables, None)):
        return None
    name = base_name(program).removesuffix(".exe")
    if found := _TOOL.search(name):
        return next(tool for tool, matched in found.groupdict().items() if matched)
    return None if name.startswith("<") else _VERSION_SUFFIX.sub("", name)


def _stage(trace: Trace, entries: list[str], facts: dict[str, str]) -> str | None:
    """The driver says "frontend command failed" for every stage, so that is no evidence."""
    names = (frame.function for frame in trace.frames if frame.function)
    by_tool = {words: stage for kind, words, stage in read_table("llvm-stages") if kind == "tool"}
    return (
        _first_stage("entry", reversed(entries))
        or _first_stage("frame", names)
        or ("backend" if (trace.message or "").startswith("Cannot select") else None)
        or by_tool.get(facts.get("tool", ""))
        or _first_stage("path", [trace.facts.get("location", "").replace("\\", "/")])
    )


def _first_stage(evidence: str, texts: Iterable[str]) -> str | None:
    rows = [(words, stage) for kind, words, stage in read_table("llvm-stages") if kind == evidence]
    return next((stage for text in texts for words, stage in rows if words in text), None)
