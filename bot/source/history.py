"""Reads which commits last changed the lines of the stacks' functions."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.crash.patterns import Pattern
from bot.source.functions import Extent
from bot.source.git import Git, GitFailed, OutOfTime
from bot.source.repository import Commit, time_of
from bot.source.tree import Tree
from bot.triage.comment.escape import shorten

IGNORED_REVISIONS = ".git-blame-ignore-revs"
MAX_BYTES = 200_000_000
"""How much of one file's past blame may read: 400 revisions of half a megabyte take a second."""
_SMALL_FILE = 50_000
_HASH_LINE = Pattern(r"(?m)^\s*([0-9a-fA-F]{40})\b")


def blame(
    git: Git, tree: Tree, functions: Sequence[tuple[str, Extent | None]], since: str | None
) -> dict[str, dict[int, Commit]]:
    """For each path, the last commit to each line of its functions.

    Changes of white space and moved lines are passed over. Left out are the lines from before the
    commit `since` or `MAX_BYTES`, those of the first commit, and files that take too long.
    """
    paths = list(dict.fromkeys(path for path, extent in functions if extent))
    span = f"{since}..{tree.commit}" if since else tree.commit
    with _ignored(tree) as ignored, ThreadPoolExecutor(os.cpu_count()) as threads:

        def of_file(path: str) -> dict[int, Commit]:
            extents = {extent for its_path, extent in functions if its_path == path and extent}
            ranges = sorted({f"-L{each.first},{each.last}" for each in extents})
            options = "--incremental", "-w", "-M", "--no-textconv", "--encoding=UTF-8", *ignored
            try:
                limit = _age_limit(git, span, path, len(tree.text(path)))
                report = git.text("blame", *options, *limit, *ranges, span, "--", path)
            except (GitFailed, OutOfTime):
                return {}
            return dict(_lines(iter(report.split("\n"))))

        return dict(zip(paths, threads.map(of_file, paths), strict=True))


def _age_limit(git: Git, span: str, path: str, size: int) -> list[str]:
    """The option, if one is needed, that keeps the blame of a large and busy file within bounds."""
    if size < _SMALL_FILE:
        return []
    skipped = f"--skip={MAX_BYTES // size}"
    oldest = git.text("rev-list", "--timestamp", "-1", skipped, span, "--", path).split()
    return [f"--max-age={oldest[0]}"] if oldest else []


@contextmanager
def _ignored(tree: Tree) -> Iterator[Sequence[str]]:
    """The options that pass over the project's ignored revisions. Git would stop at a bad line."""
    hashes = _HASH_LINE.findall(tree.text(IGNORED_REVISIONS))
    with TemporaryDirectory() as folder:
        path = Path(folder, "ignored")
        path.write_text("".join(f"{each}\n" for each in hashes), encoding="ascii")
        yield "--no-ignore-revs-file", f"--ignore-revs-file={path}"


def _lines(report: Iterator[str]) -> Iterable[tuple[int, Commit]]:
    """Read `git blame --incremental`, which describes a commit only where it first appears."""
    details: dict[str, dict[str, str]] = {}
    for header in filter(None, report):
        commit, _, first, count = header.split()
        known = details.setdefault(commit, {})
        for row in report:
            key, _, value = row.partition(" ")
            known[key] = value
            if key == "filename":
                break
        if "boundary" not in known:
            found = Commit(commit, time_of(known["committer-time"]), shorten(known["summary"], 120))
            yield from ((line, found) for line in range(int(first), int(first) + int(count)))
