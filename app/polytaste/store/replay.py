"""Reading the change log."""

from collections.abc import Iterator

from sqlalchemy import select

from polytaste.store import rows
from polytaste.store.changes import Change
from polytaste.store.database import Database
from polytaste.store.tables import changes, items

CHUNK = 20_000


def since(database: Database, position: int) -> Iterator[Change]:
    """Every change after `position`, in order and without gaps, as of one moment.

    Events that were erased since are left out, and an item appears, whole, only in the last change
    that wrote it. The iterator holds a connection until it is exhausted or closed.
    """
    with database.read() as connection:
        while True:
            page = select(changes).where(changes.c.position > position).order_by(changes.c.position)
            entries = connection.execute(page.limit(CHUNK)).all()
            reader = rows.EventReader(
                connection, max((entry.events_to or 0 for entry in entries), default=0), CHUNK
            )
            for position, kind, subject, start, stop in entries:
                change = Change(position, kind, subject)
                if kind == "events":
                    for first in range(start, stop, CHUNK):
                        end = min(first + CHUNK, stop)
                        yield change._replace(events=reader.between(first, end), last=end == stop)
                elif kind == "items":
                    yield change._replace(items=rows.read_items(connection, items.c.position == position))
                else:
                    yield change
            if len(entries) < CHUNK:
                return
