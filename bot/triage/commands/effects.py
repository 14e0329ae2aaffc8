"""The writes that carry out new commands on the issue itself."""

from collections.abc import Iterator, Sequence

from bot.triage.changes import (
    IndexDecisions,
    SetState,
    Step,
    Write,
)
from bot.triage.comment.notices import Notice
from bot.triage.groups.reports import with_listed
from bot.triage.label_writes import add_labels, remove_label
from bot.triage.labels import Label
from bot.triage.state import Facts, IssueState


def command_writes(state: IssueState, facts: Facts, reports: Sequence[Notice]) -> Iterator[Write]:
    """The index's update, the labels, and a close or reopening. `reports` are of `/group`."""
    decisions, reason = facts.review.decisions, "a triager's command"
    has_commands = any(pending.receipt.accepted for pending in facts.review.pending)
    if has_commands or decisions.by_group or any(report.is_done for report in reports):
        yield IndexDecisions(decisions, with_listed(facts.details, reports))
    changes = decisions.label_changes(state.thread)
    added = [Label(name, "", "", reason) for name in changes if changes[name]]
    yield from add_labels(added, state)
    yield from (remove_label(name, reason) for name in changes if not changes[name])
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
