"""Taking an import's events out of the store.

The first transaction turns their ids back into a reservation, which hides them all from training, counts
and exports. Short ones then delete them, and the last tells the servers. If the process dies, the import
stays marked `undoing`, and every step can be run again.
"""

from collections import Counter

from sqlalchemy import delete, except_, func, select, update

from polytaste.store import bulk, changes, imports, ratings, rows, staging
from polytaste.store.database import Database
from polytaste.store.imports import Import
from polytaste.store.tables import events, items, state


def remove_events(database: Database, past: Import) -> int:
    """Delete the events, and what only they brought. Returns their number. The caller marks the end."""
    ids = past.event_ids
    with staging.turn(database):
        with database.write() as connection:
            changes.lock(connection)
            imports.mark(connection, past.id, "undoing")
            connection.execute(update(state).values(staged_from=ids.start, staged_to=ids.stop))
        removed = staging.clear(database, ids)
        # These read every event, so they hold no lock. What arrives meanwhile is read under it.
        with database.read() as connection:
            since = connection.execute(select(state.c.next_event)).scalar_one()
            unwritten = select(items.c.item_id).where(items.c.position == 0)
            unnamed = set(connection.scalars(except_(unwritten, select(events.c.item_id))))
            by_value = (
                select(events.c.value, func.count()).where(events.c.type == "rating").group_by(events.c.value)
            )
            left = Counter(dict(bulk.fetch(connection, by_value)))
        with database.write() as connection:
            current = changes.lock(connection)
            later = rows.within(range(since, current.next_event))
            unnamed -= set(connection.scalars(select(events.c.item_id).where(later)))
            left.update(dict(bulk.fetch(connection, by_value.where(later))))
            gone = bulk.among(connection, items.c.item_id, unnamed)
            connection.execute(delete(items).where(gone, items.c.position == 0))
            scale = ratings.scale_in(current)
            ratings.record(connection, scale, _scale_without(past, scale, left))
            changes.record(connection, "events_removed", ids=ids)
            connection.execute(update(state).values(staged_from=0, staged_to=0))
    database.scrub()
    return removed


def _scale_without(past: Import, scale: ratings.StoreScale, left: Counter[float]) -> ratings.StoreScale:
    """The scale for the ratings that are left. One that enough of them rest on stays."""
    before = past.scale_before
    if scale[:2] == past.scale_after[:2] != before[:2]:
        if before.early is None and all(map(before.holds, left)):
            scale = before
        elif left.total() < ratings.SETTLED_BY:
            return ratings.infer(left)
    return scale if scale.declared or left.total() >= ratings.SETTLED_BY else ratings.infer(left)
