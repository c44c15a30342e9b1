"""Let the lines of an order share an event id and have a price, and settle the rating scale."""

import sqlalchemy as sa
from alembic import op

from polytaste_models.data.scales import usual_scale

revision = "0003"
down_revision = "0002"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SETTLED_BY = 10


def upgrade() -> None:
    op.add_column("events", sa.Column("order_id", ID))
    op.add_column("events", sa.Column("price", sa.Double))
    named = sa.text("event_id IS NOT NULL")
    op.drop_index("ix_events_event_id", "events")
    op.create_index("ix_events_event_id", "events", ["event_id"], sqlite_where=named, postgresql_where=named)

    op.add_column("state", sa.Column("inferred_scale", sa.JSON))
    ratings = sa.text(
        """SELECT value, count(*) FROM events, state
        WHERE type = 'rating' AND (events.id < staged_from OR events.id >= staged_to) GROUP BY value"""
    )
    counts = {row[0]: row[1] for row in op.get_bind().execute(ratings)}
    if counts:
        few = sum(counts.values()) < SETTLED_BY
        early = [value for value, count in counts.items() for _ in range(count)] if few else None
        state = sa.table("state", sa.column("inferred_scale", sa.JSON))
        op.execute(sa.update(state).values(inferred_scale={"bounds": usual_scale(counts), "early": early}))
