"""Examine: an issue's crash, what the thread supplies, and the earlier reports.

Every entry point comes through here. It imports neither the database nor GitHub's client, so
`analyze` starts quickly and a child process can do the work.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from bot.crash.fingerprint import with_version
from bot.crash.model import Names
from bot.crash.naming import with_names
from bot.triage.assessment import known_crash
from bot.triage.commands.review import review_commands
from bot.triage.follow_up.turns import with_refusals
from bot.triage.groups.membership import may_lead_group, original_of, with_group
from bot.triage.groups.model import Details
from bot.triage.groups.notes import notes_of
from bot.triage.groups.replies import answered_version, traced_replies
from bot.triage.matching.helpers import without_helpers
from bot.triage.matching.profile import profile_of
from bot.triage.matching.reports import Subject
from bot.triage.reading import (
    Parse,
    crash_label_added,
    parse_options,
    parse_post,
    read_crash,
    trace_finder,
)
from bot.triage.requests import Supplied, held_items, review_requests, uploaded_dumps
from bot.triage.rules import actions_for
from bot.triage.state import Facts, IssueState, Project
from bot.triage.thread import Attachment
from bot.triage.versions import find_version

if TYPE_CHECKING:
    from bot.store.index.crashes import CrashIndex


def examine_text(
    state: IssueState,
    attachments: Sequence[Attachment] = (),
    parse: Parse = parse_post,
    names: Names | None = None,
) -> Facts:
    """The facts that the issue shows by itself, or with the `names` of its stripped frames."""
    thread, config, review = state.thread, state.project.config, review_commands(state)
    decisions = review.decisions
    crash = read_crash(thread, config, decisions, attachments, parse)
    name = state.project.name
    version = find_version(thread, crash, config, name) if crash else None
    if crash and version:
        crash = with_version(crash, version.text)
    if crash and names:
        crash = with_names(crash, names, parse_options(config, decisions))
    called_a_crash = crash is not None or crash_label_added(config, decisions)
    known = known_crash(thread.number, crash, config, decisions)
    # A duplicate's details belong on the original.
    is_duplicate = known or Facts(review).duplicate_of(state)
    has_trace = trace_finder(thread, parse_options(config, decisions), attachments, parse)
    supplied = Supplied(thread, crash, attachments, has_trace)
    actions = actions_for(crash, config)
    unprompted = called_a_crash and actions.requests and not is_duplicate
    requests = review_requests(thread, crash, config, decisions, supplied, unprompted=unprompted)
    replies = tuple(traced_replies(thread, crash, config, decisions, name, parse)) if crash else ()
    answered = answered_version(thread, crash, config, decisions, name, parse) if crash else None
    notes = notes_of(thread, decisions, config, replies, answered)
    held = held_items(crash, config, decisions, supplied)
    return Facts(
        review,
        crash,
        profile=profile_of(thread.title, thread.body, crash) if crash else None,
        attachments=tuple(attachments),
        dumps=uploaded_dumps(thread, attachments),
        requests=with_refusals((r for r in requests if called_a_crash or r.asked_at), state),
        actions=actions,
        version=version,
        details=Details(version.text if version else None, held, notes),
        replies=replies,
        known=known,
    )


def examine_history(
    state: IssueState, facts: Facts, index: "CrashIndex", as_of: datetime | None = None
) -> Facts:
    """The facts with what the repository's other reports add.

    With `as_of`, an issue that was closed after that time counts as open.
    """
    project, number = state.project, state.thread.number
    if facts.crash:
        subject = Subject.of(state.thread, facts.crash, facts.profile)
        facts = match_report(project, subject, facts, index, as_of)
    # A replayed issue is not indexed yet, so it has no group of its own.
    member = original_of(state, facts) or (None if as_of or not may_lead_group(facts) else number)
    return with_group(state, facts, index.group(project.id, member, number)) if member else facts


def match_report(
    project: Project, subject: Subject, facts: Facts, index: "CrashIndex", as_of: datetime | None
) -> Facts:
    """The facts with the earlier reports. An indexed report joins the group of its likely match."""
    crash, decisions = subject.crash, facts.review.decisions
    # Even on an issue that is ignored or has had its links withdrawn, since `/similar` may ask.
    with index.search(project.id, subject, as_of) as search:
        findings = search.findings(project.config, decisions.not_duplicates)
        if (helpers := search.helpers()).names:
            crash, findings = without_helpers(crash, findings, helpers)
        may_join = not (decisions.unlinked or decisions.ignored)
        anchor = findings.likely.anchor if findings.likely and may_join else None
        is_joined = search.is_joined(anchor)
        # Links lead to a group's original, so a member is no news to the reports after it.
        newer = () if as_of or anchor else tuple(search.newer())
    if not is_joined:
        index.join(project.id, subject.thread.number, anchor)
    return replace(facts, crash=crash, findings=findings, anchor=anchor, newer=newer)
