"""Which of a repository's files a frame's path or namespace may mean, and which are borrowed."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from bot.crash.patterns import Pattern
from bot.source.tree import Tree, stem_of

MAX_CANDIDATES = 6

_INSTALLED = Pattern(
    r"(?:^|/)(?:(?:site|dist)-packages|node_modules|pkg/mod|\.cargo/(?:registry|git)|gems|rustc"
    r"|usr/(?:local/)?(?:include|go)|lib/python[\d.]+|sysdeps|libsanitizer|_deps|\.conan2?)/"
)
_VENDORED = Pattern(
    r"(?i)(?:^|/)(?:_?vendor(?:ed)?|(?:third|3rd)[-_]?party|extern(?:als?)?|_?deps|node_modules"
    r"|godeps|bundled|subprojects|pods)/"
)
_GENERATED_PATH = Pattern(
    r"(?i)(?:^|/)generated/|[._](?:pb|pb2|generated|gen|g|designer|tab|yy|min)\.\w+$"
)
_GENERATED_TEXT = Pattern(r"(?i)@generated|(?:auto\w*[- ]?|code )generated|generated.*do not edit")
_TEST = Pattern(
    r"(?i)(?:^|/)(?:tests?|testing|testsuite|fuzz\w*|unit)/|(?:^|/)test[-_]|_test\.\w+$"
)
_SOURCE = Pattern(
    r"\.(?:[ch](?:c|h|pp|xx|\+\+)?|inl|inc|ipp|tcc|cu|mm?|go|rs|pyx?|java|kt|scala|cs|fs|swift"
    r"|[cm]?[jt]sx?|rb|php|lua|dart|zig|nim|cr|jl|exs?|erl|ml|hs|[rRd]|f90)$"
)
_SYSTEM = Pattern(
    r"(?i)(?:^|[/_.-])(?:(?P<linux>linux|android)|(?P<windows>windows|win32|win)"
    r"|(?P<apple>darwin|macos|osx|ios)|(?P<bsd>(?:free|net|open)bsd))(?:$|[/_. -])"
)


class Candidate(NamedTuple):
    path: str
    shared: int
    """How many names at its end, the file's own among them, the frame's path has too."""
    is_whole: bool
    """Whether one path is the end of the other, so that no directory disagrees."""


def by_path(tree: Tree, printed: str, namespaces: Sequence[str]) -> list[Candidate]:
    """The files with the printed file's name, the best match first."""
    printed = printed.replace("\\", "/")
    names = _directories_and_name(printed)
    installed, found = _INSTALLED.search(printed), []
    for path in tree.with_stem(names[-1]) if names else ():
        ours = path.casefold().removesuffix(".in").split("/")
        if "." not in names[-1]:  # A script loses its extension when it is installed.
            ours[-1] = ours[-1].partition(".")[0]
        pairs = zip(reversed(names), reversed(ours), strict=False)
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        # An installed package is this project only if its directory has the same name too.
        needed = min(2, printed[installed.end() :].count("/") + 1) if installed else 1
        if shared >= needed:
            found.append(Candidate(path, shared, shared == min(len(names), len(ours))))
    found.sort(key=lambda each: (-each.shared, *preference(each.path, namespaces)))
    return found[:MAX_CANDIDATES]


def by_namespace(tree: Tree, namespaces: Sequence[str]) -> list[str]:
    """The files that are named after a function's class or module."""
    named = {path for name in namespaces[-2:] for path in tree.with_stem(name) if is_source(path)}
    return sorted(named, key=lambda path: preference(path, namespaces))[:MAX_CANDIDATES]


def preference(path: str, namespaces: Sequence[str]) -> tuple[int, bool, int, str]:
    """A sort key: first the file that lies where the namespaces say, then the project's own."""
    shared = set(map(stem_of, path.split("/"))).intersection(map(stem_of, namespaces))
    return -len(shared), is_vendored(path) or is_test(path), path.count("/"), path


def is_for_another_system(path: str, system: str) -> bool:
    """Whether a path names an operating system, and the crash was on a different one."""
    ours, its = _SYSTEM.search(system), {each.first_name() for each in _SYSTEM.finditer(path)}
    return bool(ours and its and ours.first_name() not in its)


def is_source(path: str) -> bool:
    return _SOURCE.find(path) >= 0


def is_test(path: str) -> bool:
    return _TEST.find(path) >= 0


def is_vendored(path: str) -> bool:
    return _VENDORED.find(path) >= 0


def is_generated(path: str, text: str) -> bool:
    return _GENERATED_PATH.find(path) >= 0 or _GENERATED_TEXT.find(text[:1000]) >= 0


def _directories_and_name(printed: str) -> list[str]:
    """A path's parts, without `.` and `..`, and without the version in Go's `module@v1.2.3`."""
    names: list[str] = []
    for name in printed.casefold().split("/"):
        if name == "..":
            del names[-1:]
        elif name not in ("", "."):
            names.append(name.partition("@v")[0])
    return names
