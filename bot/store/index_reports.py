"""Read back what an indexed crash has added to the postings and counts."""

from dataclasses import dataclass

import sqlalchemy as sa

from bot.store.index_tables import reports
from bot.store.schema import of_issue
from bot.triage.matching.labels import ANY_LABEL
from bot.triage.matching.profile import Profile

_STORED = sa.select(reports.c.profile, reports.c.learned_labels).where(of_issue(reports))


@dataclass(frozen=True, slots=True)
class StoredReport:
    profile: Profile
    labels: list[str]

    @property
    def counted_labels(self) -> list[str]:
        return [ANY_LABEL, *self.labels] if self.labels else []


def stored_report(
    connection: sa.Connection, repository_id: int, number: int
) -> StoredReport | None:
    row = connection.execute(_STORED, {"repository": repository_id, "issue": number}).first()
    if row is None or row.profile is None:
        return None
    return StoredReport(Profile.from_bytes(row.profile), row.learned_labels)
