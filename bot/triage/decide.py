"""Decide: compare how an issue should look with how it does, and give the writes between them.

This never learns which event woke the job, so a lost webhook changes nothing. A run can stop
between any two writes, so their order matters. What a command asks for comes before its
acknowledgement, and labels come before the comment, whose hidden state says which requests were
open. The next run then finds the rest still to do.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto

from bot.triage import labels as labelling
from bot.triage.assessment import Assessment, assess
from bot.triage.changes import (
    AddLabels,
    Changes,
    CreateLabel,
    IndexDecisions,
    RemoveLabel,
    SaveMemo,
    SetState,
    Step,
    Write,
)
from bot.triage.commands.replies import reaction_writes, reply_text, reply_writes
from bot.triage.comment.hidden import (
    FINDING,
    RECEIPTS_ONLY,
    BotComment,
    Hidden,
    has_spoken,
    our_comments,
)
from bot.triage.comment.notices import Notice, doubled_notice_writes, notice_writes, with_notices
from bot.triage.comment.rules import rule_notices
from bot.triage.comment.writes import dump_notice_writes, finding_writes
from bot.triage.config import Mode
from bot.triage.follow_up import timers
from bot.triage.groups.news import fix_notices, other_crash_notices
from bot.triage.groups.reports import bulk_reports, next_check, with_listed
from bot.triage.labels import Label
from bot.triage.state import Facts, IssueState, Memo


class MayWrite(Enum):
    """How much of its assessment the bot may write. Commands are answered in any case."""

    NOTHING = auto()
    CORRECTIONS = auto()
    """Edit or take back what it has said, and add nothing."""
    EVERYTHING = auto()


def decide(state: IssueState, facts: Facts) -> Changes:
    """Every write that the issue needs, and what is to be looked at afterwards."""
    if reopen := timers.reopening(state, facts):
        state = replace(state, thread=replace(state.thread, closed_at=None, state_reason=None))
    project, review, assessment = state.project, facts.review, assess(state, facts)
    if project.is_archived:
        return Changes(assessment, withheld="the repository is archived")
    if project.awaits_config:
        return Changes(assessment, withheld="the config cannot be used", revisit=True)

    current = next(iter(our_comments(state.thread, FINDING)), None)
    permission, withheld = _permission(state, facts, assessment, current)
    labels = list(_label_writes(state, facts, assessment, permission))
    finding = _finding(state, facts, assessment, permission, current)
    finding = _with_records(finding, state, facts, current, labels)
    may_add = permission is MayWrite.EVERYTHING
    is_open = review.decisions.carried_out(state.thread).closed_at is None
    is_active = may_add and is_open and not (state.thread.is_locked or review.decisions.ignored)
    due = timers.due(state, facts) if is_active else timers.Due()
    reports = list(bulk_reports(state, facts))
    notices = [*_notices(state, facts, permission), *due.notices]
    if is_active and finding and assessment.finding:
        notices += rule_notices(facts.actions, state.thread)
    finding = finding and with_notices(finding, notices, state)
    replies, reply_links = reply_writes(state, facts)
    memo = _memo(state, facts, assessment, finding, current)
    writes = [
        *([reopen] if reopen else []),
        # Before the command takes effect, since it holds the list of what is to be undone.
        *notice_writes(reports, finding, state, facts),
        *_command_writes(state, facts, reports),
        *labels,
        # First, or our own deletion of the comment could pass for a person's.
        *([SaveMemo(replace(state.memo, comment_digest=None))] if current and not finding else []),
        *dump_notice_writes(finding if may_add else None, state, facts),
        *notice_writes(notices, finding, state, facts),
        *doubled_notice_writes(state),
        *([due.close] if due.close else []),
        *finding_writes(finding, state, facts),
        *replies,
        *reaction_writes(state, facts),
        *([SaveMemo(memo)] if memo != state.memo else []),
    ]
    is_waiting = is_active and due.is_reporters_turn and not due.close
    # No event tells us of our own close or reopening, and the index has to learn of it.
    next_looks = [
        next_check(state, facts, reports),
        state.now if reopen or due.close else due.look_again_at,
    ]
    return Changes(
        assessment,
        tuple(writes),
        dry_run=project.dry_run,
        withheld=withheld,
        comment=finding.body if finding and finding != current else None,
        waiting=tuple(request.key for request in assessment.requests if is_waiting),
        links=frozenset(reply_links).union(finding.hidden.links if finding else ()),
        # A reporter who edits a trace away may have found a secret in it.
        forget_quotes=facts.crash is None and not facts.is_incomplete,
        original=facts.group.original if facts.group else None,
        requeue=facts.newer,
        retry=facts.is_incomplete,
        look_again_at=min(filter(None, next_looks), default=None),
    )


def _permission(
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


def _notices(state: IssueState, facts: Facts, permission: MayWrite) -> Iterator[Notice]:
    """The further comments that the issue should have."""
    is_muted = state.project.config.mode is Mode.LABELS_ONLY or facts.review.decisions.ignored
    if is_muted or state.thread.is_locked:
        return
    # Even on a report that is older than the installation, since a maintainer recorded the fix.
    yield from fix_notices(state, facts)
    if permission is not MayWrite.NOTHING:
        yield from other_crash_notices(state, facts)


def _command_writes(state: IssueState, facts: Facts, reports: Sequence[Notice]) -> Iterator[Write]:
    """What new commands do to the issue itself."""
    decisions, reason = facts.review.decisions, "a triager's command"
    has_commands = any(pending.receipt.accepted for pending in facts.review.pending)
    if has_commands or decisions.by_group or any(report.is_done for report in reports):
        yield IndexDecisions(decisions, with_listed(facts.details, reports))
    changes = decisions.label_changes(state.thread)
    added = [Label(name, "", "", reason) for name in changes if changes[name]]
    yield from _add_labels(added, state)
    yield from (_remove_label(name, reason) for name in changes if not changes[name])
    target = state.targets.get(decisions.duplicate_of or 0)
    if decisions.close_at and (original_id := target.id if target else facts.original_id):
        why = "closed its group" if decisions.by_group else "marked it as a duplicate"
        steps = (Step("close", f"#{decisions.duplicate_of}", f"a triager {why}"),)
        # For an Enterprise Server from before native duplicates.
        plain = SetState("closed", "not_planned", steps=steps)
        yield SetState("closed", "duplicate", original_id, steps=steps, if_invalid=(plain,))
    elif decisions.reopen:
        why = "reopened its group" if decisions.by_group else "withdrew the duplicate"
        step = Step("reopen", reason=f"a triager {why}")
        yield SetState("open", "reopened", steps=(step,))


def _label_writes(
    state: IssueState, facts: Facts, assessment: Assessment, permission: MayWrite
) -> Iterator[Write]:
    if permission is MayWrite.NOTHING or state.project.config.mode is Mode.COMMENT_ONLY:
        return
    decisions = facts.review.decisions
    thread = decisions.carried_out(state.thread)
    may_add = (
        each
        for each in assessment.labels
        if permission is MayWrite.EVERYTHING or each.even_if_closed
    )
    yield from _add_labels([each for each in may_add if not thread.has_label(each.name)], state)
    requests = () if decisions.ignored else facts.requests
    for name in labelling.to_remove(thread, assessment.labels, requests, decisions):
        yield _remove_label(name, "it no longer applies")


def _add_labels(labels: Sequence[Label], state: IssueState) -> Iterator[Write]:
    known = state.labels or {}
    singles = []
    for label in labels:
        existing = known.get(label.name.casefold())
        if state.labels is not None and not existing:
            # GitHub would create it too, but in grey and with no description. If it exists by
            # now, or we may not create it, adding it will succeed or say why.
            steps = (Step("create label", label.name),)
            yield CreateLabel(label, steps=steps, if_invalid=(), if_forbidden=())
        name = existing.name if existing else label.name
        step = Step("add label", label.name, label.reason)
        singles.append(AddLabels((name,), steps=(step,), if_invalid=()))
    if singles:
        # One label that GitHub rejects must cost neither the others nor the comment.
        names, all_steps = tuple(s.names[0] for s in singles), tuple(s.steps[0] for s in singles)
        yield AddLabels(names, steps=all_steps, if_invalid=tuple(singles) if singles[1:] else ())


def _remove_label(name: str, reason: str) -> Write:
    return RemoveLabel(name, steps=(Step("remove label", name, reason),))


def _finding(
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


def _stays_deleted(state: IssueState, facts: Facts) -> bool:
    """Whether a person deleted our comment, and neither a command nor another crash followed."""
    decisions, deleted_at = facts.review.decisions, facts.comment_deleted_at
    if decisions.asked_now:
        return False
    if state.knows_last_comment:
        return not _is_of_another_crash(state.memo.comment_digest or "", facts)
    return deleted_at is not None and not (decisions.asked_at and decisions.asked_at > deleted_at)


def _with_records(
    finding: BotComment | None,
    state: IssueState,
    facts: Facts,
    current: BotComment | None,
    label_writes: Sequence[Write],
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
    for write in label_writes if account.is_person else ():
        if isinstance(write, AddLabels | RemoveLabel):
            is_added = isinstance(write, AddLabels)
            labels |= {step.subject.casefold(): is_added for step in write.steps}
    return replace(finding, hidden=replace(finding.hidden.with_receipts(receipts), labels=labels))


def _memo(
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


def _digest(facts: Facts) -> str:
    """A digest of which crash the comment is about."""
    crash = f"{facts.crash.fault} {facts.crash.top}" if facts.crash else ""
    return "crash-" + hashlib.sha256(crash.encode(errors="replace")).hexdigest()[:16]


def _is_of_another_crash(digest: str, facts: Facts) -> bool:
    # One that was stored under schema 0004 is of the comment's text, and names no crash.
    return digest.startswith("crash-") and digest != _digest(facts)
