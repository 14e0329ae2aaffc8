"""Turn what follows a command into issue numbers, label names and request keys."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from bot.crash.patterns import Pattern
from bot.triage.commands.syntax import Command, Verb

_ISSUE = Pattern(
    r"(?i)(?:(?:of|and|issue)\s+)*(?:\[[^\]]*\]\(|[<`(])?"
    r"(?:(?:https?://)?[^/\s]+/(?P<url>[\w.-]+/[\w.-]+)/(?:issues|pull)/"
    r"|(?P<short>[\w.-]+/[\w.-]+)#|#|gh-)?"
    r"(?P<number>[1-9]\d{0,8})(?:[/?#]\S*)?[>`)]?[.,:;!]?(?:\s+|$)"
)
_WORD = Pattern(r"[^\s,]+,?")
_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_PUNCTUATION = ".,;:!?"
_FILLERS = {"a", "an", "and", "please", "the", "thanks"}
_SPELLING = str.maketrans({" ": "", "\u2019": "'"})


class Refusal(Exception):
    """Why a command did not run. `reason` picks a passage of the reply's template."""

    def __init__(self, reason: str, subject: str | int = "", hint: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.subject = subject
        self.hint = hint


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """What arguments may name."""

    labels: Collection[str]
    requests: Collection[str]
    repository: str | None = None
    """If given, a link into any other is refused."""


def resolve(command: Command, vocabulary: Vocabulary) -> tuple[Command, ...]:
    """The command once for each thing that it names, spelled as the repository spells it."""
    verb, text = command
    if verb is Verb.DUPLICATE:
        return (Command(verb, _issues(text, vocabulary.repository)[0]),)
    if verb is Verb.NOT_DUPLICATE and _mentions_issue(text):
        return tuple(Command(verb, number) for number in _issues(text, vocabulary.repository))
    if verb in {Verb.LABEL, Verb.UNLABEL}:
        return tuple(Command(verb, name) for name in _names(text, vocabulary.labels, "label"))
    if verb in {Verb.NEED, Verb.PROVIDED}:
        return tuple(Command(verb, key) for key in _names(text, vocabulary.requests, "item"))
    return (Command(verb),)


def _mentions_issue(text: str) -> bool:
    """A bare `/not-duplicate` may go on in words, but a garbled number must not count as none."""
    return any(character.isdigit() or character == "#" for character in text)


def _issues(text: str, repository: str | None) -> list[str]:
    """The numbers of the issues that the text starts with. Words may follow them."""
    numbers: list[str] = []
    # After the first, a bare number may begin the remark: `#12, 3 frames differ`.
    while not (numbers and text[:1].isdigit()) and (reference := _ISSUE.match(text)):
        named = reference["url"] or reference["short"]
        if named and repository and named.casefold() != repository.casefold():
            raise Refusal("other repository")
        numbers.append(reference["number"])
        text = text[len(reference[0]) :]
    if not numbers:
        raise Refusal("no issue")
    return numbers


def _names(text: str, known: Collection[str], kind: str) -> list[str]:
    """The known names in a list. A name may hold spaces and commas, so the longest fit wins."""
    spellings = {_loose(name): name for name in known} | {name.casefold(): name for name in known}
    names: list[str] = []
    words = _WORD.findall(text)
    while words:
        name, length = _longest(words, spellings)
        if name:
            names.append(name)
        elif _bare(words[0]).casefold() not in {"", *_FILLERS}:
            # An item's key is one word, and a remark may follow: `/provided core-dump by email`.
            unknown = _bare(words[0] if kind == "item" else " ".join(words).partition(",")[0])
            hint = _nearest(unknown, known)
            if kind == "item" and names and not hint:
                break
            raise Refusal(f"unknown {kind}", unknown, hint)
        words = words[length:]
    if not names:
        raise Refusal(f"no {kind}")
    return names


def _longest(words: Sequence[str], spellings: dict[str, str]) -> tuple[str | None, int]:
    """The name that the words start with, if any, and how many of them to pass over."""
    for length in range(len(words), 0, -1):
        typed = " ".join(words[:length])
        for candidate in (typed, typed.rstrip(",").strip(_QUOTES), _bare(typed)):
            if name := spellings.get(candidate.casefold()) or spellings.get(_loose(candidate)):
                return name, length
    return None, 1


def _nearest(typed: str, known: Collection[str]) -> str:
    spellings = {name.casefold(): name for name in known}
    close = get_close_matches(typed.casefold(), spellings, n=1, cutoff=0.7)
    longer = [name for name in spellings if len(typed) > 3 and typed.casefold() in name]
    guesses = close or (longer if len(longer) == 1 else [])
    return spellings[guesses[0]] if guesses else ""


def _bare(typed: str) -> str:
    return typed.rstrip(_PUNCTUATION).strip(_QUOTES)


def _loose(name: str) -> str:
    return name.casefold().translate(_SPELLING)
