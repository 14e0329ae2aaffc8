"""Score candidates against a report."""

from collections.abc import Iterable

from bot.triage.findings import Match, Verdict
from bot.triage.matching.history import Rarity, Report


def rank(report: Report, rarity: Rarity, candidates: Iterable[Report]) -> list[Match]:
    """Every candidate, best first."""
    matches = [_match(report, rarity, candidate) for candidate in candidates]
    return sorted(matches, key=lambda match: (-match.score, match.number))


def _match(report: Report, rarity: Rarity, other: Report) -> Match:
    shares = []
    for name, bag in report.profile.bags.items():
        if bag:
            shared = set(bag).intersection(other.profile.bags[name])
            shares.append(sum(map(rarity.weight, shared)) / sum(map(rarity.weight, bag)))
    frames = report.profile.frames[:3]
    verdict, reason = Verdict.WEAK, "similar text"
    if frames and frames[0] in other.profile.frames[:1]:
        verdict, reason = Verdict.RELATED, f"same top frame, {frames[0]}"
        if len(frames) > 1 and frames == other.profile.frames[:3]:
            verdict, reason = Verdict.LIKELY, f"same top frames: {', '.join(frames)}"
    score = round(sum(shares) / max(1, len(shares)), 4)
    closed = other.closed_at is not None
    return Match(other.number, other.title, score, verdict, reason, closed, other.state_reason)
