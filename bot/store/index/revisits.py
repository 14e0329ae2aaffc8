"""Note which issues' comments a change to the index has outdated."""

from collections.abc import Collection
from datetime import UTC, datetime

import sqlalchemy as sa

from bot.store.activity import open_requests
from bot.store.index.tables import RepositoryConnection, issues
from bot.store.links import links, revisit_all, revisit_linking
from bot.store.memos import memos
from bot.store.repositories import repositories
from bot.store.schema import of_issue
from bot.store.timers import Timers
from bot.triage.groups.model import SUMMARY_DELAY

_REPOSITORY = sa.bindparam("repository", type_=sa.BigInteger)
_INSTALLED_AT = sa.select(repositories.c.installed_at).where(repositories.c.id == _REPOSITORY)
_MEMO = sa.select(memos.c.number).where(of_issue(memos))
# The bot has nothing to correct on the rest of history, and reading it would cost requests.
_IS_TRIAGED = sa.select(issues.c.number).where(
    of_issue(issues), (issues.c.created_at >= _INSTALLED_AT.scalar_subquery()) | _MEMO.exists()
)
_OPEN_MEMBERS = sa.select(issues.c.number).where(
    issues.c.repository_id == _REPOSITORY,
    issues.c.group_key == sa.bindparam("key"),
    issues.c.closed_at.is_(None),
)
_OPEN_LINKING = (
    sa.select(issues.c.number)
    .join(links, (links.c.repository_id == _REPOSITORY) & (links.c.number == issues.c.number))
    .where(issues.c.repository_id == _REPOSITORY, issues.c.closed_at.is_(None))
    .where(links.c.target == sa.bindparam("target"))
)
_SUPPLIES = sa.select(*issues.c["group_key", "supplies"]).where(of_issue(issues))
_WAITING = _OPEN_MEMBERS.join(
    open_requests,
    (open_requests.c.repository_id == issues.c.repository_id)
    & (open_requests.c.number == issues.c.number),
).where(
    open_requests.c.key.in_(sa.bindparam("items", expanding=True)),
    issues.c.joined_to != issues.c.number,
)


def linking(db: RepositoryConnection, number: int) -> None:
    """Revisit the issues whose comments link this one."""
    revisit_linking(db.connection, db.repository_id, number)


def open_linking(db: RepositoryConnection, number: int) -> None:
    these(db, db.execute(_OPEN_LINKING, target=number).scalars().all())


def these(db: RepositoryConnection, numbers: Collection[int]) -> None:
    revisit_all(db.connection, db.repository_id, numbers)


def open_members(db: RepositoryConnection, key: str, number: int) -> None:
    """Revisit a group's other open reports, and those that only the config ties to this issue."""
    members = set(db.execute(_OPEN_MEMBERS, key=key).scalars())
    these(db, members.union(db.execute(_OPEN_LINKING, target=number).scalars()) - {number})


def waiting_for(db: RepositoryConnection, number: int) -> None:
    """Revisit the others in a report's group that are asked for something that it holds."""
    key, supplies = db.execute(_SUPPLIES, issue=number).one()
    if key and supplies:
        these(db, set(db.execute(_WAITING, key=key, items=supplies.split()).scalars()) - {number})


def if_triaged(db: RepositoryConnection, number: int) -> None:
    if db.execute(_IS_TRIAGED, issue=number).first():
        these(db, [number])


def soon(db: RepositoryConnection, number: int) -> None:
    """Revisit an issue after a delay, so that a flood of reports costs it one edit."""
    if db.execute(_IS_TRIAGED, issue=number).first():
        Timers(db.connection).set(db.repository_id, number, datetime.now(UTC) + SUMMARY_DELAY)
