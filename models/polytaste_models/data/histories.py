"""What each user did, in time order. Events of unknown time come first, and ties are in order of arrival."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polytaste_models.arrays.ids import PackedIds
from polytaste_models.arrays.jit import inner, kernel
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Mask, Offsets, gather, offsets

EVENT = np.dtype([("item", np.int32), ("type", np.int16), ("value", np.float32), ("time", np.float64)])
"""An event in numbers, with the types that the kernels are compiled for."""

LARGEST_VALUE = 1e30
"""Values are cut off here, so that they and their weighted sums stay finite in 32 bits."""


class EventLog(NamedTuple):
    """Some users' events, a row each. NaN stands for no value or no time."""

    indptr: Offsets
    item: Indices
    type: NDArray[np.int16]
    value: Floats
    time: Doubles

    @staticmethod
    def of(
        users: int, user: ArrayLike, item: ArrayLike, type: ArrayLike, value: ArrayLike, time: ArrayLike
    ) -> "EventLog":
        """From columns in order of arrival."""
        owners, times = np.asarray(user, np.int32), np.asarray(time, np.float64)
        order = np.lexsort((np.fmax(times, -np.inf), owners))
        return EventLog(
            offsets(np.bincount(owners, minlength=users)),
            np.asarray(item, np.int32)[order],
            np.asarray(type, np.int16)[order],
            np.asarray(value).clip(-LARGEST_VALUE, LARGEST_VALUE).astype(np.float32, copy=False)[order],
            times[order],
        )

    @property
    def owners(self) -> Indices:
        """The user of each event."""
        return np.arange(len(self.indptr) - 1, dtype=np.int32).repeat(np.diff(self.indptr))

    def where(self, keep: Mask) -> "EventLog":
        return EventLog(
            offsets(keep)[self.indptr], self.item[keep], self.type[keep], self.value[keep], self.time[keep]
        )


@dataclass(frozen=True, eq=False)
class Histories:
    """The events that a model was trained on. Each column may have any type that holds its values."""

    user_ids: PackedIds
    indptr: Offsets
    item: NDArray[Any]
    type: NDArray[Any]
    value: NDArray[Any]
    time: NDArray[Any]

    def length(self, user: int) -> int:
        length: int = self.indptr.item(user + 1) - self.indptr.item(user)
        return length

    def items(self, user: int) -> Indices:
        return self.item[self.indptr.item(user) : self.indptr.item(user + 1)].astype(np.int32)

    def take(self, users: Indices) -> EventLog:
        indptr, source = gather(self.indptr, users)
        return EventLog(
            indptr, *(column[source].astype(kind, copy=False) for column, kind in self._columns())
        )

    def followed_by(self, user: int | None, later: NDArray[np.void]) -> EventLog:
        """One row: the user's events, if there is a user, and some `EVENT` records that arrived later."""
        span = slice(0) if user is None else slice(self.indptr.item(user), self.indptr.item(user + 1))
        columns = [
            np.concatenate((column[span], later[name]), dtype=kind)
            for (column, kind), name in zip(self._columns(), EventLog._fields[1:], strict=True)
        ]
        order = np.fmax(columns[-1], -np.inf).argsort(kind="stable")
        return EventLog(np.array((0, len(order))), *[column.take(order) for column in columns])

    def _columns(self) -> tuple[tuple[NDArray[Any], Any], ...]:
        return (self.item, np.int32), (self.type, np.int16), (self.value, np.float32), (self.time, np.float64)


@inner
def distinct_items(items: Indices, slots: Indices, found: Indices) -> int:
    """Write the different items to `found`, ascending, and each one's place there to `slots`. Count them.

    `slots` need not be cleared: one counts only if it points back.
    """
    count = 0
    for item in items:
        if not (0 <= slots[item] < count and found[slots[item]] == item):
            found[count], slots[item] = item, count
            count += 1
    found[:count].sort()
    for slot in range(count):
        slots[found[slot]] = slot
    return count


@kernel
def number_pairs(log: EventLog, items: int) -> tuple[Offsets, Offsets]:
    """The number of each event's (user, item) pair, by user and then item, and each user's first number."""
    pairs, firsts = np.empty(len(log.item), np.int64), np.zeros(len(log.indptr), np.int64)
    slots, found = np.empty(items, np.int32), np.empty(items, np.int32)
    for user in range(len(log.indptr) - 1):
        start, stop = log.indptr[user], log.indptr[user + 1]
        firsts[user + 1] = firsts[user] + distinct_items(log.item[start:stop], slots, found)
        for event in range(start, stop):
            pairs[event] = firsts[user] + slots[log.item[event]]
    return pairs, firsts
