"""Facts that do not depend on the format: runtime, compiler, version, system, architecture."""

from collections.abc import Mapping, Sequence
from itertools import islice

from bot.crash.datafiles import read_table
from bot.crash.model import Frame
from bot.crash.patterns import Pattern, PatternSet
from bot.crash.plumbing import Globs

FACT_KEYS = (
    "access", "address", "arch", "assertion", "attachment", "author", "commit", "compiler",
    "compiling", "component", "exception", "exit_code", "files_failed", "full_log", "location",
    "module", "os", "page_offsets", "pass", "pipeline", "runtime", "runtime_fault", "signal",
    "sizes", "stage", "target", "thread", "tool", "verifier", "version", "vm_state",
    "vm_state_meaning",
)  # fmt: skip
"""Every key that a crash's facts may have. A config that tests any other is refused."""

_COMPONENTS, _COMPILERS = read_table("components"), read_table("compilers")
_COMPONENT_FRAMES = Globs(f"{field}={glob}" for _, _, field, glob in _COMPONENTS)
_COMPILER_FRAMES = Globs(glob for _, glob in _COMPILERS)


def locate(frames: Sequence[Frame]) -> dict[str, str]:
    """The facts `runtime` and `component`, where the innermost blamed frame shows them."""
    frame = next((frame for frame in frames if frame.function and not frame.skipped), None)
    if frame is None:
        return {}
    file = (frame.file or "").replace("\\", "/")
    row = _COMPONENT_FRAMES.first(f"name={frame.function}\nfile=/{file}\nmodule={frame.module}")
    if row is None:
        return {}
    runtime, component, _, _ = _COMPONENTS[row]
    return {key: value for key, value in (("runtime", runtime), ("component", component)) if value}


def compiler_in(frames: Sequence[Frame]) -> dict[str, str]:
    """The facts `compiler` and `tool`, where any frame shows them."""
    row = _COMPILER_FRAMES.first("\n".join(frame.function or "" for frame in frames))
    tool = "-" if row is None else _COMPILERS[row][0]
    if tool == "-":
        return {}
    return {"compiler": "yes"} if tool == "?" else {"compiler": "yes", "tool": tool}


# A bare "Windows" may be where the bug does not happen, so only these contexts count:
# a labelled field, a platform tuple, or a path that only one system has.
_FIELD = r"(?im:^[-*#> ]*(?:os|operating system|platform|system|host|arch(?:itecture)?)\b[\w /]*\W*"
_CLUES = (
    ("os", "Android", rf"{_FIELD}android)|/system/lib(?:64)?/lib|/apex/com\.android"),
    (
        "os",
        "Linux",
        rf"{_FIELD}(?:linux|ubuntu|debian|fedora|centos|rhel|alpine|arch linux))"
        r"|/lib/\w+-linux-(?:gnu|musl)|\blib(?:c|pthread)\.so\.\d|\blinux[/_](?:amd64|386|arm)"
        r"|host: \w+-unknown-linux",
    ),
    (
        "os",
        "macOS",
        rf"{_FIELD}(?:mac ?os|os ?x))|\bdarwin[/_](?:amd64|386|arm64)|host: \w+-apple-darwin",
    ),
    (
        "os",
        "Windows",
        rf"{_FIELD}(?:microsoft )?win(?:dows|1[01]))|\bwindows[/_](?:amd64|386|arm64)"
        r"|(?i:\b(?:ntdll|kernel32|kernelbase)(?:\.dll|!))|host: \w+-pc-windows",
    ),
    ("os", "FreeBSD", rf"{_FIELD}freebsd)|\bfreebsd[/_](?:amd64|386|arm)"),
    ("arch", "x86-64", rf"{_FIELD}.*\b(?:x86[_-]64|amd64|x64))|/lib/x86_64-|[a-z][/_]amd64\b"),
    ("arch", "arm64", rf"{_FIELD}.*\b(?:aarch64|arm64))|/lib/aarch64-|(?:linux|darwin)[/_]arm64"),
    ("arch", "x86", rf"{_FIELD}.*\bi[36]86)|/lib/i386-|(?:linux|darwin|windows)[/_]386\b"),
)
_CLUE_SET = PatternSet([source for _, _, source in _CLUES])
_VERSION = Pattern(
    r"(?im)^[-*# ]*(?:(?:app|affected|program|release) )?version[*: \t]*\s*[`*]*v?"
    r"(\d+\.\d+[\w.+-]*\w|\d+\.\d+)"
)
_MAX_COMMITS = 50
_HASH = r"[0-9a-f]{7,40}"
# Only where a program states its build. People also name commits that they bisected or linked.
_COMMIT = Pattern(
    r"(?m)(?:\b(?:[Vv]ersion\b|rustc |ruby )[^\n(\[]{0,40}?\d\.\d[\w.+~-]*"
    rf" [(\[](?:\S+ (?:revision )?|revision |commit:? |\+\+\d+\+)?({_HASH})(?:[)\]]| \d{{4}}-|-1~)"
    rf"|\bv\d+\.\d[\w.]*[a-z](?:\.| \[)({_HASH})\b"
    rf"|\b(?:v|[Vv]ersion:? )\d+\.\d[\w.-]*-\d+-g({_HASH})\b"
    rf"|\bversion devel (?:\+|go[\d.]+-)({_HASH})\b"
    r"|^[-*# ]*(?i:(?:git[ _-])?(?:commit(?:[ _-](?:hash|id|sha))?|revision|sha1?))"
    rf"\** ?[:=][*`\s]*({_HASH})`?\s*$)"
)
_ARCH_SPELLINGS = {
    "x86_64": "x86-64", "amd64": "x86-64", "x64": "x86-64", "i386": "x86", "i686": "x86",
    "aarch64": "arm64", "arm-64": "arm64",
}  # fmt: skip


_SYSTEMS = {
    "Windows": r"\bwin(?:dows)? ?(?:1[01]|[78]|server)\b|\bon windows\b|\w\.(?:exe|dll)\b",
    "macOS": r"\b(?:mac ?os|os ?x|macbook|on (?:a |my )?mac)\b",
    "Linux": r"\b(?:linux|ubuntu|debian|fedora|centos|opensuse|manjaro|nixos|gentoo|wsl2?)\b",
    "Android": r"\bandroid\b",
    "iOS": r"\b(?:ios|ipados|iphone|ipad)\b",
}
_SYSTEM_SET = PatternSet([f"(?i){source}" for source in _SYSTEMS.values()])
_CLAUSE = Pattern(r"(?:[^\n.,;!?()]|\.\w)+")
_BUT = Pattern(r"(?i) (?:but|while|whereas|although|unlike) ")
_IS_SPARED = Pattern(r"(?i)\b(?:works?|worked|working|fine|ok|okay|not|never|no)\b|n't\b")


def system_named_in(prose: str) -> dict[str, str]:
    """The fact `os`, where a report's sentences name one system, leaving out those it works on."""
    clauses = _CLAUSE.findall(_BUT.sub(", ", prose))
    named = _SYSTEM_SET.matching("\n".join(each for each in clauses if not _IS_SPARED.search(each)))
    return {"os": list(_SYSTEMS)[named[0]]} if len(named) == 1 else {}


def commit_in(text: str) -> dict[str, str]:
    """The fact `commit`, where the text says what one build was made from."""
    hashes = {"".join(found.groups()) for found in islice(_COMMIT.finditer(text), _MAX_COMMITS)}
    hashes = {each for each in hashes if not each.isdecimal() and not each.isalpha()}
    longest = max(hashes, key=len, default="")
    return {"commit": longest} if longest and all(map(longest.startswith, hashes)) else {}


def with_environment(facts: Mapping[str, str], text: str) -> dict[str, str]:
    """A trace's facts, with `os`, `arch` and `version` from the text where its clues agree."""
    values: dict[str, set[str]] = {"version": set(_VERSION.findall(text))}
    for index in _CLUE_SET.matching(text):
        key, value, _ = _CLUES[index]
        values.setdefault(key, set()).add(value)
    merged = {key: found.pop() for key, found in values.items() if len(found) == 1} | dict(facts)
    if arch := merged.get("arch", "").lower():
        merged["arch"] = _ARCH_SPELLINGS.get(arch, arch)
    return merged
