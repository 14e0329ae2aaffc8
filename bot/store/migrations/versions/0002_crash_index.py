"""Create the crash index."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "indexed_issues",
        *_key("number"),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True)),
        sa.Column("closed_at", sa.DateTime(timezone=True)),
        sa.Column("state_reason", sa.Text),
        sa.Column("signature", sa.Text),
        sa.Column("format", sa.Text),
        sa.Column("kind", sa.Text),
        sa.Column("top", sa.Text),
        sa.Column("message", sa.Text),
        sa.Column("search_text", sa.Text),
        sa.Column("own_group_key", sa.Text),
        sa.Column("group_key", sa.Text),
        sa.Column("labels", sa.JSON, nullable=False),
        sa.Column("ignored", sa.Boolean, nullable=False),
        sa.Column("not_duplicates", sa.JSON, nullable=False),
        sa.Column("unlinked", sa.Boolean, nullable=False),
        sa.Column("commanded_duplicate_of", sa.Integer),
        sa.Column("duplicate_of", sa.Integer),
        sa.Column("version", sa.Text, nullable=False),
    )
    for name, columns in {
        "signature": ["signature", "number"],
        "group": ["group_key", "number", "created_at", "closed_at", "state_reason", "duplicate_of"],
        "date": ["created_at", "group_key"],
        "original": ["duplicate_of"],
        "version": ["version"],
    }.items():
        op.create_index(f"indexed_issues_by_{name}", "indexed_issues", ["repository_id", *columns])
    op.create_table(
        "indexed_reports",
        *_key("number"),
        sa.Column("profile", sa.LargeBinary),
        sa.Column("learned_labels", sa.JSON, nullable=False),
        sa.Column("crash", sa.JSON),
        sa.Column("texts", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "duplicate_marks", *_key("number"), sa.Column("original", sa.Integer, nullable=False)
    )
    op.create_table(
        "index_terms",
        *_key("term"),
        sa.Column("crashes", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table("index_postings", *_key("term", "number"), sqlite_with_rowid=False)
    op.create_table(
        "index_label_terms",
        *_key("term"),
        sa.Column("label", sa.Text, primary_key=True),
        sa.Column("crashes", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )


def _key(*names: str) -> list[sa.Column[int]]:
    return [
        sa.Column("repository_id", sa.BigInteger, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Integer, primary_key=True, autoincrement=False) for name in names),
    ]
