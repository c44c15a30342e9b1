"""How rows of `items`, `users` and `events` are selected and decoded, for every reader."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import nan
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, and_, select

from polytaste.store import bulk, forms, limits
from polytaste.store.changes import StoredEvent, User
from polytaste.store.tables import events, items, users
from polytaste_models import Event, Item

# So many items hold 16 MB of vectors at most, however long those are.
ITEM_PAGE = 16_000_000 // (limits.MAX_VECTOR_LENGTH * forms.BYTES_PER_NUMBER)

EVENT_FIELDS = (events.c.user_id, events.c.item_id, events.c.type, events.c.value, events.c.time)


def to_events(found: Iterable[Sequence[Any]]) -> list[StoredEvent]:
    """From rows of the id and `EVENT_FIELDS`."""
    return [
        StoredEvent(
            number, user, Event(item, kind, nan if value is None else value, nan if at is None else at)
        )
        for number, user, item, kind, value, at in found
    ]


class EventReader:
    """Reads ahead of what is asked, so that a run of single-event changes does not cost a query each."""

    def __init__(self, connection: Connection, end: int, ahead: int) -> None:
        self._connection = connection
        self._end = end
        self._ahead = ahead
        self._span = range(0)
        self._held: dict[int, StoredEvent] = {}

    def between(self, start: int, stop: int) -> list[StoredEvent]:
        if start not in self._span or stop - 1 not in self._span:
            self._span = range(start, max(stop, min(start + self._ahead, self._end)))
            unmoved = select(events.c.id, *EVENT_FIELDS).where(within(self._span), events.c.moved.is_(None))
            found = bulk.fetch(self._connection, unmoved)
            self._held = {stored.id: stored for stored in to_events(found)}
        return [self._held[number] for number in range(start, stop) if number in self._held]


def moved_events(connection: Connection, first: int, last: int) -> dict[int, list[StoredEvent]]:
    """The events that were last moved by the merges at these positions, which `EventReader` leaves out."""
    query = select(events.c.moved, events.c.id, *EVENT_FIELDS).where(events.c.moved.between(first, last))
    found = bulk.fetch(connection, query.order_by(events.c.moved, events.c.id))
    return {at: to_events(row[1:] for row in moved) for at, moved in groupby(found, itemgetter(0))}


def within(ids: range) -> ColumnElement[bool]:
    return and_(events.c.id >= ids.start, events.c.id < ids.stop)


def staged(state: Row[Any]) -> ColumnElement[bool]:
    """True of the events of an unfinished import."""
    return within(range(state.staged_from, state.staged_to))


def read_users(connection: Connection, *conditions: ColumnElement[bool]) -> list[User]:
    """By id."""
    query = select(*(users.c[name] for name in User._fields)).where(*conditions).order_by(users.c.user_id)
    return list(map(User._make, connection.execute(query)))


def select_items(*conditions: ColumnElement[bool]) -> Select[Any]:
    return select(*(items.c[name] for name in Item._fields)).where(*conditions).order_by(items.c.item_id)


def read_items(connection: Connection, *conditions: ColumnElement[bool]) -> list[Item]:
    """A few items, by id. A vector is an `array("d")`."""
    return list(map(Item._make, connection.execute(select_items(*conditions))))


def item_pages(connection: Connection, *conditions: ColumnElement[bool]) -> Iterator[list[Item]]:
    """`read_items` for any number of items. Neither the driver nor a page holds more than `ITEM_PAGE`."""
    with connection.execute(select_items(*conditions).execution_options(yield_per=ITEM_PAGE)) as result:
        for page in result.partitions():
            yield list(map(Item._make, page))
