"""The record of past imports, and what an import needs to know of the store before it writes."""

import time
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

from sqlalchemy import JSON, Column, Connection, Double, Row, Table, Text, func, insert, select, update

from polytaste.errors import NotFound
from polytaste.store import bulk, tables
from polytaste.store.changes import Erased
from polytaste.store.database import Database
from polytaste.store.ratings import StoreScale
from polytaste.store.tables import NUMBER, items

Status = Literal["stored", "undoing", "undone"]

_IDS_PER_QUERY = 50_000
_LARGEST_ID = 2**63 - 1

imports = Table(
    "imports",
    tables.metadata,
    Column("id", NUMBER, primary_key=True, autoincrement=False),
    Column("created", Double, nullable=False),
    # Names of files or of a database; never a URL, nor a query's text.
    Column("source", Text, nullable=False),
    Column("status", Text, nullable=False),
    # Of the last change that it logged.
    Column("position", NUMBER, nullable=False),
    Column("events_from", NUMBER, nullable=False),
    Column("events_to", NUMBER, nullable=False),
    Column("items", NUMBER, nullable=False),
    Column("scale_before", JSON, nullable=False),
    Column("scale_after", JSON, nullable=False),
)


class Import(NamedTuple):
    id: int
    created: float
    source: str
    status: Status
    position: int
    event_ids: range
    items: int
    scale_before: StoreScale
    scale_after: StoreScale


def record(
    connection: Connection, source: str, ids: range, changed: int, before: StoreScale, after: StoreScale
) -> int:
    """Note an import in the transaction that publishes it, and return its id."""
    number: int = connection.execute(select(func.coalesce(func.max(imports.c.id), 0) + 1)).scalar_one()
    connection.execute(
        insert(imports).values(
            id=number,
            created=time.time(),
            source=source,
            status="stored",
            position=select(tables.state.c.position).scalar_subquery(),
            events_from=ids.start,
            events_to=ids.stop,
            items=changed,
            scale_before=list(before),
            scale_after=list(after),
        )
    )
    return number


def mark(connection: Connection, number: int, status: Status) -> None:
    connection.execute(update(imports).where(imports.c.id == number).values(status=status))


def listed(database: Database, status: Status | None = None) -> list[Import]:
    """Newest first."""
    query = select(imports).order_by(imports.c.id.desc())
    with database.read() as connection:
        return list(
            map(_import, connection.execute(query.where(imports.c.status == status) if status else query))
        )


def get(database: Database, number: int) -> Import:
    with database.read() as connection:
        if 0 < number <= _LARGEST_ID and (
            row := connection.execute(select(imports).where(imports.c.id == number)).first()
        ):
            return _import(row)
    raise NotFound(f"There is no import {number}. `polytaste imports list` shows them.")


def erased_users(database: Database) -> dict[str, float | None]:
    """By `user_digest`, a time by which the user had been erased: that of the next import, if any."""
    log = tables.changes.c
    following = select(func.min(imports.c.created)).where(imports.c.position > log.position)
    query = select(log.subject, following.scalar_subquery()).where(log.kind == "user_erased")
    with database.read() as connection:
        found = bulk.fetch(connection, query.order_by(log.position))
    return {Erased.read(subject).digest: by for subject, by in found}


def catalogue_sizes(database: Database) -> tuple[int, int]:
    """How many items have been written, and how many only events have named."""
    counts = select(*(func.count().filter(test) for test in (items.c.position > 0, items.c.position == 0)))
    with database.read() as connection:
        [(written, named)] = bulk.fetch(connection, counts.where(~items.c.deleted))
    return written, named


def known_items(database: Database, item_ids: Collection[str]) -> set[str]:
    """Those of these ids that the store has met."""
    ids, known = list(item_ids), set[str]()
    for start in range(0, len(ids), _IDS_PER_QUERY):
        with database.read() as connection:
            wanted = bulk.among(connection, items.c.item_id, ids[start : start + _IDS_PER_QUERY])
            known.update(connection.scalars(select(items.c.item_id).where(wanted)))
    return known


def item_ids(database: Database, *, written: bool) -> Iterator[str]:
    query = select(items.c.item_id).where((items.c.position > 0) == written, ~items.c.deleted)
    with database.read() as connection:
        yield from connection.scalars(query.execution_options(yield_per=_IDS_PER_QUERY))


def _import(row: Row[Any]) -> Import:
    before, after = (StoreScale.from_json(scale) for scale in (row.scale_before, row.scale_after))
    ids = range(row.events_from, row.events_to)
    return Import(row.id, row.created, row.source, row.status, row.position, ids, row.items, before, after)
