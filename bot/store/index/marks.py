"""Follow the ties between issues: people's duplicate marks, and the bot's likely links."""

import sqlalchemy as sa

from bot.store.index.tables import RepositoryConnection, duplicate_marks, issues
from bot.store.schema import of_issue

_NATIVE = sa.select(duplicate_marks.c.original).where(of_issue(duplicate_marks)).scalar_subquery()
_COMMANDED, _LIKELY = (
    sa.select(column).where(of_issue(issues)).scalar_subquery()
    for column in (
        issues.c.commanded_duplicate_of,
        sa.func.nullif(*issues.c["joined_to", "number"]),
    )
)

MARK = sa.func.coalesce(_COMMANDED, _NATIVE)
"""The `issue`'s original by people's word. A command outranks GitHub's own mark."""

_BY_MARKS = sa.select(MARK)
_BY_ANY_TIE = sa.select(sa.func.coalesce(_COMMANDED, _NATIVE, _LIKELY))


def chain(db: RepositoryConnection, number: int) -> list[int]:
    """The issue's marked original, that one's, and so on. A cycle ends before it repeats."""
    return _walk(db, number, _BY_MARKS)[0][1:]


def lineage(db: RepositoryConnection, number: int, *, marks_only: bool = False) -> list[int]:
    """The issue and those that its ties lead to, the last first. A cycle's last is its oldest."""
    links, repeated = _walk(db, number, _BY_MARKS if marks_only else _BY_ANY_TIE)
    cycle = links.index(repeated) if repeated is not None else len(links)
    return sorted(links[cycle:]) + links[:cycle][::-1]


def _walk(
    db: RepositoryConnection, number: int, step: sa.Executable
) -> tuple[list[int], int | None]:
    """The issues from this one on, and the one that the last leads back to, if any."""
    links = [number]
    while True:
        following = db.execute(step, issue=links[-1]).scalar()
        if following is None or following in links:
            return links, following
        links.append(following)
