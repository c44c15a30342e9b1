"""From raw events to r(u, i): how much a user likes an item.

Training and serving both go through `Meaning`, so a live history means what it will mean after a retrain.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import Plain, kernel, leaf
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Rows
from polytaste_models.data.events import ADDS, EVENT_TYPES, RATES, REJECTS, SHOWS, Event
from polytaste_models.data.feedback import TOP, Feedback
from polytaste_models.data.histories import EVENT, LARGEST_VALUE, EventLog, distinct_items

OTHER_TYPE = ""
"""Stands for every type that is new since training and has no meaning of its own. No real one is empty."""

_DISLIKE = -1.0
_WEAKEST_LIKE = 0.1
"""A rating of 0 that is no dislike must still be a positive strength."""
_MOST_FADING = 1e-3
"""However old a like is, it keeps this share, so that a history of old likes still says something."""
_ROUNDING = 1e-6
"""A rating is kept in 32 bits and the bottom of its scale in 64."""
_DAY = 86_400


class Preferences(NamedTuple):
    """One entry per item that a user has seen, ascending. A positive strength is a like."""

    strength: Rows
    rating: Floats
    time: Doubles

    @property
    def likes(self) -> Rows:
        return self.strength.where(self.strength.values > 0)


class History(NamedTuple):
    """What some users did, one row each."""

    events: EventLog
    seen: Rows
    likes: Rows
    ignored: Rows
    """Items that were only ever shown, and how many times."""


@dataclass(frozen=True, eq=False)
class Meaning:
    feedback: Feedback
    """With its rating scale settled."""
    type_names: Sequence[str]
    """What the type numbers of the trained events stand for."""

    def encode(self, events: Iterable[Event], positions: Indices) -> NDArray[np.void]:
        """Events, with their items at these positions, as `EVENT` records."""
        number, other = self._numbers.get, self._numbers[OTHER_TYPE]
        records = [
            (position, number(kind, other), min(max(value, -LARGEST_VALUE), LARGEST_VALUE), time)
            for position, (_, kind, value, time) in zip(positions.tolist(), events, strict=True)
        ]
        return np.array(records, EVENT)

    def history(self, log: EventLog, items: int) -> History:
        return History(log, *self._digest(log, items)[:3])

    def preferences(self, log: EventLog, items: int) -> Preferences:
        seen, _, _, rating, time = self._digest(log, items)
        return Preferences(seen, rating, time)

    def roles(self, types: NDArray[Any]) -> NDArray[np.int8]:
        return self._table[:, 0].astype(np.int8).take(types)

    def speak_for(self, types: NDArray[Any], values: NDArray[Any]) -> NDArray[np.bool_]:
        """Which of these events count towards their item's popularity."""
        roles, unvalued = self.roles(types), np.isnan(values)
        adds = np.where(unvalued, 1, np.sign(values)) * np.sign(self._table[:, 1])[types] > 0
        bottom = np.float32(self.feedback.scale[0] if self.feedback.low_is_dislike else -np.inf)
        speak: NDArray[np.bool_] = ((roles == ADDS) & adds) | (
            (roles == RATES) & (unvalued | (values > bottom))
        )
        return speak

    def _digest(self, log: EventLog, items: int) -> tuple[Rows, Rows, Rows, Floats, Doubles]:
        feedback = self.feedback
        half_life = (feedback.half_life_days or np.inf) * _DAY
        seen, likes, ignored, ratings, times = _digest(
            log[:], self._table, items, *feedback.scale, feedback.low_is_dislike, half_life
        )
        return Rows(*seen), Rows(*likes), Rows(*ignored), ratings, times

    @cached_property
    def _numbers(self) -> dict[str, int]:
        names = dict.fromkeys([*self.type_names, *EVENT_TYPES, *self.feedback.weights, OTHER_TYPE])
        return {name: number for number, name in enumerate(names)}

    @cached_property
    def _table(self) -> Floats:
        """[types, 2]: each one's role and weight."""
        return np.array([self.feedback.role_and_weight(name) for name in self._numbers], np.float32)


@leaf
def _interest(total: float) -> float:
    """r = log2(1 + the weighted sum of the events), where nothing rates or rejects the item."""
    return 1.0 if total == 1 else np.log2(1 + total) if total > 0 else 0.0


@leaf
def _rated(given: float, low: float, high: float, low_is_dislike: bool) -> tuple[float, float]:
    """The strength of a rating, and the rating on a scale topped at 5."""
    given, origin = min(max(given, low), high) if given == given else high, min(low, 0.0)
    rating = TOP * (given - origin) / (high - origin)
    disliked = low_is_dislike and (given <= low + _ROUNDING or given < 0)
    return _DISLIKE if disliked else max(rating, _WEAKEST_LIKE), rating


@kernel
def _digest(
    events: Plain, table: Floats, width: int, low: float, high: float, low_is_dislike: bool, half_life: float
) -> tuple[Plain, Plain, Plain, Floats, Doubles]:
    """Seen, liked and ignored items, and each seen one's rating and latest time. The last verdict decides."""
    log = EventLog(*events)
    users, size, longest = len(log.indptr) - 1, 0, 0
    for user in range(users):
        distinct = min(log.indptr[user + 1] - log.indptr[user], width)
        size, longest = size + distinct, max(longest, distinct)
    indptr = np.zeros((3, users + 1), np.int64)
    items, values = np.empty((3, size), np.int32), np.empty((3, size), np.float32)
    ratings, times = np.empty(size, np.float32), np.empty(size, np.float64)
    slots, found = np.empty(width, np.int32), np.empty(longest, np.int32)
    totals, shown = np.empty(longest, np.float64), np.empty(longest, np.int64)
    verdicts, latest = np.empty(longest, np.int64), np.empty(longest, np.int64)
    seen = liked = ignored = 0
    for user in range(users):
        count, now = distinct_items(log.item[log.indptr[user] : log.indptr[user + 1]], slots, found), np.nan
        for slot in range(count):
            totals[slot], shown[slot], verdicts[slot], latest[slot] = 0, 0, -1, -1
        for event in range(log.indptr[user], log.indptr[user + 1]):
            slot, role, value = slots[log.item[event]], table[log.type[event], 0], log.value[event]
            if role == SHOWS:
                shown[slot] += 1
                continue
            latest[slot], now = event, log.time[event]
            if role == ADDS:
                totals[slot] += table[log.type[event], 1] * (np.float64(value) if value == value else 1.0)
            else:
                verdicts[slot] = event
        for slot in range(count):
            if latest[slot] < 0:
                items[2, ignored], values[2, ignored] = found[slot], shown[slot]
                ignored += 1
                continue
            rating, time = np.nan, log.time[latest[slot]]
            if verdicts[slot] < 0:
                strength = _interest(totals[slot])
            elif table[log.type[verdicts[slot]], 0] == REJECTS:
                strength = _DISLIKE
            else:
                strength, rating = _rated(np.float64(log.value[verdicts[slot]]), low, high, low_is_dislike)
            if strength > 0:
                if half_life < np.inf and time == time:
                    strength *= max(0.5 ** ((now - time) / half_life), _MOST_FADING)
                items[1, liked], values[1, liked] = found[slot], strength
                liked += 1
            items[0, seen], values[0, seen], ratings[seen], times[seen] = found[slot], strength, rating, time
            seen += 1
        indptr[0, user + 1], indptr[1, user + 1], indptr[2, user + 1] = seen, liked, ignored
    return (
        (indptr[0], items[0][:seen], values[0][:seen], width),
        (indptr[1], items[1][:liked], values[1][:liked], width),
        (indptr[2], items[2][:ignored], values[2][:ignored], width),
        ratings[:seen],
        times[:seen],
    )
