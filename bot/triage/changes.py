"""`Changes`, which deciding gives: every write, whole and in order."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from bot.triage.assessment import Assessment
from bot.triage.decisions import Decisions
from bot.triage.groups.model import Details
from bot.triage.labels import Label
from bot.triage.state import Memo


class Step(NamedTuple):
    """One write to GitHub, as the activity log tells it."""

    action: str
    """Such as `add label`. Never anyone's text, so it may be logged."""
    subject: str = ""
    reason: str = ""
    """Plain text that may quote reporters."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Write:
    """One request to GitHub, or one change to the database."""

    steps: tuple[Step, ...] = ()
    if_invalid: tuple["Write", ...] | None = None
    """What to write instead if GitHub rejects this. With None, the run stops there."""
    if_forbidden: tuple["Write", ...] | None = None
    """The same, if it forbids this."""


@dataclass(frozen=True, slots=True)
class CreateLabel(Write):
    label: Label


@dataclass(frozen=True, slots=True)
class AddLabels(Write):
    names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class RemoveLabel(Write):
    name: str


@dataclass(frozen=True, slots=True)
class SetState(Write):
    state: str
    reason: str
    original_id: int | None = None


@dataclass(frozen=True, slots=True)
class PostComment(Write):
    body: str


@dataclass(frozen=True, slots=True)
class EditComment(Write):
    comment_id: int
    body: str


@dataclass(frozen=True, slots=True)
class DeleteComment(Write):
    comment_id: int


@dataclass(frozen=True, slots=True)
class React(Write):
    comment_id: int
    content: str


@dataclass(frozen=True, slots=True)
class SaveMemo(Write):
    memo: Memo


@dataclass(frozen=True, slots=True)
class IndexDecisions(Write):
    """Index the issue as it will be once its new commands are carried out."""

    decisions: Decisions
    details: Details


@dataclass(frozen=True, slots=True)
class Changes:
    assessment: Assessment
    writes: tuple[Write, ...] = ()
    dry_run: bool = False
    """Whether the writes are only to be recorded."""
    withheld: str = ""
    """Why the assessment is not written, if it is not."""
    comment: str | None = None
    """The text of the triage comment, if the writes change it."""
    waiting: tuple[str, ...] = ()
    """The keys of the requests that the reporter is to answer."""
    links: frozenset[int] = frozenset()
    """The issues that our comments link, once the writes are made."""
    forget_quotes: bool = False
    """Whether the activity log is to lose what it quotes of the issue."""
    original: int | None = None
    """The original of the issue's group, whose comment shows the group."""
    requeue: tuple[int, ...] = ()
    """Other issues to reconcile, since their comments may depend on this one."""
    retry: bool = False
    """Whether to look again soon, for an upload that could not be downloaded."""
    revisit: bool = False
    """Whether to look again once the repository's config loads."""
    look_again_at: datetime | None = None
    """When to reconcile the issue again, even if nothing happens to it."""

    @property
    def steps(self) -> list[Step]:
        return [step for write in self.writes for step in write.steps]
