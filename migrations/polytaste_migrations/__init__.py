"""Alembic revisions of the store. `Database.open` applies them."""

from pathlib import Path

# The newest revision. Knowing it lets an up-to-date process start without importing Alembic.
HEAD = max(file.name.partition("_")[0] for file in Path(__file__).with_name("versions").glob("[0-9]*.py"))
