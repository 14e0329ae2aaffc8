"""The head of the bot's comment: its marker, then a hidden note of what it has asked for.

The note lets a later run tick off a request that no longer applies, and notice an edit of the
first post, which GitHub does not date. It lives on GitHub so that a lost database loses nothing.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from bot.triage.thread import Comment, Thread

MARKER = "<!-- crashbot:triage -->"

_OPEN, _CLOSE = "<!-- crashbot:requests ", " -->"
_UNTICKED, _TICKED = "- [ ] **", "- [x] **"
"""How the template starts an open request, and what a click on its box makes of that."""
_TICKED_AT = "ticked-"


class Remembered(NamedTuple):
    state: str
    baseline: str


def write_head(requests: Mapping[str, Remembered]) -> str:
    if not requests:
        return MARKER
    entries = (":".join((key, *entry)).rstrip(":") for key, entry in requests.items())
    return f"{MARKER}\n{_OPEN}{' '.join(entries)}{_CLOSE}"


def read_note(thread: Thread) -> dict[str, Remembered]:
    ours = _our_comment(thread)
    line = "".join(ours.body.splitlines()[1:2]) if ours else ""
    if not line.startswith(_OPEN):
        return {}
    entries = (f"{entry}::".split(":") for entry in line[len(_OPEN) :].removesuffix(_CLOSE).split())
    return {key: Remembered(state, baseline) for key, state, baseline, *_ in entries}


def read_ticks(thread: Thread) -> dict[str, datetime]:
    """When people ticked requests' boxes in our comment, which takes write access."""
    note, ours = read_note(thread), _our_comment(thread)
    if ours is None:
        return {}
    stamps = {key: entry.baseline.partition(_TICKED_AT)[2] for key, entry in note.items()}
    ticks = {key: datetime.fromtimestamp(int(s), UTC) for key, s in stamps.items() if s.isdecimal()}
    # The note and the list have the open requests in the same order.
    asked = (key for key, entry in note.items() if entry.state == "open")
    boxes = (line for line in ours.body.splitlines() if line.startswith((_UNTICKED, _TICKED)))
    for key, box in zip(asked, boxes, strict=False):
        if box.startswith(_TICKED):
            ticks[key] = ours.updated_at
    return ticks


def tick_baseline(at: datetime) -> str:
    """Keeps a tick in the note once we have rewritten its line."""
    return f"{_TICKED_AT}{at.timestamp():.0f}"


def _our_comment(thread: Thread) -> Comment | None:
    return next((c for c in thread.comments if c.author.is_us and c.body.startswith(MARKER)), None)
