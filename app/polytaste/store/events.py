"""Writing live events, and erasing a user."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, select, update

from polytaste.errors import InvalidInput
from polytaste.store import bulk, changes, limits, rows
from polytaste.store.changes import Change
from polytaste.store.database import Database
from polytaste.store.records import EVENT_DETAILS, EventRecord
from polytaste.store.tables import events, items, state, users

_FIELDS = attrgetter("user_id", "item_id", "type", "value", "timestamp", *EVENT_DETAILS)
_COUNT = update(state).values(event_count=state.c.event_count + bindparam("added"))


def add(database: Database, records: Sequence[EventRecord]) -> Change | None:
    """Store a batch, whole or not at all. The change holds the new events; None if there are none."""
    now = round(time.time() * 1e6) / 1e6
    with database.write() as connection:
        current = changes.lock(connection)
        _check_ratings(records, current)
        fresh = _unseen(connection, records, current)
        if not fresh:
            return None
        ids = range(current.next_event, current.next_event + len(fresh))
        user_ids, item_ids, types, values, given, *details = zip(*map(_FIELDS, fresh), strict=True)
        times = [now if moment is None else moment for moment in given]
        note_types(connection, current, types)
        cells = (ids, user_ids, item_ids, types, values, times)
        append(connection, dict(zip(events.c.keys(), (*cells, *details), strict=True)), next_event=ids.stop)
        change = publish(connection, ids, set(user_ids), set(item_ids))
    return change._replace(events=rows.to_events(zip(*cells, strict=True)))


def append(connection: Connection, columns: Mapping[str, Sequence[Any]], **progress: int) -> None:
    """Insert and count events, under the lock. `progress` sets further columns of `state`."""
    bulk.append(connection, events, columns)
    connection.execute(_COUNT, {"added": len(columns["id"]), **progress})


def publish(
    connection: Connection, ids: range, user_ids: Collection[str], item_ids: Collection[str]
) -> Change:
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
    """Remove a user and their events. None if the store has no such user."""
    with database.write() as connection:
        changes.lock(connection)
        remove(connection, events.c.user_id == user_id)
        if not connection.execute(delete(users).where(users.c.user_id == user_id)).rowcount:
            return None
        change = changes.record(connection, "user_erased", changes.user_digest(user_id))
    database.scrub()
    return change


def remove(connection: Connection, condition: ColumnElement[bool]) -> None:
    """Delete the matching events, under the lock."""
    if removed := connection.execute(delete(events).where(condition)).rowcount:
        connection.execute(_COUNT, {"added": -removed})


def stored_ids(connection: Connection, event_ids: Collection[str]) -> set[str | None]:
    return set(connection.scalars(select(events.c.event_id).where(_having(connection, event_ids))))


def _having(connection: Connection, event_ids: Collection[str]) -> ColumnElement[bool]:
    # The first test lets both databases see that the partial index applies.
    return events.c.event_id.is_not(None) & bulk.among(connection, events.c.event_id, event_ids)


def _check_ratings(records: Iterable[EventRecord], current: Row[Any]) -> None:
    low, high = current.rating_low, current.rating_high
    if low is None:
        return
    for index, record in enumerate(records):
        if record.type == "rating" and not low <= record.value <= high:
            raise InvalidInput(
                f"The rating {record.value:g} is outside this store's scale, {low:g} to {high:g}.",
                field=f"events.{index}.value",
            )


def _unseen(connection: Connection, records: Sequence[EventRecord], current: Row[Any]) -> list[EventRecord]:
    """The records whose event_id is neither stored nor used earlier in the batch."""
    named = {record.event_id for record in records if record.event_id is not None}
    if not named:
        return list(records)
    if current.staged_from < current.staged_to:
        # The import may yet fail, so its copy cannot stand in for an event that is about to be acknowledged.
        remove(connection, _having(connection, named) & rows.staged(current))
    seen = stored_ids(connection, named)
    fresh = []
    for record in records:
        if record.event_id is None or record.event_id not in seen:
            seen.add(record.event_id)
            fresh.append(record)
    return fresh
