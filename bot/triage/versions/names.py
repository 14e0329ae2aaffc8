"""The names by which reports call a project."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from bot.triage.versions.words import PARTS, SELF, words_of

_TOOLCHAINS = (
    "llvm clang clang++ clang-cl clangd flang lld lldb mlir",
    "gcc g++ gfortran",
    "rust rustc",
    "go golang",
    "cpython python",
    "node nodejs node.js",
    "dotnet .net coreclr",
    "jdk openjdk",
    "swift swiftc",
    "neovim nvim",
)
"""Projects whose programs share one version under several names."""
_AFFIXES = SELF | PARTS | {"android", "ios", "issues", "src", "rs", "js", "py", "cpp"}
_MAX_WORDS = 5


@dataclass(frozen=True, slots=True)
class Names:
    """A project's names, each in lower case and without separators. Empty if it is unknown."""

    spellings: frozenset[str]

    def __bool__(self) -> bool:
        return bool(self.spellings)

    def ending(self, words: Sequence[str]) -> int:
        """How many of the last words spell one of the names: 0 if none do."""
        lengths = range(min(len(words), _MAX_WORDS), 0, -1)
        return next((n for n in lengths if _joined(words[-n:]) in self.spellings), 0)

    def occur_in(self, words: Sequence[str]) -> bool:
        return len(self.removed_from(words)) < len(words)

    def removed_from(self, words: Sequence[str]) -> list[str]:
        """The words without those that spell a name."""
        left, kept = list(words), []
        while left:
            if length := self.ending(left):
                del left[-length:]
            else:
                kept.append(left.pop())
        return kept[::-1]


@lru_cache(maxsize=256)
def names_of(repository: str, *others: str) -> Names:
    """The names of the project in `owner/name`, which is also known by `others`."""
    owner, _, name = repository.rpartition("/")
    words = words_of(name.replace(".", " ").replace("-", " "))
    distinctive = [word for word in words if word not in _AFFIXES]
    # The owner names the project only in the likes of dotnet/runtime: python/mypy is not Python.
    if not distinctive:
        words = distinctive = [
            word for word in words_of(owner.replace("-", " ")) if word not in _AFFIXES
        ]
    spellings = {_joined(words), _joined(distinctive), *(_joined([each]) for each in others)} - {""}
    spellings |= {each.removeprefix("lib") for each in spellings if len(each) > 5}
    spellings |= {f"lib{each}" for each in spellings}
    for toolchain in _TOOLCHAINS:
        aliases = {_joined([alias]) for alias in toolchain.split()}
        if aliases & spellings:
            spellings |= aliases
    return Names(frozenset(spellings))


def _joined(words: Sequence[str]) -> str:
    joined = "".join(words).replace("-", "")
    return joined[:1] + joined[1:].replace(".", "")
