"""A git repository's commits and tags. Names reach git on its input, and only hashes as options."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from bot.crash.patterns import Pattern
from bot.source.git import Git, GitFailed, SourceError
from bot.triage.versions import Version, parse_version

_PREFIX = Pattern(r"^\D*")


@dataclass(frozen=True, slots=True)
class Commit:
    hash: str
    date: datetime
    """When it was committed, which is nearer to when it shipped than its author's date is."""
    subject: str


class Repository:
    """A clone, bare or not. Only what is committed is read."""

    def __init__(self, git: Git) -> None:
        self.git = git

    @classmethod
    def open(cls, path: Path, seconds: float) -> Self:
        """The clone at `path`, to be read within `seconds`. Raises `SourceError` if none is."""
        inner = path / ".git"
        git = Git((inner if inner.exists() else path).absolute(), seconds)
        try:
            git.run("rev-parse", "--git-dir")
        except GitFailed:
            raise SourceError("not the top of a git repository") from None
        return cls(git)

    def renewed(self, seconds: float) -> "Repository":
        """The same clone, with `seconds` for one more task."""
        return Repository(Git(self.git.directory, seconds, self.git.watch))

    def is_whole(self) -> bool:
        """Whether it has all its history and all its files, as a CI job's checkout may not."""
        is_partial = self.git.run("config", "--get-regexp", r"\.promisor$", success=(0, 1))
        return not is_partial and self.git.run("rev-parse", "--is-shallow-repository") != b"true\n"

    def resolve(self, *names: str) -> list[str | None]:
        """The hash of the commit that each name gives. None for an unknown or ambiguous one."""
        asked = "".join(f"{name if name.isprintable() else ''}^{{commit}}\n" for name in names)
        answers = self.git.text("cat-file", "--batch-check=%(objectname)", stdin=asked.encode())
        return [None if " " in answer else answer for answer in answers.splitlines()]

    def commits(self, hashes: Sequence[str]) -> list[Commit]:
        if not hashes:
            return []
        listing = self.git.text(
            *("rev-list", "--no-walk=unsorted", "--format=%ct %s", "--encoding=UTF-8", "--stdin"),
            stdin="\n".join(hashes).encode(),
        ).split("\n")
        found = []
        for header, details in zip(listing[::2], listing[1::2], strict=False):
            seconds, _, subject = details.partition(" ")
            found.append(Commit(header.split()[1], time_of(seconds), subject))
        return found

    def last_before(self, commit: str, time: datetime) -> str | None:
        """Where a branch that is now at `commit` stood at an earlier time."""
        before = f"--min-age={max(0, int(time.timestamp()))}"
        return (
            self.git.text("rev-list", "-1", "--first-parent", before, commit, "--").strip() or None
        )

    def is_ancestor(self, older: str, newer: str) -> bool:
        return not self.git.run("rev-list", "-1", older, f"^{newer}", "--")

    def cherry_picks(self, commit: str) -> list[str]:
        """The released copies of a commit, or of the last one that it merges.

        A copy names its original, or else has the same author, author's date and subject.
        """
        merged = self.resolve(f"{commit}^2")[0] or commit
        listing = "rev-list", "--format=%at %ae %s", "--encoding=UTF-8"
        authorship = self.git.text(*listing, "-1", merged, "--").split("\n")[1]
        tagged = "--tags", f"--max-age={authorship.split()[0]}", f"^{commit}"
        rows = self.git.text(*listing, *tagged, "--").split("\n")
        pairs = zip(rows[::2], rows[1::2], strict=False)
        notes = (f"--grep=cherry picked from commit {each}" for each in (commit, merged))
        naming = self.git.text("rev-list", *notes, *tagged, "--").split()
        return [*naming, *(header.split()[1] for header, its in pairs if its == authorship)]

    @cached_property
    def releases(self) -> dict[Version, str]:
        """The tag of each version."""
        return _by_version(self._tags())

    def releases_with(self, commits: Iterable[str]) -> dict[Version, str]:
        """The releases that contain any of the commits."""
        tags = set(self._tags(*(f"--contains={commit}" for commit in commits)))
        return {version: tag for version, tag in self.releases.items() if tag in tags}

    def _tags(self, *filters: str) -> list[str]:
        listing = self.git.text(
            "for-each-ref", "--format=%(refname:strip=2)", *filters, "refs/tags"
        )
        return listing.splitlines()


def time_of(seconds: str) -> datetime:
    """The time of a commit, whose author may have set it to anything."""
    return datetime.fromtimestamp(min(int(seconds) if seconds.isdigit() else 0, 2**33), UTC)


def _by_version(tags: Sequence[str]) -> dict[Version, str]:
    """The project's own releases: tags with no prefix or the commonest. Others are its parts'."""
    prefixes = {
        tag: _PREFIX.findall(tag)[0].removesuffix("v") for tag in tags if parse_version(tag)
    }
    own = {"", *(prefix for prefix, _ in Counter(prefixes.values()).most_common(1))}
    found: dict[Version, str] = {}
    for tag in sorted(prefixes, key=lambda tag: (len(tag), tag)):
        if prefixes[tag] in own and (version := parse_version(tag)):
            found.setdefault(version, tag)
    return found
