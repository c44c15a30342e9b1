"""The whole store, as of one moment, as a `Dataset`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import Column, Connection, Row, func, select

from polytaste.store import bulk, engines, ratings, rows
from polytaste.store.changes import Point
from polytaste.store.database import Database
from polytaste.store.tables import events, items, state
from polytaste_models import Dataset, Item
from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.data.dataset import NO_ORDER, order_numbers

_PAGE = 20_000

Page = Sequence[tuple[Any, ...]]


def read(database: Database) -> tuple[Dataset, int]:
    dataset, point = read_with_mark(database)
    return dataset, point.position


def read_with_mark(database: Database) -> tuple[Dataset, Point]:
    """The data, and the point in the change log that it reflects.

    A deleted item is an empty, hidden record, so that later events cannot revive it.
    """
    with database.read() as connection, engines.scanning(connection):
        current = connection.execute(select(state)).one()
        known, vectors = _items(connection)
        pages = event_pages(connection, current, (*rows.EVENT_FIELDS, events.c.order_id))
        dataset = assemble(known, pages, ratings.scale_in(current).bounds)
        named = set(connection.scalars(select(items.c.item_id).where(items.c.position == 0)))
    unwritten = np.array([item.item_id in named for item in dataset.items], np.bool_)
    return replace(dataset, vectors=vectors, unwritten=unwritten), Point(current.position, current.mark)


def _items(connection: Connection) -> tuple[list[Item], Floats | None]:
    """Every item, with its vector as a row of one matrix in 32 bits, which a model then uses as it is."""
    size = connection.execute(select(func.count()).select_from(items)).scalar_one()
    found: list[Item] = []
    matrix = None
    for item in chain.from_iterable(rows.item_pages(connection)):
        if item.vector is not None:
            matrix = np.zeros((size, len(item.vector)), np.float32) if matrix is None else matrix
            matrix[len(found)] = item.vector
            item = item._replace(vector=matrix[len(found)])
        found.append(item)
    return found, matrix


def event_pages(connection: Connection, current: Row[Any], fields: Sequence[Column[Any]]) -> Iterator[Page]:
    """Every event in order of arrival, a bounded number at a time."""
    for start in range(1, current.next_event, _PAGE):
        wanted = rows.within(range(start, start + _PAGE)) & ~rows.staged(current)
        yield bulk.fetch(connection, select(*fields).where(wanted).order_by(events.c.id))


def assemble(known: Sequence[Item], pages: Iterable[Page], scale: tuple[float, float] | None) -> Dataset:
    """A dataset from pages of (user_id, item_id, type, value, time), which an order_id may follow.

    Events may name further items.
    """
    users, item_index, types = (defaultdict[str, int](count().__next__) for _ in range(3))
    for item in known:
        item_index[item.item_id]
    parts: list[list[Any]] = [[np.empty(0, kind)] for kind in (np.int32,) * 3 + (np.float64,) * 2]
    orders = [np.empty(0, np.int32)]
    for page in pages:
        orders.append(_orders(page))
        for field, index in enumerate((users, item_index, types)):
            codes = map(index.__getitem__, map(itemgetter(field), page))
            parts[field].append(np.fromiter(codes, np.int32, len(page)))
        for field in (3, 4):
            parts[field].append(np.array(list(map(itemgetter(field), page)), np.float64))
    user, position, kind, value, time = (np.concatenate(parts.pop(0)) for _ in range(5))
    everything = [*known, *map(Item, list(item_index)[len(known) :])]
    order = np.concatenate(orders) if any((part != NO_ORDER).any() for part in orders) else None
    return Dataset.from_arrays(
        list(users), everything, list(types), user, position, kind, value, time, scale, order
    )


def _orders(page: Page) -> Indices:
    """A page without orders takes no memory for them."""
    field = len(rows.EVENT_FIELDS)
    if page and len(page[0]) > field and any(map(itemgetter(field), page)):
        return order_numbers(map(itemgetter(field), page))
    return np.broadcast_to(np.int32(NO_ORDER), len(page))
