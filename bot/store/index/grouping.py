"""Keep each issue in the group that its ties lead to, in the transaction that changes them.

Until matching has judged a report, its signature alone places it. So history is roughly grouped
as soon as it is indexed, in whatever order that happens.
"""

import sqlalchemy as sa

from bot.store.index import marks, revisits, summaries
from bot.store.index.tables import RepositoryConnection, duplicate_marks, issues
from bot.store.schema import of_issue

_OF_REPOSITORY = issues.c.repository_id == sa.bindparam("repository")
_THE_ISSUE, _NUMBER = of_issue(issues), sa.bindparam("issue", type_=sa.Integer)

_PLACE = sa.select(
    *issues.c["number", "signature", "own_group_key", "group_key", "joined_to"],
    *issues.c["duplicate_of", "ignored"],
).where(_THE_ISSUE)
_MARKED, _JOINED = (
    sa.select(issues.c.number).where(_OF_REPOSITORY, column == _NUMBER, issues.c.number != _NUMBER)
    for column in issues.c["duplicate_of", "joined_to"]
)
# A chain of marks may pass through an issue that is not indexed.
_MARKED_NATIVELY = sa.select(duplicate_marks.c.number).filter_by(
    repository_id=sa.bindparam("repository"), original=_NUMBER
)
_FOLLOWERS = sa.union_all(_MARKED, _MARKED_NATIVELY, _JOINED)
_HAS_MARKS = sa.select(marks.MARK.is_not(None) | _MARKED.exists() | _MARKED_NATIVELY.exists())
_SET_GROUP = (
    issues.update()
    .where(_THE_ISSUE)
    .values(
        duplicate_of=marks.MARK,
        group_key=sa.case((issues.c.signature.is_not(None), sa.bindparam("key", type_=sa.Text))),
    )
)
_SET_ANCHOR = (
    issues.update()
    .where(_THE_ISSUE)
    .values(joined_to=sa.bindparam("anchor"), own_group_key=sa.bindparam("key"))
)
_UNJUDGE = issues.update().where(_THE_ISSUE).values(joined_to=None)
_SHARING_KEY = sa.select(issues.c.number).where(
    _OF_REPOSITORY,
    issues.c.signature == sa.bindparam("key"),
    issues.c.own_group_key == sa.bindparam("key"),
    issues.c.duplicate_of.is_(None),
)
_OLDER_HOLDER = _SHARING_KEY.where(
    issues.c.number < _NUMBER, issues.c.group_key == sa.bindparam("key")
).limit(1)
_NEWER_ANCHORS = _SHARING_KEY.where(
    issues.c.number > _NUMBER, issues.c.joined_to == issues.c.number
)


def has_marks(db: RepositoryConnection, number: int) -> bool:
    """Whether any mark leads to or from this issue."""
    return bool(db.execute(_HAS_MARKS, issue=number).scalar())


def join(db: RepositoryConnection, number: int, anchor: int | None) -> None:
    """Record that matching has tied a report to an anchor, or with None to no earlier report."""
    place = db.execute(_PLACE, issue=number).first()
    if place is None or place.signature is None or place.joined_to == (anchor or number):
        return
    if anchor and db.execute(_PLACE, issue=anchor).first() is None:  # It has just been deleted.
        return
    key = place.own_group_key
    if anchor is None and db.execute(_OLDER_HOLDER, issue=number, key=key).first():
        key = f"#{number}"
    db.execute(_SET_ANCHOR, issue=number, anchor=anchor or number, key=key)
    if anchor is None:
        # Those that were judged before this one was indexed stood alone for want of it.
        unsettled = list(db.execute(_NEWER_ANCHORS, issue=number, key=key).scalars())
    else:
        is_vouched_for = has_marks(db, number) or summaries.is_chosen(db, place.group_key, number)
        unsettled = [] if is_vouched_for else followers(db, number)
    is_unmoved = anchor is None and place.joined_to is None and key == place.own_group_key
    unjudge(db, unsettled)
    changed = set() if is_unmoved else regroup(db, number)
    summaries.recount(db, changed)
    if anchor is not None and not changed:
        summaries.confirm(db, place.group_key)
    if anchor is not None:
        revisits.linking(db, number)
        revisits.waiting_for(db, number)


def followers(db: RepositoryConnection, number: int) -> list[int]:
    """The reports that matching has tied to this one."""
    return list(db.execute(_JOINED, issue=number).scalars())


def unjudge(db: RepositoryConnection, numbers: list[int]) -> None:
    """Have these reports judged again, and place them by signature until then."""
    for number in numbers:
        db.execute(_UNJUDGE, issue=number)
        revisits.if_triaged(db, number)
    summaries.recount(db, {key for number in numbers for key in regroup(db, number)})


def regroup(db: RepositoryConnection, number: int) -> set[str]:
    """Place an issue and all whose ties pass through it. Returns the groups that changed."""
    pending, seen = [number], {number}
    changed: set[str] = set()
    while pending:
        current = pending.pop()
        before = summaries.membership(db, current)
        db.execute(_SET_GROUP, issue=current, key=_key(db, current))
        changed |= summaries.changed_groups(db, current, before)
        unseen = set(db.execute(_FOLLOWERS, issue=current).scalars()) - seen
        seen |= unseen
        pending += unseen
    return changed


def group_key(db: RepositoryConnection, number: int) -> str | None:
    """The key of an issue's group. One with no crash has a group if it is others' original."""
    place = db.execute(_PLACE, issue=number).first()
    return place.group_key if place and place.group_key else _key(db, number)


def _key(db: RepositoryConnection, number: int) -> str | None:
    for link in marks.lineage(db, number):
        place = db.execute(_PLACE, issue=link).first()
        if place and not place.ignored:
            return str(place.own_group_key or f"#{link}")
    return None
