"""Counts and searches, for people who look through the store."""

from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from sqlalchemy import ColumnElement, Connection, LargeBinary, cast, func, or_, select

from polytaste.store import bulk, rows
from polytaste.store.database import Database
from polytaste.store.tables import items, state, users
from polytaste_models import Item

_MOST_WORDS = 10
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
    wanted = _folded(words).split()[:_MOST_WORDS]
    with database.read() as connection:
        exact = rows.read_items(connection, items.c.item_id == words, ~items.c.deleted)
        candidates = (
            select(items.c.item_id, items.c.title)
            .where(~items.c.deleted, items.c.item_id != words, *(_may_hold(connection, w) for w in wanted))
            .order_by(items.c.item_id)
        )
        with connection.execute(candidates.execution_options(yield_per=_PAGE)) as result:
            texts = ((item_id, _folded(f"{item_id} {title or ''}")) for item_id, title in result)
            holding = (item_id for item_id, text in texts if all(word in text for word in wanted))
            found = list(islice(holding, max(limit - len(exact), 0)))
        return exact + rows.read_items(connection, bulk.among(connection, items.c.item_id, found))


def _folded(text: str) -> str:
    """One spelling for every case, and for composed and decomposed accents."""
    # Turkish has a capital of its own for i, which would otherwise keep its dot as an accent.
    return normalize("NFKC", normalize("NFKC", text).replace("İ", "i").casefold())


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
