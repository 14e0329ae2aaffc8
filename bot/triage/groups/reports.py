"""The answers to `/group`: its list of a crash's reports, and the report of a close or reopen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.triage.comment.notices import Notice
from bot.triage.comment.templating import render
from bot.triage.groups import bulk
from bot.triage.groups.model import Action, BulkCommand, Details, Group, Member
from bot.triage.state import Facts, IssueState

MAX_LISTED = 100
FIRST_CHECK = timedelta(seconds=5)


def group_list(state: IssueState, facts: Facts) -> str:
    group = facts.group or Group(state.thread.number)
    others = [each for each in facts.members if each.number != group.original]
    kept = _kept(others, group, None)
    return render(
        "commands/group.md.jinja",
        has_crash=bool(facts.members),
        group=group,
        untied=_untied(state, facts),
        is_closed=_is_original_closed(group, facts),
        reports=len(facts.members),
        is_original=group.original == state.thread.number,
        taken=[each.number for each in others if each.is_open and each.number not in kept],
        kept=kept,
        closed=[each.number for each in others if not each.is_open],
        spell=state.project.config.commands.spell,
        most=MAX_LISTED,
    )


def unfinished(state: IssueState, facts: Facts) -> BulkCommand | None:
    """This issue's last close or reopen, if its report is yet to be posted or completed."""
    command = next(reversed(bulk.commands_on(state.thread, facts.review.decisions)), None)
    if command is None:
        return None
    if report := bulk.recorded(command, state.thread):
        return None if report.is_done else command
    is_new = any(each.receipt.comment_id == command.comment_id for each in facts.review.pending)
    return command if is_new else None


def bulk_reports(state: IssueState, facts: Facts) -> Iterator[Notice]:
    """The report of a close or reopen, which is edited until every listed issue is dealt with."""
    command, group = unfinished(state, facts), facts.group or Group(state.thread.number)
    if command is None:
        return
    posted = bulk.recorded(command, state.thread)
    untied = _untied(state, facts)
    taken = () if untied else tuple(bulk.taken(command, group, facts.members))
    listed = posted.members if posted else taken
    is_close = command.action is Action.CLOSE
    members = [each for each in facts.members if each.number != group.original]
    done = [each.number for each in members if each.number in listed and each.is_open != is_close]
    kept = _kept(members, group, command) if is_close else {}
    waiting = {each.number for each in members}.intersection(listed).difference(done, kept)
    is_overruled = command.is_over or any(other.at > command.at for other in group.bulk_commands)
    is_done = not waiting or is_overruled or state.now - command.at > bulk.LIFETIME
    text = render(
        "commands/group-report.md.jinja",
        is_close=is_close,
        is_done=is_done,
        numbers=done if is_done else sorted({*done, *waiting}),
        kept=kept,
        mistyped=[] if listed else bulk.mistyped(command, facts.members),
        original=group.original,
        is_closed=_is_original_closed(group, facts),
        untied=None if listed else untied,
        spell=state.project.config.commands.spell,
        most=MAX_LISTED,
    )
    key = bulk.report_key(command)
    yield Notice(key, text, f"/group {command.action}", members=listed, is_done=is_done)


def with_listed(details: Details, reports: Sequence[Notice]) -> Details:
    """An issue's details with the list and the state of a report that is only now written."""
    notes = details.notes
    if not (reports and notes and notes.bulk):
        return details
    members = notes.bulk.members.union(reports[0].members)
    command = replace(notes.bulk, members=members, is_over=reports[0].is_done)
    return replace(details, notes=replace(notes, bulk=command))


def next_check(state: IssueState, facts: Facts, notices: Sequence[Notice]) -> datetime | None:
    """When to see how far a close or reopen has come. The longer it takes, the less often."""
    command = unfinished(state, facts)
    if command and any(n.key == bulk.report_key(command) and not n.is_done for n in notices):
        return state.now + max(FIRST_CHECK, (state.now - command.at) / 2)
    return None


def _untied(state: IssueState, facts: Facts) -> int | None:
    """The known crash's issue, if only the config leads there and so no list holds this report."""
    is_member = any(each.number == state.thread.number for each in facts.members)
    is_tied = is_member or facts.duplicate_of(state)
    return facts.known.issue if facts.known and not is_tied else None


def _is_original_closed(group: Group, facts: Facts) -> bool:
    return any(each.number == group.original and not each.is_open for each in facts.members)


def _kept(members: Sequence[Member], group: Group, command: BulkCommand | None) -> dict[int, str]:
    reasons = {each.number: bulk.why_kept(each, group, command) for each in members if each.is_open}
    return {number: reason for number, reason in reasons.items() if reason}
