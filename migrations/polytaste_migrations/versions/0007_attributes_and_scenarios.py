"""Attributes of items and users, interests, merged visitors, and scenarios."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("items", sa.Column("attributes", sa.JSON))
    op.add_column("users", sa.Column("position", NUMBER))
    op.add_column("users", sa.Column("attributes", sa.JSON))
    op.add_column("users", sa.Column("interests", sa.JSON))
    written = sa.text("position IS NOT NULL")
    op.create_index(
        "ix_users_position", "users", ["position"], sqlite_where=written, postgresql_where=written
    )
    op.create_table(
        "attribute_kinds",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
    )
    op.create_table(
        "aliases",
        sa.Column("alias", ID, primary_key=True),
        sa.Column("user_id", ID, nullable=False, index=True),
        sa.Column("position", NUMBER, nullable=False, index=True),
    )
    op.add_column("state", sa.Column("has_aliases", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("events", sa.Column("moved", NUMBER))
    moved = sa.text("moved IS NOT NULL")
    op.create_index("ix_events_moved", "events", ["moved"], sqlite_where=moved, postgresql_where=moved)
    op.create_table(
        "scenarios",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.Column("updated", sa.Double, nullable=False),
    )
