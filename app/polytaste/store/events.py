"""Writing live events, and erasing a user."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, exists, func, select, update

from polytaste.errors import InvalidInput
from polytaste.store import aliases, bulk, changes, limits, ratings, rows, tables
from polytaste.store.changes import Change
from polytaste.store.database import Database
from polytaste.store.records import EVENT_DETAILS, EventRecord
from polytaste.store.tables import events, items, state, users
from polytaste.store.training_tables import versions

IDENTITY = ("event_id", "user_id", "item_id", "type")
"""What tells an event that was sent again. The lines of an order often share the id alone."""

_FIELDS = attrgetter("user_id", "item_id", "type", "value", "timestamp", *EVENT_DETAILS)
_COLUMNS = ("id", *(column.name for column in rows.EVENT_FIELDS), *EVENT_DETAILS)
_IDENTITY = attrgetter(*IDENTITY)
# A version that is older than the undoing of an import knows users whom the store no longer does.
_UNDONE_SINCE_A_VERSION = select(
    exists().where(
        tables.changes.c.position > select(func.min(versions.c.position)).scalar_subquery(),
        tables.changes.c.kind == "events_removed",
    )
)
_COUNT = update(state).values(event_count=state.c.event_count + bindparam("added"))


def add(database: Database, records: Sequence[EventRecord]) -> Change | None:
    """Store a batch, whole or not at all. The change holds the new events; None if there are none."""
    now = round(time.time() * 1e6) / 1e6
    with database.write() as connection:
        current = changes.lock(connection)
        if current.has_aliases:
            records = aliases.readdressed(connection, records)
        fresh = _unseen(connection, records, current)
        if not fresh:
            return None
        _admit_ratings(connection, fresh, records, current)
        ids = range(current.next_event, current.next_event + len(fresh))
        user_ids, item_ids, types, values, given, *details = zip(*map(_FIELDS, fresh), strict=True)
        times = [now if moment is None else moment if moment == moment else None for moment in given]
        note_types(connection, current, types)
        cells = (ids, user_ids, item_ids, types, values, times)
        append(connection, dict(zip(_COLUMNS, (*cells, *details), strict=True)), next_event=ids.stop)
        change = _log(connection, ids, set(user_ids), set(item_ids))
    return change._replace(events=rows.to_events(zip(*cells, strict=True)))


def append(connection: Connection, columns: Mapping[str, Sequence[Any]], **progress: int) -> None:
    """Insert and count events, under the lock. `progress` sets further columns of `state`."""
    bulk.append(connection, events, columns)
    connection.execute(_COUNT, {"added": len(columns["id"]), **progress})


def publish(
    connection: Connection, ids: range, user_ids: Collection[str], item_ids: Collection[str]
) -> Change:
    """Make the events that an import has staged among `ids` count."""
    return _log(connection, ids, aliases.settle_staged(connection, user_ids), item_ids)


def _log(connection: Connection, ids: range, user_ids: Collection[str], item_ids: Collection[str]) -> Change:
    """Log the events inserted among `ids`, and note the users and items that they name."""
    bulk.add_missing(connection, users.c.user_id, user_ids)
    bulk.add_missing(connection, items.c.item_id, item_ids)
    return changes.record(connection, "events", ids=ids)


def note_types(connection: Connection, current: Row[Any], names: Iterable[str]) -> None:
    """Keep the list of event types, which must stay short: models hold a type as a small number."""
    known = set(current.event_types or ())
    merged = known.union(names)
    if len(merged) > limits.MAX_EVENT_TYPES:
        raise InvalidInput(f"A store holds at most {limits.MAX_EVENT_TYPES:,} event types.", field="type")
    if merged != known:
        connection.execute(update(state).values(event_types=sorted(merged)))


def erase_user(database: Database, user_id: str) -> Change | None:
    """Remove a person, by any of their ids. None if neither the store nor a version can hold them."""
    links = tables.aliases.c
    with database.write() as connection:
        changes.lock(connection)
        user_id = aliases.owner(connection, user_id)
        unlink = delete(tables.aliases).where(links.user_id == user_id).returning(links.alias)
        other_ids = connection.scalars(unlink).all()
        remove(connection, events.c.user_id == user_id)
        stored = connection.execute(delete(users).where(users.c.user_id == user_id)).rowcount
        if not stored and not other_ids and not connection.execute(_UNDONE_SINCE_A_VERSION).scalar_one():
            return None
        for each in (*other_ids, user_id):
            change = changes.record(connection, "user_erased", str(changes.Erased.of(each)))
    database.scrub()
    return change


def remove(connection: Connection, condition: ColumnElement[bool]) -> None:
    """Delete the matching events, under the lock."""
    if removed := connection.execute(delete(events).where(condition)).rowcount:
        connection.execute(_COUNT, {"added": -removed})


def with_ids(connection: Connection, event_ids: Collection[str]) -> list[tuple[Any, ...]]:
    """The `id` and then the `IDENTITY` of every event, staged ones too, that has one of these ids."""
    # The first test lets both databases see that the partial index applies.
    having = events.c.event_id.is_not(None) & bulk.among(connection, events.c.event_id, event_ids)
    return bulk.fetch(connection, select(events.c.id, *(events.c[name] for name in IDENTITY)).where(having))


def _admit_ratings(
    connection: Connection, fresh: Iterable[EventRecord], sent: Sequence[EventRecord], current: Row[Any]
) -> None:
    counts = Counter(each.value for each in fresh if each.type == "rating" and each.value is not None)
    before = ratings.scale_in(current)
    try:
        ratings.record(connection, before, ratings.admit(before, counts))
    except ratings.OffScale as error:
        index = next(
            at for at, each in enumerate(sent) if (each.type, each.value) == ("rating", error.rating)
        )
        raise InvalidInput(str(error), field=f"events.{index}.value") from None


def _unseen(connection: Connection, records: Sequence[EventRecord], current: Row[Any]) -> list[EventRecord]:
    """The records that were not sent before, in an earlier batch or in this one.

    Within a batch, lines of one identity that differ in quantity or price are separate events.
    """
    named = {record.event_id for record in records if record.event_id is not None}
    if not named:
        return list(records)
    staged, stored, sent = [], set(), set(map(_IDENTITY, records))
    for found in with_ids(connection, named):
        if not current.staged_from <= found[0] < current.staged_to:
            stored.add(found[1:])
        elif found[1:] in sent:
            staged.append(found[0])
    if staged:
        # The import may yet fail, so its copy cannot stand in for an event that is about to be acknowledged.
        remove(connection, events.c.id.in_(staged))
    fresh, lines = [], set()
    for record in records:
        identity = _IDENTITY(record)
        line = identity, record.value, record.price
        if record.event_id is None or not (identity in stored or line in lines):
            lines.add(line)
            fresh.append(record)
    return fresh
