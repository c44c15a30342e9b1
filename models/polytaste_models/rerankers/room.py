"""The room that caps leave. Each value of a capped attribute is a group, which takes so many items."""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel, leaf
from polytaste_models.arrays.rows import Indices, Mask, Offsets


class Room(NamedTuple):
    indptr: Offsets
    groups: Indices
    """Item i is in `groups[indptr[i]:indptr[i + 1]]`. The item -1 is in none."""
    left: Indices
    """For each group."""


NO_CAPS = Room(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, np.int32))


@leaf
def fits(room: Room, item: int) -> bool:
    if item >= 0 and len(room.left):
        for entry in range(room.indptr[item], room.indptr[item + 1]):
            if room.left[room.groups[entry]] <= 0:
                return False
    return True


@leaf
def take_room(room: Room, item: int) -> None:
    if item >= 0 and len(room.left):
        for entry in range(room.indptr[item], room.indptr[item + 1]):
            room.left[room.groups[entry]] -= 1


@kernel
def admit(plain: Plain, items: Indices, most: int) -> Indices:
    """Let up to `most` of these take their room in turn, passing over any that do not fit. Gives places."""
    room, places, count = Room(*plain), np.empty(len(items), np.int32), 0
    for place, item in enumerate(items):
        if count < most and fits(room, item):
            take_room(room, item)
            places[count], count = place, count + 1
    return places[:count]


@kernel
def without_room(plain: Plain, items: Indices) -> Mask:
    room, over = Room(*plain), np.empty(len(items), np.bool_)
    for place, item in enumerate(items):
        over[place] = not fits(room, item)
    return over
