"""Gather what one issue's thread says about its group, for the index to pass on to the others."""

from collections.abc import Iterable
from datetime import datetime

from bot.triage.decisions import Decisions
from bot.triage.groups import bulk
from bot.triage.groups.model import Notes
from bot.triage.groups.replies import TracedReply
from bot.triage.thread import Thread


def notes_of(thread: Thread, decisions: Decisions, replies: Iterable[TracedReply]) -> Notes:
    if decisions.ignored:
        return Notes()
    seen_in = dict.fromkeys(reply.seen_in for reply in replies if reply.seen_in)
    command = bulk.with_members(decisions.bulk_commands, thread)
    return Notes(decisions.known, decisions.fix, command, tuple(seen_in), _was_closed(thread))


def _was_closed(thread: Thread) -> tuple[datetime, datetime] | None:
    changes = [event for event in thread.events if event.kind in {"closed", "reopened"}]
    if thread.closed_at or [event.kind for event in changes[-2:]] != ["closed", "reopened"]:
        return None
    closed, reopened = changes[-2:]
    is_fix = closed.reason in {None, "completed"} and not closed.by_us
    return (closed.at, reopened.at) if is_fix else None
