"""How much the bot may write on an issue. It does not speak where nobody expects it."""

from datetime import datetime
from enum import Enum, auto

from bot.triage.commands.history import History
from bot.triage.commands.receipts import RECEIPTS_ONLY, is_finding
from bot.triage.commands.syntax import Verb
from bot.triage.config import Config
from bot.triage.labels import invites_triage
from bot.triage.plan import Plan


class Scope(Enum):
    NOTHING = auto()
    CORRECT = auto()
    """Edit or take back what it has said, and add nothing."""
    EVERYTHING = auto()


def is_invited(history: History, config: Config, installed_at: datetime) -> bool:
    """Whether the issue is ours to look after: it is new, we have begun, or a person asked."""
    thread = history.thread
    return (
        (thread.created_at or installed_at) >= installed_at
        or any(is_finding(c) and not c.body.startswith(RECEIPTS_ONLY) for c in thread.comments)
        or any(history.orders(Verb.TRIAGE, Verb.NEED))
        or any(invites_triage(config, order.argument) for order in history.orders(Verb.LABEL))
        or any(
            event.kind == "labeled"
            and (event.by_us or event.at >= installed_at)
            and invites_triage(config, event.label)
            for event in history.events
        )
    )


def scope_of(history: History, plan: Plan, *, invited: bool, at_rest: bool, edited: bool) -> Scope:
    """An issue is at rest once it is closed or locked. `edited`: a post has just changed."""
    if any(order.pending for order in history.orders(Verb.TRIAGE, Verb.NEED)):
        return Scope.EVERYTHING
    if not invited:
        return Scope.NOTHING
    if not at_rest:
        return Scope.EVERYTHING
    steered = any(order.pending for order in history.orders(*Verb))
    # A reporter who edits a trace may have found a secret in it, which our comment repeats.
    return Scope.CORRECT if steered or edited or plan.crash is None else Scope.NOTHING
