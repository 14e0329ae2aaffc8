"""Read the text files in an upload, which may be an archive. In memory, within limits."""

import codecs
import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

MB = 1024 * 1024
MAX_UNPACKED_BYTES = 100 * MB
MAX_TEXT_BYTES = 25 * MB
MAX_MEMBERS = 200

_SNIFF_BYTES = 8192
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_DAMAGED = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    OSError,
    ValueError,
    NotImplementedError,
)


@dataclass(frozen=True, slots=True)
class Download:
    """The text of an uploaded file or of one archive member, or why it was not read."""

    name: str
    text: str = ""
    problem: str | None = None
    transient: bool = False
    """Whether another try might read it."""


class _PastLimit(Exception):
    pass


def unpack(name: str, data: bytes) -> list[Download]:
    """The texts in `data`. Those read before a limit or damage stopped the reading are kept."""
    downloads: list[Download] = []
    try:
        for download in _Unpacker().read(name, data):
            downloads.append(download)
    except _PastLimit as limit:
        downloads.append(Download(name, problem=str(limit)))
    except _DAMAGED:
        downloads.append(Download(name, problem="the archive is damaged or of an unknown kind"))
    return downloads


class _Unpacker:
    """Goes by content, since people rename files to get them past GitHub's list of types."""

    def __init__(self) -> None:
        self._bytes = 0
        self._members = 0

    def read(self, name: str, data: bytes) -> Iterator[Download]:
        if data.startswith(b"PK\x03\x04"):
            yield from self._zip(name, data)
        elif not data.startswith(b"\x1f\x8b"):
            yield from self._text(name, io.BytesIO(data))
        elif gzip.GzipFile(fileobj=io.BytesIO(data)).read(262).endswith(b"ustar"):
            yield from self._tar(name, data)
        else:
            yield from self._text(name, gzip.GzipFile(fileobj=io.BytesIO(data)))

    def _zip(self, name: str, data: bytes) -> Iterator[Download]:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.infolist():
                if member.is_dir():
                    continue
                self._count_member()
                path = f"{name}/{member.filename}"
                if member.flag_bits & 1:
                    yield Download(path, problem="it is encrypted")
                elif member.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                    # zipfile does not bound what one read of bzip2 or LZMA data expands to.
                    yield Download(path, problem="it is not compressed with deflate")
                else:
                    with archive.open(member) as stream:
                        yield from self._text(path, stream)

    def _tar(self, name: str, data: bytes) -> Iterator[Download]:
        # A tar has no directory: skipping a member unpacks it too, so all of it counts.
        stream = _BoundedGzip(fileobj=io.BytesIO(data))
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                self._count_member()
                if member.isfile() and (content := archive.extractfile(member)):
                    yield from self._text(f"{name}/{member.name}", content)

    def _count_member(self) -> None:
        self._members += 1
        if self._members > MAX_MEMBERS:
            raise _PastLimit(f"only its first {MAX_MEMBERS} members were read")

    def _text(self, name: str, stream: IO[bytes] | gzip.GzipFile) -> Iterator[Download]:
        head = stream.read(_SNIFF_BYTES)
        if b"\0" in head and not head.startswith(_UTF16_MARKS):
            return
        data = head + stream.read(MAX_TEXT_BYTES + 1 - len(head))
        self._bytes += len(data)
        _check_unpacked(self._bytes)
        if len(data) > MAX_TEXT_BYTES:
            yield Download(name, problem=f"it holds more than {MAX_TEXT_BYTES // MB} MB of text")
        else:
            encoding = "utf-16" if head.startswith(_UTF16_MARKS) else "utf-8-sig"
            yield Download(name, data.decode(encoding, errors="replace"))


class _BoundedGzip(gzip.GzipFile):
    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        _check_unpacked(self.tell())
        return data


def _check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise _PastLimit(f"it unpacks to more than {MAX_UNPACKED_BYTES // MB} MB")
