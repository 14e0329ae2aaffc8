"""Turn what follows a command into issue numbers, label names and request keys."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

from bot.crash.patterns import Pattern
from bot.triage.commands.syntax import Command, Verb

_ISSUE = Pattern(
    r"(?i)(?:of\s+)?[<`]?"
    r"(?:https?://[^/\s]+/(?P<url>[\w.-]+/[\w.-]+)/(?:issues|pull)/"
    r"|(?P<short>[\w.-]+/[\w.-]+)#|#|gh-)?"
    r"(?P<number>[1-9]\d{0,8})(?:[/?#]\S*)?[>`]?[.,:;!]?(?:\s|$)"
)
_QUOTES = "\"'`\u201c\u201d "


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
    if verb is Verb.DUPLICATE or (verb is Verb.NOT_DUPLICATE and _mentions_issue(text)):
        return (Command(verb, str(_issue_number(text, vocabulary.repository))),)
    if verb in {Verb.LABEL, Verb.UNLABEL}:
        return tuple(Command(verb, name) for name in _names(text, vocabulary.labels, "label"))
    if verb in {Verb.NEED, Verb.PROVIDED}:
        return tuple(Command(verb, key) for key in _items(text, vocabulary.requests))
    return (Command(verb),)


def _mentions_issue(text: str) -> bool:
    """A bare `/not-duplicate` may go on in words, but a garbled number must not count as none."""
    return any(character.isdigit() or character == "#" for character in text)


def _issue_number(text: str, repository: str | None) -> int:
    reference = _ISSUE.match(text)
    if not reference:
        raise Refusal("no issue")
    named = reference["url"] or reference["short"]
    if named and repository and named.casefold() != repository.casefold():
        raise Refusal("other repository")
    return int(reference["number"])


def _items(text: str, keys: Collection[str]) -> list[str]:
    """Keys hold no spaces, so words may follow one: `/provided dotnet-dump by email`."""
    try:
        return _names(text, keys, "item")
    except Refusal:
        return _names("".join(text.split()[:1]), keys, "item")


def _names(text: str, known: Collection[str], kind: str) -> list[str]:
    """One name, which may hold spaces and commas, or else a list of names."""
    if not text.strip(_QUOTES):
        raise Refusal(f"no {kind}")
    spellings = {name.casefold(): name for name in known}
    if exact := spellings.get(text.casefold()):
        return [exact]
    listed = _unquoted(text.split(","))
    for names in (_unquoted([text]), listed, _unquoted(text.split())):
        if names and all(name.casefold() in spellings for name in names):
            return [spellings[name.casefold()] for name in names]
    unknown = next((name for name in listed if name.casefold() not in spellings), text)
    nearest = get_close_matches(unknown.casefold(), spellings, n=1, cutoff=0.7)
    raise Refusal(f"unknown {kind}", unknown, spellings[nearest[0]] if nearest else "")


def _unquoted(names: list[str]) -> list[str]:
    return [name.strip(_QUOTES) for name in names if name.strip(_QUOTES)]
