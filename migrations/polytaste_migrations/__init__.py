"""Alembic revisions of the store. `Database.open` applies them."""

# The newest revision. Knowing it lets an up-to-date process start without importing Alembic.
HEAD = "0003"
