"""`IssueFilter`, which picks some of a replay's issues by what the bot made of them."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

from bot.triage.assessment import Assessment
from bot.triage.thread import Thread
from bot.triage.wildcards import matching

_Values = Callable[[Thread, Assessment], Iterable[str | None]]

_QUALIFIERS: dict[str, _Values] = {
    "label": lambda _, said: (label.name for label in said.labels),
    "request": lambda _, said: (request.key for request in said.requests),
    "link": lambda _, said: (match.verdict for match in said.matches[:1]),
    "format": lambda _, said: [said.crash.format] if said.crash else [],
    "fault": lambda _, said: [said.crash.fault] if said.crash else [],
    "number": lambda thread, _: [str(thread.number)],
}


class FilterError(ValueError):
    """A filter that cannot be read."""


class IssueFilter:
    """Terms that must all hold: `QUALIFIER:GLOB,...`, or a word of the title or the crash."""

    def __init__(self, texts: Sequence[str] = ()) -> None:
        self.text = " ".join(texts)
        try:
            self._terms = [_term(word) for word in shlex.split(self.text)]
        except ValueError as error:
            raise FilterError(str(error).lower()) from None

    def accepts(self, thread: Thread, assessment: Assessment) -> bool:
        return all(matching(globs, values(thread, assessment)) for values, globs in self._terms)


def _term(word: str) -> tuple[_Values, tuple[str, ...]]:
    qualifier, _, value = word.partition(":")
    if word.startswith("#") and word[1:].isdecimal():
        return _QUALIFIERS["number"], (word[1:],)
    if not (qualifier.isalpha() and value) or value.startswith((":", " ")):
        return _words, (f"*{word}*",)
    if qualifier.lower() not in _QUALIFIERS:
        near = get_close_matches(qualifier.lower(), _QUALIFIERS, n=1)
        hint = f"did you mean `{near[0]}:`?" if near else f"use {', '.join(_QUALIFIERS)}"
        raise FilterError(f"unknown qualifier `{qualifier}:`; {hint}")
    return _QUALIFIERS[qualifier.lower()], tuple(value.split(","))


def _words(thread: Thread, assessment: Assessment) -> Iterable[str | None]:
    crash = assessment.crash
    if crash is None:
        return [thread.title]
    return [thread.title, crash.kind, crash.message, *(f.function for f in crash.meaningful_frames)]
