"""How rows of `items` and `events` are selected and decoded, for every reader."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, Select, and_, select

from polytaste.store.tables import events, items
from polytaste_models import Item

VECTOR_TYPE = np.dtype("<f8")

EVENT_FIELDS = (events.c.user_id, events.c.item_id, events.c.type, events.c.value, events.c.time)


def within(ids: range) -> ColumnElement[bool]:
    return and_(events.c.id >= ids.start, events.c.id < ids.stop)


def staged(state: Row[Any]) -> ColumnElement[bool]:
    """True of the events of an unfinished import."""
    return within(range(state.staged_from, state.staged_to))


def declared_scale(current: Row[Any]) -> tuple[float, float] | None:
    return None if current.rating_low is None else (current.rating_low, current.rating_high)


def select_items(*conditions: ColumnElement[bool]) -> Select[Any]:
    return select(*(items.c[name] for name in Item._fields)).where(*conditions).order_by(items.c.item_id)


def to_item(row: Sequence[Any]) -> Item:
    item_id, title, categories, text, vector, hidden = row
    numbers = None if vector is None else np.frombuffer(vector, VECTOR_TYPE).tolist()
    return Item(item_id, title, categories or {}, text, numbers, hidden)


def read_items(connection: Connection, *conditions: ColumnElement[bool]) -> list[Item]:
    return [to_item(row) for row in connection.execute(select_items(*conditions))]
