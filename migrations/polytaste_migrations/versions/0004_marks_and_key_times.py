"""Tell a log, or a key, from the one that a restore or a failover puts in its place."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    added = ("state", "mark"), ("state", "previous_mark"), ("changes", "mark"), ("keys", "issued")
    for table, name in added:
        op.add_column(table, sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("keys", sa.Column("family", sa.Text))
