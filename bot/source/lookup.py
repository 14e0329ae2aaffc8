"""Answers a report's `Question` from a repository: the revision, places, changes and owners."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from bot.source.changes import find_suspects, rank_changes, worth_blaming
from bot.source.clearing import passed_over
from bot.source.functions import SourceFile
from bot.source.git import GitFailed, OutOfTime
from bot.source.history import blame
from bot.source.locating import Site, locate
from bot.source.model import load_model
from bot.source.owners import owners_in
from bot.source.places import Ranked, likeliest, rank_sites
from bot.source.repository import Repository
from bot.source.revision import Revision, choose_revision
from bot.source.tree import Tree
from bot.triage.source.model import Change, Place, Source
from bot.triage.source.question import CRASHED, Question

MAX_PLACES = 3
MAX_CHANGES = 3
_CONTEXT_LINES = 3


def look_up(
    repository: Repository,
    question: Question,
    *,
    rev: str | None = None,
    as_of: datetime | None = None,
) -> Source:
    """What the repository shows. With `as_of`, its default branch ends at that time.

    Raises `SourceError` if it cannot be read. History that takes too long is only left out.
    """
    revision = choose_revision(repository, question, rev, as_of)
    tree = Tree(repository.git, revision.bad.commit)
    sites = locate(question.stacks, tree, question.system)
    good = revision.good and (revision.good.tag or revision.good.commit)
    named = tree.commit, revision.is_exact, revision.bad.tag, good
    if all(site.is_plumbing for site in sites):
        return Source(*named, question=question.digest)
    ranked = rank_sites(sites, question.fault, load_model().place)
    best = likeliest(ranked, MAX_PLACES)
    # Whoever owns it now, not whoever did then.
    head = tree if revision.head == tree.commit else Tree(repository.git, revision.head)
    owners = owners_in(head if best[0].path in head else tree, best[0].path)
    linked = (site for site in sites if site.stack == CRASHED and not site.frame.skipped)
    changes, later_change = [], None
    with suppress(GitFailed, OutOfTime):
        changes = _changes(repository, revision, tree, ranked)
        later_change = _later_change(repository, revision, head, best[0])
    return Source(
        *named,
        places=tuple(map(_place, best)),
        changes=tuple(changes[:MAX_CHANGES]),
        owners=owners,
        frames={site.index: Place(site.path, site.line) for site in linked},
        passed_over=passed_over(question.stacks[CRASHED], ranked, best[0], tree),
        later_change=later_change,
        question=question.digest,
    )


def _place(site: Site) -> Place:
    snippet, extent = None, site.extent
    if site.line:
        first, last = (extent.first, extent.last) if extent else (site.line, site.line)
        snippet = max(first, site.line - _CONTEXT_LINES), min(last, site.line + _CONTEXT_LINES)
    elif extent:
        snippet = extent.first, min(extent.last, extent.first + _CONTEXT_LINES)
    return Place(site.path, site.line, site.function, snippet)


def _changes(
    repository: Repository, revision: Revision, tree: Tree, ranked: Sequence[Ranked]
) -> list[Change]:
    since = revision.good and revision.good.commit
    bad, *good = repository.commits([tree.commit, since] if since else [tree.commit])
    worth = worth_blaming(ranked, has_range=bool(good))
    blamed = blame(repository.git, tree, [(w.site.path, w.site.extent) for w in worth], since)
    suspects = find_suspects([each.site for each in ranked], worth, blamed, bad.date)
    range_days = abs((bad.date - good[0].date).days) if good else None
    return rank_changes(suspects, load_model().change, range_days)


def _later_change(
    repository: Repository, revision: Revision, head: Tree, site: Site
) -> Change | None:
    """The newest commit on the default branch to have changed a function since the revision."""
    if head.commit == revision.bad.commit or site.extent is None:
        return None
    file, before = SourceFile(head.text(site.path)), site.file.code(site.extent)
    namesakes = file.definitions(site.extent.name)
    if any(file.code(each) == before for each in namesakes):
        return None
    header = site.file.line(site.extent.first)
    same = [each for each in namesakes if file.line(each.first) == header] or namesakes
    if len(same) != 1:
        return None
    blamed = blame(repository.git, head, [(site.path, same[0])], revision.bad.commit)
    newest = max(blamed.get(site.path, {}).values(), key=lambda commit: commit.date, default=None)
    return Change(newest.hash, newest.subject) if newest else None
