"""Create the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create_data_tables()
    _create_training_tables()
    op.create_table(
        "keys", sa.Column("role", sa.Text, primary_key=True), sa.Column("digest", sa.Text, nullable=False)
    )


def _create_data_tables() -> None:
    counters = {"position": 0, "next_event": 1, "event_count": 0, "staged_from": 0, "staged_to": 0}
    state = op.create_table(
        "state",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(name, NUMBER, nullable=False) for name in counters),
        sa.Column("event_types", sa.JSON),
        sa.Column("rating_low", sa.Double),
        sa.Column("rating_high", sa.Double),
    )
    op.bulk_insert(state, [{"id": 1, **counters}])
    op.create_table(
        "changes",
        sa.Column("position", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("subject", sa.Text),
        sa.Column("events_from", NUMBER),
        sa.Column("events_to", NUMBER),
    )
    op.create_table("users", sa.Column("user_id", ID, primary_key=True), sqlite_with_rowid=False)
    op.create_table(
        "items",
        sa.Column("item_id", ID, primary_key=True),
        sa.Column("position", NUMBER, nullable=False, server_default="0", index=True),
        sa.Column("hidden", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("deleted", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("title", sa.Text),
        sa.Column("categories", sa.JSON),
        sa.Column("text", sa.Text),
        sa.Column("vector", sa.LargeBinary),
    )
    op.create_table(
        "events",
        sa.Column("id", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("user_id", ID, nullable=False, index=True),
        sa.Column("item_id", ID, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("time", sa.Double),
        sa.Column("event_id", ID),
    )
    named = sa.text("event_id IS NOT NULL")
    op.create_index(
        "ix_events_event_id", "events", ["event_id"], unique=True, sqlite_where=named, postgresql_where=named
    )


def _create_training_tables() -> None:
    op.create_table(
        "jobs",
        sa.Column("number", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("id", ID, nullable=False, unique=True),
        sa.Column("model", ID, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("scheduled", sa.Boolean, nullable=False),
        sa.Column("foreground", sa.Boolean, nullable=False),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("progress", sa.Double, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("stage", "error", "note")),
        sa.Column("version", sa.Integer),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("lease", ID),
        sa.Column("created", sa.Double, nullable=False),
        *(sa.Column(name, sa.Double) for name in ("heard", "started", "finished")),
    )
    op.create_table(
        "models",
        sa.Column("name", ID, primary_key=True),
        sa.Column("active", sa.Integer),
        sa.Column("last_number", sa.Integer, nullable=False),
        sa.Column("algorithm", sa.Text),
        sa.Column("lam", sa.Text),
    )
    op.create_table(
        "model_versions",
        sa.Column("model", ID, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("folder", ID, nullable=False),
        sa.Column("position", NUMBER, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("config", "findings")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("users", "items", "events", "size")),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("note", sa.Text),
    )
    op.create_table("model_folders", sa.Column("folder", ID, primary_key=True))
