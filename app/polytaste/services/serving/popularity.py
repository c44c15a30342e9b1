"""Popular and trending items: a version's own events and the live ones, counted together."""

import threading
import time
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytaste.services.serving.tail import GONE, Tail
from polytaste_models import Pipeline, Profile
from polytaste_models.arrays.rows import Offsets
from polytaste_models.data.histories import Histories
from polytaste_models.data.meaning import Meaning

_WINDOWS = 16
"""A site uses a handful of windows."""
_STEP = 0.01
"""A window's start moves in steps of this share of its length, so that trained events are seldom read."""


@dataclass
class _Tally:
    trained: Offsets
    total: Offsets
    counted: int = 0
    """How much of the tail is in `total`."""
    erasures: int = 0


class Popularity:
    def __init__(self, meaning: Meaning, histories: Histories, tail: Tail) -> None:
        self._meaning = meaning
        self._tail = tail
        self._lock = threading.Lock()
        self._tally = lru_cache(_WINDOWS)(partial(_trained_tally, meaning, histories))

    def profile(self, pipeline: Pipeline, window: int | None) -> Profile:
        since = None if window is None else (time.time() - window) // (window * _STEP) * (window * _STEP)
        with self._lock:
            tally = self._tally(since)
            erasures, events = self._tail.erasures, self._tail.events
            if tally.erasures != erasures:
                tally.total, tally.counted, tally.erasures = tally.trained, 0, erasures
            if tally.counted < len(events):
                new = events[tally.counted :].copy()
                new = new[new["item"] != GONE]
                columns = new["item"], new["type"], new["value"], new["time"]
                total = _counts(self._meaning, since, len(tally.total), *columns)
                total[: len(tally.total)] += tally.total
                tally.total, tally.counted = total, len(events)
            counts = tally.total
        return pipeline.popular(counts[: len(pipeline.catalogue)])


def _trained_tally(meaning: Meaning, histories: Histories, since: float | None) -> _Tally:
    counts = _counts(meaning, since, 0, histories.item, histories.type, histories.value, histories.time)
    return _Tally(counts, counts)


def _counts(meaning: Meaning, since: float | None, least_items: int, *columns: NDArray[Any]) -> Offsets:
    """Per item, the events that speak for it. Without a window, those of unknown time count too."""
    items, types, values, times = columns
    if since is not None:
        recent = np.flatnonzero(times >= since)
        items, types, values = items[recent], types[recent], values[recent]
    return np.bincount(items[meaning.speak_for(types, values)], minlength=least_items)
