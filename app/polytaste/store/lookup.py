"""Counts and searches, for people who look through the store."""

from typing import NamedTuple

from sqlalchemy import func, or_, select

from polytaste.store import rows
from polytaste.store.database import Database
from polytaste.store.tables import items, state, users
from polytaste_models import Item


class Counts(NamedTuple):
    users: int
    items: int
    events: int


def counts(database: Database) -> Counts:
    with database.read() as connection:
        current = connection.execute(select(state)).one()
        user_count, item_count, staged = (
            connection.execute(query).scalar_one()
            for query in (
                select(func.count()).select_from(users),
                select(func.count()).where(~items.c.deleted),
                select(func.count()).where(rows.staged(current)),
            )
        )
    return Counts(user_count, item_count, current.event_count - staged)


def event_types(database: Database) -> list[str]:
    with database.read() as connection:
        return connection.execute(select(state.c.event_types)).scalar_one() or []


def item(database: Database, item_id: str) -> Item | None:
    with database.read() as connection:
        return next(iter(rows.read_items(connection, items.c.item_id == item_id, ~items.c.deleted)), None)


def deleted_items(database: Database) -> list[str]:
    with database.read() as connection:
        return list(connection.scalars(select(items.c.item_id).where(items.c.deleted)))


def find_users(database: Database, prefix: str = "", limit: int = 20) -> list[str]:
    """The first user ids, in byte order, that start with `prefix`."""
    if "\0" in prefix:
        return []
    query = select(users.c.user_id).where(users.c.user_id >= prefix).order_by(users.c.user_id).limit(limit)
    with database.read() as connection:
        return [user_id for user_id in connection.scalars(query) if user_id.startswith(prefix)]


def find_items(database: Database, words: str = "", limit: int = 20) -> list[Item]:
    """The item with this id, then those whose id or title holds every word. Hidden items are included."""
    if "\0" in words:
        return []
    holds = [
        or_(items.c.title.icontains(word, autoescape=True), items.c.item_id.icontains(word, autoescape=True))
        for word in words.split()[:10]
    ]
    query = rows.select_items(~items.c.deleted, *holds).order_by(None)
    query = query.order_by(items.c.item_id != words, items.c.item_id).limit(limit)
    with database.read() as connection:
        return list(map(Item._make, connection.execute(query)))
