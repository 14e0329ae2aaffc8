"""`Cache`: a folder of files with a limit on its size. Those used longest ago make way."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

_SCRATCH = "scratch-"
_ABANDONED_AFTER = 24 * 3600


class Cache:
    """Several processes may share the folder, since a file appears whole and never changes."""

    def __init__(self, folder: Path, size: int) -> None:
        self.folder, self._size = folder, size

    def path(self, scope: str, key: str, suffix: str) -> Path:
        """Where the file of this key is kept. A scope is a folder that can be dropped whole."""
        digest = sha256(key.encode(errors="surrogateescape")).hexdigest()[:40]
        return self.folder / scope / f"{digest}.{suffix}"

    def has(self, path: Path) -> bool:
        """Whether a file is there, which counts as a use of it."""
        try:
            os.utime(path)
        except FileNotFoundError:
            return False
        return True

    @contextlib.contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """A file to write, in a folder of its own. It becomes `path` unless something is raised."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(prefix=_SCRATCH, dir=self.folder) as scratch:
            draft = Path(scratch, "draft")
            yield draft
            draft.replace(path)

    def trim(self) -> None:
        """Remove files until the rest fit, and whatever a killed process left half written."""
        files = []
        for scope in self.folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):  # Another process is trimming too.
                if not scope.name.startswith(_SCRATCH):
                    files += [(path.stat(), path) for path in scope.glob("*")]
                elif scope.stat().st_mtime < time.time() - _ABANDONED_AFTER:
                    shutil.rmtree(scope)
        excess = sum(status.st_size for status, _ in files) - self._size
        # Lists of an archive's contents are tiny, and spare its download, so they go last.
        files.sort(key=lambda file: (file[1].suffix == ".json", file[0].st_mtime))
        for status, path in files:
            if excess > 0:
                path.unlink(missing_ok=True)
                excess -= status.st_size

    def scopes(self) -> list[str]:
        return [path.name for path in self.folder.glob("*")]

    def drop(self, scope: str) -> None:
        shutil.rmtree(self.folder / scope, ignore_errors=True)
