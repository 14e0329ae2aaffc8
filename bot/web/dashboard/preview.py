"""What the bot would say on an issue, worked out from the index. Nothing is stored or posted."""

from bot.reconcile.issue.examine import examine_history, examine_text
from bot.store.index.crashes import CrashIndex
from bot.triage.changes import Changes
from bot.triage.decide import decide
from bot.triage.state import Facts, IssueState
from bot.web.dashboard.context import RepositoryContext


class _ReadOnlyIndex(CrashIndex):
    def join(self, repository_id: int, number: int, anchor: int | None) -> None:
        """A preview knows no commands, so its verdict must not move a report to another group."""


def decided(repo: RepositoryContext, state: IssueState, facts: Facts) -> tuple[Facts, Changes]:
    """The facts with the repository's history, and what would follow from them."""
    facts = with_history(repo, state, facts)
    return facts, decide(state, facts)


def with_history(repo: RepositoryContext, state: IssueState, facts: Facts) -> Facts:
    return examine_history(state, facts, _ReadOnlyIndex(repo.dashboard.engine))


def preview(repo: RepositoryContext, number: int) -> tuple[IssueState, Facts, Changes] | None:
    """A run on an indexed issue's first post, as if it had just been opened."""
    if not (stored := repo.browser.as_opened(number)):
        return None
    thread, crash = stored
    state = IssueState(repo.project, thread)
    facts = examine_text(state, parse=lambda _post, _options: crash)
    return state, *decided(repo, state, facts)
