"""The store's one rating scale: declared, or else inferred from the first ratings and then kept.

A scale that moved with later ratings would let a few of them change what all the others mean.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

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

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Self:
        bounds, declared, early = fields
        return cls(bounds and tuple(bounds), declared, None if early is None else tuple(early))

    def holds(self, rating: float) -> bool:
        if self.bounds is None:
            return False
        low, high = self.bounds
        # The first ratings seldom show whether a scale starts at 1 or at 0, and either is a dislike.
        return (low if self.declared else min(low, 0)) <= rating <= high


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
        after = infer(Counter(before.early) + Counter(counts))
        assert after.bounds is not None
        low, high = after.bounds
        if low < -1 or high > _HIGHEST_USUAL or (low < 0 and high > 1):
            raise OffScale(lowest if low < 0 else highest, before)
    for rating in (highest, lowest):
        if not after.holds(rating):
            raise OffScale(rating, after)
    return after


def admit_import(
    before: StoreScale, counts: Mapping[float, int], declared: Scale | None, exported: StoreScale | None
) -> StoreScale:
    """`admit`, for an import that declares a scale, or that brings the scale of the store that it is from."""
    if declared is not None:
        return admit(StoreScale(declared, True, None), counts)
    if exported is None or exported.bounds is None:
        return admit(before, counts)
    # Release 0.1.0 took any rating, and what a store has taken must be able to move.
    if before.bounds in (None, exported.bounds):
        return before if before.declared or (before.early is None and not exported.declared) else exported
    if before.bounds is not None and before.early is None and before.bounds[1] != exported.bounds[1]:
        raise InvalidInput(
            "The export's ratings go from {:g} to {:g}, and this store's from {:g} to {:g}. To read them all "
            "on one scale, pass --rating-scale LOW:HIGH.".format(*exported.bounds, *before.bounds),
            field="rating_scale",
        )
    return admit(exported if exported.declared else before, counts)


def infer(counts: Counter[float]) -> StoreScale:
    """The scale of a store that holds these ratings and no others."""
    if not counts:
        return StoreScale()
    early = tuple(counts.elements()) if counts.total() < SETTLED_BY else None
    return StoreScale(usual_scale(counts), False, early)


def record(connection: Connection, before: StoreScale, after: StoreScale) -> None:
    """Under the lock, and before the change that holds the ratings, so that servers read those rightly."""
    if after == before:
        return
    low, high = after.bounds if after.bounds and after.declared else (None, None)
    inferred = {"bounds": after.bounds, "early": after.early} if after.bounds and not after.declared else None
    connection.execute(update(state).values(rating_low=low, rating_high=high, inferred_scale=inferred))
    if after.bounds not in (None, before.bounds):
        changes.record(connection, "scale", "{!r}:{!r}".format(*map(float, after.bounds or ())))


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
