"""The files of one commit. A path from a report is only ever looked up in their listing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from bot.source.git import Git

MAX_FILE_BYTES = 3_000_000
"""GitHub's limit for CODEOWNERS. A larger source file is generated, and not read either."""


class Tree:
    def __init__(self, git: Git, commit: str) -> None:
        self.commit = commit
        self._git = git
        self._blobs: dict[str, str] = {}
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._texts: dict[str, str] = {}
        for entry in git.text("ls-tree", "-r", "-z", "--full-tree", commit).split("\0"):
            if entry.startswith("100"):  # Neither a link nor a submodule.
                details, _, path = entry.partition("\t")
                self._blobs[path] = details.rpartition(" ")[2]
                self._by_stem[stem_of(path)].append(path)

    def __contains__(self, path: str) -> bool:
        return path in self._blobs

    def __len__(self) -> int:
        return len(self._blobs)

    def with_stem(self, name: str) -> list[str]:
        """The files that are called `name`, apart from their directory, extension and case."""
        return self._by_stem.get(stem_of(name), [])

    def text(self, path: str) -> str:
        """A file's text. Empty if it is missing or too large."""
        self.load([path])
        return self._texts.get(path, "")

    def load(self, paths: Iterable[str]) -> None:
        """Read many files at once, which is quicker than one by one."""
        wanted = sorted({path for path in paths if path in self and path not in self._texts})
        if not wanted:
            return
        self._texts |= dict.fromkeys(wanted, "")
        answers = self._ask("--batch-check=%(objectsize)", wanted).splitlines()
        sizes = {
            path: int(size)
            for path, size in zip(wanted, answers, strict=True)
            if size.isdigit() and int(size) <= MAX_FILE_BYTES
        }
        contents, start = self._ask("--batch=%(objectsize)", sizes), 0
        for path, size in sizes.items():
            start = contents.index(b"\n", start) + 1
            self._texts[path] = contents[start : start + size].decode("utf-8-sig", "replace")
            start += size + 1

    def search(self, words: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each line of a text file that holds one of the words, with its path."""
        if not words:
            return
        found = self._git.text(
            *("grep", "-z", "-I", "-w", "-F", "-f", "-", "--no-textconv", "--no-color"),
            *("--no-line-number", "--no-column", "--full-name", self.commit, "--"),
            stdin="\n".join(sorted(words)).encode(),
            success=(0, 1),
        )
        for row in found.split("\n"):
            path, _, line = row.removeprefix(f"{self.commit}:").partition("\0")
            if path in self:
                yield path, line

    def _ask(self, batch: str, paths: Iterable[str]) -> bytes:
        blobs = "".join(f"{self._blobs[path]}\n" for path in paths)
        return self._git.run("cat-file", batch, stdin=blobs.encode())


def stem_of(path: str) -> str:
    """What `PageCache.java`, `src/page_cache.rs` and the class `PageCache` have in common."""
    name = path.rpartition("/")[2].partition(".")[0]
    return name.replace("_", "").replace("-", "").casefold()
