"""Let a rollback hold, and let a store know its own model folders after a restore."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("models", sa.Column("held_after", sa.BigInteger))
    # A later version that was once live shows that someone has rolled back.
    op.execute(
        """UPDATE models SET held_after = (SELECT coalesce(max(number), 0) FROM jobs)
        WHERE EXISTS (SELECT 1 FROM model_versions AS later
            WHERE later.model = models.name AND later.number > models.active
            AND substr(coalesce(later.note, ''), 1, 13) <> 'Not activated')"""
    )

    owner = op.create_table(
        "folder_owner",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("sites", sa.JSON, nullable=False),
    )
    # A job's id is random, and a backup from before this revision gets the same one when it is restored.
    oldest = op.get_bind().scalar(sa.text("SELECT id FROM jobs ORDER BY number LIMIT 1"))
    op.execute(sa.insert(owner).values(id=oldest or secrets.token_hex(6), sites=[]))
