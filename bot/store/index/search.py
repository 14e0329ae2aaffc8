"""One lookup: retrieve a few candidates from the postings, then let matching judge them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain, islice

import sqlalchemy as sa

from bot.store.database import Row
from bot.store.index.grouping import group_key
from bot.store.index.tables import (
    GROUP_OF_ISSUE,
    ORIGINAL,
    REPORT_OF_ISSUE,
    RepositoryConnection,
    crash_groups,
    issues,
    postings,
    reports,
)
from bot.store.index.terms import Postings
from bot.store.schema import of_issue
from bot.triage.config import Config
from bot.triage.findings import Findings, IssueMatch
from bot.triage.matching.evidence import Strength, evidence
from bot.triage.matching.groups import Linker, Report
from bot.triage.matching.helpers import MIN_CALLERS, Helpers, find_helpers, may_have_helpers
from bot.triage.matching.labels import ANY_LABEL, LabelVote
from bot.triage.matching.model import Model, load_model
from bot.triage.matching.profile import EVERY_CRASH, Profile
from bot.triage.matching.ranking import Comparison, compare
from bot.triage.matching.rarity import Rarity
from bot.triage.matching.reports import Candidate, Subject
from bot.triage.matching.words import term

CANDIDATES = 20
MATCHES = 10
RECENT = timedelta(days=7)

_LAST_NUMBER = 2**31 - 1
_OF_REPOSITORY = issues.c.repository_id == sa.bindparam("repository")
_ROWS = (
    sa.select(
        *issues.c["number", "title"],
        reports.c.profile,
        *issues.c["created_at", "closed_at"],
        reports.c.learned_labels,
        *issues.c["state_reason", "duplicate_of", "group_key", "joined_to", "not_duplicates"],
        crash_groups.c.first,
        ORIGINAL,
    )
    .join(reports, REPORT_OF_ISSUE)
    .outerjoin(crash_groups, GROUP_OF_ISSUE)
    .where(_OF_REPOSITORY, issues.c.number.in_(sa.bindparam("numbers", expanding=True)))
)


def _newest(limit: int, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> sa.Select[int]:
    number, of_repository = table.c.number, table.c.repository_id == sa.bindparam("repository")
    between = number > sa.bindparam("after"), number < sa.bindparam("before")
    newest = sa.select(number).where(of_repository, *between, *conditions)
    return sa.select(newest.order_by(number.desc()).limit(limit).subquery())


_NEWEST = _newest(1, issues)

# A crash reported thousands of times has no rare term left, nor has a message of everyday words,
# and a vague report finds its duplicate mostly by time. The rare terms would miss all three.
_SAME_SIGNATURE = _newest(3, issues, issues.c.signature == sa.bindparam("signature"))
_SAME_MESSAGE = _newest(3, postings, postings.c.term == sa.bindparam("message"))
# Other crashes may share both the signature and the start of the message, and crowd this one out.
_SAME_IDENTITY = _newest(3, postings, postings.c.term == sa.bindparam("identity"))
_ALIKE = (_SAME_SIGNATURE, _SAME_MESSAGE, _SAME_IDENTITY)
_IDENTICAL = sa.union_all(*_ALIKE)
_IDENTICAL_OR_NEWEST = sa.union_all(*_ALIKE, _newest(3, postings, postings.c.term == EVERY_CRASH))

_WITH_FRAME = _newest(2 * CANDIDATES, postings, postings.c.term == sa.bindparam("frame"))

_JOINED_TO = sa.select(issues.c.joined_to).where(of_issue(issues))
_STORED = sa.select(reports.c.profile, reports.c.learned_labels).where(of_issue(reports))


@dataclass(frozen=True, slots=True)
class StoredReport:
    """What an indexed crash adds to the postings and the label counts."""

    profile: Profile
    labels: list[str]

    @property
    def counted_labels(self) -> list[str]:
        return [ANY_LABEL, *self.labels] if self.labels else []


def stored_report(db: RepositoryConnection, number: int) -> StoredReport | None:
    row = db.execute(_STORED, issue=number).first()
    if row is None or row.profile is None:
        return None
    return StoredReport(Profile.from_bytes(row.profile), row.learned_labels)


class Search:
    """Finds the issues that resemble one crash, the `subject`.

    With `as_of`, an issue that was closed after that time counts as open.
    """

    def __init__(
        self, db: RepositoryConnection, postings: Postings, subject: Subject, as_of: datetime | None
    ) -> None:
        self._db, self._postings = db, postings
        self._subject, self._as_of = subject, as_of
        self._rows: dict[int, Row] = {}
        self._own = stored_report(db, subject.thread.number)
        terms = subject.profile.terms
        counts = postings.counts(db, terms)
        if self._own:
            for held in self._own.profile.terms & counts.keys():
                counts[held] -= 1
        self.rarity = Rarity(terms, counts)

    def findings(self, config: Config, rejected: Iterable[int]) -> Findings:
        model, older = load_model(), self.older()
        matches = islice(self.matches(older, rejected, model), MATCHES)
        can_learn = config.labels.learn and any(each.candidate.labels for each in older)
        label = self.vote(older).winner(model) if can_learn else None
        return Findings(tuple(matches), (label,) if label else ())

    def is_joined(self, anchor: int | None) -> bool:
        """Whether the index needs no word that the subject is tied to this anchor, or to none."""
        if self._own is None:
            return True
        number = self._subject.thread.number
        return bool(self._db.execute(_JOINED_TO, issue=number).scalar() == (anchor or number))

    def helpers(self) -> Helpers:
        """The subject's innermost functions that the earlier crashes show to be helpers."""
        subject = self._subject
        if not may_have_helpers(subject):
            return Helpers()
        frame, before = term("frame", subject.profile.frames[0]), subject.thread.number
        numbers = list(self._db.execute(_WITH_FRAME, frame=frame, after=0, before=before).scalars())
        if len(numbers) < MIN_CALLERS:
            return Helpers()
        # A crash that people marked as a duplicate is the same bug again, whatever its caller.
        earlier = self._as_candidates(numbers)
        return find_helpers(subject, [c for c in earlier if not self._rows[c.number].duplicate_of])

    def older(self) -> list[Comparison]:
        """The earlier crashes most like the subject, each compared with it."""
        weights = self.rarity.search_terms(self._subject.emphasis)
        candidates = self._candidates(weights, _IDENTICAL_OR_NEWEST, 0, self._subject.thread.number)
        return compare(self._subject, self.rarity, candidates)

    def matches(
        self, comparisons: list[Comparison], rejected: Iterable[int], model: Model
    ) -> Iterator[IssueMatch]:
        """The matches, best first: each group once, by its original, and none that was rejected."""
        reports = {number: self._report(row) for number, row in self._rows.items()}
        named = {n for each in reports.values() for n in (each.original, *each.anchors)}
        reports |= {row.number: self._report(row) for row in self._read(named - reports.keys())}
        keys = {key for number in rejected if (key := group_key(self._db, number))}
        return Linker(self._subject, self.rarity, model, reports).links(comparisons, keys)

    def vote(self, comparisons: list[Comparison]) -> LabelVote:
        """The votes of similar crashes for the subject's learned label."""
        wanted = self._subject.profile.label_terms
        counts = self._postings.label_counts(self._db, wanted)
        if self._own:
            for held in self._own.profile.label_terms & counts.keys():
                for label in counts[held].keys() & self._own.counted_labels:
                    counts[held][label] -= 1
        return LabelVote(self._subject, comparisons, self.rarity, counts)

    def newer(self) -> list[int]:
        """Later open issues that may match the subject. Each is then judged by its own lookup."""
        number, since = self._subject.thread.number, datetime.now(UTC) - RECENT
        if self._db.execute(_NEWEST, after=number, before=_LAST_NUMBER).first() is None:
            return []
        # Only these terms can give evidence, so the rest of the text need not be searched.
        bags = self._subject.profile.bags
        useful = chain(bags.title, bags.message, bags.keys)
        weights = self.rarity.search_terms(self._subject.emphasis, among=useful)
        return sorted(
            candidate.number
            for candidate in self._candidates(weights, _IDENTICAL, number, _LAST_NUMBER)
            if not candidate.closed_at
            # One that is tied to this report or an older one has its original already.
            and (self._rows[candidate.number].joined_to or _LAST_NUMBER) > number
            and (candidate.created_at is None or candidate.created_at >= since)
            and evidence(self._subject, candidate, self.rarity).strength > Strength.NONE
        )

    def _candidates(
        self, weights: dict[int, int], others: sa.Executable, after: int, before: int
    ) -> list[Candidate]:
        """The crashes between two numbers that hold most of the weights, and the `others`."""
        bounds = {"after": after, "before": before}
        numbers = self._postings.nearest(self._db, weights, CANDIDATES, **bounds)
        signature, profile = self._subject.crash.signature, self._subject.profile
        terms = {"message": profile.message_term, "identity": profile.identity_term}
        numbers += self._db.execute(others, signature=signature, **terms, **bounds).scalars()
        numbers += (number for number in self._subject.mentions if after < number < before)
        return self._as_candidates(numbers)

    def _as_candidates(self, numbers: list[int]) -> list[Candidate]:
        return list(filter(None, map(self._candidate, self._read(numbers))))

    def _read(self, numbers: Collection[int]) -> list[Row]:
        if not numbers:
            return []
        rows: list[Row] = sorted(self._db.execute(_ROWS, numbers=sorted(set(numbers))).all())
        self._rows.update((row[0], row) for row in rows)
        return rows

    def _candidate(self, row: Row) -> Candidate | None:
        number, title, data, opened, closed, labels, *_ = row
        if not data:
            return None
        profile = Profile.from_bytes(data)
        return Candidate(number, title, profile, opened, self._if_past(closed), labels)

    def _report(self, row: Row) -> Report:
        number, title, _, _, closed_at, _, state_reason, mark, group, joined_to, *rest = row
        not_duplicates, first, original = rest
        if mark or number == original or joined_to == number:
            anchors = (original, number)
        else:
            anchors = (original, joined_to or first)
        closed = self._if_past(closed_at) is not None
        return Report(
            *(number, title, closed, state_reason if closed else None, self._candidate(row)),
            *(group, original or number, anchors if group else ()),
            *(bool(mark), joined_to is not None, not_duplicates),
        )

    def _if_past(self, closed_at: datetime | None) -> datetime | None:
        return None if closed_at and self._as_of and closed_at > self._as_of else closed_at
