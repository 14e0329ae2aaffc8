"""Keeps a bare clone of each repository, within a disk budget."""

import base64
import hashlib
import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from bot.source.git import Git, GitFailed, OutOfTime, SourceError, check_git
from bot.source.repository import Repository

MB = 1_000_000
FETCH_SECONDS = 1200.0
READ_SECONDS = 60.0
"""How long git may work on one report."""
KEEP_FREE = 200 * MB
"""What a fetch leaves free on the disk, which may hold the database too."""
TOO_LARGE_SECONDS = 24 * 3600
"""How long a repository that outgrew the budget or the time is not tried again."""
_LOCK_SECONDS = 3
_MAX_PACKS = 50
_REFSPECS = (
    "+HEAD:refs/remotes/origin/HEAD",
    "+refs/heads/*:refs/heads/*",
    "+refs/tags/*:refs/tags/*",
)
_REFUSALS = ("not found", "authentication failed", "could not read username", "error: 403")


class Unreachable(SourceError):
    """A fetch failed in a way that another try may cure."""


class Empty(SourceError):
    def __init__(self) -> None:
        super().__init__("the repository is empty")


class TooLarge(SourceError):
    """The repository does not fit the budget or the disk."""


@dataclass(frozen=True, slots=True)
class Remote:
    id: int
    url: str
    token: str = field(repr=False)
    size: int = 0
    """In bytes, by GitHub's estimate."""

    @property
    def settings(self) -> dict[str, str]:
        """Git's settings for reaching it. No redirect may take the token to another host."""
        basic = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        return {
            f"protocol.{'http' if self.url.startswith('http:') else 'https'}.allow": "always",
            "http.extraHeader": f"Authorization: Basic {basic}",
            "http.followRedirects": "false",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
        }


class Clones:
    """The clones in one directory, which several processes may share. `budget` is in bytes."""

    def __init__(self, directory: Path, budget: int) -> None:
        self.directory = directory.absolute()
        self.budget = budget
        self._is_closed = False

    def close(self) -> None:
        """Stop the commands that are running, so that the process can exit."""
        self._is_closed = True

    @contextmanager
    def fetched(self, remote: Remote) -> Iterator[Repository]:
        """The repository, brought up to date. No other job fetches or deletes it meanwhile."""
        check_git()
        self.check_size(remote)
        path = self._path(remote.id)
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._lock(remote.id).acquire(timeout=_LOCK_SECONDS):
                self._fetch(remote, path)
                yield Repository(Git(path, READ_SECONDS, self._check_open))
        except Timeout:
            raise Unreachable("another job is still fetching it") from None
        except OSError as error:
            raise SourceError(f"cannot write {self.directory}: {error.strerror}") from None

    def check_size(self, remote: Remote) -> None:
        """Raise `TooLarge` if the repository is known not to fit."""
        with suppress(OSError, ValueError):
            note = self._path(remote.id).with_suffix(".too-large")
            is_recent = time.time() - note.stat().st_mtime < TOO_LARGE_SECONDS
            if is_recent and int(note.read_text(encoding="ascii")) >= self.budget:
                raise self._too_large()
        if remote.size > self.budget:
            raise self._too_large()

    def check_access(self, remote: Remote) -> None:
        """Raise unless the token can fetch the repository and it has a commit. Writes nothing."""
        if not self._call(remote, "ls-remote", "--", remote.url, "HEAD"):
            raise Empty()

    def tags_digest(self, remote: Remote) -> str:
        """What changes when the repository's tags do. It needs no clone."""
        tags = self._call(remote, "ls-remote", "--tags", "--", remote.url)
        return hashlib.sha256(tags).hexdigest()[:16]

    def ids(self) -> set[int]:
        """The repositories of which anything is kept."""
        return {int(path.stem) for path in self.directory.glob("*.*") if path.stem.isdecimal()}

    def remove(self, repository_id: int) -> None:
        """Delete a clone, unless a job is using it."""
        path = self._path(repository_id)
        with suppress(Timeout), self._lock(repository_id).acquire(blocking=False):
            shutil.rmtree(path, ignore_errors=True)
            path.with_suffix(".too-large").unlink(missing_ok=True)

    def used(self) -> int:
        return sum(_size(self._path(each)) for each in self.ids())

    def _fetch(self, remote: Remote, path: Path) -> None:
        if not path.exists():
            room = shutil.disk_usage(self.directory).free + self.used() - KEEP_FREE
            if remote.size > room:
                raise TooLarge("the disk has no room for it")
        git = Git(path, FETCH_SECONDS, self._check_open)
        # We hold the lock, so these were left by a job that was killed.
        for leftover in (*path.glob("**/*.lock"), *path.glob("objects/pack/tmp_*")):
            leftover.unlink()
        try:
            git.run("init", "--quiet", "--bare", "--template=")
            git.run("symbolic-ref", "HEAD", "refs/remotes/origin/HEAD")
            before = git.run("for-each-ref")
            options = "--quiet", "--prune", "--keep", "--no-write-fetch-head", "--no-tags"
            self._call(remote, "fetch", *options, "--", remote.url, *_REFSPECS, is_fetch=True)
            if git.run("for-each-ref") != before:
                self._tidy(git)
                self._make_room(remote.id)
        except SourceError as error:
            if isinstance(error, OutOfTime):
                self._note_too_large(remote.id)
            # Unless only the network failed, it is damaged or no longer ours to keep.
            if not isinstance(error, Unreachable):
                shutil.rmtree(path, ignore_errors=True)
            if isinstance(error, GitFailed):
                raise Unreachable(str(error)) from None
            raise
        path.touch()

    def _call(self, remote: Remote, *arguments: str, is_fetch: bool = False) -> bytes:
        """Run a command that calls the server. A fetch is stopped if it does not fit."""

        def watch() -> None:
            self._check_open()
            if is_fetch:
                self._make_room(remote.id)

        seconds = FETCH_SECONDS if is_fetch else READ_SECONDS
        try:
            return Git(self._path(remote.id), seconds, watch, remote.settings).run(*arguments)
        except GitFailed as error:
            raise _explained(error) from None

    def _check_open(self) -> None:
        if self._is_closed:
            raise Unreachable("the worker is stopping")

    def _tidy(self, git: Git) -> None:
        if len(list(git.directory.glob("objects/pack/*.pack"))) > _MAX_PACKS:
            git.run("repack", "-d", "-q", "--geometric=2")
        # It makes blame about three times as quick.
        with suppress(OutOfTime):
            git.run("commit-graph", "write", "--reachable", "--changed-paths", "--split")

    def _make_room(self, repository_id: int) -> None:
        """Delete the least recently used other clones until all fit, or raise `TooLarge`."""
        path = self._path(repository_id)
        if _size(path) > self.budget:
            self._note_too_large(repository_id)
            raise self._too_large()
        for other in sorted(self.ids() - {repository_id}, key=self._last_use):
            if self._fits():
                return
            self.remove(other)
        if shutil.disk_usage(self.directory).free < KEEP_FREE:
            raise TooLarge("the disk is nearly full")
        if not self._fits():
            raise Unreachable("clones that are in use fill the disk budget")

    def _note_too_large(self, repository_id: int) -> None:
        note = self._path(repository_id).with_suffix(".too-large")
        note.write_text(str(self.budget), encoding="ascii")

    def _fits(self) -> bool:
        return self.used() <= self.budget and shutil.disk_usage(self.directory).free >= KEEP_FREE

    def _last_use(self, repository_id: int) -> float:
        with suppress(OSError):
            return self._path(repository_id).stat().st_mtime
        return math.inf

    def _too_large(self) -> TooLarge:
        limits = f"{self.budget // MB} MB and {FETCH_SECONDS // 60:.0f} minutes"
        return TooLarge(f"it cannot be cloned within {limits}")

    def _path(self, repository_id: int) -> Path:
        return self.directory / f"{repository_id}.git"

    def _lock(self, repository_id: int) -> FileLock:
        return FileLock(self.directory / "locks" / str(repository_id))


def _explained(error: GitFailed) -> SourceError:
    reason = str(error).lower()
    if "couldn't find remote ref head" in reason:
        return Empty()
    if any(refusal in reason for refusal in _REFUSALS):
        return SourceError("GitHub refuses to serve its contents")
    return Unreachable(str(error)) if "unable to access" in reason else error


def _size(directory: Path) -> int:
    total = 0
    with suppress(OSError):
        for path in directory.rglob("*"):
            with suppress(OSError):  # Git renames files as it works.
                total += path.stat().st_size
    return total
