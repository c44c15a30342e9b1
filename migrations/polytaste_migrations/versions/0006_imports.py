"""Keep a record of each import, so that it can be undone."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    counts = ("position", "events_from", "events_to", "items")
    op.create_table(
        "imports",
        sa.Column("id", NUMBER, primary_key=True, autoincrement=False),
        sa.Column("created", sa.Double, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("source", "status")),
        *(sa.Column(name, NUMBER, nullable=False) for name in counts),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("scale_before", "scale_after")),
    )
