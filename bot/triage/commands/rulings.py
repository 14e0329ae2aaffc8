"""Decide which of a comment's commands run, and why the others do not."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from bot.triage.commands.arguments import Refusal, Vocabulary, resolve
from bot.triage.commands.receipts import Receipt
from bot.triage.commands.syntax import MAX_COMMANDS, Command, Role, Typo, Verb, digest_of
from bot.triage.thread import Comment


@dataclass(frozen=True, slots=True)
class Original:
    """An issue that a `/duplicate` names."""

    id: int
    is_pull_request: bool = False
    chain: tuple[int, ...] = ()
    """The issues that it is in turn a duplicate of."""


@dataclass(frozen=True, slots=True)
class Situation:
    """What a ruling depends on, besides the comment."""

    number: int
    vocabulary: Vocabulary
    originals: Mapping[int, Original] = field(default_factory=dict)
    """By number. An issue that could not be read is absent."""
    duplicate_of: int | None = None


@dataclass(frozen=True, slots=True)
class Ruling:
    receipt: Receipt
    refusals: tuple[tuple[Verb, Refusal], ...] = ()

    def accepts(self, *verbs: Verb) -> bool:
        return any(command.verb in verbs for command in self.receipt.accepted)


def rule(
    comment: Comment, lines: Sequence[Command | Typo], role: Role, situation: Situation
) -> Ruling:
    accepted: list[Command] = []
    refusals: list[tuple[Verb, Refusal]] = []
    for line in lines[:MAX_COMMANDS]:
        if isinstance(line, Command):
            try:
                accepted += _allow(line, role, situation)
            except Refusal as refusal:
                refusals.append((line.verb, refusal))
        elif role is Role.TRIAGER:  # From anyone else, it is more likely a line of a log.
            refusals.append((line.meant, Refusal("typo", line.typed)))
    if len(lines) > MAX_COMMANDS and (accepted or refusals):
        refusals.append((Verb.HELP, Refusal("too many", MAX_COMMANDS)))
    receipt = Receipt(comment.id, tuple(accepted), digest_of(lines), role, comment.updated_at)
    return Ruling(receipt, tuple(refusals))


def permitted(
    lines: Sequence[Command | Typo], role: Role, vocabulary: Vocabulary
) -> tuple[Command, ...]:
    """The well-formed commands that `role` may give, whatever the state of the issue."""
    commands: list[Command] = []
    for line in lines[:MAX_COMMANDS]:
        if isinstance(line, Command) and role >= line.verb.least_role:
            with suppress(Refusal):
                commands += resolve(line, vocabulary)
    return tuple(commands)


def originals_named(commands: Iterable[Command]) -> set[int]:
    return {int(argument) for verb, argument in commands if verb is Verb.DUPLICATE}


def _allow(line: Command, role: Role, situation: Situation) -> tuple[Command, ...]:
    if role < line.verb.least_role:
        raise Refusal("role")
    commands = resolve(line, situation.vocabulary)
    for number in originals_named(commands):
        _check_original(number, situation)
    if line.verb is Verb.NOT_DUPLICATE and role < Role.TRIAGER:
        marked = situation.duplicate_of
        if marked and any(each.argument in {"", str(marked)} for each in commands):
            raise Refusal("marked by triager")
    return commands


def _check_original(number: int, situation: Situation) -> None:
    if number == situation.number:
        raise Refusal("itself")
    original = situation.originals.get(number)
    if original is None:
        raise Refusal("missing issue", number)
    if original.is_pull_request:
        raise Refusal("pull request", number)
    if situation.number in original.chain:
        raise Refusal("cycle", number)
