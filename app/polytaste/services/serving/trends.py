"""A model's trends, with the live events counted in."""

import threading
import time
from math import inf
from typing import NamedTuple

import numpy as np

from polytaste.services.serving.tail import Tail
from polytaste_models import Pipeline
from polytaste_models.data.meaning import CLOCK_SKEW
from polytaste_models.data.trends import Likes, Repeats, Trends

_QUICK_EVENTS = 5_000
"""Counting so many takes under a millisecond."""


class _Count(NamedTuple):
    trends: Trends
    tail: tuple[int, int]
    """The `Tail.state` that it includes."""
    ahead: float
    """The time of the earliest like that it leaves out, as being later than it was counted for."""
    repeats: Repeats

    def holds(self, until: float) -> bool:
        return self.trends.time <= until < self.ahead


class LiveTrends:
    """It holds for one meaning and one set of trained histories. Counts are brought up to date when read."""

    def __init__(self, pipeline: Pipeline, tail: Tail) -> None:
        self._supply, self._tail = pipeline.supply, tail
        # Requests about the present and about other moments do not undo each other's counts.
        self._counts: dict[bool, _Count] = {}
        self._locks = {True: threading.Lock(), False: threading.Lock()}

    def at_once(self, at: float | None) -> Trends | None:
        """The trends, unless that needs more than a moment's counting or waiting."""
        count, until, (size, erasures) = self._counts.get(at is None), _until(at), self._tail.state
        if count is None or count.tail[1] != erasures or not count.holds(until):
            return None
        if count.tail[0] == size:
            return count.trends
        lock = self._locks[at is None]
        if size - count.tail[0] > _QUICK_EVENTS or not lock.acquire(blocking=False):
            return None
        try:
            return self._updated(at)
        finally:
            lock.release()

    def count(self, at: float | None) -> Trends:
        """The trends up to `at`. This may read every event."""
        with self._locks[at is None]:
            return self._updated(at)

    def _updated(self, at: float | None) -> Trends:
        count, until, (size, erasures) = self._counts.get(at is None), _until(at), self._tail.state
        if count is None or count.tail[1] != erasures or not count.holds(until):
            count = self._trained(until, erasures)
        new, owners = self._tail.events[count.tail[0] : size], self._tail.owners[count.tail[0] : size]
        columns = new["item"], new["type"], new["value"], new["time"]
        likes = count.repeats.first_likes(owners, *columns, self._supply.model.meaning)
        past = likes.times <= until
        trends, ahead = count.trends.added(likes.where(past)), likes.times[~past].min(initial=count.ahead)
        self._counts[at is None] = _Count(trends, (size, erasures), float(ahead), count.repeats)
        return trends

    def _trained(self, until: float, erasures: int) -> _Count:
        """Of the trained events, without those of erased users."""
        supply = self._supply
        trends, whole = supply.trends(until), supply.model.trends
        assert trends is not None and whole is not None
        erased = Likes.of(
            supply.histories.take(np.array(self._tail.erased_trained, np.int32)), supply.model.meaning
        )
        ahead = inf if trends is whole else float(np.nextafter(until, inf))
        return _Count(
            trends.added(erased.where(erased.times <= trends.time), -1), (0, erasures), ahead, Repeats()
        )


def _until(at: float | None) -> float:
    return time.time() + CLOCK_SKEW if at is None else at
