"""Keep a summary of each crash group, and let an index alone list an issue's duplicates."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.drop_index("indexed_issues_by_original", "indexed_issues")
    op.create_index(
        "indexed_issues_by_original", "indexed_issues", ["repository_id", "duplicate_of", "number"]
    )
    counts = "total", "open", "first", "latest"
    times = "first_seen", "last_seen", "open_since", "first_fixed"
    op.create_table(
        "crash_groups",
        sa.Column("repository_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("key", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Integer, nullable=False) for name in counts),
        *(sa.Column(name, sa.DateTime(timezone=True)) for name in times),
        sqlite_with_rowid=False,
    )
    op.execute(
        """
        INSERT INTO crash_groups
        SELECT repository_id, group_key,
            count(*), count(*) FILTER (WHERE closed_at IS NULL), min(number), max(number),
            min(created_at), max(created_at), min(created_at) FILTER (WHERE closed_at IS NULL),
            min(closed_at) FILTER (
                WHERE coalesce(state_reason, 'completed') = 'completed' AND duplicate_of IS NULL
            )
        FROM indexed_issues
        WHERE group_key IS NOT NULL
        GROUP BY repository_id, group_key
        """
    )
