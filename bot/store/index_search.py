"""One lookup: retrieve a few candidates from the postings, then let matching judge them."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from bot.store import index_groups as groups
from bot.store.index_tables import REPORT_OF_ISSUE, issues, reports
from bot.store.index_terms import Postings
from bot.triage.decisions import Decisions
from bot.triage.findings import Findings, Match, Verdict
from bot.triage.matching.history import Rarity, Report
from bot.triage.matching.profile import Profile
from bot.triage.matching.ranking import rank

CANDIDATES = 20
MATCHES = 10
_LAST_NUMBER = 2**31 - 1

_ROWS = (
    sa.select(
        *issues.c["number", "title", "signature", "created_at", "closed_at", "state_reason"],
        *issues.c["duplicate_of", "ignored"],
        *reports.c["profile", "learned_labels"],
    )
    .join(reports, REPORT_OF_ISSUE)
    .where(issues.c.repository_id == sa.bindparam("repository"))
    .where(issues.c.number.in_(sa.bindparam("numbers", expanding=True)))
)


class Search:
    def __init__(
        self,
        connection: sa.Connection,
        postings: Postings,
        repository_id: int,
        as_of: datetime | None = None,
    ) -> None:
        self._connection = connection
        self._postings = postings
        self._repository_id = repository_id
        self._as_of = as_of

    def findings(self, report: Report, decisions: Decisions, learn: bool) -> Findings:
        rarity = self._rarity(report)
        rows = self._nearest(rarity, (0, report.number))
        matches = rank(report, rarity, [self._report(row) for row in rows if row.profile])
        allowed = [match for match in matches if match.number not in decisions.not_duplicates]
        return Findings(tuple(allowed[:MATCHES]))

    def newer(self, report: Report) -> list[int]:
        rarity = self._rarity(report)
        rows = self._nearest(rarity, (report.number, _LAST_NUMBER))
        matches = rank(report, rarity, [self._report(row) for row in rows if row.profile])
        return sorted(match.number for match in matches if match.verdict != Verdict.WEAK)

    def _rarity(self, report: Report) -> Rarity:
        counts = self._postings.counts(self._connection, self._repository_id, report.profile.terms)
        return Rarity(counts)

    def _nearest(self, rarity: Rarity, between: tuple[int, int]) -> list[sa.Row[Any]]:
        numbers = self._postings.nearest(
            self._connection, self._repository_id, rarity.search_terms(), between, CANDIDATES
        )
        values = {"repository": self._repository_id, "numbers": numbers}
        return list(self._connection.execute(_ROWS, values))

    def _report(self, row: sa.Row[Any]) -> Report:
        closed = row.closed_at and (self._as_of is None or row.closed_at <= self._as_of)
        return Report(
            row.number,
            row.title,
            Profile.from_bytes(row.profile),
            row.signature,
            row.created_at,
            row.closed_at if closed else None,
            row.state_reason if closed else None,
            tuple(row.learned_labels),
        )
