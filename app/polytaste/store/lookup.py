"""Counts and searches, for people who look through the store."""

from collections.abc import Sequence
from heapq import nsmallest
from itertools import starmap
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, LargeBinary, Row, cast, func, or_, select, tuple_

from polytaste.store import aliases, bulk, limits, rows
from polytaste.store.changes import User
from polytaste.store.database import Database
from polytaste.store.search import Place, Popularity, Search, unranked
from polytaste.store.tables import events, items, state, users
from polytaste_models import Item

# Titles that are held at once while the database's candidates are checked.
_PAGE = 1_000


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


def user(database: Database, user_id: str) -> User | None:
    """By their own id or an alias."""
    with database.read() as connection:
        return next(
            iter(rows.read_users(connection, users.c.user_id == aliases.owner(connection, user_id))), None
        )


def user_events(
    database: Database, user_id: str, limit: int, after: tuple[float, int] | None = None
) -> tuple[str, Sequence[Row[Any]]]:
    """The user's own id, and their events by falling `place` and `id`: the newest first."""
    place = func.coalesce(events.c.time, float(limits.EARLIEST_TIME - 1))
    query = select(events, place.label("place")).order_by(place.desc(), events.c.id.desc()).limit(limit)
    if after:
        query = query.where(tuple_(place, events.c.id) < after)
    with database.read() as connection:
        owner, current = aliases.owner(connection, user_id), connection.execute(select(state)).one()
        return owner, connection.execute(query.where(events.c.user_id == owner, ~rows.staged(current))).all()


def find_users(database: Database, prefix: str = "", limit: int = 20, after: str | None = None) -> list[str]:
    """The first user ids, in byte order, that start with `prefix` and follow `after`."""
    if "\0" in prefix:
        return []
    start = users.c.user_id > after if after and after >= prefix else users.c.user_id >= prefix
    query = select(users.c.user_id).where(start).order_by(users.c.user_id).limit(limit)
    with database.read() as connection:
        return [user_id for user_id in connection.scalars(query) if user_id.startswith(prefix)]


def find_items(
    database: Database,
    words: str = "",
    limit: int = 20,
    after: Place | None = None,
    popularity: Popularity = unranked,
) -> list[Item]:
    """The first items that follow `after` in a `Search` for these words. Hidden items are included."""
    if "\0" in words:
        return []
    candidates = select(items.c.item_id, items.c.title).where(~items.c.deleted)
    with database.read() as connection:
        if words:
            search = Search(words, popularity)
            candidates = candidates.where(*(_may_hold(connection, word) for word in search.words))
            with connection.execute(candidates.execution_options(yield_per=_PAGE)) as result:
                places = filter(None, starmap(search.place, result))
                found = [
                    place[-1]
                    for place in nsmallest(limit, (each for each in places if not after or each > after))
                ]
        else:
            following = candidates.where(items.c.item_id > (after[-1] if after else ""))
            found = list(connection.scalars(following.order_by(items.c.item_id).limit(limit)))
        whole = rows.read_items(connection, bulk.among(connection, items.c.item_id, found))
    return list(map({each.item_id: each for each in whole}.__getitem__, found))


def _may_hold(connection: Connection, word: str) -> ColumnElement[bool]:
    """SQLite, and PostgreSQL in the C locale, know the cases of ASCII only. Other text is left to Python."""
    tests: list[ColumnElement[bool]] = []
    for column in (items.c.item_id, items.c.title):
        if connection.dialect.name == "sqlite":
            tests.append(func.length(cast(column, LargeBinary)) != func.length(column))
            plain: ColumnElement[str] = column
        else:
            plain = column.collate("C")
            tests.append(plain.regexp_match(r"[^\x01-\x7f]"))
        if word.isascii():
            tests.append(plain.icontains(word, autoescape=True))
    return or_(*tests)
