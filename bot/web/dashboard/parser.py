"""Examine a visitor's text in a child process, since people paste what has killed a parser."""

from functools import cache

from bot.children import ChildExecutor
from bot.reconcile.issue.examine import examine_text
from bot.triage.config import Config
from bot.triage.state import Facts, IssueState, Project
from bot.triage.thread import Thread
from bot.web.dashboard.parameters import MAX_NUMBER

MAX_CHARACTERS = 200_000
TOO_LONG = f"Paste at most {MAX_CHARACTERS:,} characters, or run “crashbot analyze” on the file."

BLANK = Thread(MAX_NUMBER, "", "")
"""An empty issue, numbered after every real one so that all of them count as earlier."""


def examine(state: IssueState) -> Facts:
    """The facts in an issue's own text. Raises `ChildDied`."""
    return _child().submit(examine_text, state).result()


@cache
def warm_up() -> None:
    """Have the child load the parser while the visitor is still reading or typing."""
    _child().submit(examine_text, IssueState(Project(Config()), BLANK))


@cache
def _child() -> ChildExecutor:
    return ChildExecutor(1, time_limit=30)
