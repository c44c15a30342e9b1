"""The one ranking of popular items: by how many people like each, with trained and live events together."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste.services.serving.tail import GONE, Tail
from polytaste_models import Pipeline, Profile
from polytaste_models.arrays.rows import Indices, Mask, Offsets
from polytaste_models.data.histories import EventLog
from polytaste_models.data.meaning import CLOCK_SKEW
from polytaste_models.data.trends import Trends

_WINDOWS = 16
"""A site uses a handful of windows."""
_STEP = 0.01
"""A window's start moves in steps of this share of its length, so that trained events are seldom read."""
_CLOCK_STEP = 60
"""Likewise for the present, in seconds: each event dated ahead that it passes takes a new count."""
_USERS_AT_ONCE, _EVENTS_AT_ONCE = 10_000, 1_000_000
"""These bound the memory of a count."""


class Popular(NamedTuple):
    profile: Profile
    fans: Offsets
    """Of all time."""
    empty_window: bool = False
    """Nobody liked anything in the window, so the ranking is that of all time."""


class _Gap(NamedTuple):
    """From the last event that was counted to the first that was not. A count holds for any moment in it."""

    start: float = -inf
    stop: float = inf

    def holds(self, moment: float) -> bool:
        return self.start <= moment < self.stop

    def narrowed(self, times: NDArray[Any], until: float) -> "_Gap":
        past, ahead = times[times <= until], times[times > until]
        return _Gap(
            max(self.start, float(past.max())) if len(past) else self.start,
            min(self.stop, float(ahead.min())) if len(ahead) else self.stop,
        )


class _Count(NamedTuple):
    fans: Offsets
    gap: _Gap
    tail: tuple[int, int, int] = (0, 0, 0)
    """The `Tail.state` that it includes."""


@dataclass
class _Tally:
    """The latest counts for one start of a window."""

    trained: _Count | None = None
    total: _Count | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Popularity:
    """It holds for one meaning and one set of trained histories."""

    def __init__(self, pipeline: Pipeline, tail: Tail) -> None:
        self._meaning, self._histories, self._tail = pipeline.model.meaning, pipeline.histories, tail
        self._trained_items = len(pipeline.catalogue.trained.popularity)
        # Requests about the present and about other moments do not undo each other's counts.
        self._ever = {True: _Tally(), False: _Tally()}
        self._lately = lru_cache(_WINDOWS)(lambda since: _Tally())
        self._last_gap: _Gap | None = None
        self._ready: dict[bool, tuple[_Count, int, Popular]] = {}
        self._now: tuple[Popular, Trends, float, Profile] | None = None

    def at_once(self, pipeline: Pipeline, at: float | None) -> Popular | None:
        """The ranking of all time, if it needs no counting."""
        if ready := self._ready.get(at is None):
            count, items, popular = ready
            if (
                count.tail == self._tail.state
                and count.gap.holds(_until(at))
                and items <= len(pipeline.catalogue)
            ):
                return popular
        return None

    def count(self, pipeline: Pipeline, window: int | None, at: float | None) -> Popular:
        """The ranking of the `window` seconds before `at`, or of all time. This may read every event."""
        if window is None and (ready := self.at_once(pipeline, at)):
            return ready
        items, until = len(pipeline.catalogue), _until(at)
        ever = self._updated(self._ever[at is None], None, until)
        if window is None:
            popular = Popular(pipeline.popular(ever.fans[:items]), ever.fans[:items])
            if len(ever.fans) <= items:
                self._ready[at is None] = ever, items, popular
            return popular
        since = ((time.time() if at is None else at) - window) // (window * _STEP) * (window * _STEP)
        lately = self._updated(self._lately(since), since, until).fans[:items]
        listable = ~pipeline.catalogue.hidden.values[: len(lately)]
        return Popular(
            pipeline.popular(lately, ever.fans[:items]), ever.fans[:items], not lately[listable].any()
        )

    def now(self, pipeline: Pipeline, ever: Popular, trends: Trends, at: float | None) -> Profile:
        """The ranking of all time, with what is trending at this moment raised."""
        moment, last = time.time() if at is None else at, self._now
        if last is None or last[0] is not ever or last[1] is not trends or last[2] != trends.waited(moment):
            last = self._now = (
                ever,
                trends,
                trends.waited(moment),
                pipeline.popular(trends.raised(ever.fans, moment)),
            )
        return last[3]

    def _updated(self, tally: _Tally, since: float | None, until: float) -> _Count:
        with tally.lock:
            if tally.trained is None or not tally.trained.gap.holds(until):
                users = np.arange(len(self._histories.user_ids), dtype=np.int32)
                tally.trained = _Count(self._trained_fans(users, since, until), self._trained_gap(until))
            (size, erasures, retired), count = self._tail.state, tally.total
            if count is None or count.tail[1] != erasures or not count.gap.holds(until):
                erased = self._trained_fans(np.array(self._tail.erased_trained, np.int32), since, until)
                count = _Count(tally.trained.fans - erased, tally.trained.gap)
            start = count.tail[0]
            fans = self._with_tail(count.fans, start, size, since, until) if start < size else count.fans
            for block in _blocks(np.sort(np.array(self._tail.retired[count.tail[2] : retired], np.int32))):
                fans = fans - self._meaning.fans(self._whole_log(block, size), len(fans), since, until)
            gap = count.gap.narrowed(self._tail.events["time"][start:size], until)
            tally.total = _Count(fans, gap, (size, erasures, retired))
            return tally.total

    def _trained_gap(self, until: float) -> _Gap:
        if (gap := self._last_gap) is None or not gap.holds(until):
            times, gap = self._histories.time, _Gap()
            for start in range(0, len(times), _EVENTS_AT_ONCE):
                gap = gap.narrowed(times[start : start + _EVENTS_AT_ONCE], until)
            self._last_gap = gap
        return gap

    def _trained_fans(self, users: Indices, since: float | None, until: float) -> Offsets:
        fans = np.zeros(self._trained_items, np.int64)
        for block in _blocks(users if since is None else users[self._active(users, since)]):
            fans += self._meaning.fans(self._histories.take(block), len(fans), since, until)
        return fans

    def _active(self, users: Indices, since: float) -> Mask:
        """Whether each of these trained users, if not -1, has a trained event from `since` on."""
        indptr = self._histories.indptr
        last = indptr[users + 1] - 1
        active: Mask = (users >= 0) & (last >= indptr[users]) & (self._histories.time[last] >= since)
        return active

    def _with_tail(self, fans: Offsets, start: int, stop: int, since: float | None, until: float) -> Offsets:
        """Judge anew each (user, item) pair that these events of the tail are about."""
        new, owners = self._tail.events[start:stop].copy(), self._tail.owners[start:stop]
        counted = new["item"] != GONE
        if since is not None and not start:
            # A window's first count would otherwise judge every pair since the training.
            active = self._active(self._tail.trained_users, since)
            active[owners[new["time"] >= since]] = True
            counted &= active[owners]
        pairs = np.unique(_keys(owners[counted], new["item"][counted]))
        fans = np.pad(fans, (0, max(int(new["item"].max()) + 1 - len(fans), 0)))
        for block in _blocks(np.unique(pairs >> 32).astype(np.int32)):
            before, after = (
                self._meaning.fans(log, len(fans), since, until)
                for log in self._logs(block, pairs, start, stop)
            )
            fans += after - before
        return fans

    def _logs(self, users: Indices, pairs: Offsets, start: int, stop: int) -> tuple[EventLog, EventLog]:
        """The events of these pairs: without the tail from `start` on, and without it from `stop` on."""
        rows, columns, numbers = self._events(users, stop)
        keys = _keys(users[rows], columns[0])
        after = pairs.take(pairs.searchsorted(keys), mode="clip") == keys
        earlier, later = (
            EventLog.of(len(users), rows[kept], *(column[kept] for column in columns))
            for kept in (after & (numbers < start), after)
        )
        return earlier, later

    def _whole_log(self, users: Indices, stop: int) -> EventLog:
        rows, columns, _ = self._events(users, stop)
        return EventLog.of(len(users), rows, *columns)

    def _events(self, users: Indices, stop: int) -> tuple[Offsets, list[NDArray[Any]], Offsets]:
        """These users' events before `stop`: their owners, fields, and places in the tail or -1."""
        tail, trained = self._tail, self._tail.trained_users[users]
        base, numbers = self._histories.take(trained[trained >= 0]), tail.numbers_of(users.tolist())
        numbers = numbers[numbers < stop]
        live = tail.events[numbers]
        rows = np.concatenate(
            (np.flatnonzero(trained >= 0)[base.owners], users.searchsorted(tail.owners[numbers]))
        )
        columns = [np.concatenate((getattr(base, name), live[name])) for name in EventLog._fields[1:]]
        kept, places = columns[0] != GONE, np.concatenate((np.full(len(base.item), -1), numbers))
        return rows[kept], [column[kept] for column in columns], places[kept]


def _until(at: float | None) -> float:
    return (time.time() + CLOCK_SKEW) // _CLOCK_STEP * _CLOCK_STEP if at is None else at


def _blocks(users: Indices) -> Iterator[Indices]:
    return (users[first : first + _USERS_AT_ONCE] for first in range(0, len(users), _USERS_AT_ONCE))


def _keys(users: Indices, items: Indices) -> Offsets:
    return (users.astype(np.int64) << 32) + items
