"""Sort an issue's commands into those that have run and those that are new, and add them up."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.triage.commands.catalogue import HANDLERS, WORDS
from bot.triage.commands.handler import Call
from bot.triage.commands.syntax import MAX_COMMANDS, Command, Refusal, Role, Typo, digest_of, parse
from bot.triage.comment.escape import code
from bot.triage.comment.hidden import Receipt, our_comments
from bot.triage.config import Config
from bot.triage.decisions import Choice, Decisions
from bot.triage.labels import could_set
from bot.triage.state import CommandComment, IssueState, PendingCommands, Project, Review
from bot.triage.thread import GHOST, Comment, Thread

MAX_AGE = timedelta(days=30)
"""The age past which a command no longer runs, since it would surprise its author."""

_EPOCH = datetime.fromtimestamp(0, UTC)
_DEFAULTS = Config()


def reaction_for(role: Role) -> str:
    """Our acknowledgement. It records the role, so a decision outlasts both role and database."""
    return "+1" if role is Role.TRIAGER else "eyes"


def command_comments(project: Project, thread: Thread, now: datetime) -> Iterator[CommandComment]:
    """The thread's comments that hold commands."""
    settings, since = project.config.commands, max(project.installed_at, now - MAX_AGE)
    for comment in (each for each in thread.comments if not each.author.is_bot):
        if lines := parse(comment.body, WORDS, settings.prefix):
            yield CommandComment(comment, lines, settings.enabled and comment.created_at >= since)
        elif lines := parse(comment.body, WORDS) if settings.prefix else ():
            # What ran before the repository took a prefix still stands.
            yield CommandComment(comment, lines, is_due=False)


def recorded_receipts(state: IssueState) -> dict[int, Receipt]:
    """The receipts in our comments and in the database that still hold, by the comment's id."""
    hidden = (receipt for each in our_comments(state.thread) for receipt in each.hidden.receipts)
    digests = {each.comment.id: digest_of(each.lines) for each in state.commands}
    # One that ran something is final. A refusal holds until the commands are edited.
    receipts = sorted((*hidden, *state.memo.receipts), key=lambda r: (bool(r.accepted), r.at))
    return {
        r.comment_id: r for r in receipts if r.accepted or r.digest == digests.get(r.comment_id)
    }


def role_of(comment: Comment, state: IssueState) -> Role:
    """The present role of a comment's author."""
    if comment.author == GHOST:
        return Role.STRANGER
    if state.is_triager[comment.author.login]:
        return Role.TRIAGER
    return Role.REPORTER if comment.author == state.thread.author else Role.STRANGER


def permitted(lines: Sequence[Command | Typo], role: Role, state: IssueState) -> list[Command]:
    """The commands that `role` may give and that name something, whatever the issue's state."""
    commands: list[Command] = []
    for line in lines[:MAX_COMMANDS]:
        if isinstance(line, Command) and role >= (handler := HANDLERS[line.name]).role:
            with suppress(Refusal):
                values = handler.arguments(line.argument, state).values
                commands += (Command(line.name, value) for value in values)
    return commands


def review_commands(state: IssueState) -> Review:
    """Go through the commands in order. Deleting a comment withdraws its own."""
    thread, recorded = state.thread, recorded_receipts(state)
    commands = {each.comment.id: each for each in state.commands}
    decisions = Decisions(labels=_choices_in_events(thread))
    done, pending = [], []
    for comment in thread.comments:
        found = commands.get(comment.id)
        if receipt := recorded.get(comment.id) or (found and _from_reactions(found, state)):
            done.append(receipt)
            decisions = _after(receipt, state, decisions, is_pending=False)
        elif found and found.is_due:
            pending.append(_judge(found, state, decisions))
            decisions = _after(pending[-1].receipt, state, decisions, is_pending=True)
    return Review(_with_unrecorded_labels(decisions, state), tuple(done), tuple(pending))


def _from_reactions(found: CommandComment, state: IssueState) -> Receipt | None:
    """The receipt of a comment that we acknowledged and no longer remember."""
    comment, is_shared = found.comment, state.project.account.is_shared
    given = state.reactions.get(comment.id, {})
    as_triager = given.get(reaction_for(Role.TRIAGER))
    acknowledged_at = as_triager or given.get(reaction_for(Role.REPORTER))
    # Under a shared account the reaction may be another workflow's. A command that is due then
    # runs all the same, which changes nothing if it has run before.
    if acknowledged_at is None or (is_shared and found.is_due):
        return None
    # An edit hides what we acknowledged, so the text counts only for what its author may do today.
    edited = comment.updated_at > acknowledged_at
    role = Role.TRIAGER if as_triager and not (edited or is_shared) else role_of(comment, state)
    if is_shared and role is Role.TRIAGER and not as_triager:
        return None  # Not the reaction that we would have given.
    accepted = tuple(permitted(found.lines, role, state))
    written_at = comment.created_at if edited else comment.updated_at
    return Receipt(comment.id, accepted, digest_of(found.lines), role, written_at)


def _judge(found: CommandComment, state: IssueState, decisions: Decisions) -> PendingCommands:
    """Which of a new comment's commands run, and why the others do not."""
    comment, lines, _ = found
    role, spell = role_of(comment, state), state.project.config.commands.spell
    call = Call("", comment.id, role, comment.updated_at, is_pending=True)
    accepted: list[Command] = []
    refusals: list[tuple[str, Refusal]] = []
    for line in lines[:MAX_COMMANDS]:
        if isinstance(line, Command):
            try:
                accepted += _accept(line, call, state, decisions)
            except Refusal as refusal:
                refusals.append((line.name, refusal))
        elif role is Role.TRIAGER:  # From anyone else, it is more likely a line of a log.
            typed, meant = code(spell(line.typed), 60), code(spell(line.meant))
            explanation = f"I don't know the command {typed}. Did you mean {meant}?"
            refusals.append((line.meant, Refusal("typo", explanation)))
    if len(lines) > MAX_COMMANDS and (accepted or refusals):
        explanation = f"I read only the first {MAX_COMMANDS} commands of a comment."
        refusals.append(("help", Refusal("too many", f"{explanation} Put the rest in another.")))
    receipt = Receipt(comment.id, tuple(accepted), digest_of(lines), role, call.at)
    return PendingCommands(receipt, tuple(refusals))


def _accept(line: Command, call: Call, state: IssueState, decisions: Decisions) -> list[Command]:
    """The command once for each thing that it names. Raises `Refusal` if it may not run."""
    handler = HANDLERS[line.name]
    command = handler.spelled(state.project.config)
    if call.role < handler.role is Role.TRIAGER:
        advice = "Ask a maintainer to run it."
        raise Refusal("role", f"{command} needs the triage role in this repository. {advice}")
    if call.role < handler.role:
        who = "the issue's author and people with the triage role"
        raise Refusal("role", f"{command} is for {who}. Ask one of them.")
    arguments = handler.arguments(line.argument, state)
    if arguments.has_unused:
        usage = code(handler.usage) if handler.usage else "no argument"
        raise Refusal(
            "unused argument",
            f"{command} did not run, because it would not use {code(arguments.unused, 60)}."
            f" It takes {usage}, and a remark goes on a line of its own.",
        )
    for value in arguments.values:
        handler.check(replace(call, argument=value), state, decisions)
    return [Command(line.name, value) for value in arguments.values]


def _after(
    receipt: Receipt, state: IssueState, decisions: Decisions, *, is_pending: bool
) -> Decisions:
    has_reaction = reaction_for(receipt.role) in state.reactions.get(receipt.comment_id, {})
    call = Call("", receipt.comment_id, receipt.role, receipt.at, is_pending, has_reaction)
    call = replace(call, marked_original=state.marked_original if is_pending else None)
    for name, argument in receipt.accepted:
        if handler := HANDLERS.get(name):  # A later release's receipt may name others.
            decisions = handler.apply(replace(call, argument=argument), state.thread, decisions)
    return decisions


def _choices_in_events(thread: Thread) -> dict[str, Choice]:
    """Each label's last change by a person."""
    events = (event for event in thread.events if event.label and not event.by_us)
    return {event.label.casefold(): Choice(event.kind == "labeled", event.at) for event in events}


def _with_unrecorded_labels(decisions: Decisions, state: IssueState) -> Decisions:
    """The decisions with the label changes that neither a person's event nor a command explains."""
    thread, choices = state.thread, dict(decisions.labels)
    last = {event.label.casefold(): event for event in thread.events if event.label}
    commanded = {name.casefold() for name in decisions.commanded_labels}
    # The default names count too, since we set them before the repository chose its own.
    configs = (state.project.config, _DEFAULTS)
    for name in {*last, *map(str.casefold, thread.labels)} - commanded:
        event, is_on = last.get(name), thread.has_label(name)
        at = event.at if event else thread.created_at or _EPOCH
        if is_on != (event is not None and event.kind == "labeled"):
            choices[name] = Choice(is_on, at)  # Events lag, and labels get renamed.
        elif is_on and name not in choices and not any(could_set(c, name) for c in configs):
            # From a command that is since deleted, or from a workflow on the same account.
            choices[name] = Choice(True, at)
    return replace(decisions, labels=choices)
