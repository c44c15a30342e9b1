"""What a user's earlier baskets say of the next one. A history holds no orders, so a trip is one moment."""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.data.histories import EventLog

_MOST_EVENTS = 2_000
"""The latest ones, which are over a year of weekly groceries."""
_FADING = 0.9
"""The weight of a trip against that of the next."""
_TRIPS_PRIOR = 1.0
"""Added to a user's trips, so that what one trip held is not taken for certain."""
TIMES, RECENT_SHARE, SHARE_BESIDE, TRIPS_AGO = range(4)


class Habits(NamedTuple):
    items: Indices
    measures: Floats
    """[items, 4]: on how many trips each was bought; its share of the trips, by their recency and by their
    likeness to the basket; and how many trips ago it last was."""


NO_HABITS = Habits(np.empty(0, np.int32), np.empty((0, 4), np.float32))


def habits_of(events: EventLog, likes: Rows, types: Mask, basket: Indices) -> Habits:
    """From one user's events of these types, as far as their items are liked."""
    latest = (each[-_MOST_EVENTS:] for each in (events.item, events.type, events.time))
    return Habits(*_habits(tuple(latest), likes.indices, likes.width, types, basket))


@kernel
def _habits(
    events: Plain, liked: Indices, width: int, types: Mask, basket: Indices
) -> tuple[Indices, Floats]:
    named, kinds, times = events
    state, is_liked, in_basket = np.zeros(width, np.uint8), 1, 2
    for item in liked:
        state[item] = is_liked
    for item in basket:
        state[item] |= in_basket
    items, measures = np.empty(len(named), np.int32), np.zeros((len(named), 4), np.float32)
    slots, last_trip = np.empty(width, np.int32), np.empty(len(named), np.int32)
    trip, count, trips, stop = np.empty(len(named), np.int32), 0, 0, len(named)
    recency, all_recency, all_likeness = 1.0, _TRIPS_PRIOR, 0.0
    while stop > 0:
        start, size, shared = stop - 1, 0, 0
        while start > 0 and (times[start - 1] == times[start] or np.isnan(times[start])):
            start -= 1
        for event in range(start, stop):
            item = named[event]
            if kinds[event] < len(types) and types[kinds[event]] and state[item] & is_liked:
                slot = slots[item]
                if not (0 <= slot < count and items[slot] == item):
                    slot = slots[item] = count
                    items[slot], last_trip[slot], measures[slot, TRIPS_AGO] = item, -1, trips
                    count += 1
                if last_trip[slot] != trips:
                    last_trip[slot], trip[size] = trips, slot
                    size += 1
                    shared += state[item] >= in_basket
        stop = start
        if size:
            likeness = shared * shared / (size * len(basket))
            for slot in trip[:size]:
                measures[slot, TIMES] += 1
                measures[slot, RECENT_SHARE] += recency
                measures[slot, SHARE_BESIDE] += likeness
            all_recency, all_likeness = all_recency + recency, all_likeness + likeness
            recency, trips = recency * _FADING, trips + 1
    for slot in range(count):
        measures[slot, RECENT_SHARE] /= all_recency
        measures[slot, SHARE_BESIDE] /= all_likeness + _TRIPS_PRIOR / trips
    return items[:count], measures[:count]
