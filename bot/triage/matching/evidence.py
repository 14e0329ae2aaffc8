"""What two crashes have in common that a person can check. No score makes up for its absence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, lru_cache

from bot.crash.datafiles import read_lines
from bot.crash.model import Fault
from bot.triage import wildcards
from bot.triage.matching.doubts import compare_messages, doubt
from bot.triage.matching.messages import Likeness
from bot.triage.matching.offsets import overlap
from bot.triage.matching.quoting import code, listed
from bot.triage.matching.rarity import Rarity
from bot.triage.matching.reports import Candidate, Subject
from bot.triage.matching.words import DATA_DIR, telling_words, term, word_terms

_FRAMES = 3
_EXACT_FRAMES = 8
_EXACT_FRAMES_WITH_MESSAGE = 5
_FEW_CRASHES = 3


class Strength(IntEnum):
    NONE = 0
    HINT = 1
    """Something worth showing only if the rest of the two reports agrees."""
    CLUE = 2
    """Something narrow, which different bugs can still share."""
    STRONG = 3
    """The same fault in the same place."""


@dataclass(frozen=True, slots=True)
class Evidence:
    strength: Strength
    reason: str
    is_exact: bool = False
    """Whether it is strong, and the traces agree in all that both show."""
    messages_differ: bool = False
    is_of_offsets: bool = False


def evidence(subject: Subject, candidate: Candidate, rarity: Rarity) -> Evidence:
    """The strongest evidence that two reports are of the same crash."""
    pair = _Pair(subject, candidate, rarity)
    found = max(pair.evidence(), key=lambda each: each.strength, default=None) or pair.resemblance()
    if found.strength is Strength.STRONG and (against := doubt(subject, candidate)):
        found = replace(found, strength=Strength.CLUE, reason=f"{found.reason}, but {against}")
    is_exact = found.strength is Strength.STRONG and (found.is_of_offsets or pair.is_exact())
    return replace(found, is_exact=is_exact, messages_differ=pair.messages is Likeness.DIFFERENT)


class _Pair:
    def __init__(self, subject: Subject, candidate: Candidate, rarity: Rarity) -> None:
        self._subject, self._candidate, self._rarity = subject, candidate, rarity
        self._ours, self._theirs = subject.profile, candidate.profile
        self._our_frames = _without_helpers(self._ours.frames)
        self._their_frames = _without_helpers(self._theirs.frames)
        self._shared = _shared_top(self._our_frames, self._their_frames)
        self.messages = compare_messages(self._ours, self._theirs)
        self._is_same_message = self.messages in (Likeness.SAME, Likeness.OTHER_VALUES)

    def evidence(self) -> Iterator[Evidence]:
        """What the crashes share, each at least a hint. Of two equals, the clearer is first."""
        ours, shared = self._ours, self._shared
        offsets = overlap(ours.fingerprints, self._theirs.fingerprints)
        if offsets and (offsets.is_decisive or len(offsets.places) > 1):
            strength = Strength.STRONG if offsets.is_decisive else Strength.CLUE
            yield Evidence(strength, str(offsets), is_of_offsets=True)
        if ours.said.is_finding and self._is_same_message:
            yield Evidence(Strength.STRONG, self._said())
        if self._is_same_place():
            what = "recursion through" if ours.recursive else _plural("top frame", shared)
            yield Evidence(Strength.STRONG, f"same {what} {listed(shared)}")
            return
        if self._is_same_message and ours.said.is_distinctive:
            yield self._message()
        if shared:
            strength = self._by_rarity(term("frame", shared[-1]))
            other = ", but another message" if self.messages is Likeness.DIFFERENT else ""
            yield Evidence(strength, f"same {_plural('top frame', shared)} {listed(shared)}{other}")
        if ours.phase and ours.phase == self._theirs.phase:
            what = "" if ours.phase.startswith("vmState") else "pass, "
            strength = self._by_rarity(term("phase", ours.phase))
            yield Evidence(strength, f"same {what}{code(ours.phase)}")

    def is_exact(self) -> bool:
        """Whether the traces agree in all that both show, and show enough."""
        ours, theirs = self._ours, self._theirs
        if (ours.said.text or theirs.said.text) and not self._is_same_message:
            return False
        # A pasted stack that lacks its exception's name does not say what went wrong.
        if Fault.EXCEPTION in (ours.kind, theirs.kind):
            return False
        depth = _EXACT_FRAMES_WITH_MESSAGE if ours.said.is_distinctive else _EXACT_FRAMES
        pairs = zip(self._our_frames[:depth], self._their_frames, strict=False)
        if any(one != other for one, other in pairs):
            return False
        fewer, more = sorted((len(ours.frames), len(theirs.frames)))
        if more > 1:
            return fewer > 1 and bool(self._shared)
        # Neither shows a caller. After a fix, a check that fails on another line often has another.
        is_unfixed_check = ours.said.is_distinctive and not self._candidate.closed_at
        return ours.line == theirs.line or is_unfixed_check

    def _is_same_place(self) -> bool:
        ours, theirs = self._our_frames, self._their_frames
        if self._ours.recursive or self._theirs.recursive:
            return bool(ours) and ours == theirs
        # A short stack may have been cut off, but a lone frame vouches only for its like.
        needed = 1 if ours == theirs else max(2, min(_FRAMES, len(ours), len(theirs)))
        return len(self._shared) >= needed

    def _said(self) -> str:
        said = self._ours.said
        what = "assertion" if said.is_condition else "finding" if said.is_finding else "message"
        values = "" if self.messages is Likeness.SAME else " (with other values)"
        return f"same {what} {code(said.text)}{values}"

    def _message(self) -> Evidence:
        said, file = self._said(), self._ours.file
        if self._shared:
            said += f" in {listed(self._shared[:1])}"
            # A failed check is most often its caller's mistake.
            callers = self._our_frames[1:3], self._their_frames[1:3]
            if all(callers) and set(callers[0]).isdisjoint(callers[1]):
                return Evidence(Strength.CLUE, f"{said}, but from another caller")
            return Evidence(Strength.STRONG, said)
        if self._our_frames and self._their_frames:
            return Evidence(Strength.HINT, f"{said}, from another function")
        if file and file == self._theirs.file:
            return Evidence(Strength.STRONG, f"{said} in {code(file)}")
        return Evidence(Strength.HINT, said)

    def resemblance(self) -> Evidence:
        """What is left to say when the crashes themselves share nothing."""
        frames = [name for name in self._our_frames[:5] if name in self._their_frames[:5]]
        theirs = set(telling_words(self._candidate.title))
        words = [word for word in telling_words(self._subject.thread.title) if word in theirs]
        words = [word for word in words if self._is_uncommon(word)]
        if len(words) > 1:
            return Evidence(Strength.HINT, f"both titles mention {listed(words)}")
        if frames:
            return Evidence(Strength.NONE, f"both stacks pass through {listed(frames)}")
        return Evidence(Strength.NONE, "nothing specific in common")

    def _is_uncommon(self, word: str) -> bool:
        """Whether few crashes hold a word, unlike the names of the project and its tools."""
        counts = (self._rarity.counts.get(each, 0) for each in word_terms(word, 1))
        return sum(counts) <= max(_FEW_CRASHES, self._rarity.crashes / 25)

    def _by_rarity(self, shared_term: int) -> Strength:
        is_rare = self._rarity.counts.get(shared_term, 0) <= _FEW_CRASHES
        return Strength.CLUE if is_rare else Strength.HINT


def _shared_top(ours: list[str], theirs: list[str]) -> list[str]:
    """The frames that both stacks start with. One may lack a frame that was inlined."""
    shared: list[str] = []
    skipped = False
    while ours and theirs and len(shared) < _FRAMES:
        if ours[0] == theirs[0]:
            shared.append(ours[0])
            ours, theirs = ours[1:], theirs[1:]
        elif shared and not skipped and (ours[1:2] == theirs[:1] or theirs[1:2] == ours[:1]):
            skipped = True
            ours, theirs = (ours[1:], theirs) if ours[1:2] == theirs[:1] else (ours, theirs[1:])
        else:
            break
    return shared


def _without_helpers(frames: Sequence[str]) -> list[str]:
    return [name for name in frames if not _is_helper(name)]


@lru_cache(maxsize=4096)
def _is_helper(function: str) -> bool:
    name = function.rpartition("::")[2].rpartition(".")[2].replace("_", "")
    return wildcards.matching(_helpers(), [name]) is not None


@cache
def _helpers() -> tuple[str, ...]:
    return tuple(read_lines(DATA_DIR / "helpers.txt"))


def _plural(noun: str, items: Sequence[str]) -> str:
    return f"{noun}s" if len(items) > 1 else noun
