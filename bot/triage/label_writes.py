"""The writes that make an issue's labels what they should be."""

from collections.abc import Iterator, Sequence

from bot.triage import labels as labelling
from bot.triage.assessment import Assessment
from bot.triage.changes import (
    AddLabels,
    CreateLabel,
    RemoveLabel,
    Step,
    Write,
)
from bot.triage.config import Mode
from bot.triage.labels import Label
from bot.triage.permission import MayWrite
from bot.triage.state import Facts, IssueState


def label_writes(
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
    yield from add_labels([each for each in may_add if not thread.has_label(each.name)], state)
    requests = () if decisions.ignored else facts.requests
    for name in labelling.to_remove(thread, assessment.labels, requests, decisions):
        yield remove_label(name, "it no longer applies")


def add_labels(labels: Sequence[Label], state: IssueState) -> Iterator[Write]:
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


def remove_label(name: str, reason: str) -> Write:
    return RemoveLabel(name, steps=(Step("remove label", name, reason),))
