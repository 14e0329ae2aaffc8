"""A crash's message, and how two of them compare: in their words, and in the values between."""

from enum import Enum, auto
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from bot.crash.model import MAX_TEXT, Crash, Fault
from bot.crash.patterns import Match, Pattern
from bot.triage.matching.words import telling_words

_LONGEST = 4 * MAX_TEXT
TOLD_BY_THE_TOOL = {Fault.SEGFAULT, Fault.MEMORY_ERROR, Fault.STACK_OVERFLOW}

_ERROR_CODE = r"(?i:code|errno|error|hresult|status|returned):? (?:0x[[:xdigit:]]{1,8}|-?\d+)\b"
_NUMBER = r"[[:xdigit:]]{8}(?:-[[:xdigit:]]{4,12}){4}|\d\w*|[a-f]+\d[0-9a-f]{5,}\b|t\d+\b"
_WORD = r"[\pL_][\pL\pN_]*"
_NAMING = (
    r"(?i:assembly|attribute|class|error|field|function|instruction|intrinsic|member|method|module"
    r"|name|named|opcode|operator|property|selector|symbol|type|variant):? "
)
_QUOTED = r"`[^`]*`|\"[^\"]*\"|\B'[^']*'\B|\x{2018}[^\x{2019}]*\x{2019}"
# Other dotted words may be names, such as `llvm.trap`.
_EXTENSION = (
    r"\w+:\d|(?:c|cc|cpp|cs|csv|dat|db|go|h|jpe?g|js|json|pdf|png|py|rs|txt|xml|ya?ml|zip)\b"
)
_PATH = rf"[^\s'\"`]*[/\\][^\s'\"`]*|[\w-]+\.(?:{_EXTENSION})"
_IN_TEXT = Pattern(
    rf"(?P<word>{_ERROR_CODE})|\b{_NAMING}(?:{_QUOTED})|(?P<quoted>{_QUOTED})"
    rf"|(?P<value>{_PATH}|{_NUMBER})|(?P<name>{_WORD}(?:\.{_WORD})*)"
)
_UNQUOTED = Pattern(rf"(?P<word>{_ERROR_CODE})|{_PATH}|{_NUMBER}|(?P<name>{_WORD}(?:\.{_WORD})*)")
# A condition is source code, so its operators, strings and limits all count.
_IN_CONDITION = Pattern(
    r"\(left: .*|\([^()]* vs\.? [^()]*\)|\S*/\S*/\S*"
    rf"|{_NUMBER}|(?P<word>(?:{_WORD}|\)) ?(?:[=!]=|[<>]=?) ?-?\d{{1,4}}\b|[(\[]\d[)\]]|{_WORD}"
    r"|[!<>=&|+*-])"
)
_IDENTIFIER = Pattern(r"[a-z][A-Z]|[[:alnum:]](?:_|::)[[:alpha:]]|\w\.[a-z]\w+\.[a-z]")
_SERIAL = Pattern(r"\d{4,}|_\d+\b")


class Message(NamedTuple):
    """What the program itself said, whole. It is empty where only the tool chose the words."""

    text: str = ""
    is_condition: bool = False
    is_finding: bool = False
    """Whether these are a verifier's words."""

    @classmethod
    def of(cls, crash: Crash) -> "Message":
        if finding := crash.facts.get("verifier"):
            return cls(_uncut(finding, crash), is_finding=True)
        if condition := crash.facts.get("assertion"):
            return cls(_uncut(condition, crash), is_condition=True)
        if crash.fault in TOLD_BY_THE_TOOL or not crash.format:
            return cls()
        return cls(_uncut(crash.message or "", crash))

    @property
    def words(self) -> tuple[str, ...]:
        """What stays the same for another input: no paths, numbers or quoted values."""
        return _words(self, keep_quoted=False)

    @property
    def is_distinctive(self) -> bool:
        return len(telling_words(" ".join(self.words))) > 1


class Likeness(Enum):
    SAME = auto()
    OTHER_VALUES = auto()
    UNKNOWN = auto()
    """One is missing, or was cut short before they could differ."""
    DIFFERENT = auto()


def likeness(ours: Message, theirs: Message, *, keep_quoted: bool = False) -> Likeness:
    """How two messages compare. With `keep_quoted`, quoted words are not mere values."""
    if not (ours.text and theirs.text):
        return Likeness.UNKNOWN
    if _squeezed(ours.text) == _squeezed(theirs.text):
        return Likeness.SAME
    shorter, longer = sorted((_words(each, keep_quoted) for each in (ours, theirs)), key=len)
    if shorter == longer:
        return Likeness.OTHER_VALUES
    # More words after a condition make another condition.
    is_cut = shorter == longer[: len(shorter)] and not ours.is_condition
    return Likeness.UNKNOWN if is_cut else Likeness.DIFFERENT


def identifiers(text: str) -> list[str]:
    """The words that can only be names from code: `glyph_count`, `evictAll`, `llvm.fma.f32`."""
    return [word for word in _unquoted_words(text) if _IDENTIFIER.search(word)]


def _uncut(text: str, crash: Crash) -> str:
    """The text with the rest of its line, if the parser kept only the start."""
    if len(text) >= MAX_TEXT and (start := crash.source.find(text)) >= 0:
        text += crash.source[start + len(text) : start + _LONGEST].partition("\n")[0]
    return " ".join(text.split())


def _squeezed(text: str) -> str:
    """Without the spacing and the full stop, which wrapping and pasting change."""
    return text.replace(" ", "").rstrip(".")


@lru_cache(maxsize=1024)
def _words(message: Message, keep_quoted: bool) -> tuple[str, ...]:
    if message.is_condition:
        found = (each["word"] for each in _IN_CONDITION.finditer(message.text))
        return tuple(word.replace(" ", "") for word in found if word)
    if keep_quoted:
        return tuple(_unquoted_words(message.text))
    return tuple(chain.from_iterable(map(_words_in, _IN_TEXT.finditer(message.text))))


def _words_in(found: Match) -> list[str]:
    if found["quoted"]:
        return identifiers(found[0])
    return [] if found["value"] else _unquoted_words(found[0])


def _unquoted_words(text: str) -> list[str]:
    if text.isalpha():
        return [text]
    found = (each["word"] or _SERIAL.sub("", each["name"]) for each in _UNQUOTED.finditer(text))
    return [word for word in found if word]
