"""Chooses the commit to read a report against, and the one before which not to look."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from bot.crash.patterns import Pattern
from bot.source.git import SourceError
from bot.source.repository import Repository
from bot.triage.source.question import Question
from bot.triage.versions import parse_version

_HASH = Pattern(r"[0-9a-f]{7,40}")


class Named(NamedTuple):
    commit: str
    tag: str | None = None


@dataclass(frozen=True, slots=True)
class Revision:
    bad: Named
    is_exact: bool
    good: Named | None
    head: str
    """The default branch."""


def choose_revision(
    repository: Repository, question: Question, rev: str | None, as_of: datetime | None
) -> Revision:
    """`rev`, else what the report names, else the default branch as it was at `as_of`."""
    head, given = repository.resolve("HEAD", rev or "")
    if rev and not given:
        raise SourceError("no such revision")
    if not (head := head or given):
        raise SourceError("the default branch has no commit")
    if as_of:
        head = repository.last_before(head, as_of) or head
    named = Named(given) if given else _first_known(repository, question.bad)
    bad, good = named or Named(head), _first_known(repository, question.good)
    if good and repository.is_ancestor(bad.commit, good.commit):
        good = None  # It was fixed later, which says nothing of when it broke.
    return Revision(bad, named is not None, good, head)


def _first_known(repository: Repository, names: Sequence[str]) -> Named | None:
    """The first name that is a commit's hash or a tagged version."""
    for name in names:
        version = None if _HASH.fullmatch(name) else parse_version(name)
        tag = repository.releases.get(version) if version else None
        if tag or _HASH.fullmatch(name):
            (commit,) = repository.resolve(f"refs/tags/{tag}" if tag else name)
            if commit:
                return Named(commit, tag)
    return None
