"""Read how a group's members stand on GitHub, for `/group` and for a close that is due."""

import asyncio
from dataclasses import replace

from bot.reconcile.api.graphql import checked_members
from bot.reconcile.api.reader import Reader
from bot.store.index.crashes import CrashIndex
from bot.triage.commands.catalogue import HANDLERS
from bot.triage.groups import bulk
from bot.triage.groups.membership import with_bulk_command
from bot.triage.groups.model import Action, Member
from bot.triage.groups.reports import unfinished
from bot.triage.state import Facts, IssueState


async def with_members(reader: Reader, index: CrashIndex, state: IssueState, facts: Facts) -> Facts:
    """The facts with the members that this run needs, which is seldom any."""
    thread, group = state.thread, facts.group
    if group is None:
        return facts
    commands = (command for each in facts.review.pending for command in each.receipt.accepted)
    command = bulk.due(group, thread, state.now)
    is_closing = command is not None and command.action is Action.CLOSE
    members: list[Member] = []
    if unfinished(state, facts) or any(HANDLERS[each.name].lists_members for each in commands):
        members = await asyncio.to_thread(index.members, state.project.id, group.original)
        if facts.review.decisions.close_at:  # By a `/duplicate` that is about to join two groups.
            own = await asyncio.to_thread(index.members, state.project.id, thread.number)
            joined = {each.number: each for each in (*members, *own)}
            members = [joined[number] for number in sorted(joined) if number != thread.number]
    elif is_closing:
        version, created_at = facts.details.version, thread.created_at
        members = [Member(thread.number, is_open=True, version=version, created_at=created_at)]
    still_open = [each for each in members if each.is_open and each.number != group.original]
    checked = await checked_members(reader.client, state.project, still_open[: bulk.MAX_MEMBERS])
    left = {each.number: replace(each, objection="left for another run") for each in still_open}
    current = left | checked
    members = [current.get(each.number, each) for each in members]
    original = await reader.issue_if_any(group.original) if is_closing else None
    facts = replace(facts, members=tuple(members), original_id=original["id"] if original else None)
    return with_bulk_command(state, facts)
