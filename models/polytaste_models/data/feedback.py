"""From raw events to r(u, i): how much a user likes an item.

Training and serving both go through `digest`, so a live history means what it will mean after a retrain.
"""

from collections.abc import Sequence
from math import isnan
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Offsets, Rows, gather
from polytaste_models.data.events import ADDS, EVENT_TYPES, OWN_TYPE, RATES, REJECTS, SHOWS, Event
from polytaste_models.errors import ModelError
from polytaste_models.options import Options

TOP = 5.0
"""Ratings are rescaled so that the top of their scale is this."""

USUAL_SCALES = ((1, 5), (0.5, 5), (0, 5), (1, 10), (0, 10), (1, 100), (0, 100))
Scale = tuple[float, float]


class Signals(NamedTuple):
    """Events by user, then item, then arrival, with each type resolved to a role and an amount."""

    indptr: Offsets
    item: Indices
    role: NDArray[np.int8]
    amount: Floats
    time: Doubles

    def take(self, users: Indices) -> "Signals":
        indptr, source = gather(self.indptr, users)
        return Signals(indptr, self.item[source], self.role[source], self.amount[source], self.time[source])


class Preferences(NamedTuple):
    """One entry per item that a user has seen. A positive strength is a like."""

    strength: Rows
    rating: Floats
    time: Doubles

    @property
    def likes(self) -> Rows:
        return self.strength.where(self.strength.values > 0)


class History(NamedTuple):
    """What some users did, one row each."""

    seen: Rows
    likes: Rows
    fatigue: Rows
    """Items shown too often without a response, and the factor on their scores."""


def usual_scale(low: float, high: float) -> Scale:
    """The narrowest usual rating scale that holds these values."""
    if low < high <= 1 and low >= -1:
        return (-1.0 if low < 0 else 0.0, 1.0)
    fitting = (scale for scale in USUAL_SCALES if scale[0] <= low and high <= scale[1])
    bottom, top = next(fitting, (min(low, 0), max(high, 1)))
    return float(bottom), float(top)


class Feedback(Options):
    """What events mean."""

    weights: dict[str, float] = {}
    """Per event type, over those in `EVENT_TYPES`. Other types weigh 1; a negative weight counts against."""
    rating_scale: Scale | None = None
    low_is_dislike: bool = True
    half_life_days: float | None = Field(None, gt=0)
    """Likes halve in strength with each such span before the user's latest event."""
    patience: int = Field(2, ge=0)
    """How many impressions an item gets before it starts to make way."""
    fatigue: float = Field(0.6, gt=0, le=1)
    """The factor on an item's score for each further impression."""

    @model_validator(mode="after")
    def _ordered_scale(self) -> Self:
        if self.rating_scale and self.rating_scale[0] >= self.rating_scale[1]:
            raise ModelError("the bottom of rating_scale must be below its top")
        return self

    def meaning(self, kind: str) -> tuple[int, float]:
        """The role of an event type, and the factor on its value."""
        role, weight, undoes = EVENT_TYPES.get(kind, OWN_TYPE)
        if undoes:
            return role, -self.meaning(undoes)[1]
        return role, self.weights.get(kind, weight) if role == ADDS else weight

    def extend(self, signals: Signals, user: int | None, events: Sequence[tuple[int, Event]]) -> Signals:
        """One user's signals, followed by later events, each given with its item's position."""
        start, stop = (0, 0) if user is None else signals.indptr[user : user + 2].tolist()
        later = []
        for position, event in sorted(events, key=itemgetter(0)):
            role, weight = self.meaning(event.type)
            amount = weight if isnan(event.value) and role != RATES else weight * event.value
            later.append((position, role, min(max(amount, -1e30), 1e30), event.time))
        return _merge(signals, start, stop, np.array(later, np.float64).reshape(-1, 4))

    def digest(self, signals: Signals, width: int) -> tuple[History, Floats, Doubles]:
        """The users' histories, and the rating and latest time of each seen entry."""
        low, high = self.rating_scale or (1.0, TOP)
        half_life = (self.half_life_days or np.inf) * 86400
        return _digest(signals, width, low, high, self.low_is_dislike, half_life, self.patience, self.fatigue)


@kernel
def _merge(signals: Signals, start: int, stop: int, later: Doubles) -> Signals:
    """One row: entries `start` to `stop`, and the rows (item, role, amount, time) of `later`, by item."""
    size, indptr = stop - start + len(later), np.zeros(2, np.int64)
    item, role = np.empty(size, np.int32), np.empty(size, np.int8)
    amount, time = np.empty(size, np.float32), np.empty(size, np.float64)
    indptr[1], old, new = size, start, 0
    for slot in range(size):
        if new == len(later) or (old < stop and signals.item[old] <= later[new, 0]):
            item[slot], role[slot] = signals.item[old], signals.role[old]
            amount[slot], time[slot] = signals.amount[old], signals.time[old]
            old += 1
        else:
            item[slot], role[slot] = later[new, 0], later[new, 1]
            amount[slot], time[slot] = later[new, 2], later[new, 3]
            new += 1
    return Signals(indptr, item, role, amount, time)


@kernel
def _digest(
    signals: Signals,
    width: int,
    low: float,
    high: float,
    low_is_dislike: bool,
    half_life: float,
    patience: int,
    fatigue: float,
) -> tuple[History, Floats, Doubles]:
    """The latest rating or dislike decides; without one, r = log2(1 + the weighted sum of other events)."""
    users, size = len(signals.indptr) - 1, len(signals.item)
    indptr = np.zeros((3, users + 1), np.int64)
    items, values = np.empty((3, size), np.int32), np.empty((3, size), np.float32)
    ratings, times = np.empty(size, np.float32), np.empty(size, np.float64)
    origin = min(low, 0.0)
    seen = liked = tired = 0
    for user in range(users):
        entry, stop = signals.indptr[user], signals.indptr[user + 1]
        now = -np.inf
        for other in range(entry, stop):
            if signals.role[other] != SHOWS and signals.time[other] > now:
                now = signals.time[other]
        while entry < stop:
            item, first = signals.item[entry], entry
            total, shown, verdict, decided, latest = 0.0, 0, -1, -np.inf, -np.inf
            while entry < stop and signals.item[entry] == item:
                role, amount, time = signals.role[entry], signals.amount[entry], signals.time[entry]
                if time != time:
                    time = -np.inf
                if role == SHOWS:
                    shown += 1
                else:
                    latest = max(latest, time)
                    if role == ADDS:
                        total += amount
                    elif time >= decided:
                        verdict, decided = entry, time
                entry += 1
            if shown == entry - first:
                if shown > patience:
                    items[2, tired], values[2, tired] = item, max(fatigue ** float(shown - patience), 1e-6)
                    tired += 1
                continue
            rating = np.nan
            if verdict < 0:
                strength = 1.0 if total == 1 else np.log2(1 + total) if total > 0 else 0.0
            elif signals.role[verdict] == REJECTS:
                strength = -1.0
            else:
                given = signals.amount[verdict]
                given = min(max(given, low), high) if given == given else high
                rating = TOP * (given - origin) / (high - origin)
                strength = -1.0 if low_is_dislike and (given <= low + 1e-6 or given < 0) else max(rating, 0.1)
            if strength > 0:
                if half_life < np.inf and latest > -np.inf:
                    strength *= max(0.5 ** ((now - latest) / half_life), 1e-3)
                items[1, liked], values[1, liked] = item, strength
                liked += 1
            items[0, seen], values[0, seen] = item, strength
            ratings[seen], times[seen] = rating, latest if latest > -np.inf else np.nan
            seen += 1
        indptr[0, user + 1], indptr[1, user + 1], indptr[2, user + 1] = seen, liked, tired
    history = History(
        Rows(indptr[0], items[0][:seen], values[0][:seen], width),
        Rows(indptr[1], items[1][:liked], values[1][:liked], width),
        Rows(indptr[2], items[2][:tired], values[2][:tired], width),
    )
    return history, ratings[:seen], times[:seen]
