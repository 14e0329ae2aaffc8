"""The head of the bot's comment: its marker, then a hidden note of what it has asked for.

The note lets a later run tick off a request that no longer applies, and notice an edit of the
first post, which GitHub does not date. It lives on GitHub so that a lost database loses nothing.
"""

from collections.abc import Mapping
from typing import NamedTuple

from bot.triage.thread import Thread

MARKER = "<!-- crashbot:triage -->"

_OPEN, _CLOSE = "<!-- crashbot:requests ", " -->"


class Remembered(NamedTuple):
    state: str
    baseline: str


def write_head(requests: Mapping[str, Remembered]) -> str:
    if not requests:
        return MARKER
    entries = (":".join((key, *entry)).rstrip(":") for key, entry in requests.items())
    return f"{MARKER}\n{_OPEN}{' '.join(entries)}{_CLOSE}"


def read_note(thread: Thread) -> dict[str, Remembered]:
    ours = (c.body for c in thread.comments if c.author.is_us and c.body.startswith(MARKER))
    line = "".join(next(ours, "").splitlines()[1:2])
    if not line.startswith(_OPEN):
        return {}
    entries = (f"{entry}::".split(":") for entry in line[len(_OPEN) :].removesuffix(_CLOSE).split())
    return {key: Remembered(state, baseline) for key, state, baseline, *_ in entries}
