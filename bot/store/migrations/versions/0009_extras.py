"""The questions that issues have put to the extras, and the answers."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    repository_id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "extras",
        sa.Column("repository_id", repository_id, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("answer", sa.Text),
    )
