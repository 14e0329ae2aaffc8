"""`Question`: all of a report that bears on the source, which is its stacks and its revisions."""

import hashlib
from dataclasses import dataclass
from itertools import islice

from pydantic import TypeAdapter

from bot.crash.formats.toolkit.native import make_frame
from bot.crash.model import Crash, Fault, Frame
from bot.crash.patterns import Pattern, encode
from bot.triage.config import Config
from bot.triage.thread import Thread
from bot.triage.versions import find_version, last_good_version

SOURCE, FIX = "source", "fix"
"""The names of the extras. The question about a fix is when its issue was closed."""
CRASHED = "crashed"
"""The name of the stack that `Crash.other_stacks` leaves out."""
MAX_FRAMES = 24
"""How many frames of each stack are looked up."""
_MAX_STACKS = 4
_MAX_NAMED = 8
_MAX_TEXT = 65_536
_MAX_WORDS = 1000
_CONTEXT = 60

_HASH = r"[0-9a-f]{7,40}"
_LINKED_HASH = rf"[`\[(]*(?:https?://\S+/)?({_HASH})\b[`\])]*(?:\(https?://\S+\))?"
_RANGE = Pattern(
    rf"(?i)\b(?:between|from) (?:commits? )?{_LINKED_HASH} (?:and|to) {_LINKED_HASH}"
    rf"|\b({_HASH})`?\.\.\.?`?({_HASH})\b"
)
_WORD = Pattern(rf"(?:\b|-g)({_HASH})\b")
_SENTENCE_END = Pattern(r"[.;!?]\s|,? (?:but|and|while) |, |\w\n[-*]? ?")
_WORKS = Pattern(r"(?i)\b(?:work(?:s|ed|ing)|fine|good|pass(?:es|ed)|ok(?:ay)?|no crash)\b")
_NEGATED = Pattern(r"(?i)(?:\bnot|n't|\bno longer|\bstopped|\bnever) (?:\w+ )?(?:work|pass|ok)")
_ASIDE = Pattern(
    r"(?i)\b(?:introduc|caus|relat|similar|fix|revert|see\b|since|after|before|build.?id)"
)
_NAMES_A_BUILD = Pattern(
    r"(?i)\b(?:commit|rev(?:ision)?|sha|hash|version|buil[dt]|head|main|master|trunk|git"
    r"|crash\w*|fail\w*|broken|bad|reproduc\w*)\b|\d\.\d"
)


@dataclass(frozen=True, slots=True)
class Question:
    fault: Fault
    stacks: dict[str, tuple[Frame, ...]]
    bad: tuple[str, ...] = ()
    """The hashes, and then the version, that may name what crashed. Only git can tell which do."""
    good: tuple[str, ...] = ()
    """Likewise for what did not crash."""
    system: str = ""
    """The operating system, which tells a function's ports apart."""

    def dump(self) -> str:
        return _QUESTION.dump_json(self, exclude_defaults=True).decode()

    @staticmethod
    def load(text: str) -> "Question":
        return _QUESTION.validate_json(text)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.dump().encode()).hexdigest()[:16]


_QUESTION = TypeAdapter(Question)


def question_of(thread: Thread, crash: Crash, config: Config, project: str) -> Question | None:
    """What to look up in the source. None if the config forbids it, or no frame has a name."""
    stacks = _stacks(crash)
    if not config.source or not any(f.function or f.file for s in stacks.values() for f in s):
        return None
    good, bad = _commits(f"{thread.title}\n\n{thread.body[:_MAX_TEXT]}")
    if _WORD.fullmatch(banner := crash.facts.get("commit", "")):  # It may be in an upload.
        bad.append(banner)
    for names, find in (bad, find_version), (good, last_good_version):
        del names[_MAX_NAMED:]
        if version := find(thread, crash, config, project):
            names.append(version.text)
    return Question(crash.fault, stacks, tuple(bad), tuple(good), crash.facts.get("os", ""))


def _stacks(crash: Crash) -> dict[str, tuple[Frame, ...]]:
    """Every stack by name. A failed check's own file and line stand in for a missing one."""
    origin = make_frame("", location=crash.facts.get("location", ""))
    stacks = {CRASHED: crash.frames or (origin,), **crash.other_stacks}
    return {
        name: tuple(map(_storable, frames[:MAX_FRAMES]))
        for name, frames in list(stacks.items())[:_MAX_STACKS]
    }


def _storable(frame: Frame) -> Frame:
    texts = frame.function, frame.file, frame.module
    function, file, module = (text and encode(text).decode() for text in texts)
    return Frame(function, file, frame.line, module, skipped=frame.skipped)


def _commits(text: str) -> tuple[list[str], list[str]]:
    """The hashes that a text calls good, and those that it says it ran or crashed on."""
    good, bad = [], []
    if span := _RANGE.search(text):
        good, bad = ([name.lower()] for name in filter(None, span.groups()))
    # A dump of registers or memory is full of words that look like hashes.
    words = (word for word in islice(_WORD.finditer(text), _MAX_WORDS) if len(word[1]) != 16)
    for word in islice(words, _MAX_WORDS // 10):
        before = text[max(0, word.start(1) - _CONTEXT) : word.start(1)]
        # A form's label is a paragraph of its own.
        clause = _SENTENCE_END.split(before.replace("\r", "").replace("\n\n", " "))[-1]
        if word[1] in good + bad or _ASIDE.search(clause):
            continue
        if _WORKS.search(clause) and not _NEGATED.search(clause):
            good.append(word[1])
        elif _NAMES_A_BUILD.search(clause) or _NEGATED.search(clause):
            bad.append(word[1])
    return good, bad
