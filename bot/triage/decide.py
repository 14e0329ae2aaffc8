"""Decide: compare how an issue should look with how it does, and give the writes between them.

This never learns which event woke the job, so a lost webhook changes nothing. A run can stop
between any two writes, so their order matters. What a command asks for comes before its
acknowledgement, and labels come before the comment, whose hidden state says which requests were
open. The next run then finds the rest still to do.
"""

from collections.abc import Iterator
from dataclasses import replace

from bot.triage.assessment import assess
from bot.triage.changes import (
    Changes,
    SaveMemo,
)
from bot.triage.commands.effects import command_writes
from bot.triage.commands.replies import reaction_writes, reply_writes
from bot.triage.comment.hidden import (
    FINDING,
    our_comments,
)
from bot.triage.comment.notices import Notice, doubled_notice_writes, notice_writes, with_notices
from bot.triage.comment.records import memo_after, standing_finding, with_records
from bot.triage.comment.rules import rule_notices
from bot.triage.comment.writes import dump_notice_writes, finding_writes
from bot.triage.config import Mode
from bot.triage.follow_up import timers
from bot.triage.groups.news import fix_notices, other_crash_notices
from bot.triage.groups.reports import bulk_reports, next_check
from bot.triage.label_writes import label_writes
from bot.triage.permission import MayWrite, permission_for
from bot.triage.state import Facts, IssueState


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
    permission, withheld = permission_for(state, facts, assessment, current)
    labels = list(label_writes(state, facts, assessment, permission))
    finding = standing_finding(state, facts, assessment, permission, current)
    finding = with_records(finding, state, facts, current, labels)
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
    memo = memo_after(state, facts, assessment, finding, current)
    writes = [
        *([reopen] if reopen else []),
        # Before the command takes effect, since it holds the list of what is to be undone.
        *notice_writes(reports, finding, state, facts),
        *command_writes(state, facts, reports),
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


def _notices(state: IssueState, facts: Facts, permission: MayWrite) -> Iterator[Notice]:
    """The further comments that the issue should have."""
    is_muted = state.project.config.mode is Mode.LABELS_ONLY or facts.review.decisions.ignored
    if is_muted or state.thread.is_locked:
        return
    # Even on a report that is older than the installation, since a maintainer recorded the fix.
    yield from fix_notices(state, facts)
    if permission is not MayWrite.NOTHING:
        yield from other_crash_notices(state, facts)
