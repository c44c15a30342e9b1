"""Move a version's settings for retrieval and diversity into groups of those names."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

GROUPS = {
    "retrieval": ("candidates", "tastes", "taste_candidates", "precompute_mb"),
    "diversity": ("algorithm", "lam", "allowance", "distance"),
}


def upgrade() -> None:
    versions = sa.table("model_versions", sa.column("folder"), sa.column("config", sa.JSON))
    connection = op.get_bind()
    for folder, config in connection.execute(sa.select(versions)).all():
        for group, names in GROUPS.items():
            config[group] = {name: config.pop(name) for name in names}
        connection.execute(sa.update(versions).where(versions.c.folder == folder).values(config=config))
