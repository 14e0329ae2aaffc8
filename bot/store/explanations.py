"""The explanation of the last run on each issue. A run replaces it, so it quotes nothing stale."""

from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.store.database import Database, execute, fetch, upsert
from bot.store.schema import Timestamp, issue_parameters, key_columns, metadata, of_issue
from bot.triage.explanation import Explanation

explanations = sa.Table(
    "explanations",
    metadata,
    *key_columns("number"),
    sa.Column("at", Timestamp, nullable=False),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("explanation", sa.JSON, nullable=False),
)

_EXPLANATION = TypeAdapter(Explanation)
_OF_ISSUE = sa.select(*explanations.c["at", "cause", "explanation"]).where(of_issue(explanations))


@dataclass(frozen=True, slots=True)
class LastRun:
    at: datetime
    cause: str
    explanation: Explanation


class Explanations:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._upsert = upsert(database, explanations)

    def put(self, repository_id: int, number: int, explanation: Explanation, cause: str) -> None:
        row = {
            "repository_id": repository_id,
            "number": number,
            "at": datetime.now(UTC),
            "cause": cause,
            "explanation": _EXPLANATION.dump_python(
                explanation, mode="json", exclude_defaults=True
            ),
        }
        execute(self._database, self._upsert, row)

    def get(self, repository_id: int, number: int) -> LastRun | None:
        rows = fetch(self._database, _OF_ISSUE, issue_parameters(repository_id, number))
        runs = (LastRun(at, cause, _EXPLANATION.validate_python(kept)) for at, cause, kept in rows)
        return next(runs, None)
