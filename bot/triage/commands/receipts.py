"""Records of which commands have run, and the hidden notes that carry them in our comments."""

import base64
import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from bot.triage.commands.syntax import Command, Role, Verb
from bot.triage.note import MARKER
from bot.triage.thread import Comment, Thread

REPLY_MARKER = "<!-- crashbot:reply -->"
RECEIPTS_ONLY = f"{MARKER}\nNoted."
"""Our comment, where it has nothing to say and is there only to hold receipts."""

_NOTE_START = "\n\n<!-- crashbot:receipts "
_NOTE_END = " -->"
NOTE_CAPACITY = 100
"""Keeps a note far below the size limit of a comment."""


@dataclass(frozen=True, slots=True)
class Receipt:
    """Says that a comment has been dealt with."""

    comment_id: int
    accepted: tuple[Command, ...]
    """What ran. It stands, whatever becomes of the comment's text or of its author's role."""
    digest: str
    """Of the comment's commands, so that one that was refused can be corrected by editing."""
    role: Role
    """The author's, at the time."""
    at: datetime
    """When the commands were written."""


def dump_receipts(receipts: Iterable[Receipt]) -> str:
    rows = [
        [each.comment_id, each.accepted, each.digest, each.role, each.at.isoformat()]
        for each in receipts
    ]
    return json.dumps(rows, separators=(",", ":"))


def load_receipts(text: str) -> tuple[Receipt, ...]:
    return tuple(
        Receipt(
            int(comment_id),
            tuple(Command(Verb(verb), str(argument)) for verb, argument in accepted),
            digest,
            Role(role),
            datetime.fromisoformat(at),
        )
        for comment_id, accepted, digest, role, at in json.loads(text)
    )


def with_note(text: str, receipts: Iterable[Receipt]) -> str:
    """Hide receipts after a comment's text. Base64 keeps a label's name from ending the note."""
    latest = list({receipt.comment_id: receipt for receipt in receipts}.values())
    if not latest:
        return text
    payload = base64.b64encode(dump_receipts(latest[-NOTE_CAPACITY:]).encode()).decode()
    return f"{text}{_NOTE_START}{payload}{_NOTE_END}"


def split_note(body: str) -> tuple[str, tuple[Receipt, ...]]:
    """Undo `with_note`. Only the last line counts, which text quoted from an issue never is."""
    body = body.replace("\r\n", "\n").strip()
    text, found, payload = body.rpartition(_NOTE_START)
    if not found or not payload.endswith(_NOTE_END):
        return body, ()
    try:
        data = base64.b64decode(payload.removesuffix(_NOTE_END), validate=True)
        return text, load_receipts(data.decode())
    except (ValueError, TypeError):
        return body, ()


def receipts_in(thread: Thread) -> list[Receipt]:
    """Those in the notes of our own comments. Anyone else's would be forged."""
    ours = (comment for comment in thread.comments if is_finding(comment) or is_reply(comment))
    return [receipt for comment in ours for receipt in split_note(comment.body)[1]]


def is_finding(comment: Comment) -> bool:
    """Whether this is the bot's one comment on the issue, or a double of it."""
    return comment.author.is_us and comment.body.startswith(MARKER)


def is_reply(comment: Comment) -> bool:
    return comment.author.is_us and comment.body.startswith(REPLY_MARKER)
