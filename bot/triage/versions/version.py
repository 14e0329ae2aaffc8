"""`Version`, and the spellings of one that projects use in tags and banners."""

from dataclasses import dataclass, field
from functools import lru_cache

from packaging.version import Version as Pep440

from bot.crash.patterns import Pattern

_MAX_LENGTH = 100
_STAGES = {
    **dict.fromkeys(("dev", "devel", "development", "git", "svn", "init", "master", "main"), "dev"),
    **dict.fromkeys(("nightly", "snapshot", "canary", "insider", "insiders", "next", "ea"), "dev"),
    **dict.fromkeys(("alpha", "a", "milestone", "m"), "a"),
    **dict.fromkeys(("beta", "b", "preview", "pre", "prerelease"), "b"),
    **dict.fromkeys(("rc", "cr"), "rc"),
    **dict.fromkeys(("post", "patch", "hotfix"), "post"),
}
"""Each word for a stage of a release, with the stage of PEP 440 that sorts in its place."""
_DOTTED = Pattern(
    r"(?:[a-z@][\w@/-]*?[-_/@]|[a-z]+|)v?\.?"
    r"(?P<release>\d{1,9}(?:\.\d{1,9}){1,4}(?:_\d{1,4})?|\d{1,4}(?:_\d{1,4}){1,3})(?P<suffix>\S*)"
)
_UNDOTTED = Pattern(r"(?:v|[a-z][a-z-]*-)?(?P<release>\d{1,4})(?P<suffix>(?:[-+.][a-z]\S*)?)")
_LETTERED = Pattern(r"(?:ndk-)?r(?P<release>\d{1,3})(?P<letter>[a-z]?)(?P<suffix>(?:-\S+)?)")
_STAGE = Pattern(r"[-._~+]?(?P<word>[a-z]+)(?:[-._]?(?P<number>\d{1,14})\b)?")
_COMMITS_AFTER_TAG = Pattern(r"-(?P<count>\d{1,6})-g[0-9a-f]{6,40}\b")


@dataclass(frozen=True, order=True, slots=True)
class Version:
    """A version of the project. Two spellings of one, such as 4.2 and v4.2.0, are equal."""

    _order: Pep440 = field(repr=False)
    text: str = field(compare=False)
    """How to show and store it: letters, digits and `.-_~+`, without a tag's prefix."""
    line: tuple[int, ...] = field(compare=False)
    """Its release line, which later patch releases share: (4, 2) for 4.2.1."""

    @property
    def release(self) -> tuple[int, ...]:
        """Its numbers, as many as were written: (4, 2) for 4.2-rc1."""
        return self._order.release

    @property
    def is_prerelease(self) -> bool:
        return self._order.is_prerelease

    def __str__(self) -> str:
        return self.text


def parse_version(text: str) -> Version | None:
    """The version that a word spells, such as `4.2.1`, `v4.3-rc1`, `go1.22.3` or `r26b`."""
    word = text.strip().lower()
    return _parse(word) if len(word) <= _MAX_LENGTH else None


@lru_cache(maxsize=4096)
def _parse(word: str) -> Version | None:
    if found := _LETTERED.fullmatch(word):
        major, letter = int(found["release"]), found["letter"]
        written, stage = _stage(found["suffix"])
        minor = ord(letter or "a") - ord("a")
        return Version(Pep440(f"{major}.{minor}{stage}"), f"r{major}{letter}{written}", (major,))
    found = _DOTTED.fullmatch(word) or _UNDOTTED.fullmatch(word)
    if not found or found["suffix"].startswith((".x", ".*")) or found["suffix"][:1].isdigit():
        return None
    release = found["release"] if "." in found["release"] else found["release"].replace("_", ".")
    written, stage = _stage(found["suffix"])
    order = Pep440(release.replace("_", ".") + stage)
    return Version(order, release + written, (order.major, order.minor))


def _stage(suffix: str) -> tuple[str, str]:
    """The part of a suffix that bears on the order: as written, and in PEP 440.

    The rest names a build or a package, as in `-stable`, `+a1b2c3` and `-1ubuntu2`.
    """
    if len(suffix) == 1 and "a" <= suffix <= "z":
        return suffix, f".post{ord(suffix) - ord('a') + 1}"  # As in OpenSSL 1.1.1w and tmux 3.3a.
    if found := _COMMITS_AFTER_TAG.match(suffix):
        return found[0], f".post{found['count']}"
    found = _STAGE.match(suffix)
    if not found or found["word"] not in _STAGES:
        return "", ""
    is_abbreviated = len(found["word"]) == 1
    if is_abbreviated and (suffix[0] == "+" or not 0 < len(found["number"]) <= 2):
        return "", ""  # The start of a commit's hash, or a build's number.
    return found[0], f".{_STAGES[found['word']]}{found['number'] or 0}"
