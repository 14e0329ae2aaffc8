"""The notices of a group's life: word of a fix, and of a reply that shows another crash."""

from collections.abc import Iterator

from bot.triage.comment.hidden import NOTICE, our_comments
from bot.triage.comment.notices import Notice
from bot.triage.comment.templating import render
from bot.triage.groups.replies import FRESH
from bot.triage.rules import actions_for
from bot.triage.state import Facts, IssueState

MAX_OTHER_CRASHES = 3
"""The most replies on one issue that are told so, since anyone can write them."""

_FIX, _OTHER_CRASH = "fix-", "other-crash-"


def fix_notices(state: IssueState, facts: Facts) -> Iterator[Notice]:
    """Word of the fix, for an open report that may be from before it."""
    status, thread = facts.fix_status(state), facts.review.decisions.carried_out(state.thread)
    if status and not (status.is_regression or thread.closed_at):
        text = render("fix.md.jinja", status=status, is_notice=True)
        reason = f"fixed in {', '.join(status.fix.versions)}"
        yield Notice(f"{_FIX}{status.fix.issue}", text, reason, status.fix.at, is_in_finding=True)
    # With part of the history, a fix may only seem to have been withdrawn.
    if facts.group and state.project.is_indexed:
        recorded = {f"{_FIX}{fix.issue}" for fix in facts.group.fixes}
        yield from (Notice(key, None) for key in sorted(_posted(state, _FIX) - recorded))


def other_crash_notices(state: IssueState, facts: Facts) -> Iterator[Notice]:
    """An answer to each person's first "same here" that is not, taken back when that reply is."""
    posted = _posted(state, _OTHER_CRASH)
    # The answer quotes both traces.
    mistaken = (
        each
        for each in facts.replies
        if each.is_mistaken
        and facts.actions.summary
        and actions_for(each.crash, state.project.config).summary
    )
    firsts = {each.comment.author: each for each in reversed(list(mistaken))}
    since = max(state.project.installed_at, state.now - FRESH)
    for reply in sorted(firsts.values(), key=lambda each: each.comment.id)[:MAX_OTHER_CRASHES]:
        key, at = f"{_OTHER_CRASH}{reply.comment.id}", reply.comment.created_at
        if key in posted or at >= since:
            text = render("other-crash.md.jinja", reply=reply, crash=facts.crash)
            yield Notice(key, text, "a reply shows another crash", at)
        posted.discard(key)
    yield from (Notice(key, None) for key in sorted(posted))


def _posted(state: IssueState, prefix: str) -> set[str]:
    keys = (each.hidden.notice for each in our_comments(state.thread, NOTICE))
    return {key for key in keys if key.startswith(prefix)}
