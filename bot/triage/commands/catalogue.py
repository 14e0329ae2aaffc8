"""The slash commands. Each is one handler, and one line in `HANDLERS`.

Parsing, permissions, `/help` and the table in docs/commands.md all come from here. GitHub's times
are whole seconds, so each comparison of times says how it settles a tie.
"""

from collections.abc import Iterator
from dataclasses import replace

from bot.triage.commands.arguments import (
    Arguments,
    free_text,
    issue_numbers,
    label_names,
    request_items,
)
from bot.triage.commands.groups import FixedIn, GroupCommand, KnownCommand
from bot.triage.commands.handler import Call, Handler
from bot.triage.commands.syntax import Refusal, Role
from bot.triage.comment.escape import code
from bot.triage.comment.hidden import FINDING, Receipt, hidden_state
from bot.triage.comment.templating import render
from bot.triage.config import Config, Mode
from bot.triage.decisions import Choice, Decisions
from bot.triage.requests import State, catalogue
from bot.triage.requests.items import question_key
from bot.triage.state import Facts, IssueState
from bot.triage.thread import Thread

_WHO = {Role.STRANGER: "Anyone", Role.REPORTER: "Triager, reporter", Role.TRIAGER: "Triager"}


class Triage(Handler):
    name = "triage"
    effect = "Look again, at the trace in the same comment if there is one"
    role = Role.REPORTER
    guesses = ("retriage",)

    def arguments(self, text: str, state: IssueState) -> Arguments:
        """None, but a log may be attached on the same line."""
        return Arguments(unused="" if "/files/" in text else text)

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        comments = (*decisions.triage_comment_ids, call.comment_id)
        return replace(_asked_to_look(call, decisions), triage_comment_ids=comments)


class Similar(Handler):
    name = "similar"
    effect = "List up to ten of the nearest earlier reports, weak ones too"
    role = Role.REPORTER
    lists_matches = True

    def reply(self, receipt: Receipt, state: IssueState, facts: Facts) -> str:
        similar = facts.findings.matches if facts.crash else None
        spell = state.project.config.commands.spell
        return render(
            "commands/similar.md.jinja",
            similar=similar,
            spell=spell,
            may_quote=facts.actions.summary,
        )


class Duplicate(Handler):
    name = "duplicate"
    usage = "#N"
    effect = "Close as a duplicate of N"
    guesses = ("dup", "dupe", "duplicate-of")
    names_issues = True

    def arguments(self, text: str, state: IssueState) -> Arguments:
        return issue_numbers(self.spelled(state.project.config), text, state.project.name, most=1)

    def check(self, call: Call, state: IssueState, decisions: Decisions) -> None:
        number, command = int(call.argument), self.spelled(state.project.config)
        # As code, so that a refused number leaves no backlink.
        target, issue = state.targets[number], code(f"#{number}")
        if number == state.thread.number:
            advice = f"Give {command} the number of the original."
            raise Refusal("itself", f"An issue cannot be a duplicate of itself. {advice}")
        if target is None:
            explanation = f"There is no issue {issue} in this repository. Check the number."
            raise Refusal("missing issue", explanation)
        if target.is_pull_request:
            advice = f"Give {command} the number of an issue."
            raise Refusal("pull request", f"{issue} is a pull request. {advice}")
        if state.thread.number in target.originals:
            advice = "so that would make a cycle. Reopen it first."
            raise Refusal("cycle", f"{issue} is already a duplicate of this issue, {advice}")

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        number, rejected = int(call.argument), decisions.not_duplicates
        stands = not self._was_reopened(call, thread, decisions)
        return replace(
            decisions,
            duplicate_of=number if stands else None,
            # Whoever reopens a duplicate has rejected that original.
            not_duplicates=rejected - {number} if stands else rejected | {number},
            past_closings=decisions.past_closings + (not call.is_pending),
            close_at=call.at if stands and thread.closed_at is None else None,
            reopen=False,
        )

    def _was_reopened(self, call: Call, thread: Thread, decisions: Decisions) -> bool:
        reopened = [each.at for each in thread.events if each.kind == "reopened" and not each.by_us]
        if any(at > call.at for at in reopened):
            return True
        if thread.closed_at is not None:
            return False
        # On a tie, the reopening came later if we have closed the issue for this call already.
        our_closings = sum(event.kind == "closed" and event.by_us for event in thread.events)
        is_tie_lost = call.at in reopened and our_closings > decisions.past_closings
        return not call.is_pending or is_tie_lost


class NotDuplicate(Handler):
    name = "not-duplicate"
    usage = "[#N...]"
    effect = "Withdraw the link to N, or every link, for good. A triager's undoes a `/duplicate`"
    role = Role.REPORTER
    guesses = ("not duplicate", "not-dup", "not-dupe", "undup", "unduplicate")

    def arguments(self, text: str, state: IssueState) -> Arguments:
        if any(character.isdigit() or character == "#" for character in text):
            return issue_numbers(self.spelled(state.project.config), text, state.project.name)
        return Arguments(unused=text)

    def check(self, call: Call, state: IssueState, decisions: Decisions) -> None:
        original = decisions.duplicate_of or state.marked_original
        if call.role < Role.TRIAGER and self._names(original, call):
            raise Refusal(
                "marked by triager",
                "A maintainer marked this as a duplicate, so only someone with the triage role"
                " can undo it. Say here how your crash differs.",
            )

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        named = int(call.argument) if call.argument else decisions.duplicate_of
        decisions = replace(
            decisions,
            not_duplicates=decisions.not_duplicates | ({named} if named else set()),
            unlinked=decisions.unlinked or not call.argument,
        )
        original = decisions.duplicate_of or call.marked_original
        if call.role < Role.TRIAGER or not self._names(original, call):
            return decisions
        closings = [event for event in thread.events if event.kind == "closed"]
        # Under a shared account, a closing after a call that has our reaction is another's.
        is_ours = any(c.by_us and not (call.has_reaction and c.at > call.at) for c in closings[-1:])
        reopen = call.is_pending and is_ours and thread.closed_at is not None
        return replace(decisions, duplicate_of=None, close_at=None, reopen=reopen)

    def _names(self, original: int | None, call: Call) -> bool:
        return bool(original) and call.argument in {"", str(original)}


class Provided(Handler):
    name = "provided"
    usage = "ITEM"
    effect = "Settle a request, such as for a dump that was sent privately"

    def arguments(self, text: str, state: IssueState) -> Arguments:
        config = state.project.config
        return request_items(self.spelled(config), text, catalogue(config).keys())

    def check(self, call: Call, state: IssueState, decisions: Decisions) -> None:
        question = free_text(call.argument)
        if question and question_key(question) not in decisions.questions:
            advice = "Use the request's own words, or tick its box."
            raise Refusal("not asked", f"Nobody has asked for {code(question, 60)}. {advice}")

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        choice = {_request_key(call.argument): Choice(False, call.at)}
        return replace(decisions, requests={**decisions.requests, **choice})


class Need(Handler):
    name = "need"
    usage = "ITEM"
    effect = "Ask the reporter for an item, or for anything else in a few words"

    def arguments(self, text: str, state: IssueState) -> Arguments:
        config = state.project.config
        return request_items(self.spelled(config), text, catalogue(config).keys())

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        key, question = _request_key(call.argument), free_text(call.argument)
        return replace(
            _asked_to_look(call, decisions),
            requests={**decisions.requests, key: Choice(True, call.at)},
            questions={**decisions.questions, **({key: question} if question else {})},
        )

    def reply(self, receipt: Receipt, state: IssueState, facts: Facts) -> str | None:
        """The instructions, since an edit of the triage comment notifies nobody."""
        keys = {_request_key(item) for name, item in receipt.accepted if name == self.name}
        if not facts.review.decisions.asked_now:  # Under a shared account, it may have run before.
            keys -= hidden_state(state.thread).requests.keys()
        requests = [r for r in facts.requests if r.key in keys and r.state is State.OPEN]
        if not requests or self._new_comment_notifies(receipt, state):
            return None
        channel = state.project.config.private_channel
        return render("commands/need.md.jinja", requests=requests, private_channel=channel)

    def _new_comment_notifies(self, receipt: Receipt, state: IssueState) -> bool:
        """Whether the triage comment is yet to be posted, or was posted after the command."""
        ours = (c for c in state.thread.comments if c.author.is_us and c.body.startswith(FINDING))
        is_older = any((c.created_at, c.id) < (receipt.at, receipt.comment_id) for c in ours)
        return not is_older and state.project.config.mode is not Mode.LABELS_ONLY


class UnlabelCommand(Handler):
    name = "unlabel"
    usage = "NAME"
    effect = "Remove a label"
    wanted = False

    def arguments(self, text: str, state: IssueState) -> Arguments:
        names = [label.name for label in (state.labels or {}).values()]
        return label_names(self.spelled(state.project.config), text, names)

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        name, labels = call.argument, dict(decisions.labels)
        last = labels.get(name.casefold())
        # On a tie with a person's own change, the issue shows which came later.
        wins_tie = call.is_pending or thread.has_label(name) == self.wanted
        if last is None or call.at > last.at or (call.at == last.at and wins_tie):
            labels[name.casefold()] = Choice(self.wanted, call.at, by_command=True)
        commanded = decisions.commanded_labels | ({name} if call.is_pending else set())
        return replace(decisions, labels=labels, commanded_labels=commanded)


class LabelCommand(UnlabelCommand):
    name = "label"
    effect = "Add an existing label. Names may hold spaces; separate several with commas"
    wanted = True

    def check(self, call: Call, state: IssueState, decisions: Decisions) -> None:
        if state.labels and state.labels[call.argument.casefold()].is_archived:
            raise Refusal("archived label", f"The label {code(call.argument)} is archived.")


class Ignore(Handler):
    name = "ignore"
    effect = "Take back the bot's comment and labels, and keep it away"

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        return replace(decisions, ignored=True)


class Help(Handler):
    name = "help"
    effect = "List the commands and the items that can be requested"
    role = Role.STRANGER

    def reply(self, receipt: Receipt, state: IssueState, facts: Facts) -> str:
        project = state.project
        return render(
            "commands/help.md.jinja",
            table=help_table(project.config),
            items=catalogue(project.config),
            config_error=project.config_error if receipt.role is Role.TRIAGER else None,
        )


HANDLERS = {
    handler.name: handler
    for handler in (
        Triage(),
        Similar(),
        Duplicate(),
        NotDuplicate(),
        GroupCommand(),
        KnownCommand(),
        FixedIn(),
        Need(),
        Provided(),
        LabelCommand(),
        UnlabelCommand(),
        Ignore(),
        Help(),
    )
}
"""Every command by its name, in the order of the help. Names are stored in receipts."""

WORDS = {word: name for name, each in HANDLERS.items() for word in (name, *each.guesses)}
"""The command that each name or guess stands for."""


def help_table(config: Config) -> Iterator[str]:
    """The lines of the Markdown table of commands."""
    yield from ("| Command | Effect | Who |", "|---|---|---|")
    for name, handler in HANDLERS.items():
        usage = code(f"{config.commands.spell(name)} {handler.usage}")
        usage = usage.replace("|", r"\|")  # Or it would end the cell, even in code.
        yield f"| {usage} | {handler.effect} | {_WHO[handler.role]} |"


def _request_key(item: str) -> str:
    question = free_text(item)
    return question_key(question) if question else item


def _asked_to_look(call: Call, decisions: Decisions) -> Decisions:
    """The decisions after a call that brings the bot to any issue, even a closed or ignored one."""
    is_new = decisions.asked_now or (call.is_pending and not call.has_reaction)
    return replace(decisions, ignored=False, asked_at=call.at, asked_now=is_new)
