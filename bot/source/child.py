"""The look-up as a worker's child process runs it, where it cannot slow the triage of others."""

import os
from pathlib import Path

from bot.source.git import Git, SourceError
from bot.source.lookup import look_up
from bot.source.repository import Repository
from bot.triage.source.question import Question

_NICENESS = 19


def answer(directory: Path, question: str, seconds: float) -> str | SourceError:
    """The stored form of the `Source`, "" if it has no place, or why there is none."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS - os.nice(0))
    try:
        source = look_up(Repository(Git(directory, seconds)), Question.load(question))
    except SourceError as error:
        return error
    return source.dump() if source.places else ""
