"""`Handler`, the base of every slash command, and `Call`, one use of a command."""

from dataclasses import dataclass
from datetime import datetime

from bot.triage.commands.arguments import Arguments
from bot.triage.commands.syntax import Role
from bot.triage.comment.escape import code
from bot.triage.comment.hidden import Receipt
from bot.triage.config import Config
from bot.triage.decisions import Decisions
from bot.triage.state import Facts, IssueState
from bot.triage.thread import Thread


@dataclass(frozen=True, slots=True)
class Call:
    """One use of a command, with one of its arguments."""

    argument: str
    comment_id: int
    role: Role
    at: datetime
    is_pending: bool
    """Whether it lacks a receipt, so that it may or may not have been carried out."""
    has_reaction: bool = False
    """Whether our account has reacted to it, which another workflow may have done."""
    marked_original: int | None = None
    """The issue's present original by GitHub's own mark, which `/group close` also sets."""


class Handler:
    """The base of every slash command. By default one takes no argument and does nothing."""

    name: str
    effect: str
    """What it does, in Markdown, for `/help` and the docs."""
    usage = ""
    """Its arguments, as the help shows them."""
    role = Role.TRIAGER
    """The least role that may give it."""
    guesses: tuple[str, ...] = ()
    """Other words that people try for it. A triager is told the right one."""
    names_issues = False
    """Whether its arguments are issues, which are then read into `state.targets` for `check`."""
    lists_matches = False
    """Whether its reply links every match, so that all are checked to exist."""
    lists_members = False
    """Whether it needs `facts.members`, the reports of the issue's group."""

    def arguments(self, text: str, state: IssueState) -> Arguments:
        """What the rest of the command's line names. Raises `Refusal` if it cannot be used."""
        return Arguments(unused=text)

    def check(self, call: Call, state: IssueState, decisions: Decisions) -> None:
        """Raise `Refusal` if a new call may not run, given the decisions before it."""

    def apply(self, call: Call, thread: Thread, decisions: Decisions) -> Decisions:
        """The decisions after a call. Every run replays all of an issue's calls, oldest first."""
        return decisions

    def reply(self, receipt: Receipt, state: IssueState, facts: Facts) -> str | None:
        """The answer to a new comment's calls, if any. People's text must go through `escape`."""
        return None

    def spelled(self, config: Config) -> str:
        """The command as this repository types it, as a code span."""
        return code(config.commands.spell(self.name))
