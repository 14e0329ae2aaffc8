"""What matching keeps of a report: a few comparable strings, and bags of terms."""

import json
import struct
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from bot.crash.model import Crash, Fault, Fingerprint
from bot.crash.patterns import Pattern
from bot.crash.secrets import mask
from bot.triage.matching import traits
from bot.triage.matching.messages import Message
from bot.triage.matching.offsets import of_known_builds, offset_terms
from bot.triage.matching.words import term, terms_in, word_terms

PROFILE_VERSION = 4
"""The version of stored profiles. Raise it when a report would get another, to rebuild them.

That takes a while, so `Profile.from_bytes` must go on reading what earlier releases wrote.
"""

EVERY_CRASH = 0
"""A term that all crashes hold, so its count is their number."""

_MESSAGE_START = 6
_IDENTITY_FRAMES = 3
_TEXT_CHARACTERS = 20_000
_TEXT_TERMS = 200
_FIELD_TERMS = 30
_OPENING_TERMS = 40
_VERSION = Pattern(r"\b\d+(?:\.\d+){2,}")


class Bags(NamedTuple):
    """A report's terms, by where they come from."""

    title: Sequence[int]
    message: Sequence[int]
    top: Sequence[int]
    """The words in the names of the top frames."""
    text: Sequence[int]
    """The words of the whole report in their order, those above included."""
    areas: Sequence[int]
    """The namespaces, directories and facts that predict a label."""
    keys: Sequence[int]
    """Whole frames, the phase, the signature, the identity, the offsets and the message's start."""
    versions: Sequence[int] = ()
    """The version numbers in the text, whatever they are of."""

    @property
    def opening(self) -> Sequence[int]:
        """The first words, in which a reporter says what happened."""
        return self.text[:_OPENING_TERMS]


@dataclass(frozen=True, slots=True)
class Profile:
    fault: str
    kind: str
    frames: Sequence[str]
    """The innermost meaningful functions, each once."""
    recursive: bool
    """The stack ran out, and `frames` is the cycle that filled it."""
    message: str
    """The first words of `said`, without its variable parts, for finding and ranking."""
    file: str
    phase: str
    bags: Bags
    said: Message
    """Empty in a profile that an earlier release stored."""
    line: int
    fingerprints: Sequence[Fingerprint] = ()
    """Those whose build is known."""

    @property
    def identity_term(self) -> int:
        """The term for the fault, the top frames and the whole message, or else the offsets."""
        if self.fingerprints and not self.frames:
            return offset_terms(self.fingerprints)[-1]
        return _identity_term(self.fault, self.frames, self.said)

    @property
    def message_term(self) -> int:
        """The term for the start of the message. No crash holds that of an empty one."""
        return _message_term(self.message)

    @property
    def terms(self) -> frozenset[int]:
        return frozenset(chain([EVERY_CRASH], self.bags.text, self.bags.areas, self.bags.keys))

    @property
    def label_terms(self) -> frozenset[int]:
        return frozenset(chain([EVERY_CRASH], self.bags.areas, self.bags.title))

    def to_bytes(self) -> bytes:
        """The stored form: a line of JSON, then the terms packed, which decodes quickly."""
        head = [self.fault, self.kind, self.frames, self.recursive, self.message, self.file]
        head += [self.phase, [len(bag) for bag in self.bags], self.said, self.line]
        head += [astuple(each) for each in self.fingerprints]
        terms = list(chain(*self.bags))
        return json.dumps(head).encode() + b"\n" + struct.pack(f"<{len(terms)}i", *terms)

    @staticmethod
    @lru_cache(maxsize=1024)
    def from_bytes(data: bytes) -> "Profile":
        head, _, packed = data.partition(b"\n")
        fault, kind, frames, recursive, message, file, phase, sizes, *added = json.loads(
            head.decode()
        )
        said, line, *stacks = added or ((), 0)
        fingerprints = tuple(
            Fingerprint(tuple(map(tuple, places)), *rest) for places, *rest in stacks
        )
        terms = struct.unpack(f"<{len(packed) // 4}i", packed)
        bags, start = [], 0
        for size in sizes:
            bags.append(terms[start : start + size])
            start += size
        return Profile(
            fault,
            kind,
            frames,
            recursive,
            message,
            file,
            phase,
            Bags(*bags),
            Message(*said),
            line,
            fingerprints,
        )


def profile_of(title: str, body: str, crash: Crash) -> Profile:
    title, body = mask(title), mask(body)
    cycle = traits.cycle(crash)
    frames = cycle or traits.functions(crash)
    phase, message = traits.phase(crash), traits.message(crash)
    fault, said = Fault.STACK_OVERFLOW if cycle else crash.fault, Message.of(crash)
    failure = f"{crash.kind} {said.text if said.is_finding else crash.message or said.text}"
    fields = [word_terms(text, _FIELD_TERMS) for text in (title, failure, " ".join(frames[:3]))]
    in_body = word_terms(body[:_TEXT_CHARACTERS], _TEXT_TERMS)
    text = tuple(dict.fromkeys(chain(fields[0], in_body, *fields[1:])))
    numbers = (found[0] for found in _VERSION.finditer(body[:_TEXT_CHARACTERS]))
    versions = terms_in("version", islice(numbers, _FIELD_TERMS))
    areas = terms_in("area", traits.areas(crash))
    keys = (*terms_in("frame", frames), term("phase", phase), term("signature", crash.signature))
    fingerprints = of_known_builds(crash.fingerprints)
    keys += (_identity_term(fault, frames, said), *offset_terms(fingerprints))
    if message:
        keys += (_message_term(message),)
    return Profile(
        fault=fault,
        kind=crash.kind,
        frames=frames,
        recursive=bool(cycle),
        message=message,
        file=traits.file(crash),
        phase=phase,
        bags=Bags._make([*fields, text, areas, keys, versions]),
        said=said,
        line=traits.line(crash),
        fingerprints=fingerprints,
    )


def _identity_term(fault: str, frames: Sequence[str], said: Message) -> int:
    return term("identity", " ".join([fault, *frames[:_IDENTITY_FRAMES], *said.words]))


def _message_term(message: str) -> int:
    return term("message", " ".join(message.split()[:_MESSAGE_START]))
