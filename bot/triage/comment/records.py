"""Which triage comment is to stand, and what it and the memo record for later runs."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from bot.triage.assessment import Assessment
from bot.triage.changes import (
    AddLabels,
    RemoveLabel,
    Write,
)
from bot.triage.commands.replies import reply_text
from bot.triage.comment.hidden import (
    FINDING,
    RECEIPTS_ONLY,
    BotComment,
    Hidden,
    has_spoken,
)
from bot.triage.permission import MayWrite
from bot.triage.state import Facts, IssueState, Memo


def standing_finding(
    state: IssueState,
    facts: Facts,
    assessment: Assessment,
    permission: MayWrite,
    current: BotComment | None,
) -> BotComment | None:
    """The triage comment that is to stand on the issue."""
    is_shown = has_spoken(state.thread)
    may_post = permission is MayWrite.EVERYTHING and not _stays_deleted(state, facts)
    if permission is not MayWrite.NOTHING and (is_shown or may_post):
        return assessment.finding
    return current if is_shown else None


def with_records(
    finding: BotComment | None,
    state: IssueState,
    facts: Facts,
    current: BotComment | None,
    label_changes: Sequence[Write],
) -> BotComment | None:
    """The comment with the receipts and label changes that nothing else on GitHub would prove."""
    account, before = state.project.account, current.hidden if current else Hidden()
    receipts = list(before.receipts)
    if account.is_shared or state.thread.is_locked or not state.server_has_reactions:
        silent = (each for each in facts.review.pending if not reply_text(each, state, facts))
        receipts += (each.receipt for each in silent if each.receipt.accepted)
    if finding is None:
        # A command under a shared account can run again, which is better than an empty comment.
        can_do_without = account.is_shared and state.server_has_reactions
        if receipts and (not can_do_without or (current and current.text == RECEIPTS_ONLY)):
            return BotComment(FINDING, RECEIPTS_ONLY, Hidden().with_receipts(receipts))
        return None
    labels = dict(before.labels)
    for write in label_changes if account.is_person else ():
        if isinstance(write, AddLabels | RemoveLabel):
            is_added = isinstance(write, AddLabels)
            labels |= {step.subject.casefold(): is_added for step in write.steps}
    return replace(finding, hidden=replace(finding.hidden.with_receipts(receipts), labels=labels))


def memo_after(
    state: IssueState,
    facts: Facts,
    assessment: Assessment,
    finding: BotComment | None,
    current: BotComment | None,
) -> Memo:
    review, digest = facts.review, None if current else state.memo.comment_digest
    is_shown = finding is not None and finding.text != RECEIPTS_ONLY
    if is_shown or (assessment.finding and _stays_deleted(state, facts)):
        digest = _digest(facts)
    return Memo((*review.done, *(pending.receipt for pending in review.pending)), digest)


def _stays_deleted(state: IssueState, facts: Facts) -> bool:
    """Whether a person deleted our comment, and neither a command nor another crash followed."""
    decisions, deleted_at = facts.review.decisions, facts.comment_deleted_at
    if decisions.asked_now:
        return False
    if state.knows_last_comment:
        return not _is_of_another_crash(state.memo.comment_digest or "", facts)
    return deleted_at is not None and not (decisions.asked_at and decisions.asked_at > deleted_at)


def _digest(facts: Facts) -> str:
    """A digest of which crash the comment is about."""
    crash = f"{facts.crash.fault} {facts.crash.top}" if facts.crash else ""
    return "crash-" + hashlib.sha256(crash.encode(errors="replace")).hexdigest()[:16]


def _is_of_another_crash(digest: str, facts: Facts) -> bool:
    # One that was stored under schema 0004 is of the comment's text, and names no crash.
    return digest.startswith("crash-") and digest != _digest(facts)
