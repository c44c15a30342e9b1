"""The store's one rating scale: declared, or else inferred from the first ratings and then kept.

A scale that moved with later ratings would let a few of them change what all the others mean.
"""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, select, update

from polytaste.errors import InvalidInput
from polytaste.store import changes, rows
from polytaste.store.database import Database
from polytaste.store.tables import events, state
from polytaste_models.data.scales import USUAL_SCALES, Scale, usual_scale

SETTLED_BY = 10
"""So many ratings are almost never all in the lower half of their scale."""
_HIGHEST_USUAL = max(top for _, top in USUAL_SCALES)


class StoreScale(NamedTuple):
    bounds: Scale | None = None
    declared: bool = False
    early: tuple[float, ...] | None = ()
    """All the ratings so far, while they are too few to settle the scale; then None."""


class OffScale(InvalidInput):
    def __init__(self, rating: float, scale: StoreScale) -> None:
        if scale.bounds is None:
            cause = "fits no usual rating scale"
        else:
            cause = f"is outside this store's scale, {scale.bounds[0]:g} to {scale.bounds[1]:g}"
        super().__init__(
            f"The rating {rating:g} {cause}. If it is a price or a quantity, give the event a type. "
            "Otherwise set the scale with `polytaste rating-scale LOW:HIGH`.",
            field="value",
        )
        self.rating, self.scale = rating, scale


def scale_in(current: Row[Any]) -> StoreScale:
    """From the `state` row."""
    if current.rating_low is not None:
        return StoreScale((current.rating_low, current.rating_high), True, None)
    if current.inferred_scale is None:
        return StoreScale()
    (low, high), early = current.inferred_scale["bounds"], current.inferred_scale["early"]
    return StoreScale((low, high), False, None if early is None else tuple(early))


def scale(database: Database) -> StoreScale:
    with database.read() as connection:
        return scale_in(connection.execute(select(state)).one())


def admit(before: StoreScale, counts: Mapping[float, int]) -> StoreScale:
    """The scale once these ratings, each given so often, are stored. Raises `OffScale` if one cannot be."""
    if not counts:
        return before
    after, highest, lowest = before, max(counts), min(counts)
    if before.early is not None:
        every = Counter(before.early) + Counter(counts)
        bounds = usual_scale(every)
        if bounds[0] < -1 or bounds[1] > _HIGHEST_USUAL or (bounds[0] < 0 and bounds[1] > 1):
            raise OffScale(lowest if bounds[0] < 0 else highest, before)
        after = StoreScale(bounds, False, tuple(every.elements()) if every.total() < SETTLED_BY else None)
    assert after.bounds is not None
    low, high = after.bounds
    if highest > high:
        raise OffScale(highest, after)
    # The first ratings seldom show whether a scale starts at 1 or at 0, and either is a dislike.
    if lowest < (low if after.declared else min(low, 0)):
        raise OffScale(lowest, after)
    return after


def record(connection: Connection, before: StoreScale, after: StoreScale) -> None:
    """Under the lock, and before the change that holds the ratings, so that servers read those rightly."""
    if after == before or after.bounds is None:
        return
    if after.declared:
        connection.execute(update(state).values(rating_low=after.bounds[0], rating_high=after.bounds[1]))
    else:
        inferred = {"bounds": after.bounds, "early": after.early}
        connection.execute(update(state).values(inferred_scale=inferred))
    if after.bounds != before.bounds:
        changes.record(connection, "scale", "{!r}:{!r}".format(*map(float, after.bounds)))


def declare(database: Database, bounds: Scale) -> None:
    """Fix the scale. This reads every event."""
    if not -math.inf < bounds[0] < bounds[1] < math.inf:
        raise InvalidInput("A rating scale goes from low to high, such as 1:5.", field="rating_scale")
    check_stored(database, bounds)
    with database.write() as connection:
        record(connection, scale_in(changes.lock(connection)), StoreScale(bounds, True, None))


def check_stored(database: Database, bounds: Scale) -> None:
    """Refuse a scale that stored ratings lie outside of. This reads every event."""
    with database.read() as connection:
        current = connection.execute(select(state)).one()
        extremes = select(func.min(events.c.value), func.max(events.c.value))
        low, high = connection.execute(extremes.where(events.c.type == "rating", ~rows.staged(current))).one()
    if low is not None and (low < bounds[0] or high > bounds[1]):
        raise InvalidInput(
            f"The store holds ratings from {low:g} to {high:g}, which the scale "
            f"{bounds[0]:g} to {bounds[1]:g} leaves out.",
            field="rating_scale",
        )
