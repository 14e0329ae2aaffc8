"""Keep what the dashboard shows of a run, whether it was on GitHub or in a replay."""

from collections.abc import Iterable

from bot.store.activity import Activity
from bot.store.database import Database
from bot.store.explanations import Explanations
from bot.store.tags import Tag, set_tags
from bot.triage.changes import Changes
from bot.triage.explanation import explain
from bot.triage.requests.waiting import waiting_since
from bot.triage.source.model import Source
from bot.triage.state import Facts, IssueState


class Recorder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._activity = Activity(database)
        self._explanations = Explanations(database)

    def explanation(
        self,
        state: IssueState,
        facts: Facts,
        changes: Changes,
        cause: str,
        *,
        finished: bool = True,
    ) -> None:
        """Replace the issue's explanation, and what its report is filtered by."""
        issue = state.project.id, state.thread.number
        wanted = (label.name for label in changes.assessment.labels if facts.crash)
        labels = (name for name in wanted if not changes.withheld or state.thread.has_label(name))
        self._explanations.put(*issue, explain(state, facts, changes, finished=finished), cause)
        source = facts.source or Source("")
        places = (place.path for place in source.places[:1])
        tagged: dict[Tag, Iterable[str]] = {
            Tag.OWN_LABEL: labels,
            Tag.OWNER: source.owners,
            Tag.PLACE: places,
        }
        set_tags(self._database, *issue, tagged)

    def requests(self, state: IssueState, facts: Facts, changes: Changes) -> None:
        since = waiting_since(state.thread, facts.requests, changes.waiting)
        self._activity.set_requests(state.project.id, state.thread.number, since)
