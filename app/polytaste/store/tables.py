"""The tables that hold users' data, and the log of changes to it."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
    text,
)

from polytaste.store import forms
from polytaste.store.records import EVENT_DETAILS, ITEM_FIELDS, USER_FIELDS

metadata = MetaData()

ID = forms.ID.column_type
# SQLite makes a primary key the row id, and saves an index, only when its type is spelled INTEGER.
NUMBER = BigInteger().with_variant(Integer(), "sqlite")

# One row. Locking it puts writers in order, so positions have no gaps and appear in commit order.
state = Table(
    "state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("position", NUMBER, nullable=False),
    # Of the newest change, and of the one before it.
    Column("mark", BigInteger, nullable=False, server_default="0"),
    Column("previous_mark", BigInteger, nullable=False, server_default="0"),
    Column("next_event", NUMBER, nullable=False),
    Column("event_count", NUMBER, nullable=False),
    # Events with staged_from <= id < staged_to belong to an unfinished import and count for nothing yet.
    Column("staged_from", NUMBER, nullable=False),
    Column("staged_to", NUMBER, nullable=False),
    Column("event_types", JSON),
    # The rating scale if it was declared, and otherwise what the ratings have shown of it.
    Column("rating_low", Double),
    Column("rating_high", Double),
    Column("inferred_scale", JSON),
    # Until the first merge, a write of events need not look for aliases.
    Column("has_aliases", Boolean, nullable=False, server_default=false()),
)

changes = Table(
    "changes",
    metadata,
    Column("position", NUMBER, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text),
    Column("events_from", NUMBER),
    Column("events_to", NUMBER),
    Column("mark", BigInteger, nullable=False, server_default="0"),
)

users = Table(
    "users",
    metadata,
    Column("user_id", ID, primary_key=True),
    # The change that last wrote the user; NULL for one whom only events have named.
    Column("position", NUMBER),
    *(form.column(name) for name, form in USER_FIELDS.items()),
    Index(
        "ix_users_position",
        "position",
        sqlite_where=text("position IS NOT NULL"),
        postgresql_where=text("position IS NOT NULL"),
    ),
    sqlite_with_rowid=False,
)

# A visitor who was merged into a user, who is never an alias in turn.
aliases = Table(
    "aliases",
    metadata,
    Column("alias", ID, primary_key=True),
    Column("user_id", ID, nullable=False, index=True),
    # The change that last wrote the row.
    Column("position", NUMBER, nullable=False, index=True),
)

attribute_kinds = Table(
    "attribute_kinds",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("kind", Text, nullable=False),
)

scenarios = Table(
    "scenarios",
    metadata,
    Column("name", Text, primary_key=True),
    Column("definition", JSON, nullable=False),
    Column("updated", Double, nullable=False),
)

items = Table(
    "items",
    metadata,
    Column("item_id", ID, primary_key=True),
    # The change that last wrote the item; 0 for an item that only events have named.
    Column("position", NUMBER, nullable=False, server_default="0", index=True),
    # A deleted item keeps its id and nothing else, so that a late event cannot put it back on sale.
    Column("deleted", Boolean, nullable=False, server_default=false()),
    *(form.column(name) for name, form in ITEM_FIELDS.items()),
)

events = Table(
    "events",
    metadata,
    Column("id", NUMBER, primary_key=True, autoincrement=False),
    Column("user_id", ID, nullable=False, index=True),
    Column("item_id", ID, nullable=False),
    Column("type", Text, nullable=False),
    Column("value", Double),
    Column("time", Double),
    *(form.column(name) for name, form in EVENT_DETAILS.items()),
    # The merge that last gave the event to another user.
    Column("moved", NUMBER),
    Index(
        "ix_events_moved",
        "moved",
        sqlite_where=text("moved IS NOT NULL"),
        postgresql_where=text("moved IS NOT NULL"),
    ),
    Index(
        "ix_events_event_id",
        "event_id",
        sqlite_where=text("event_id IS NOT NULL"),
        postgresql_where=text("event_id IS NOT NULL"),
    ),
)
