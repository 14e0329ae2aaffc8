"""Which of a repository's issues are in the index."""

from collections.abc import Collection

import sqlalchemy as sa

from bot.store.index_tables import issues


def indexed_numbers(
    engine: sa.Engine, repository_id: int, among: Collection[int] | None = None
) -> set[int]:
    query = sa.select(issues.c.number).filter_by(repository_id=repository_id)
    if among is not None:
        query = query.where(issues.c.number.in_(among))
    with engine.connect() as connection:
        return set(connection.scalars(query))
