"""Writing and deleting items."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, select

from polytaste.errors import InvalidInput
from polytaste.store import bulk, changes, events, rows, tables
from polytaste.store.changes import Change
from polytaste.store.database import Database
from polytaste.store.records import ItemRecord
from polytaste.store.tables import items
from polytaste_models import Item


def put(database: Database, records: Sequence[ItemRecord]) -> Change | None:
    """Store a batch, whole or not at all. The change holds the items that differ now; None if none do."""
    with database.write() as connection:
        return write(connection, records)


def write(connection: Connection, records: Sequence[ItemRecord], *, fill_only: bool = False) -> Change | None:
    """`put`, inside the caller's transaction. `fill_only` overwrites nothing and revives no deleted item."""
    changes.lock(connection)
    named = bulk.among(connection, items.c.item_id, {record.item_id for record in records})
    if fill_only:
        gone = set(connection.scalars(select(items.c.item_id).where(named, items.c.deleted)))
        records = [record for record in records if record.item_id not in gone]
    # An item that only events have named is not in any server's catalogue yet, so writing it is news.
    known = rows.read_items(connection, named, ~items.c.deleted, items.c.position > 0)
    before = {item.item_id: item for item in known}
    after = merge(before, records, fill_only=fill_only)
    changed = [item for item in after.values() if item != before.get(item.item_id)]
    if not changed:
        return None
    _check_vectors(connection, changed)
    change = changes.record(connection, "items")
    _replace(connection, changed, change.position, deleted=False)
    return change._replace(items=changed)


def merge(
    before: Mapping[str, Item], records: Iterable[ItemRecord], *, fill_only: bool = False
) -> dict[str, Item]:
    """The items that the records name, after applying the records in order."""
    after: dict[str, Item] = {}
    for record in records:
        item = after.get(record.item_id) or before.get(record.item_id) or Item(record.item_id)
        given = record.given()
        item = item._replace(
            **{name: given[name] for name in given if not (fill_only and getattr(item, name))}
        )
        after[record.item_id] = item._replace(categories=item.categories or {}, hidden=bool(item.hidden))
    return after


def delete(database: Database, item_id: str) -> Change | None:
    """Erase an item and its events; it stays out of lists until written again. None if there is none."""
    with database.write() as connection:
        changes.lock(connection)
        if not rows.read_items(connection, items.c.item_id == item_id, ~items.c.deleted):
            return None
        events.remove(connection, tables.events.c.item_id == item_id)
        change = changes.record(connection, "item_deleted", item_id)
        _replace(connection, [Item(item_id, hidden=True)], change.position, deleted=True)
    database.scrub()
    return change


def _replace(connection: Connection, whole: Sequence[Item], position: int, *, deleted: bool) -> None:
    insert = bulk.upsert(connection, items)
    fields = {column.name: insert.excluded[column.name] for column in items.c if not column.primary_key}
    values = [{**_encode(item), "position": position, "deleted": deleted} for item in whole]
    connection.execute(insert.on_conflict_do_update(index_elements=[items.c.item_id], set_=fields), values)


def _encode(item: Item) -> dict[str, Any]:
    vector = None if item.vector is None else np.asarray(item.vector, rows.VECTOR_TYPE).tobytes()
    return {**item._asdict(), "categories": dict(item.categories) or None, "vector": vector}


def _check_vectors(connection: Connection, changed: Sequence[Item]) -> None:
    """All vectors share one length. A batch that replaces every one of them may change it."""
    lengths = {len(item.vector): item.item_id for item in changed if item.vector is not None}
    if not lengths:
        return
    replaced = {item.item_id for item in changed}
    sample = select(items.c.item_id, func.length(items.c.vector)).where(items.c.vector.is_not(None))
    for item_id, size in connection.execute(sample.limit(len(replaced) + 1)):
        if item_id not in replaced:
            lengths[size // rows.VECTOR_TYPE.itemsize] = item_id
    if len(lengths) > 1:
        found = " and ".join(f"{item_id!r} has {length}" for length, item_id in list(lengths.items())[:2])
        raise InvalidInput(f"All item vectors must have one length, but {found} numbers.", field="vector")
