"""Short ways to write to a store, and to see everything that it holds."""

from sqlalchemy import select

from polytaste.store import events, items, rows, snapshot, tables
from polytaste.store.records import EventRecord, ItemRecord


def post(database, *bodies):
    """Write events, given as dicts or as (user_id, item_id) pairs."""
    bodies = [body if isinstance(body, dict) else {"user_id": body[0], "item_id": body[1]} for body in bodies]
    return events.add(database, [EventRecord.model_validate(body) for body in bodies])


def put(database, *bodies):
    return items.put(database, [ItemRecord.model_validate(body) for body in bodies])


def stored_events(database):
    """(user_id, item_id, type, value, time, event_id) by user, then in order of arrival."""
    with database.read() as connection:
        current = connection.execute(select(tables.state)).one()
        pages = snapshot.event_pages(connection, current, (*rows.EVENT_FIELDS, tables.events.c.event_id))
        return sorted((row for page in pages for row in page), key=lambda row: row[0])


def stored_items(database):
    with database.read() as connection:
        return {item.item_id: item for item in rows.read_items(connection, ~tables.items.c.deleted)}


def dataset_events(dataset):
    """A dataset's events as sorted (user_id, item_id, type, value, time), with None for what is unknown."""
    log = dataset.log
    return sorted(
        (
            (
                user_id,
                dataset.items[log.item[entry]].item_id,
                dataset.type_names[log.type[entry]],
                *(
                    None if number != number else float(number)
                    for number in (log.value[entry], log.time[entry])
                ),
            )
            for user, user_id in enumerate(dataset.user_ids)
            for entry in range(log.indptr[user], log.indptr[user + 1])
        ),
        key=repr,
    )
