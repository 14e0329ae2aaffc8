"""Turn comparisons with earlier reports into links to their groups' originals.

A report joins a group only by matching an *anchor*: a report that joined no other, or one that
people have tied to the group. So a group cannot drift through a chain of near matches.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from bot.triage.findings import IssueMatch, Verdict
from bot.triage.matching.evidence import Evidence, Strength, evidence
from bot.triage.matching.model import Model
from bot.triage.matching.offsets import have_same_offsets
from bot.triage.matching.ranking import Comparison, compare, confidence, rank, reason, verdict
from bot.triage.matching.rarity import Rarity
from bot.triage.matching.reports import Candidate, Subject

_TRIED = 3
"""How many of a group's reports are judged, best first, to find one that is likely."""


@dataclass(frozen=True, slots=True)
class Report:
    """An indexed issue, and its place in its group."""

    number: int
    title: str
    closed: bool
    state_reason: str | None
    candidate: Candidate | None
    """None if it holds no crash, as an original may not."""
    group: str | None
    original: int
    anchors: tuple[int, ...]
    """A report that is likely the same as this one must match one of these to join."""
    is_marked: bool
    is_judged: bool
    """False while only its signature places it."""
    not_duplicates: Collection[int]


class _Judged(NamedTuple):
    comparison: Comparison
    evidence: Evidence
    verdict: Verdict


class Linker:
    """Links one report. `reports` holds those compared, their anchors and their originals."""

    def __init__(
        self, subject: Subject, rarity: Rarity, model: Model, reports: Mapping[int, Report]
    ) -> None:
        self._subject, self._rarity, self._model = subject, rarity, model
        self._reports = reports

    def links(
        self, comparisons: Iterable[Comparison], rejected: Collection[str]
    ) -> Iterator[IssueMatch]:
        """A link to each group's original, best first. Only the first likely one stays so.

        A group's nearest other reports keep their places as weak matches, which `/similar` lists
        and no comment shows.
        """
        ranked = rank(self._allowed(comparisons, rejected), self._model)
        groups: dict[str | None, list[Comparison]] = {}
        for comparison in ranked:
            groups.setdefault(self._report(comparison).group, []).append(comparison)
        links: dict[str | None, IssueMatch] = {}
        ceiling = 1.0
        for comparison in ranked:
            report = self._report(comparison)
            if report.group not in links:
                has_joined = any(link.anchor for link in links.values())
                link = self._link(groups[report.group], ceiling, may_join=not has_joined)
                links[report.group], ceiling = link, link.score
                yield link
            linked = links[report.group].number
            is_near = any(comparison is each for each in groups[report.group][:_TRIED])
            if is_near and report.number != linked and not report.is_marked:
                why, state = (
                    f"in one group with issue {linked}",
                    (report.closed, report.state_reason),
                )
                yield IssueMatch(report.number, report.title, ceiling, Verdict.WEAK, why, *state)

    def _report(self, comparison: Comparison) -> Report:
        return self._reports[comparison.candidate.number]

    def _allowed(
        self, comparisons: Iterable[Comparison], rejected: Collection[str]
    ) -> Iterator[Comparison]:
        """The comparisons outside the groups that people have told apart from the subject."""
        number = self._subject.thread.number
        disowning = {each.group for each in self._reports.values() if number in each.not_duplicates}
        excluded = {*rejected, *disowning}
        return (each for each in comparisons if self._report(each).group not in excluded)

    def _link(self, members: list[Comparison], ceiling: float, *, may_join: bool) -> IssueMatch:
        best = judged = self._judge(members[0])
        for other in members[1:_TRIED]:
            if judged.verdict is not Verdict.LIKELY:
                judged = self._judge(other)
        comparison, found, decided = judged if judged.verdict is Verdict.LIKELY else best
        member = self._reports[comparison.candidate.number]
        original = self._reports.get(member.original, member)
        why, anchor = reason(found, comparison.signals, decided), None
        if decided is Verdict.WEAK and not member.is_marked:
            # Like words say nothing of the crash, which is all that ties a member to its original.
            original = member
        if decided is Verdict.LIKELY:
            if tie := self._tie(member, found):
                anchor, why = tie[0].number, tie[1].reason
                member = tie[0]
            elif not member.is_judged:
                anchor, original = member.number, member
        if decided is Verdict.LIKELY and not (anchor and may_join):
            decided, anchor = Verdict.RELATED, None
        if original is not member:
            is_duplicate = member.is_marked or member.number > original.number
            relation = "a duplicate of it" if member.is_marked else "likely a duplicate of it"
            why += f" (as in issue {member.number}, {relation if is_duplicate else 'of its group'})"
        if original.candidate and original.number != best.comparison.candidate.number:
            best = self._judge(*compare(self._subject, self._rarity, [original.candidate]))
        score = confidence(best.evidence, best.comparison.signals, self._model)
        return IssueMatch(
            original.number,
            original.title,
            min(ceiling, round(score, 4)),
            decided,
            why,
            original.closed,
            original.state_reason,
            anchor,
        )

    def _judge(self, comparison: Comparison) -> _Judged:
        found = evidence(self._subject, comparison.candidate, self._rarity)
        return _Judged(comparison, found, verdict(found, comparison.signals, self._model))

    def _tie(self, member: Report, found: Evidence) -> tuple[Report, Evidence] | None:
        """The first of a likely match's anchors that the subject matches too, and how."""
        for anchor in filter(None, map(self._reports.get, member.anchors)):
            if anchor is member:
                return anchor, found
            if anchor.candidate and anchor.number < self._subject.thread.number:
                direct = evidence(self._subject, anchor.candidate, self._rarity)
                if direct.strength is Strength.STRONG:
                    return anchor, direct
                if member.candidate and self._is_tied_by_offsets(
                    member.candidate, anchor.candidate
                ):
                    why = f"{found.reason} (as in issue {member.number}, a report of its group)"
                    return anchor, replace(found, reason=why)
        return None

    def _is_tied_by_offsets(self, member: Candidate, anchor: Candidate) -> bool:
        """Whether a member has the very stack of the subject or its anchor, so nothing drifts."""
        sides = (self._subject.profile, anchor.profile)
        return any(have_same_offsets(member.profile.fingerprints, s.fingerprints) for s in sides)
