"""Gather what one issue's thread says about its group, for the index to pass on to the others."""

from collections.abc import Iterable
from datetime import datetime

from bot.triage.config import Config
from bot.triage.decisions import Decisions
from bot.triage.groups import bulk
from bot.triage.groups.model import Notes
from bot.triage.groups.replies import TracedReply
from bot.triage.thread import Thread


def notes_of(
    thread: Thread,
    decisions: Decisions,
    config: Config,
    replies: Iterable[TracedReply],
    answered: str | None,
) -> Notes:
    if decisions.ignored:
        return Notes()
    seen_in = dict.fromkeys(reply.seen_in for reply in replies if reply.seen_in)
    label = decisions.labels.get((config.labels.for_duplicate() or "").casefold())
    return Notes(
        decisions.known,
        decisions.fix,
        bulk.with_members(bulk.commands_on(thread, decisions), thread),
        tuple(seen_in),
        _was_closed(thread),
        answered=answered,
        is_distinct=label is not None and not label.wanted,
    )


def _was_closed(thread: Thread) -> tuple[datetime, datetime] | None:
    changes = [event for event in thread.events if event.kind in {"closed", "reopened"}]
    if thread.closed_at or [event.kind for event in changes[-2:]] != ["closed", "reopened"]:
        return None
    closed, reopened = changes[-2:]
    is_fix = closed.reason in {None, "completed"} and not closed.by_us
    return (closed.at, reopened.at) if is_fix else None
