"""The bot's comments on an issue, and the state that they hide under keys.

A comment starts with a marker that says what it is. Its second line holds the state as JSON, and
quotes nothing of the report but its functions' names. This lives on GitHub so that a lost database
loses nothing.
"""

import base64
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from pydantic import TypeAdapter

from bot.crash.patterns import Pattern
from bot.triage.commands.syntax import Command, Role
from bot.triage.source.model import Source
from bot.triage.thread import Comment, Thread

FINDING = "<!-- crashbot:triage -->"
REPLY = "<!-- crashbot:reply -->"
DUMP_NOTICE = "<!-- crashbot:dump -->"
NOTICE = "<!-- crashbot:notice -->"
MARKERS = (FINDING, REPLY, DUMP_NOTICE, NOTICE)

RECEIPTS_ONLY = "Noted."
"""The text of our comment where it has nothing to say, and is there only to hold receipts."""

MAX_RECEIPTS = 100
"""The most that one comment keeps, which leaves it far below GitHub's limit on size."""

_STATE = "<!-- crashbot:state "
_END = " -->"
_HTML_COMMENT = Pattern(r" ?<!--.*?-->")
_TICKED_BOX = Pattern(r"(?m)^- \[[xX]\] .*<!-- crashbot:box ([a-z0-9-]*) -->$")


@dataclass(frozen=True, slots=True)
class Receipt:
    """The record that a comment's commands have been dealt with."""

    comment_id: int
    accepted: tuple[Command, ...]
    """What ran. It stands, whatever becomes of the comment's text or of its author's role."""
    digest: str
    """Of the comment's commands, so that one that was refused can be corrected by editing."""
    role: Role
    """The author's, at the time."""
    at: datetime
    """When the commands were written."""


@dataclass(frozen=True, slots=True)
class Remembered:
    """What became of one request."""

    state: str
    baseline: str = ""
    """A digest of the undated evidence, which shows an edit of the first post."""
    ticked_at: datetime | None = None
    """When a maintainer ticked its box."""


@dataclass(frozen=True, slots=True)
class Hidden:
    """The state in one comment. Stored data: a key may be added, and none renamed."""

    requests: dict[str, Remembered] = field(default_factory=dict)
    links: tuple[int, ...] = ()
    from_upload: bool = False
    """Whether the crash was found in an uploaded file."""
    warned_of_dump: bool = False
    omits_trace: bool = False
    """Whether a rule keeps the trace out of it."""
    labels: dict[str, bool] = field(default_factory=dict)
    """Under a personal token, whether we last added (True) or removed each label."""
    receipts: tuple[Receipt, ...] = ()
    told: tuple[str, ...] = ()
    """The keys of the notices that the issue has had."""
    notice: str = ""
    """A notice's own key."""
    members: tuple[int, ...] = ()
    """The issues that a `/group` command acts on."""
    is_done: bool = False
    """Whether it has dealt with them all."""
    source: Source | None = None
    """What the comment shows of the repository, so that no later run needs a clone for it."""

    def with_receipts(self, receipts: Iterable[Receipt]) -> "Hidden":
        latest = {receipt.comment_id: receipt for receipt in (*self.receipts, *receipts)}
        return replace(self, receipts=tuple(latest.values())[-MAX_RECEIPTS:])


_HIDDEN = TypeAdapter(Hidden)


@dataclass(frozen=True, slots=True)
class BotComment:
    """One of the bot's comments, taken apart. One that is yet to be posted has no id."""

    marker: str
    text: str
    hidden: Hidden = field(default_factory=Hidden)
    id: int | None = field(default=None, compare=False)

    @property
    def body(self) -> str:
        state = _HIDDEN.dump_json(self.hidden, exclude_defaults=True).decode()
        # Or a label's name could end the HTML comment.
        state = state.replace("<", r"\u003c").replace(">", r"\u003e")
        # Nor should an owner or a commit's subject pass for a mention or a reference.
        state = state.replace("@", r"\u0040").replace("#", r"\u0023")
        head = self.marker if state == "{}" else f"{self.marker}\n{_STATE}{state}{_END}"
        return f"{head}\n{self.text}"

    @property
    def answers(self) -> tuple[int, ...]:
        """The ids of the comments whose receipts it holds."""
        return tuple(receipt.comment_id for receipt in self.hidden.receipts)


def box_key(key: str) -> str:
    """What ends the line of an open request, so that a tick in its box can be traced to it."""
    return f"<!-- crashbot:box {key} -->"


def visible(body: str) -> str:
    """A comment as people see it."""
    return _HTML_COMMENT.sub("", body).strip()


def our_comments(thread: Thread, marker: str = "") -> list[BotComment]:
    """The bot's comments, or those of one kind, oldest first. Anyone else's would be forged."""
    ours = (each for each in thread.comments if each.author.is_us)
    return [read_comment(each) for each in ours if each.body.startswith(marker or MARKERS)]


def has_spoken(thread: Thread) -> bool:
    """Whether the bot has a triage comment on the issue that says something."""
    return any(each.text != RECEIPTS_ONLY for each in our_comments(thread, FINDING)[:1])


def hidden_state(thread: Thread) -> Hidden:
    """The state in the bot's triage comment, which is empty if there is none."""
    return next((each.hidden for each in our_comments(thread, FINDING)), Hidden())


def read_comment(comment: Comment) -> BotComment:
    """Take one of our comments apart. A box that someone has ticked is noted in its state."""
    body = comment.body.replace("\r\n", "\n").strip()
    marker = next(each for each in MARKERS if body.startswith(each))
    text = body.removeprefix(marker).lstrip("\n")
    if text.startswith(_STATE):
        state, _, text = text.removeprefix(_STATE).partition(f"{_END}\n")
        hidden, ticked = _load(state), _TICKED_BOX.findall(text)
    else:
        text, hidden, ticked = _read_unkeyed(text)
    ticks = {
        key: replace(hidden.requests[key], ticked_at=comment.updated_at)
        for key in hidden.requests.keys() & ticked
    }
    return BotComment(marker, text, replace(hidden, requests=hidden.requests | ticks), comment.id)


def dump_receipts(receipts: Iterable[Receipt]) -> str:
    """Receipts as the rows of JSON that the database keeps."""
    rows = [[r.comment_id, r.accepted, r.digest, r.role, r.at.isoformat()] for r in receipts]
    return json.dumps(rows, separators=(",", ":"))


def load_receipts(text: str | bytes) -> tuple[Receipt, ...]:
    return tuple(
        Receipt(
            number, tuple(map(Command._make, ran)), digest, Role(role), datetime.fromisoformat(at)
        )
        for number, ran, digest, role, at in json.loads(text)
    )


def _load(state: str) -> Hidden:
    try:
        return _HIDDEN.validate_json(state)
    except ValueError:  # A maintainer's edit has damaged it.
        return Hidden()


_UNKEYED_REQUESTS = Pattern(r"<!-- crashbot:requests (.*) -->\n")
_UNKEYED_RECEIPTS = Pattern(r"\n\n<!-- crashbot:receipts ([A-Za-z0-9+/=]+) -->$")
_UNKEYED_BOX = Pattern(r"(?m)^- \[([ x])\] \*\*")
_UNKEYED_LINK = Pattern(r"(?m)^(?:\*\*(?:Likely a duplicate of|Related to)|-) #(\d+)(?:\*\*)? \(")


def _read_unkeyed(text: str) -> tuple[str, Hidden, list[str]]:
    """The text, state and ticks of a comment from the release whose state had no keys."""
    requests = {}
    receipts: tuple[Receipt, ...] = ()
    if note := _UNKEYED_REQUESTS.match(text):
        text = text[note.end() :]
        for key, state, baseline, *_ in (f"{entry}::".split(":") for entry in note[1].split()):
            stamp = baseline.partition("ticked-")[2]
            ticked_at = datetime.fromtimestamp(int(stamp), UTC) if stamp.isdecimal() else None
            requests[key] = Remembered(state, "" if ticked_at else baseline, ticked_at)
    if note := _UNKEYED_RECEIPTS.search(text):
        with suppress(ValueError, TypeError):
            text, receipts = text[: note.start()], load_receipts(base64.b64decode(note[1]))
    # The note and the list had the open requests in the same order.
    asked = (key for key, each in requests.items() if each.state == "open")
    boxes = zip(asked, _UNKEYED_BOX.findall(text), strict=False)
    links = tuple(map(int, _UNKEYED_LINK.findall(text)))
    hidden = Hidden(requests, links, receipts=receipts)
    return text, hidden, [key for key, box in boxes if box == "x"]
