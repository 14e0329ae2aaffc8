"""Whose turn it is. All of it is read from the thread, so a lost database loses no timer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

from bot.triage.comment.hidden import FINDING, hidden_state
from bot.triage.config import Config, Mode
from bot.triage.follow_up.refusals import is_refusal
from bot.triage.requests import Request, State
from bot.triage.state import IssueState
from bot.triage.thread import Comment


class Turn(Enum):
    REPORTER = auto()
    """Nobody has replied to the request, so the clock runs."""
    MAINTAINERS = auto()
    """The reporter had the last word."""
    UNKNOWN = auto()
    """Someone else has taken the issue up. Only a new request starts the clock again."""


@dataclass(frozen=True, slots=True)
class Wait:
    """The wait for an issue's open requests."""

    since: datetime
    """When the latest of them was made."""
    turn: Turn


def is_on(config: Config) -> bool:
    """Whether reporters are followed up. That takes a comment in which they were asked."""
    return bool(config.follow_up.until_reminder) and config.mode is not Mode.LABELS_ONLY


def wait_for(requests: Sequence[Request], state: IssueState) -> Wait | None:
    """The wait, or None if follow-up is off or our comment has not asked for anything."""
    thread = state.thread
    finding = next(
        (c for c in thread.comments if c.author.is_us and c.body.startswith(FINDING)), None
    )
    asked = [each.asked_at for each in requests if each.state is State.OPEN]
    if not (is_on(state.project.config) and finding and asked):
        return None
    since = max([finding.created_at, *filter(None, asked)])
    if replies := _replies_since(since, state):
        is_answered = replies[-1].author == thread.author
        return Wait(since, Turn.MAINTAINERS if is_answered else Turn.UNKNOWN)
    if since == finding.created_at and answered(requests, state):
        return Wait(since, Turn.MAINTAINERS)
    is_reopened = any(each.kind == "reopened" and each.at > since for each in thread.events)
    has_refused = not any(asked) and is_refusal(thread.body)
    return Wait(since, Turn.UNKNOWN if is_reopened or has_refused else Turn.REPORTER)


def is_maintainers_turn(requests: Sequence[Request], state: IssueState) -> bool:
    """Whether the reporter of an open issue has answered without supplying what was asked for."""
    if state.thread.closed_at:
        return False
    if wait := wait_for(requests, state):
        return wait.turn is Turn.MAINTAINERS
    states = {each.state for each in requests}
    return State.DECLINED in states and State.OPEN not in states


def with_refusals(requests: Iterable[Request], state: IssueState) -> tuple[Request, ...]:
    """The requests, of which those that the reporter has turned down are declined."""
    if not is_on(state.project.config):
        return tuple(requests)

    def is_declined(request: Request) -> bool:
        asked_at = request.asked_at
        replies = _replies_since(asked_at, state) if asked_at else state.thread.replies
        return any(c.author == state.thread.author and is_refusal(c.unquoted) for c in replies)

    return tuple(
        replace(each, state=State.DECLINED, evidence="the reporter cannot share it")
        if each.state is State.OPEN and is_declined(each)
        else each
        for each in requests
    )


def answered(requests: Iterable[Request], state: IssueState) -> list[Request]:
    """The requests in our comment that the thread has supplied since, by a reply or by an edit."""
    listed = hidden_state(state.thread).requests
    supplied = (each for each in requests if each.state is State.SUPPLIED and each.key in listed)
    return [each for each in supplied if not each.is_elsewhere]


def _replies_since(asked_at: datetime, state: IssueState) -> list[Comment]:
    """People's comments after a request. Within one second, their order decides."""
    needs = {
        each.comment.id
        for each in state.commands
        if any(getattr(line, "name", "") == "need" for line in each.lines)
    }
    people = {each.id for each in state.thread.replies}
    replies: list[Comment] = []
    for comment in state.thread.comments:
        is_finding = comment.author.is_us and comment.body.startswith(FINDING)
        is_need = comment.id in needs and asked_at in (comment.created_at, comment.updated_at)
        if is_need or (is_finding and comment.created_at == asked_at):
            replies.clear()
        elif comment.id in people and comment.created_at >= asked_at:
            replies.append(comment)
    return replies
