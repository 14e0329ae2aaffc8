"""Add up an issue's commands and events into what people have decided."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bot.triage.commands.receipts import Receipt
from bot.triage.commands.syntax import Role, Verb
from bot.triage.decisions import Choice, Decisions
from bot.triage.thread import Comment, Thread

_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True, slots=True)
class Event:
    kind: str
    """GitHub's word, such as `labeled`, `unlabeled`, `closed` or `reopened`."""
    at: datetime
    by_us: bool = False
    label: str = ""


@dataclass(frozen=True, slots=True)
class Order:
    """An accepted command."""

    verb: Verb
    argument: str
    comment: Comment
    role: Role
    at: datetime
    pending: bool
    """It is not yet acknowledged, so it may or may not have been carried out."""


@dataclass(frozen=True, slots=True)
class History:
    """GitHub's times are whole seconds, so each comparison here says how it settles a tie."""

    thread: Thread
    events: Sequence[Event] = ()
    settled: Sequence[Receipt] = ()
    pending: Sequence[Receipt] = ()

    def orders(self, *verbs: Verb) -> Iterator[Order]:
        """The commands with these verbs, oldest first. Deleting a comment withdraws its own."""
        receipts = {receipt.comment_id: receipt for receipt in (*self.settled, *self.pending)}
        for comment in self.thread.comments:
            if receipt := receipts.get(comment.id):
                pending = receipt in self.pending
                for verb, argument in (each for each in receipt.accepted if each.verb in verbs):
                    yield Order(verb, argument, comment, receipt.role, receipt.at, pending)

    def decisions(self, could_set: Callable[[str], bool]) -> Decisions:
        """`could_set` tells whether the bot ever gives a label of that name unasked."""
        decisions = Decisions(labels=self._label_choices(could_set))
        for order in self.orders(*Verb):
            decisions = _after(decisions, order)
        if standing := self.standing_duplicate():
            return replace(decisions, duplicate_of=int(standing.argument))
        # Whoever reopens a duplicate has rejected that original, so it is not suggested again.
        rejected = {decisions.duplicate_of} if decisions.duplicate_of else set()
        return replace(
            decisions, duplicate_of=None, not_duplicates=decisions.not_duplicates | rejected
        )

    def standing_duplicate(self) -> Order | None:
        """The last `/duplicate`, unless it was undone or someone has reopened the issue since."""
        standing = None
        for order in self.orders(Verb.DUPLICATE, Verb.NOT_DUPLICATE):
            if order.verb is Verb.DUPLICATE:
                standing = order
            elif standing and _undoes(order, standing):
                standing = None
        return None if standing is None or self._reopened_since(standing) else standing

    def outcome(self, decisions: Decisions) -> Thread:
        """The issue as it will be once the new commands are carried out."""
        changes = self.label_changes(decisions)
        removed = {name.casefold() for name, wanted in changes.items() if not wanted}
        kept = (name for name in self.thread.labels if name.casefold() not in removed)
        added = (name for name, wanted in changes.items() if wanted)
        thread = replace(self.thread, labels=(*kept, *added))
        if self.must_close():
            return replace(thread, closed_at=self.pending[-1].at, state_reason="duplicate")
        return replace(thread, closed_at=None, state_reason=None) if self.must_reopen() else thread

    def must_close(self) -> int | None:
        """The original, if a new `/duplicate` has yet to close the issue."""
        order = self.standing_duplicate()
        is_due = order is not None and order.pending and self.thread.closed_at is None
        return int(order.argument) if order and is_due else None

    def must_reopen(self) -> bool:
        """Whether a new `/not-duplicate` undoes the `/duplicate` for which we closed the issue."""
        closings = [event for event in self.events if event.kind == "closed"]
        return (
            self.thread.closed_at is not None
            and any(closing.by_us for closing in closings[-1:])
            and any(order.pending for order in self.orders(Verb.NOT_DUPLICATE))
            and any(self.orders(Verb.DUPLICATE))
            and self.standing_duplicate() is None
        )

    def label_changes(self, decisions: Decisions) -> dict[str, bool]:
        """What new `/label` and `/unlabel` commands have yet to add (True) or remove."""
        names = {each.argument for each in self.orders(Verb.LABEL, Verb.UNLABEL) if each.pending}
        wanted = {name: decisions.labels[name.casefold()].wanted for name in sorted(names)}
        return {name: want for name, want in wanted.items() if want != self._has(name)}

    def _reopened_since(self, order: Order) -> bool:
        reopened = [each.at for each in self.events if each.kind == "reopened" and not each.by_us]
        if any(at > order.at for at in reopened):
            return True
        if self.thread.closed_at is not None:
            return False
        if not order.pending:
            return True
        # On a tie, the reopening came later if we have closed the issue for this command already.
        our_closings = sum(event.kind == "closed" and event.by_us for event in self.events)
        earlier = sum(not each.pending for each in self.orders(Verb.DUPLICATE))
        return order.at in reopened and our_closings > earlier

    def _label_choices(self, could_set: Callable[[str], bool]) -> dict[str, Choice]:
        choices: dict[str, Choice] = {}
        last: dict[str, Event] = {}
        for event in (event for event in self.events if event.label):
            last[event.label.casefold()] = event
            if not event.by_us:
                choices[event.label.casefold()] = Choice(event.kind == "labeled", event.at)
        for order in self.orders(Verb.LABEL, Verb.UNLABEL):
            name = order.argument.casefold()
            if name not in choices or self._outranks(order, choices[name]):
                choices[name] = Choice(order.verb is Verb.LABEL, order.at)
        orders = self.orders(Verb.LABEL, Verb.UNLABEL)
        in_hand = {order.argument.casefold() for order in orders if order.pending}
        for name in {*last, *(label.casefold() for label in self.thread.labels)} - in_hand:
            if choice := self._unrecorded(name, last.get(name)):
                choices[name] = choice
            elif self._has(name) and name not in choices and not could_set(name):
                # From a command that is since deleted, or from a workflow on the same account.
                choices[name] = Choice(True, last[name].at)
        return choices

    def _outranks(self, order: Order, event: Choice) -> bool:
        if order.at != event.at:
            return order.at > event.at
        return order.pending or self._has(order.argument) == (order.verb is Verb.LABEL)

    def _unrecorded(self, name: str, last: Event | None) -> Choice | None:
        """A change that no event shows is a person's: events lag, and labels get renamed."""
        if self._has(name) == (last is not None and last.kind == "labeled"):
            return None
        return Choice(self._has(name), last.at if last else self.thread.created_at or _EPOCH)

    def _has(self, name: str) -> bool:
        return any(label.casefold() == name.casefold() for label in self.thread.labels)


def _undoes(order: Order, duplicate: Order) -> bool:
    return order.role is Role.TRIAGER and order.argument in {"", duplicate.argument}


def _after(decisions: Decisions, order: Order) -> Decisions:
    match order.verb:
        case Verb.IGNORE:
            return replace(decisions, ignored=True)
        case Verb.TRIAGE:
            comments = (*decisions.triage_comment_ids, order.comment.id)
            return replace(decisions, ignored=False, triage_comment_ids=comments)
        case Verb.NEED | Verb.PROVIDED:
            needed = order.verb is Verb.NEED
            requests = {**decisions.requests, order.argument: Choice(needed, order.at)}
            return replace(decisions, requests=requests, ignored=decisions.ignored and not needed)
        case Verb.DUPLICATE | Verb.NOT_DUPLICATE:
            return _after_verdict(decisions, order)
    return decisions


def _after_verdict(decisions: Decisions, order: Order) -> Decisions:
    named = int(order.argument) if order.argument else decisions.duplicate_of
    numbers = {named} if named else set()
    if order.verb is Verb.DUPLICATE:
        return replace(
            decisions, duplicate_of=named, not_duplicates=decisions.not_duplicates - numbers
        )
    return replace(
        decisions,
        not_duplicates=decisions.not_duplicates | numbers,
        unlinked=decisions.unlinked or not order.argument,
    )
