"""An immutable snapshot of events and items."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh32_intdigest

from polytaste_models.arrays.rows import Floats, Indices, Mask
from polytaste_models.data.events import usual_name
from polytaste_models.data.feedback import Feedback
from polytaste_models.data.histories import EventLog
from polytaste_models.data.items import Item
from polytaste_models.data.meaning import Meaning, Preferences
from polytaste_models.data.scales import Scale, usual_scale
from polytaste_models.errors import ModelError

_IN_A_SHOP = ["purchase", "rating"]
"""What a customer has only looked at, or put in the cart, is what they are likeliest to buy."""
_FEWEST_PURCHASES, _SHARE_OF_PURCHASES = 20, 0.05
"""Data has purchases if it has either. A few stray ones must not change what everybody's views mean."""
NO_ORDER = -1
"""In `Dataset.orders`, for an event that is part of no order."""
_MISSING = frozenset(("", "nan", "<NA>"))
"""How an empty cell of a DataFrame reads as text."""


@dataclass(frozen=True, eq=False)
class Dataset:
    user_ids: Sequence[str]
    items: Sequence[Item]
    type_names: Sequence[str]
    log: EventLog
    rating_scale: Scale | None = None
    vectors: Floats | None = None
    """The matrix whose rows are the items' vectors, if any. Models share it, so it must not change."""
    unwritten: Mask | None = None
    """The items that only events have named, where that is known."""
    orders: Indices | None = None
    """For each event of `log`, a number that tells its order from the user's others, if any event has one."""

    @staticmethod
    def from_arrays(
        user_ids: Sequence[str],
        items: Sequence[Item],
        type_names: Sequence[str],
        user: ArrayLike,
        item: ArrayLike,
        type: ArrayLike,
        value: ArrayLike,
        time: ArrayLike,
        rating_scale: Scale | None = None,
        order: ArrayLike | None = None,
    ) -> "Dataset":
        """Events given in order of arrival, as indexes into `user_ids`, `items` and `type_names`."""
        log = EventLog.of(len(user_ids), user, item, type, value, time)
        orders = None if order is None else np.asarray(order, np.int32)
        if orders is None or (orders == NO_ORDER).all():
            return Dataset(user_ids, items, type_names, log, rating_scale)
        # In the place of the items, they are sorted as the events are.
        orders = EventLog.of(len(user_ids), user, orders, type, value, time).item
        return Dataset(user_ids, items, type_names, log, rating_scale, orders=orders)

    @staticmethod
    def from_columns(
        user_id: Iterable[object],
        item_id: Iterable[object],
        value: ArrayLike | None = None,
        type: Iterable[str] | None = None,
        timestamp: ArrayLike | None = None,
        items: Iterable[Item] = (),
        order_id: Iterable[object] | None = None,
    ) -> "Dataset":
        """Events as columns, such as a DataFrame's. Without types, a value is a rating and none a view."""
        catalogue = {str(entry.item_id): entry for entry in items}
        users: dict[str, int] = {}
        positions = {name: position for position, name in enumerate(catalogue)}
        types: dict[str, int] = {}
        user, item = _encode(user_id, users), _encode(item_id, positions)
        values = np.full(len(user), np.nan) if value is None else np.asarray(value, np.float64)
        times: NDArray[Any] = np.full(len(user), np.nan) if timestamp is None else np.asarray(timestamp)
        if times.dtype.kind in "MOU":
            times = (times.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        kinds = _encode(np.where(np.isnan(values), "view", "rating") if type is None else type, types)
        orders = None if order_id is None else order_numbers(order_id)
        if len({len(each) for each in (user, item, values, times, kinds, orders) if each is not None}) > 1:
            raise ModelError("the event columns differ in length")
        entries = [catalogue.get(name, Item(name))._replace(item_id=name) for name in positions]
        dataset = Dataset.from_arrays(
            list(users), entries, list(types), user, item, kinds, values, times, order=orders
        )
        return replace(dataset, unwritten=np.arange(len(entries)) >= len(catalogue))

    def subset(self, keep: Mask) -> "Dataset":
        """Only the marked events of `log`. Every user and item keeps its index."""
        return replace(
            self,
            log=self.log.where(keep),
            rating_scale=self.rating_scale or self._usual_scale(),
            orders=None if self.orders is None else self.orders[keep],
        )

    def meaning(self, feedback: Feedback) -> Meaning:
        return Meaning(self._settle(feedback), list(self.type_names))

    def preferences(self, feedback: Feedback | None = None) -> Preferences:
        return self.meaning(feedback or Feedback()).preferences(self.log, len(self.items))

    def _settle(self, feedback: Feedback) -> Feedback:
        """`feedback` with what it leaves open taken from this data."""
        ratings = self._ratings()
        # Where nothing else tells what is liked, one rating on every row only says that something was taken.
        all_equal = len(ratings) == len(self.log.item) > 0 and bool(ratings.min() == ratings.max())
        return feedback.model_copy(
            update={
                "rating_scale": feedback.rating_scale or self.rating_scale or self._usual_scale(),
                "low_is_dislike": feedback.low_is_dislike and not all_equal,
                "excludes": _IN_A_SHOP if feedback.excludes is None and self._sells() else feedback.excludes,
            }
        )

    def _sells(self) -> bool:
        buying = [number for number, name in enumerate(self.type_names) if usual_name(name) == "purchase"]
        purchases = np.count_nonzero(np.isin(self.log.type, buying)) if buying else 0
        return bool(
            purchases > 0 and purchases >= min(_FEWEST_PURCHASES, _SHARE_OF_PURCHASES * len(self.log.item))
        )

    def _ratings(self) -> Floats:
        if "rating" not in self.type_names:
            return np.empty(0, np.float32)
        rated = self.log.type == list(self.type_names).index("rating")
        ratings: Floats = self.log.value[rated & ~np.isnan(self.log.value)]
        return ratings

    def _usual_scale(self) -> Scale | None:
        values, counts = np.unique(self._ratings(), return_counts=True)
        return usual_scale(dict(zip(values.tolist(), counts.tolist(), strict=True))) if len(values) else None


def order_numbers(order_ids: Iterable[object]) -> Indices:
    """31-bit hashes, which tell one user's orders apart without a table of everybody's."""
    names = ("" if each is None else str(each) for each in order_ids)
    numbers = (NO_ORDER if name in _MISSING else xxh32_intdigest(name.encode()) >> 1 for name in names)
    return np.fromiter(numbers, np.int32)


def _encode(names: Iterable[object], index: dict[str, int]) -> Indices:
    return np.fromiter((index.setdefault(str(name), len(index)) for name in names), np.int32)
