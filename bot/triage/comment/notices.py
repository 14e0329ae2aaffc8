"""Notices: short further comments for news that must notify someone, which an edit does not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.triage.changes import DeleteComment, EditComment, PostComment, Step, Write
from bot.triage.comment.hidden import (
    FINDING,
    NOTICE,
    BotComment,
    Hidden,
    has_spoken,
    hidden_state,
    our_comments,
)
from bot.triage.state import Facts, IssueState


@dataclass(frozen=True, slots=True)
class Notice:
    """A comment that is posted once under its key, and afterwards only corrected."""

    key: str
    """Stored in the comment, so it holds nobody's text."""
    text: str | None
    """Inert Markdown. None takes back the notice, if it was posted."""
    reason: str = ""
    """For the activity log."""
    since: datetime | None = None
    """When it became due. A person who deletes one of our comments after that may mean it."""
    is_in_finding: bool = False
    """Whether the triage comment says the same, so that a new one makes the notice needless."""
    members: tuple[int, ...] = ()
    """The issues that a `/group` command acts on."""
    is_done: bool = False

    @property
    def comment(self) -> BotComment:
        hidden = Hidden(notice=self.key, members=self.members, is_done=self.is_done)
        return BotComment(NOTICE, self.text or "", hidden)


def notice_writes(
    notices: Sequence[Notice], finding: BotComment | None, state: IssueState, facts: Facts
) -> Iterator[Write]:
    """Post, correct or take back these notices, and leave any others. `finding` is written next."""
    present = _by_key(state)
    for notice in notices:
        posted = present.get(notice.key)
        if posted is None:
            if notice.text and _is_news(notice, finding, state, facts):
                steps = (Step("post notice", reason=notice.reason),)
                yield PostComment(notice.comment.body, steps=steps, if_forbidden=())
        elif notice.text is None:
            yield _delete(posted, "it no longer applies")
        elif posted != notice.comment:
            steps = (Step("edit notice", reason=notice.reason),)
            yield EditComment(posted.id or 0, notice.comment.body, steps=steps, if_forbidden=())


def doubled_notice_writes(state: IssueState) -> Iterator[Write]:
    """Delete the later of two notices that two workers posted under one key."""
    kept = {comment.id for comment in _by_key(state).values()}
    doubles = (each for each in our_comments(state.thread, NOTICE) if each.id not in kept)
    return (_delete(comment, "it was posted twice") for comment in doubles)


def with_notices(finding: BotComment, notices: Sequence[Notice], state: IssueState) -> BotComment:
    """The triage comment with the keys of the notices, so that a deleted one stays deleted."""
    told = {*hidden_state(state.thread).told, *(each.key for each in notices if each.text)}
    told -= {each.key for each in notices if each.text is None}
    return replace(finding, hidden=replace(finding.hidden, told=tuple(sorted(told))))


def _by_key(state: IssueState) -> dict[str, BotComment]:
    return {each.hidden.notice: each for each in reversed(our_comments(state.thread, NOTICE))}


def _is_news(notice: Notice, finding: BotComment | None, state: IssueState, facts: Facts) -> bool:
    thread, deleted_at = state.thread, facts.comment_deleted_at
    if notice.is_in_finding and finding and not has_spoken(thread):
        return False
    if our_comments(thread, FINDING):
        return notice.key not in hidden_state(thread).told
    return not (deleted_at and notice.since and deleted_at >= notice.since)


def _delete(comment: BotComment, reason: str) -> Write:
    return DeleteComment(comment.id or 0, steps=(Step("delete notice", reason=reason),))
