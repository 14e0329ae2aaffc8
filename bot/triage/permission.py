"""How much of its assessment the bot may write on an issue."""

from enum import Enum, auto

from bot.triage import labels as labelling
from bot.triage.assessment import Assessment
from bot.triage.comment.hidden import (
    BotComment,
    has_spoken,
)
from bot.triage.state import Facts, IssueState


class MayWrite(Enum):
    """How much of its assessment the bot may write. Commands are answered in any case."""

    NOTHING = auto()
    CORRECTIONS = auto()
    """Edit or take back what it has said, and add nothing."""
    EVERYTHING = auto()


def permission_for(
    state: IssueState, facts: Facts, assessment: Assessment, current: BotComment | None
) -> tuple[MayWrite, str]:
    """How much may be written, and why not everything. The bot speaks only where it is expected."""
    decisions = facts.review.decisions
    thread = decisions.carried_out(state.thread)
    has_nothing_else = not (facts.crash or assessment.finding)
    rests_on_upload = has_nothing_else or (current and current.hidden.from_upload)
    if facts.is_incomplete and rests_on_upload and not decisions.ignored:
        return MayWrite.NOTHING, "an upload could not be downloaded"
    if decisions.asked_now:
        return MayWrite.EVERYTHING, ""
    if not (_is_invited(state, facts) or has_spoken(thread)):
        return MayWrite.NOTHING, "it is older than the installation"
    if thread.closed_at or thread.is_locked:
        return MayWrite.CORRECTIONS, "" if current else "it is closed or locked"
    return MayWrite.EVERYTHING, ""


def _is_invited(state: IssueState, facts: Facts) -> bool:
    """Whether the issue is new to the repository since the installation, or a person asked."""
    thread, decisions = state.thread, facts.review.decisions
    config, installed_at = state.project.config, state.project.installed_at
    if decisions.asked_at or (thread.created_at or installed_at) >= installed_at:
        return True
    if any(reply.seen_in and reply.comment.created_at >= installed_at for reply in facts.replies):
        return True
    recent = [event for event in thread.events if event.by_us or event.at >= installed_at]
    added = [
        *(event.label for event in recent if event.kind == "labeled"),
        *(name for name, choice in decisions.labels.items() if choice.by_command and choice.wanted),
    ]
    has_moved_in = any(event.kind == "transferred" for event in recent)
    return has_moved_in or any(labelling.invites_triage(config, name) for name in added)
