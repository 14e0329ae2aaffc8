"""What matching keeps of a report: a few comparable strings, and bags of hashed terms."""

import json
import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from bot.crash.model import Crash

PROFILE_VERSION = 1
"""Raise it whenever a report would get another profile, so that stored ones are rebuilt."""

EVERY_CRASH = 0
"""A term that all crashes hold, so its count is their number."""

_SEPARATORS = bytes(c if c > 127 or chr(c).isalnum() or c == 95 else 32 for c in range(256))


def words(text: str) -> list[str]:
    return text.lower().encode(errors="replace").translate(_SEPARATORS).decode().split()


def term(space: str, text: str) -> int:
    return zlib.crc32(f"{space}:{text}".encode(errors="replace")) >> 1


@dataclass(frozen=True, slots=True)
class Profile:
    fault: str
    frames: Sequence[str]
    bags: Mapping[str, Sequence[int]]

    @property
    def terms(self) -> frozenset[int]:
        return frozenset(chain([EVERY_CRASH], *self.bags.values()))

    @property
    def areas(self) -> Sequence[int]:
        return ()

    def to_bytes(self) -> bytes:
        sizes = {name: len(bag) for name, bag in self.bags.items()}
        terms = list(chain(*self.bags.values()))
        head = json.dumps([self.fault, self.frames, sizes]).encode()
        return head + b"\n" + struct.pack(f"<{len(terms)}i", *terms)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Profile":
        head, _, packed = data.partition(b"\n")
        fault, frames, sizes = json.loads(head)
        terms = iter(struct.unpack(f"<{len(packed) // 4}i", packed))
        return cls(fault, frames, {name: tuple(islice(terms, n)) for name, n in sizes.items()})


def profile_of(title: str, body: str, crash: Crash) -> Profile:
    frames = list(dict.fromkeys(frame.function or "" for frame in crash.meaningful_frames))[:16]
    bags = {
        "frames": _bag("frame", frames),
        "message": _bag("word", words(crash.message or "")),
        "text": _bag("word", words(f"{title} {body[:4000]}")),
    }
    return Profile(crash.fault, frames, bags)


def _bag(space: str, texts: Iterable[str]) -> tuple[int, ...]:
    return tuple(term(space, text) for text in islice(dict.fromkeys(texts), 150))
