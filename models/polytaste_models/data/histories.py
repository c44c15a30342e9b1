"""What each user did, in time order. Events of unknown time come first, and ties are in order of arrival."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polytaste_models.arrays.bits import ones
from polytaste_models.arrays.ids import PackedIds
from polytaste_models.arrays.jit import inner, kernel, leaf
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Mask, Offsets, gather, offsets
from polytaste_models.arrays.top_k import sort_distinct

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

    def take(self, users: Indices) -> "EventLog":
        indptr, source = gather(self.indptr, users)
        return EventLog(indptr, self.item[source], self.type[source], self.value[source], self.time[source])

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
    erased: Indices | None = None
    """Items whose events no longer count."""

    def without(self, items: Indices) -> "Histories":
        return replace(self, erased=items if self.erased is None else np.union1d(self.erased, items))

    def lost(self, user: int) -> bool:
        """Whether some of this user's events no longer count."""
        return self.erased is not None and bool(np.isin(self.items(user), self.erased).any())

    def length(self, user: int) -> int:
        length: int = self.indptr.item(user + 1) - self.indptr.item(user)
        return length

    def items(self, user: int) -> Indices:
        return self.item[self.indptr.item(user) : self.indptr.item(user + 1)].astype(np.int32)

    def take(self, users: Indices) -> EventLog:
        indptr, source = gather(self.indptr, users)
        log = EventLog(indptr, *(column[source].astype(kind, copy=False) for column, kind in self._columns()))
        return log if self.erased is None else log.where(~np.isin(log.item, self.erased))

    def followed_by(self, user: int | None, later: NDArray[np.void]) -> EventLog:
        """One row: the user's events, if there is a user, and some `EVENT` records that arrived later."""
        span = slice(0) if user is None else slice(self.indptr.item(user), self.indptr.item(user + 1))
        columns = [column[span].astype(kind) for column, kind in self._columns()]
        if self.erased is not None:
            kept = ~np.isin(columns[0], self.erased)
            columns = [column[kept] for column in columns]
        item, type, value, time = columns
        if not len(later):
            return EventLog(np.array([0, len(item)], np.int64), item, type, value, time)
        return EventLog(*_merged(item, type, value, time, later))

    def _columns(self) -> tuple[tuple[NDArray[Any], Any], ...]:
        return (self.item, np.int32), (self.type, np.int16), (self.value, np.float32), (self.time, np.float64)


@kernel
def _merged(
    item: Indices, type: NDArray[np.int16], value: Floats, time: Doubles, later: NDArray[np.void]
) -> tuple[Offsets, Indices, NDArray[np.int16], Floats, Doubles]:
    """Events that are in time order, and `EVENT` records that arrived after them, as one row."""
    size, keys, in_order = len(item) + len(later), np.empty(len(later), np.float64), True
    for new in range(len(later)):
        keys[new] = _sort_key(later[new]["time"])
        in_order &= new == 0 or keys[new - 1] <= keys[new]
    order = np.arange(len(later)) if in_order else np.argsort(keys, kind="mergesort")
    items, types = np.empty(size, np.int32), np.empty(size, np.int16)
    values, times = np.empty(size, np.float32), np.empty(size, np.float64)
    old = new = 0
    for at in range(size):
        if new == len(later) or (old < len(item) and _sort_key(time[old]) <= keys[order[new]]):
            items[at], types[at], values[at], times[at] = item[old], type[old], value[old], time[old]
            old += 1
        else:
            event = later[order[new]]
            items[at], types[at] = event["item"], event["type"]
            values[at], times[at] = event["value"], event["time"]
            new += 1
    return np.array([0, size]), items, types, values, times


@leaf
def _sort_key(time: float) -> float:
    return time if time == time else -np.inf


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
    # Sorting compares all pairs, several at once, and marking reads a bit for every item of the catalogue.
    if count * count < len(slots) // 4:
        sort_distinct(found[:count])
    else:
        _sort_by_marking(found[:count], len(slots))
    for slot in range(count):
        slots[found[slot]] = slot
    return count


@inner
def _sort_by_marking(items: Indices, width: int) -> None:
    words, one, end = np.zeros(width // 64 + 1, np.uint64), np.uint64(1), 0
    for item in items:
        words[item >> 6] |= one << np.uint64(item & 63)
    for place in range(len(words)):
        word = words[place]
        while word:
            items[end], end = 64 * place + ones(~word & (word - one)), end + 1
            word &= word - one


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
