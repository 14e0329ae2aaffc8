"""The commands that act on a whole crash group: `/group`, `/known` and `/fixed-in`."""

from dataclasses import replace

from bot.crash.patterns import Pattern
from bot.triage.commands.arguments import Arguments, issue_numbers
from bot.triage.commands.handler import Call, Handler
from bot.triage.commands.syntax import Refusal, Role
from bot.triage.comment.escape import code, shorten
from bot.triage.comment.hidden import Receipt
from bot.triage.decisions import Decisions
from bot.triage.groups.fixes import merged
from bot.triage.groups.model import Action, BulkCommand, Fix, Known
from bot.triage.groups.reports import group_list
from bot.triage.state import Facts, IssueState
from bot.triage.thread import Thread
from bot.triage.versions import parse_version

MAX_KNOWN_TEXT = 500

_STRAY_EXCEPTION = Pattern(r"(?im)^\s*except\b")


class GroupCommand(Handler):
    name = "group"
    usage = "[close [except #N...] | reopen]"
    effect = (
        "List the reports of this crash. A triager's `close` closes its likely duplicates,"
        " and `reopen` undoes that"
    )
    role = Role.REPORTER
    lists_members = True

    def arguments(self, text: str, state: IssueState) -> Arguments:
        action, rest = _first_word(text)
        if action not in tuple(Action):
            return Arguments(unused=text)
        word, named = _first_word(rest)
        if action != Action.CLOSE or word != "except":
            return Arguments([action], rest)
        command = code(state.project.config.commands.spell("group close except"))
        numbers, unused = issue_numbers(command, named, state.project.name)
        return Arguments([" ".join([action, *numbers])], unused)

    def check(self, call: Call, state: IssueState, decisions: Decisions) -> None:
        if call.argument and call.role < Role.TRIAGER:
            command = code(state.project.config.commands.spell(f"group {call.argument.split()[0]}"))
            advice = "Ask a maintainer to run it."
            raise Refusal("role", f"{command} needs the triage role in this repository. {advice}")
        comment = next(each for each in state.thread.comments if each.id == call.comment_id)
        if call.argument.startswith(Action.CLOSE) and _STRAY_EXCEPTION.search(comment.unquoted):
            advice = "Put `except` and the numbers on the command's own line."
            raise Refusal("stray exception", f"I closed nothing. {advice}")
        if call.argument and state.thread.is_locked:
            advice = "Give the command on another report of the crash."
            raise Refusal("locked", f"I cannot report on a locked issue. {advice}")

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        if not call.argument or call.role < Role.TRIAGER:
            return decisions
        action, *excepted = call.argument.split()
        command = BulkCommand(
            Action(action), call.comment_id, call.at, frozenset(map(int, excepted))
        )
        return replace(decisions, bulk_commands=(*decisions.bulk_commands, command))

    def reply(self, receipt: Receipt, state: IssueState, facts: Facts) -> str | None:
        return group_list(state, facts) if (self.name, "") in receipt.accepted else None


class KnownCommand(Handler):
    name = "known"
    usage = "[TEXT]"
    effect = "Make this issue the original, and give other reports the text, such as a workaround"

    def arguments(self, text: str, state: IssueState) -> Arguments:
        if len(text) > MAX_KNOWN_TEXT:
            limit = f"at most {MAX_KNOWN_TEXT} characters. Put the rest on a line of its own."
            raise Refusal("too long", f"{self.spelled(state.project.config)} takes {limit}")
        return Arguments([shorten(text, MAX_KNOWN_TEXT)])

    def check(self, call: Call, state: IssueState, decisions: Decisions) -> None:
        if decisions.duplicate_of or state.marked_original:
            advice = "Reopen it first, or give the command on its original."
            raise Refusal("duplicate", f"This issue is marked as a duplicate. {advice}")

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        return replace(
            decisions, known=Known(thread.number, call.comment_id, call.at, call.argument)
        )


class FixedIn(Handler):
    name = "fixed-in"
    usage = "VERSION..."
    effect = "Record the first fixed version of each release line"
    guesses = ("fixed in", "fixedin", "fixed_in", "fix-in")

    def arguments(self, text: str, state: IssueState) -> Arguments:
        words, versions = text.split(), []
        while words:
            word = words[0].strip("`,;.")
            if version := parse_version(word):
                versions.append(version.text)
            elif word not in {"and", ""}:
                break
            words.pop(0)
        if not versions:
            command = self.spelled(state.project.config)
            raise Refusal("no version", f"{command} takes versions, such as `4.2.1 4.1.7`.")
        return Arguments([" ".join(merged((), versions))], " ".join(words))

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        versions = merged(decisions.fix.versions if decisions.fix else (), call.argument.split())
        return replace(decisions, fix=Fix(thread.number, call.at, versions))


def _first_word(text: str) -> tuple[str, str]:
    word, _, rest = text.partition(" ")
    return word.casefold().rstrip(".,:;!"), rest.strip()
