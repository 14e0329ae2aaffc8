"""The explanation of each issue's last run, what reports are filtered by, and going live."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    repository_id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "explanations",
        sa.Column("repository_id", repository_id, primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("explanation", sa.JSON, nullable=False),
    )
    op.create_table(
        "report_tags",
        sa.Column("repository_id", repository_id, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "report_tags_by_issue", "report_tags", ["repository_id", "number", "kind", "value"]
    )
    op.add_column(
        "repositories", sa.Column("is_live", sa.Boolean, nullable=False, server_default=sa.false())
    )
