"""Takes the debug files out of a zip or tar archive, or a compressed file, one at a time."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from bot.symbols import Unusable
from bot.symbols.limits import MB

MAX_MEMBERS = 100_000
HEAD = 512
"""How many bytes tell what a file is."""
ERRORS = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError)
"""What a damaged archive raises."""

_DEBUG_MAGIC = (
    b"\x7fELF", b"Microsoft C/C++ MSF 7.00", b"MZ", b"MODULE ",
    b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe",  # Mach-O: 64, 32 and universal
)  # fmt: skip
_ZIP_MAGIC = b"PK\x03\x04"
_DECOMPRESSORS: dict[bytes, Callable[[Path], IO[bytes]]] = {
    b"\x1f\x8b": gzip.open,  # type: ignore[dict-item]
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
}


def is_archive(head: bytes) -> bool:
    return head.startswith((_ZIP_MAGIC, *_DECOMPRESSORS)) or head[257:262] == b"ustar"


def is_debug_file(head: bytes) -> bool:
    """Whether a file begins like a program, a library or the debug file of one."""
    return head.startswith(_DEBUG_MAGIC)


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD)


def unpack(archive: Path, target: Path, limit_mb: int, only: str | None = None) -> Iterator[str]:
    """Write each debug file to `target` in turn, and yield its name. Names are never paths."""
    budget = limit_mb * MB
    for count, (name, size, open_member) in enumerate(_members(archive)):
        if size > budget or count >= MAX_MEMBERS:
            raise _too_large(limit_mb)
        if only is not None and name != only:
            continue
        with open_member() as member:
            if not is_debug_file(chunk := member.read(HEAD)):
                budget -= size
                continue
            # A reader may still have the last file mapped into memory.
            target.unlink(missing_ok=True)
            with target.open("wb") as file:
                while chunk:
                    budget -= file.write(chunk)
                    if budget < 0:
                        raise _too_large(limit_mb)
                    chunk = member.read(MB)
        yield name


def _too_large(limit_mb: int) -> Unusable:
    return Unusable(f"it unpacks to more than {limit_mb} MB or {MAX_MEMBERS:,} files")


def _members(archive: Path) -> Iterator[tuple[str, int, Callable[[], IO[bytes]]]]:
    """Each file's name, the size that the archive claims for it, and how to read it."""
    head = head_of(archive)
    if head.startswith(_ZIP_MAGIC):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                yield entry.filename, entry.file_size, partial(zipped.open, entry)
    elif tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for info in tar:
                yield info.name, info.size, partial(_open_in_tar, tar, info)
    else:
        [decompress] = (each for magic, each in _DECOMPRESSORS.items() if head.startswith(magic))
        yield "", 0, partial(decompress, archive)


def _open_in_tar(tar: tarfile.TarFile, info: tarfile.TarInfo) -> IO[bytes]:
    return (info.isfile() and tar.extractfile(info)) or io.BytesIO()
