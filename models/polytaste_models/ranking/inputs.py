"""The inputs of the next-step ranker, by name. Training and serving both read them as bytes.

A value x becomes log(x + low), stretched from x = 0 to x = high over the 256 steps of a byte. Precomputed
candidates keep their `RETRIEVED` and `OWN` bytes. The `LIVE` ones are added at each request.
"""

from collections import namedtuple
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import Plain, inner, kernel, leaf
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Mask, Offsets, offsets
from polytaste_models.data.meaning import DAY
from polytaste_models.data.trends import HALF_LIVES

Bytes = NDArray[np.uint8]


class Input(NamedTuple):
    low: float
    """Values far below this count as 0. If it is no less than `high`, the scale is linear."""
    high: float
    columns: int = 1


RETRIEVED = {
    # Of the user and the item. Four columns are the four fades of the history.
    "links": Input(3e-3, 20, 16),
    "linear": Input(1e-3, 2, 8),
    "embedding": Input(2, 2, 4),
    "content": Input(1, 1, 4),
    "retrieval": Input(0.01, 1),
    "subprofiles": Input(0.02, 1),
    "affinity": Input(0.02, 2),
    # Of the item.
    "item_likes": Input(1, 1e6),
    "usual_share": Input(0.05, 5e3),
    # Of the user.
    "user_likes": Input(1, 1e4),
    "best_retrieval": Input(0.01, 100),
    "recent_weight": Input(1, 500),
    "last_step_size": Input(1, 300),
    "last_strength": Input(2, 2),
}
EMPHASIS = np.tile(np.array([0.6, 0.8, 1.1, 1.6], np.float32), 8)
"""For the columns by fade. Where the data cannot tell the fades apart, the last events are to decide."""
LIVE = {"trend": Input(0.05, 5e3, len(HALF_LIVES)), "pause_days": Input(0.01, 1e3)}
OWN = {
    "by_steps": Input(0.03, 300, 3),
    "by_days": Input(0.03, 300, 3),
    "steps_since": Input(1, 1e3),
    "interval": Input(1, 1e3),
    "regularity": Input(0.01, 1),
    "strength": Input(1, 30),
    "excluded": Input(1, 1),
    "repeat_rate": Input(0.01, 1),
}
"""Of an item that the user already likes. The days since they last took it, a live input, come last."""
_DAYS_SINCE = Input(1, 1e3)

_Columns = namedtuple("_Columns", list(RETRIEVED))  # type: ignore[misc]


def width(inputs: Mapping[str, Input]) -> int:
    return sum(each.columns for each in inputs.values())


def scales(inputs: Mapping[str, Input]) -> Floats:
    """[3, columns]: each one's `low`, `high`, and the steps of a byte for each step of a float."""
    table = np.array(
        [(low, high) for low, high, columns in inputs.values() for _ in range(columns)], np.float32
    )
    spread = table.sum(axis=1).view(np.int32) - table[:, 0].copy().view(np.int32)
    return np.ascontiguousarray(np.column_stack((table, 255 / spread)).T, np.float32)


RETRIEVED_SCALES, OWN_SCALES = scales(RETRIEVED), scales(OWN)
AT: Any = _Columns(*np.cumsum([0, *(each.columns for each in RETRIEVED.values())])[:-1].tolist())
"""The first column of each of `RETRIEVED`."""
_LIVE_SCALES = scales(LIVE | {"days_since": _DAYS_SINCE})
_TRENDS, _RETRIEVED, _OWN = len(HALF_LIVES), width(RETRIEVED), width(OWN)
WIDTH = -(-(_RETRIEVED + width(LIVE)) // 8) * 8
"""Filled up to whole vectors with a zero. `RETRIEVED` is copied in pairs of bytes, so its width is even."""
OWN_WIDTH = WIDTH + _OWN + 1


@leaf
def _byte(value: float, scale: Floats, column: int) -> np.uint8:
    """A positive float's bits, read as an integer, are its logarithm drawn in straight pieces."""
    low = scale[0, column]
    raised = np.float32(min(max(np.float32(value), np.float32(0)), scale[1, column]) + low)
    steps = np.float32(np.int32(raised.view(np.int32) - np.float32(low).view(np.int32))) * scale[2, column]
    return np.uint8(np.int32(steps + np.float32(0.5)))


@kernel
def to_bytes(table: Floats, scale: Floats) -> Bytes:
    encoded = np.empty(table.shape, np.uint8)
    for row in range(len(table)):
        for column in range(table.shape[1]):
            encoded[row, column] = _byte(table[row, column], scale, column)
    return encoded


class Inputs(NamedTuple):
    """What is kept with some users' candidates. A user's own items are the last of their candidates."""

    retrieved: Bytes
    factors: Floats
    """Fatigue, aversion and attributes, for each candidate."""
    newcomers: Mask
    latest: Doubles
    """The time of each user's latest event, or 0 if none has a time."""
    own_indptr: Offsets
    own: Bytes
    days_since: Floats
    """For each own item, up to `latest`."""

    @staticmethod
    def stack(parts: list["Inputs"]) -> "Inputs":
        joined = Inputs(*map(np.concatenate, zip(*parts, strict=True)))
        return joined._replace(
            own_indptr=offsets(np.concatenate([np.diff(part.own_indptr) for part in parts]))
        )

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self)


class Moment(NamedTuple):
    """Item i's share of each trend, with a mean of 1, is counts[i] * weights[0] + usual[i] * weights[1]."""

    counts: Floats
    usual: Floats
    weights: Floats
    pause: float
    """Seconds since the user's latest event."""


@inner
def inputs_at(kept: Inputs, items: Indices, start: int, user: int, moment: Moment) -> tuple[Bytes, Bytes]:
    """[candidates, `WIDTH`] and [own items, `OWN_WIDTH`], for a user whose candidates begin at `start`."""
    first, owned = kept.own_indptr[user], kept.own_indptr[user + 1] - kept.own_indptr[user]
    shared, own = np.empty((len(items), WIDTH), np.uint8), np.empty((owned, OWN_WIDTH), np.uint8)
    (counts, usual, weights, pause), retrieved, scale = (
        moment,
        kept.retrieved[start:].view(np.uint16),
        _LIVE_SCALES,
    )
    words = shared.view(np.uint16)
    paused = _byte(pause / DAY, scale, _TRENDS)
    for row in range(len(items)):
        item = np.uint32(items[row])
        words[row, WIDTH // 2 - 1] = 0
        for word in range(_RETRIEVED // 2):
            words[row, word] = retrieved[row, word]
        prior = usual[item] if item < len(usual) else np.float32(0)
        for speed in range(_TRENDS):
            count = counts[item, speed] if item < len(counts) else np.float32(0)
            share = count * weights[0, speed] + prior * weights[1, speed]
            shared[row, _RETRIEVED + speed] = _byte(share, scale, speed)
        shared[row, _RETRIEVED + _TRENDS] = paused
    for row in range(owned):
        for column in range(WIDTH):
            own[row, column] = shared[len(items) - owned + row, column]
        for column in range(_OWN):
            own[row, WIDTH + column] = kept.own[first + row, column]
        own[row, OWN_WIDTH - 1] = _byte(kept.days_since[first + row] + pause / DAY, scale, _TRENDS + 1)
    return shared, own


@kernel
def read_inputs(kept: Plain, items: Indices, start: int, user: int, moment: Plain) -> tuple[Bytes, Bytes]:
    return inputs_at(Inputs(*kept), items, start, user, Moment(*moment))
