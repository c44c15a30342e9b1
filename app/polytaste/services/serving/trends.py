"""A model's trends, with the live events counted in."""

import threading
import time
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste.services.serving.tail import Tail
from polytaste_models import Pipeline
from polytaste_models.arrays.rows import Indices
from polytaste_models.data.meaning import CLOCK_SKEW
from polytaste_models.data.trends import Likes, Repeats, Trends

_QUICK_EVENTS = 5_000
"""Counting so many takes under a millisecond."""


class _Count(NamedTuple):
    trends: Trends
    tail: tuple[int, int, int]
    """The `Tail.state` that it includes."""
    ahead: float
    """The time of the earliest like that it leaves out, as being later than it was counted for."""
    repeats: Repeats
    trained_until: float
    """The time of the latest trained like that it includes."""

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
        count, until, (size, *removals) = self._counts.get(at is None), _until(at), self._tail.state
        if count is None or list(count.tail[1:]) != removals or not count.holds(until):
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
        count, until, state = self._counts.get(at is None), _until(at), self._tail.state
        size, erasures, retired = state
        if count is None or count.tail[1] != erasures or not count.holds(until):
            count = self._trained(until, erasures)
        likes = self._live_likes(count.repeats, slice(count.tail[0], size))
        past = likes.times <= until
        trends, ahead = count.trends.added(likes.where(past)), likes.times[~past].min(initial=count.ahead)
        if users := self._tail.retired[count.tail[2] : retired]:
            trained, likes = (
                self._tail.trained_users[users],
                self._live_likes(Repeats(), self._tail.numbers_of(users)),
            )
            trends = trends.added(likes.where(likes.times <= until), -1)
            trends = trends.added(self._trained_likes(trained[trained >= 0], count.trained_until), -1)
        self._counts[at is None] = count._replace(trends=trends, tail=state, ahead=float(ahead))
        return trends

    def _live_likes(self, repeats: Repeats, numbers: slice | NDArray[np.uintc]) -> Likes:
        events, owners = self._tail.events[numbers], self._tail.owners[numbers]
        columns = events["item"], events["type"], events["value"], events["time"]
        return repeats.first_likes(owners, *columns, self._supply.model.meaning)

    def _trained_likes(self, users: Indices, until: float) -> Likes:
        likes = Likes.of(self._supply.histories.take(users), self._supply.model.meaning)
        return likes.where(likes.times <= until)

    def _trained(self, until: float, erasures: int) -> _Count:
        """Of the trained events, without those of erased users."""
        supply = self._supply
        trends, whole = supply.trends(until), supply.model.trends
        assert trends is not None and whole is not None
        erased = self._trained_likes(np.array(self._tail.erased_trained, np.int32), trends.time)
        ahead = inf if trends is whole else float(np.nextafter(until, inf))
        return _Count(trends.added(erased, -1), (0, erasures, 0), ahead, Repeats(), trends.time)


def _until(at: float | None) -> float:
    return time.time() + CLOCK_SKEW if at is None else at
