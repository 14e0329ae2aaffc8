"""Each report's version and place in its group, each group's original and notes, and timers."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("indexed_issues", sa.Column("joined_to", sa.Integer))
    for name in "release", "platform", "supplies":
        op.add_column("indexed_issues", sa.Column(name, sa.Text))
    op.create_index(
        "indexed_issues_by_anchor", "indexed_issues", ["repository_id", "joined_to", "number"]
    )
    op.create_index(
        "duplicate_marks_by_original", "duplicate_marks", ["repository_id", "original", "number"]
    )
    op.drop_index("indexed_issues_by_group", "indexed_issues")
    op.create_index(
        "indexed_issues_by_group",
        "indexed_issues",
        [
            *("repository_id", "group_key", "number"),
            *("created_at", "closed_at", "state_reason", "duplicate_of"),
            *("release", "platform", "supplies"),
        ],
    )
    op.add_column("crash_groups", sa.Column("chosen", sa.Integer))
    op.add_column("crash_groups", sa.Column("fixed_in", sa.Text))
    op.add_column("crash_groups", sa.Column("regressions", sa.Integer))
    op.execute(
        """
        UPDATE crash_groups SET chosen = (
            SELECT min(original.number)
            FROM indexed_issues member JOIN indexed_issues original
                ON original.repository_id = member.repository_id
                AND original.number = member.duplicate_of
            WHERE member.repository_id = crash_groups.repository_id
                AND member.group_key = crash_groups.key
                AND original.duplicate_of IS NULL AND NOT original.ignored
        )
        """
    )
    op.create_table(
        "group_notes", *_key(sa.BigInteger()), sa.Column("notes", sa.Text, nullable=False)
    )
    op.create_table(
        "timers",
        *_key(sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False, index=True),
    )


def _key(id_type: sa.types.TypeEngine[int]) -> list[sa.Column[int]]:
    return [
        sa.Column("repository_id", id_type, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    ]
