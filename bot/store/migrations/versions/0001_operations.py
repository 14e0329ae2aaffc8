"""The App's account, workers' heartbeats and write pacing."""

import sqlalchemy as sa
from alembic import op

from bot.store.schema import Id

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "bot_account",
        sa.Column("login", sa.Text, primary_key=True),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("seen_at", sa.Double, nullable=False),
        sa.Column("metrics", sa.Text, nullable=False),
    )
    op.create_table(
        "write_bookings",
        sa.Column("installation_id", Id, primary_key=True, autoincrement=False),
        sa.Column("last_write", sa.Double, nullable=False),
        sa.Column("creations", sa.JSON, nullable=False),
        sa.Column("last_in_line", sa.Double, nullable=False),
    )
