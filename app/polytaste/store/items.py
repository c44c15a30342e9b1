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

PRICE = "price"
"""The attribute that the prices of imported events fill."""
_PRICES_PER_WRITE = 2_000

Batch = tuple[Sequence[ItemRecord], bool]
"""Records, and whether they only fill: then they overwrite nothing and revive no deleted item."""


def put(database: Database, records: Sequence[ItemRecord]) -> Change | None:
    """Store a batch, whole or not at all. The change holds the items that differ now; None if none do."""
    with database.write() as connection:
        changes.lock(connection)
        before, change = _apply(connection, records)
        if change is not None:
            lengths = _vector_lengths(change.items)
            # Vectors that keep the stored length, as when an item is hidden, need no search for another.
            if lengths.keys() != _vector_lengths(before.values()).keys():
                _check_vectors(connection, lengths, change.position)
        return change


def write_all(connection: Connection, batches: Iterable[Batch]) -> set[str]:
    """Store any number of batches under the caller's lock. Returns the ids of the items that changed."""
    changed, positions = set[str](), []
    lengths: dict[int, str] = {}
    for records, fill_only in batches:
        if fill_only:
            records = _not_deleted(connection, records)
        if change := _apply(connection, records, fill_only=fill_only)[1]:
            changed.update(item.item_id for item in change.items)
            positions.append(change.position)
            lengths |= _vector_lengths(change.items)
    if positions:
        _check_vectors(connection, lengths, positions[0])
    return changed


def fill_prices(connection: Connection, prices: Mapping[str, float]) -> set[str]:
    """Give these prices to the items that have none, under the caller's lock. Returns the written ones' ids.

    An item that only events have named stays unwritten, so servers learn its price from the next training.
    """
    item_ids, changed = list(prices), set[str]()
    for start in range(0, len(item_ids), _PRICES_PER_WRITE):
        some = item_ids[start : start + _PRICES_PER_WRITE]
        bulk.add_missing(connection, items.c.item_id, some)
        lacking = bulk.among(connection, items.c.item_id, some) & items.c.attributes[PRICE].as_string().is_(
            None
        )
        written, unwritten = (
            {item_id: priced(item, prices[item_id]) for item_id, item in found.items()}
            for found in _stored(connection, lacking)
        )
        if _write(connection, {}, written):
            changed.update(written)
        if unwritten:
            _replace(connection, _admitted(connection, unwritten), 0, deleted=False)
    return changed


def priced(item: Item, price: float | None) -> Item:
    if price is None:
        return item
    return item._replace(attributes=attributes.merged(item.attributes, {PRICE: price}, fill_only=True))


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


def keep_deleted(connection: Connection, item_ids: Collection[str]) -> set[str]:
    """Carry over another store's deletions, under the caller's lock. Returns the ids that changed.

    An item that this store knows is only hidden, because an import erases nothing.
    """
    if not item_ids:
        return set()
    found = select(items.c.item_id, items.c.deleted).where(bulk.among(connection, items.c.item_id, item_ids))
    deleted = dict(bulk.fetch(connection, found))
    new = [item_id for item_id in item_ids if item_id not in deleted]
    for item_id in new:
        _mark_deleted(connection, item_id)
    hidden = [ItemRecord(item_id=item_id, hidden=True) for item_id, gone in deleted.items() if not gone]
    return set(new) | write_all(connection, [(hidden, False)])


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


def _stored(connection: Connection, which: ColumnElement[bool]) -> tuple[dict[str, Item], dict[str, Item]]:
    """The written items, and those that only events have named."""
    query = rows.select_items(which, ~items.c.deleted).add_columns(items.c.position)
    written, unwritten = dict[str, Item](), dict[str, Item]()
    for *fields, position in connection.execute(query):
        (written if position else unwritten)[fields[0]] = Item._make(fields)
    return written, unwritten


def _apply(
    connection: Connection, records: Sequence[ItemRecord], *, fill_only: bool = False
) -> tuple[dict[str, Item], Change | None]:
    """The written items as they were before, and the change."""
    before, unwritten = _stored(connection, _named(connection, records))
    # An item that only events have named is not in any server's catalogue yet, so writing it is news.
    return before, _write(connection, before, merge(before | unwritten, records, fill_only=fill_only))


def _admitted(connection: Connection, whole: Mapping[str, Item]) -> list[Item]:
    if not any(item.attributes for item in whole.values()):
        return list(whole.values())
    typed = attributes.admit(connection, "item", {name: item.attributes for name, item in whole.items()})
    return [item._replace(attributes=typed[item_id]) for item_id, item in whole.items()]


def _write(connection: Connection, before: Mapping[str, Item], after: Mapping[str, Item]) -> Change | None:
    whole = _admitted(connection, after)
    changed = [item for item in whole if attributes.differ(item, before.get(item.item_id))]
    if not changed:
        return None
    change = changes.record(connection, "items")
    _replace(connection, changed, change.position, deleted=False)
    return change._replace(items=changed)


def _replace(connection: Connection, whole: Sequence[Item], position: int, *, deleted: bool) -> None:
    values = [{**item._asdict(), "position": position, "deleted": deleted} for item in whole]
    connection.execute(bulk.replacing(connection.dialect.name, items), values)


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
