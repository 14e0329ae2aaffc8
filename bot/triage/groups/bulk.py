"""`/group close` and `/group reopen`: which reports they take, and when one is due.

The command's own run only settles a list, which its report keeps in hidden state. Each report on
the list is then closed or reopened by a job of its own, which checks it once more.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.crash.patterns import Pattern
from bot.triage.comment.hidden import NOTICE, Hidden, our_comments
from bot.triage.decisions import Decisions
from bot.triage.groups.fixes import fix_status, returned
from bot.triage.groups.model import Action, BulkCommand, Group, Member, Notes
from bot.triage.thread import Thread
from bot.triage.versions import parse_version

MAX_MEMBERS = 1000
"""The most open reports that one command looks at, oldest first."""
LIFETIME = timedelta(days=7)
"""How long a command is carried out. After that it would surprise whoever gave it."""

_REPORT_KEY = Pattern(r"group-(?P<action>close|reopen)-(?P<comment>\d{1,19})")


def report_key(command: BulkCommand) -> str:
    return f"group-{command.action}-{command.comment_id}"


def recorded(command: BulkCommand, thread: Thread) -> Hidden | None:
    """The hidden state of a command's report, if that has been posted."""
    notices = (each.hidden for each in our_comments(thread, NOTICE))
    return next((each for each in notices if each.notice == report_key(command)), None)


def commands_on(thread: Thread, decisions: Decisions) -> list[BulkCommand]:
    """An issue's commands, oldest first. A deleted one is over, but what it did can be undone."""
    commands = {each.comment_id: each for each in decisions.bulk_commands}
    posted_at = {each.id: each.created_at for each in thread.comments}
    for report in our_comments(thread, NOTICE):
        if key := _REPORT_KEY.fullmatch(report.hidden.notice):
            action, comment_id = Action(key["action"]), int(key["comment"])
            deleted = BulkCommand(action, comment_id, posted_at[report.id or 0], is_over=True)
            commands.setdefault(comment_id, deleted)
    return [commands[comment_id] for comment_id in sorted(commands)]


def with_members(commands: Sequence[BulkCommand], thread: Thread) -> BulkCommand | None:
    """The last of an issue's commands, with its list and those of the closes that it continues."""
    last = None
    for command in commands:
        report = recorded(command, thread) or Hidden()
        continued = last.members if last and last.action is command.action is Action.CLOSE else ()
        members = frozenset((*report.members, *continued))
        last = replace(command, members=members, is_over=command.is_over or report.is_done)
    return last


def why_kept(member: Member, group: Group, command: BulkCommand | None = None) -> str:
    """Why a close leaves an open report open. It is empty if it does not."""
    version, notes = parse_version(member.version or ""), group.notes.get(member.number, Notes())
    status = fix_status(group, member.number, version, member.created_at)
    if command and (member.number in command.excepted):
        return "excepted"
    if (status and status.is_regression) or returned(group.fixes, notes.seen_in):
        return "likely a regression"
    if notes.is_distinct:
        return "marked as distinct"
    return member.objection if member.is_likely else "not compared yet"


def mistyped(command: BulkCommand, members: Sequence[Member]) -> list[int]:
    """The exceptions that are not in the group. The report that was meant must not be closed."""
    return sorted(command.excepted - {each.number for each in members})


def taken(command: BulkCommand, group: Group, members: Sequence[Member]) -> list[int]:
    """The reports that a new command acts on."""
    if command.action is Action.REOPEN:
        earlier = (each for each in group.bulk_commands if each.action is Action.CLOSE)
        closed = {number for each in earlier for number in each.members}
        return [each.number for each in members if each.number in closed and not each.is_open]
    if mistyped(command, members):
        return []
    others = (each for each in members if each.is_open and each.number != group.original)
    return [each.number for each in others if not why_kept(each, group, command)]


def due(group: Group, thread: Thread, now: datetime) -> BulkCommand | None:
    """The command that has yet to close or reopen this report, if any."""
    command = next(reversed(group.bulk_commands), None)
    if not command or command.is_over or now - command.at > LIFETIME:
        return None
    if thread.number not in command.members:
        return None
    if command.action is Action.CLOSE:
        return command if thread.closed_at is None and thread.number != group.original else None
    changes = [event for event in thread.events if event.kind in {"closed", "reopened"}]
    was_reopened = any(event.kind == "reopened" and event.at > command.at for event in changes)
    is_ours = thread.closed_at is not None and bool(changes) and changes[-1].by_us
    return command if is_ours and thread.state_reason != "completed" and not was_reopened else None
