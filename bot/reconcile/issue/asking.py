"""Puts an issue's questions to the extras, and takes up the answers that are ready."""

from dataclasses import replace

from bot.crash.model import Names
from bot.store.extras import Entry, Extras
from bot.store.index.crashes import CrashIndex
from bot.symbols.query import SYMBOLS, Query, load_names
from bot.triage.comment.hidden import has_spoken, hidden_state
from bot.triage.config import Mode
from bot.triage.source.model import Source
from bot.triage.source.question import FIX, SOURCE, question_of
from bot.triage.state import Facts, IssueState

_NAMES_SPREAD = "symbols spread"


def ask_for_names(
    extras: Extras, state: IssueState, facts: Facts, *, is_whole: bool
) -> Names | None:
    """The names of a stripped crash, once they are found.

    Unless the whole thread was read, a missing crash withdraws no question.
    """
    query = None if facts.review.decisions.ignored else Query.of(facts.crash, facts.version)
    if query is None and (facts.is_incomplete or not is_whole):
        return None
    return load_names(
        extras.ask(state.project.id, state.thread.number, SYMBOLS, query.dump() if query else None)
    )


def is_newly_named(extras: Extras, state: IssueState, facts: Facts) -> bool:
    """Whether debug files have changed the crash since the last time that this was asked."""
    if not (facts.crash and facts.crash.names):
        return False
    entry = Entry(state.thread.number, _NAMES_SPREAD, facts.crash.signature, "yes")
    if extras.ask(state.project.id, entry.number, entry.name, entry.question):
        return False
    extras.answer(state.project.id, entry)
    return True


def with_source(extras: Extras, state: IssueState, facts: Facts) -> Facts:
    """The facts with the crash's source, if our comment or the database has it yet."""
    project, thread, crash = state.project, state.thread, facts.crash
    question = question_of(thread, crash, project.config, project.name) if crash else None
    shown = hidden_state(thread).source
    if question and shown and shown.question == question.digest:
        return replace(facts, source=shown)
    asked = question.dump() if question and _may_be_shown(state, facts) else None
    answer = extras.ask(project.id, thread.number, SOURCE, asked)
    return replace(facts, source=Source.load(answer)) if answer else facts


def ask_for_fix(extras: Extras, index: CrashIndex, state: IssueState, facts: Facts) -> None:
    """Ask what closed the group's original. The answer reaches the group by way of the index."""
    project, thread, group = state.project, state.thread, facts.group
    was_closed = thread.closed_at or any(event.kind == "closed" for event in thread.events)
    if group and (was_closed or group.original != thread.number):
        at = index.completed_at(project.id, group.original) if project.config.source else None
        extras.ask(project.id, group.original, FIX, at.isoformat() if at else None)


def _may_be_shown(state: IssueState, facts: Facts) -> bool:
    """False where no comment would hold the source, which spares a clone."""
    project, thread, decisions = state.project, state.thread, facts.review.decisions
    if project.config.mode is Mode.LABELS_ONLY or decisions.ignored or not facts.actions.summary:
        return False
    is_history = thread.created_at is not None and thread.created_at < project.installed_at
    return not is_history or has_spoken(thread) or decisions.asked_at is not None
