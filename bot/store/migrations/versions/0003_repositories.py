"""Repositories, what the bot did in them, and what it remembers of each issue."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "repositories",
        sa.Column("id", ID, primary_key=True, autoincrement=False),
        sa.Column("installation_id", ID, nullable=False, index=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("installed_at", TIME, nullable=False),
        sa.Column("config", sa.LargeBinary),
        sa.Column("config_error", sa.Text),
        sa.Column("backfill_cursor", sa.Text),
        sa.Column("backfilled_at", TIME),
        sa.Column("catchup_cursor", sa.Text),
    )
    op.create_table(
        "activity",
        sa.Column("id", ID, primary_key=True),
        sa.Column("repository_id", ID, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("at", TIME, nullable=False, index=True),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("dry_run", sa.Boolean, nullable=False),
        sa.Column("steps", sa.JSON, nullable=False),
        sa.Column("comment", sa.Text),
    )
    op.create_index("ix_activity_repository_id_id", "activity", ["repository_id", "id"])
    op.create_index("ix_activity_repository_id_number", "activity", ["repository_id", "number"])
    op.create_table(
        "open_requests",
        sa.Column("repository_id", ID, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("since", TIME, nullable=False),
    )
    op.create_table(
        "memos",
        sa.Column("repository_id", ID, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("receipts", sa.Text, nullable=False),
        sa.Column("comment_digest", sa.Text),
    )
