"""What a crash's page says of its whole group: its original, fix, place and versions."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bot.store.explanations import Explanations
from bot.store.index.crashes import CrashIndex
from bot.store.views.browsing import ListedIssue
from bot.store.views.rankings import Group
from bot.triage.groups.fixes import parsed, status_by
from bot.triage.groups.model import Fix, Known
from bot.triage.source.model import Source
from bot.triage.versions import Version, parse_version
from bot.web.dashboard.context import RepositoryContext

MAX_SHARES = 8
MAX_LOCATED = 10


class Share(NamedTuple):
    """One bar of a breakdown."""

    name: str
    reports: int
    is_regression: bool = False
    is_rest: bool = False


class Located(NamedTuple):
    """What the repository showed about one of the reports."""

    number: int
    source: Source


@dataclass(frozen=True, slots=True)
class Story:
    original: ListedIssue | None
    known: Known | None
    fix: Fix | None
    """The latest that has versions."""
    back_in: list[Version]
    """The versions that hold that fix, and on which the crash was seen all the same."""
    closed: ListedIssue | None
    """With no such fix, the issue after whose closing the crash returned."""
    located: Located | None
    versions: list[Share]
    platforms: list[Share]


def story_of(repo: RepositoryContext, group: Group, number: int) -> Story:
    whole = CrashIndex(repo.dashboard.engine).group(repo.repository.id, number, 0)
    fix = next(reversed(whole.fixes), None)
    versions = Counter[Version]()
    for text, count in whole.versions.items():
        versions.update({version: count} if (version := parse_version(text)) else {})
    seen = {*versions, *parsed(text for notes in whole.notes.values() for text in notes.seen_in)}
    back_in = sorted(
        v for v in seen if fix and group.regressions and status_by(fix, v).is_regression
    )
    by_version = [Share(v.text, n, v in back_in) for v, n in sorted(versions.items(), reverse=True)]
    reopened = next((n for n, notes in whole.notes.items() if notes.was_closed), None)
    issues = repo.browser.issues([group.original, reopened or 0])
    closed = repo.browser.last_fix(group) or issues.get(reopened or 0)
    return Story(
        issues.get(group.original),
        whole.known,
        fix,
        back_in,
        closed if group.has_returned and not fix else None,
        _located(repo, group),
        _with_the_rest(by_version, group.total, "Older"),
        _with_the_rest(_commonest(whole.platforms), group.total, "Others"),
    )


def _located(repo: RepositoryContext, group: Group) -> Located | None:
    """Of the newest reports with a place, one with a suspect commit if there is any."""
    explanations = Explanations(repo.dashboard.engine)
    found = [
        Located(number, run.explanation.source)
        for number in repo.browser.located(group.key, MAX_LOCATED)
        if (run := explanations.get(repo.repository.id, number)) and run.explanation.source
    ]
    return max(found, key=lambda each: any(c.shown for c in each.source.changes), default=None)


def _commonest(counts: Mapping[str, int]) -> list[Share]:
    return [Share(name, count) for name, count in Counter(counts).most_common()]


def _with_the_rest(shares: list[Share], total: int, rest: str) -> list[Share]:
    """The first few shares, then the others as one, then the reports that do not say."""
    if not shares:
        return []
    others = Share(rest, sum(each.reports for each in shares[MAX_SHARES:]), is_rest=True)
    silent = Share("Not given", total - sum(each.reports for each in shares), is_rest=True)
    return [each for each in (*shares[:MAX_SHARES], others, silent) if each.reports > 0]
