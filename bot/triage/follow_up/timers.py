"""Remind a silent reporter once, then close the issue, and reopen it on their answer.

Only notices from after the latest request count, so a new request starts afresh.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from bot.triage.changes import SetState, Step
from bot.triage.comment.hidden import NOTICE, hidden_state, read_comment
from bot.triage.comment.notices import Notice
from bot.triage.comment.templating import render
from bot.triage.config.follow_up import FollowUp
from bot.triage.follow_up.turns import Turn, Wait, answered, wait_for
from bot.triage.requests import State
from bot.triage.state import Facts, IssueState
from bot.triage.thread import Comment, Event, Thread

REMINDER, CLOSING = "reminder", "closing"
"""How the notices' keys start. The request's time follows, and then a reminder's grace."""

_UNITS = {"day": 24 * 3600, "hour": 3600, "minute": 60, "second": 1}


@dataclass(frozen=True, slots=True)
class Due:
    """What the timers call for now, and when they next will."""

    notices: tuple[Notice, ...] = ()
    close: SetState | None = None
    """To follow its notice, by which a later run tells this close from any other."""
    look_again_at: datetime | None = None
    is_reporters_turn: bool = True
    remind_at: datetime | None = None
    close_at: datetime | None = None
    """These two say what is to come if the reporter stays silent."""


class _Posted(NamedTuple):
    comment: Comment
    key: str


def due(state: IssueState, facts: Facts) -> Due:
    """The follow-up on an open issue that the bot may write to."""
    thread, config, now = state.thread, state.project.config.follow_up, state.now
    wait = wait_for(facts.requests, state)
    if wait and wait.turn is Turn.REPORTER and not _is_exempt(state, facts):
        return _while_silent(wait, state, facts)
    # A run stopped between the notice and the close, and the close is no longer due.
    unfinished = (each for each in _posted(thread, CLOSING) if not _was_carried_out(each, thread))
    notices = tuple(Notice(each.key, None) for each in unfinished)
    is_reporters_turn = wait is None or wait.turn is not Turn.MAINTAINERS
    is_asking = is_reporters_turn and any(each.state is State.OPEN for each in facts.requests)
    look_again_at = None
    if is_asking and config.until_reminder:
        look_again_at = now + (longest_wait(config) if wait else config.until_reminder)
    remind_at = None if wait or _is_exempt(state, facts) else look_again_at
    return Due(notices, None, look_again_at, is_reporters_turn, remind_at)


def reopening(state: IssueState, facts: Facts) -> SetState | None:
    """The write that reopens what the timer closed, once the reporter has answered.

    It does not depend on the config, since the notice has promised it.
    """
    thread, decisions = state.thread, facts.review.decisions
    closing = next(reversed(_posted(thread, CLOSING)), None)
    if closing is None or thread.state_reason != "not_planned" or thread.is_locked:
        return None
    changes = _state_changes(thread, closing.comment.created_at)
    if [each.by_us for each in changes] != [True] or decisions.duplicate_of or decisions.ignored:
        return None
    # From the reminder on, since an answer can arrive between a run's reading and its writing.
    reminders = (each for each in _posted(thread, REMINDER) if each.comment.id < closing.comment.id)
    last = max((each.comment.id for each in reminders), default=closing.comment.id)
    listed = hidden_state(thread).requests
    supplied = (listed[each.key] for each in answered(facts.requests, state))
    has_replied = any(each.id > last and each.author == thread.author for each in thread.replies)
    if not (has_replied or any(each.state == State.OPEN for each in supplied)):
        return None
    return SetState("open", "reopened", steps=(Step("reopen", reason="the reporter answered"),))


def longest_wait(config: FollowUp) -> timedelta:
    """The furthest ahead that an issue which waits for its reporter has a timer."""
    return max(config.until_reminder or timedelta(), config.grace, timedelta(days=1))


def _is_exempt(state: IssueState, facts: Facts) -> bool:
    """Whether the reporter's silence is no reason to close the issue."""
    thread, group = state.thread, facts.group
    events = Counter(each.kind for each in thread.events)
    is_in_hand = (
        events["assigned"] > events["unassigned"] or events["connected"] > events["disconnected"]
    )
    is_original = group is not None and group.original == thread.number and group.reports > 1
    return thread.author.is_bot or is_in_hand or is_original


def _while_silent(wait: Wait, state: IssueState, facts: Facts) -> Due:
    thread, config, now = state.thread, state.project.config.follow_up, state.now
    stamp, idle = f"{wait.since.timestamp():.0f}", Due(look_again_at=now + longest_wait(config))
    titles = [each.title for each in facts.requests if each.state is State.OPEN]
    reminder = _latest(thread, REMINDER, wait.since)
    promised = _grace_in(reminder.key) if reminder else timedelta()
    # A reminder from before `close_after` was set gave no warning, so it allows no close.
    if reminder is None or (config.grace and not promised):
        remind_at = wait.since + (config.until_reminder or timedelta())
        if now < remind_at:
            return Due(look_again_at=remind_at, remind_at=remind_at)
        key = f"{REMINDER} {stamp} {config.grace.total_seconds():.0f}"
        if key in hidden_state(thread).told:  # A person deleted it.
            return idle
        text = render("reminder.md.jinja", titles=titles, grace=_in_words(config.grace))
        notice = Notice(key, text, "the reporter has not answered", remind_at)
        closes = now + config.grace if config.grace else None
        return Due((notice,), look_again_at=closes or idle.look_again_at, close_at=closes)
    closing = _latest(thread, CLOSING, wait.since)
    key = closing.key if closing else f"{CLOSING} {stamp}"
    if not config.grace or key in hidden_state(thread).told:
        return idle
    close_at = reminder.comment.created_at + max(promised, config.grace)
    if now < close_at:
        return Due(look_again_at=min(close_at, now + longest_wait(config)), close_at=close_at)
    reason = "the reporter has not answered the reminder"
    notice = Notice(key, render("closing.md.jinja", titles=titles), reason, close_at)
    return Due((notice,), SetState("closed", "not_planned", steps=(Step("close", reason=reason),)))


def _posted(thread: Thread, prefix: str) -> list[_Posted]:
    """Our notices whose keys start in this way, oldest first."""
    ours = (each for each in thread.comments if each.author.is_us and each.body.startswith(NOTICE))
    notices = (_Posted(each, read_comment(each).hidden.notice) for each in ours)
    return [each for each in notices if each.key.startswith(prefix)]


def _latest(thread: Thread, prefix: str, after: datetime) -> _Posted | None:
    later = [each for each in _posted(thread, prefix) if each.comment.created_at > after]
    return later[-1] if later else None


def _was_carried_out(closing: _Posted, thread: Thread) -> bool:
    is_recorded = closing.key in hidden_state(thread).told
    return is_recorded or bool(_state_changes(thread, closing.comment.created_at))


def _state_changes(thread: Thread, since: datetime) -> list[Event]:
    changes = (each for each in thread.events if each.kind in ("closed", "reopened"))
    return [each for each in changes if each.at >= since]


def _grace_in(key: str) -> timedelta:
    seconds = key.rpartition(" ")[2]
    return timedelta(seconds=int(seconds) if seconds.isdecimal() and len(seconds) < 10 else 0)


def _in_words(time: timedelta) -> str:
    """A time in its largest unit, rounded down: `16 days`. Empty for none."""
    counts = ((int(time.total_seconds()) // seconds, unit) for unit, seconds in _UNITS.items())
    return next((f"{count} {unit}{'s' * (count > 1)}" for count, unit in counts if count), "")
