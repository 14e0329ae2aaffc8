"""What a report's group changes for the report: its original, its requests, a close that is due."""

from dataclasses import replace

from bot.triage.findings import IssueMatch, Verdict
from bot.triage.groups import bulk
from bot.triage.groups.model import Action, Group, Notes
from bot.triage.requests import Request, State
from bot.triage.requests.status import TRACE_ITEMS
from bot.triage.state import Facts, IssueState


def original_of(state: IssueState, facts: Facts) -> int | None:
    """The issue that people, the config or else matching make this one a duplicate of."""
    likely = facts.findings.likely if facts.anchor else None
    known = facts.known.issue if facts.known else None
    return facts.duplicate_of(state) or known or (likely.number if likely else None)


def may_lead_group(facts: Facts) -> bool:
    """Whether the issue holds a crash, or commands that may be about its duplicates."""
    return bool(facts.crash or facts.review.pending) or facts.details.notes != Notes()


def with_group(state: IssueState, facts: Facts, group: Group) -> Facts:
    """The facts with the group, as it will be once this issue's new commands are indexed."""
    number, own = state.thread.number, facts.details.notes
    if own:
        earlier = group.notes.get(number, Notes())
        # A new reopen is yet to learn from the close before it which reports were taken.
        own = replace(own, bulk=earlier.bulk, released=earlier.released)
        group = replace(group, notes={**group.notes, number: own})
    if (known := group.known) and known.issue == number and not facts.duplicate_of(state):
        group = replace(group, original=number)
    matches = facts.findings.matches
    if group.original == number:
        matches = tuple(each for each in matches if each.verdict is not Verdict.LIKELY)
    elif facts.crash and not (facts.findings.likely or facts.known or state.thread.closed_at):
        matches = _with_original(matches, group, state, facts)
    facts = replace(facts, group=group, findings=replace(facts.findings, matches=matches))
    return replace(facts, requests=tuple(_still_needed(state, facts, group)))


def with_bulk_command(state: IssueState, facts: Facts) -> Facts:
    """The facts with the close or reopen that is due, as if it were a command on this issue."""
    group, decisions = facts.group, facts.review.decisions
    command = group and bulk.due(group, state.thread, state.now)
    if not (group and command) or decisions.ignored or decisions.duplicate_of:
        return facts
    own = next((each for each in facts.members if each.number == state.thread.number), None)
    likely = facts.findings.likely
    if command.action is Action.REOPEN:
        decisions = replace(decisions, reopen=True, by_group=True)
    elif own and likely and facts.original_id and not bulk.why_kept(own, group, command):
        decisions = replace(
            decisions, duplicate_of=group.original, close_at=state.now, by_group=True
        )
        facts = replace(facts, requests=tuple(each for each in facts.requests if each.asked_at))
    return replace(facts, review=replace(facts.review, decisions=decisions))


def _with_original(
    matches: tuple[IssueMatch, ...], group: Group, state: IssueState, facts: Facts
) -> tuple[IssueMatch, ...]:
    """The matches of a group's oldest report, where people have made a later one its original."""
    if facts.duplicate_of(state) or group.original in facts.review.decisions.not_duplicates:
        return matches
    reason = "maintainers track this crash there"
    original = IssueMatch(group.original, "", 1.0, Verdict.LIKELY, reason)
    return (original, *(each for each in matches if each.number != group.original))


def _still_needed(state: IssueState, facts: Facts, group: Group) -> list[Request]:
    """The requests, less the bot's own for what the group has or a fix makes needless."""
    status = facts.fix_status(state)
    if facts.is_fixed(state):
        return [each for each in facts.requests if each.asked_at or each.state is not State.OPEN]
    is_duplicate = facts.findings.likely and not (status and status.is_regression)
    held = group.supplied if is_duplicate else group.supplied & TRACE_ITEMS
    evidence = "another report of this crash has it"
    return [
        replace(request, state=State.SUPPLIED, evidence=evidence, is_elsewhere=True)
        if request.state is State.OPEN and not request.asked_at and request.key in held
        else request
        for request in facts.requests
    ]
