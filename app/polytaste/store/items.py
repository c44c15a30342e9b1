"""Writing and deleting items."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import ColumnElement, Connection, func, select

from polytaste.errors import InvalidInput
from polytaste.store import attributes, bulk, changes, events, forms, rows, tables
from polytaste.store.changes import Change
from polytaste.store.database import Database
from polytaste.store.records import ITEM_FIELDS, ItemRecord
from polytaste.store.tables import items
from polytaste_models import Item

Batch = tuple[Sequence[ItemRecord], bool]
"""Records, and whether they only fill: then they overwrite nothing and revive no deleted item."""


def put(database: Database, records: Sequence[ItemRecord]) -> Change | None:
    """Store a batch, whole or not at all. The change holds the items that differ now; None if none do."""
    with database.write() as connection:
        changes.lock(connection)
        before = _described(connection, records)
        change = _write(connection, before, merge(before, records))
        if change is not None:
            lengths = _vector_lengths(change.items)
            # Vectors that keep the stored length, as when an item is hidden, need no search for another.
            if lengths.keys() != _vector_lengths(before.values()).keys():
                _check_vectors(connection, lengths, change.position)
        return change


def write_all(connection: Connection, batches: Iterable[Batch]) -> int:
    """Store any number of batches under the caller's lock. Returns how many items changed."""
    count, positions = 0, []
    lengths: dict[int, str] = {}
    for records, fill_only in batches:
        if fill_only:
            records = _not_deleted(connection, records)
        before = _described(connection, records)
        if change := _write(connection, before, merge(before, records, fill_only=fill_only)):
            count += len(change.items)
            positions.append(change.position)
            lengths |= _vector_lengths(change.items)
    if positions:
        _check_vectors(connection, lengths, positions[0])
    return count


def merge(
    before: Mapping[str, Item], records: Iterable[ItemRecord], *, fill_only: bool = False
) -> dict[str, Item]:
    """The items that the records name, after applying the records in order."""
    after: dict[str, Item] = {}
    for record in records:
        item = after.get(record.item_id) or before.get(record.item_id)
        given = {
            name: form.hold(getattr(record, name))
            for name, form in ITEM_FIELDS.items()
            if item is None or (name in record.model_fields_set and not (fill_only and getattr(item, name)))
        }
        if item is None or "attributes" in record.model_fields_set:
            own = {} if item is None else item.attributes
            given["attributes"] = attributes.merged(own, record.attributes, fill_only=fill_only)
        after[record.item_id] = Item(record.item_id, **given) if item is None else item._replace(**given)
    return after


def delete(database: Database, item_id: str) -> Change | None:
    """Erase an item and its events; it stays out of lists until written again. None if there is none."""
    with database.write() as connection:
        changes.lock(connection)
        if not rows.read_items(connection, items.c.item_id == item_id, ~items.c.deleted):
            return None
        events.remove(connection, tables.events.c.item_id == item_id)
        change = _mark_deleted(connection, item_id)
    database.scrub()
    return change


def keep_deleted(connection: Connection, item_ids: Collection[str]) -> int:
    """Carry over another store's deletions, under the caller's lock. Returns how many items changed.

    An item that this store knows is only hidden, because an import erases nothing.
    """
    if not item_ids:
        return 0
    found = select(items.c.item_id, items.c.deleted).where(bulk.among(connection, items.c.item_id, item_ids))
    deleted = dict(bulk.fetch(connection, found))
    new = [item_id for item_id in item_ids if item_id not in deleted]
    for item_id in new:
        _mark_deleted(connection, item_id)
    hidden = [ItemRecord(item_id=item_id, hidden=True) for item_id, gone in deleted.items() if not gone]
    return len(new) + write_all(connection, [(hidden, False)])


def _mark_deleted(connection: Connection, item_id: str) -> Change:
    change = changes.record(connection, "item_deleted", item_id)
    _replace(connection, [Item(item_id, hidden=True)], change.position, deleted=True)
    return change


def _named(connection: Connection, records: Sequence[ItemRecord]) -> ColumnElement[bool]:
    return bulk.among(connection, items.c.item_id, {record.item_id for record in records})


def _not_deleted(connection: Connection, records: Sequence[ItemRecord]) -> list[ItemRecord]:
    gone = set(
        connection.scalars(select(items.c.item_id).where(_named(connection, records), items.c.deleted))
    )
    return [record for record in records if record.item_id not in gone]


def _described(connection: Connection, records: Sequence[ItemRecord]) -> dict[str, Item]:
    # An item that only events have named is not in any server's catalogue yet, so writing it is news.
    known = rows.read_items(connection, _named(connection, records), ~items.c.deleted, items.c.position != 0)
    return {item.item_id: item for item in known}


def _write(connection: Connection, before: Mapping[str, Item], after: Mapping[str, Item]) -> Change | None:
    if any(item.attributes for item in after.values()):
        typed = attributes.admit(connection, "item", {name: item.attributes for name, item in after.items()})
        after = {item_id: item._replace(attributes=typed[item_id]) for item_id, item in after.items()}
    changed = [item for item in after.values() if attributes.differ(item, before.get(item.item_id))]
    if not changed:
        return None
    change = changes.record(connection, "items")
    _replace(connection, changed, change.position, deleted=False)
    return change._replace(items=changed)


def _replace(connection: Connection, whole: Sequence[Item], position: int, *, deleted: bool) -> None:
    insert = bulk.upsert(connection, items)
    fields = {column.name: insert.excluded[column.name] for column in items.c if not column.primary_key}
    values = [{**item._asdict(), "position": position, "deleted": deleted} for item in whole]
    connection.execute(insert.on_conflict_do_update(index_elements=[items.c.item_id], set_=fields), values)


def _vector_lengths(some: Iterable[Item]) -> dict[int, str]:
    """Each length, with an item that has it."""
    return {len(item.vector): item.item_id for item in some if item.vector is not None}


def _check_vectors(connection: Connection, lengths: dict[int, str], since: int) -> None:
    """All vectors share one length, which a write that replaces every one of them may change.

    `lengths` are those written from the position `since` on. Any one older vector stands for the rest.
    """
    if not lengths:
        return
    older = select(items.c.item_id, func.length(items.c.vector)).where(
        items.c.position > 0, items.c.position < since, items.c.vector.is_not(None)
    )
    # No index tells which items have a vector, but while vectors are arriving the latest writes do.
    if stored := connection.execute(older.order_by(items.c.position.desc()).limit(1)).first():
        item_id, size = stored
        lengths = {**lengths, size // forms.BYTES_PER_NUMBER: item_id}
    if len(lengths) > 1:
        found = " and ".join(f"{item_id!r} has {length}" for length, item_id in list(lengths.items())[:2])
        raise InvalidInput(f"All item vectors must have one length, but {found} numbers.", field="vector")
