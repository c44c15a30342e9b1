"""Popular and trending items: a version's own events and the live ones, counted together."""

import threading
import time
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytaste.services.serving.overlay import GONE, Overlay
from polytaste_models import Dataset, Pipeline, Profile
from polytaste_models.arrays.rows import Floats
from polytaste_models.data.dataset import EventLog
from polytaste_models.data.feedback import Signals

_WINDOWS = 16
# A window's start moves in steps of this share of its length, so that the trained events are seldom scanned.
_STEP = 0.01


@dataclass
class _Tally:
    trained: Floats
    total: Floats
    rows: int = 0
    removals: int = 0


class Popularity:
    def __init__(self, pipeline: Pipeline, overlay: Overlay) -> None:
        self._overlay = overlay
        self._lock = threading.Lock()
        self._tally = lru_cache(_WINDOWS)(partial(_trained_tally, pipeline))

    def profile(self, pipeline: Pipeline, window: int | None) -> Profile:
        since = None if window is None else (time.time() - window) // (window * _STEP) * (window * _STEP)
        with self._lock:
            tally = self._tally(since)
            removals, rows = self._overlay.removals, self._overlay.rows
            if tally.removals != removals:
                tally.total, tally.rows, tally.removals = tally.trained, 0, removals
            if tally.rows < len(rows):
                total = _activity(pipeline, self._signals(pipeline, rows[tally.rows :]), since)
                total = np.pad(total, (0, max(len(tally.total) - len(total), 0)))
                total[: len(tally.total)] += tally.total
                tally.total, tally.rows = total, len(rows)
            counts = tally.total
        return pipeline.popular(counts[: len(pipeline.catalogue.ids)])

    def _signals(self, pipeline: Pipeline, rows: NDArray[Any]) -> Signals:
        kept = rows.copy()
        kept = kept[kept["item"] != GONE]
        log = EventLog(np.array([0, len(kept)]), kept["item"], kept["type"], kept["value"], kept["time"])
        return Dataset((), (), list(self._overlay.type_names), log).signals(pipeline.feedback)


def _trained_tally(pipeline: Pipeline, since: float | None) -> _Tally:
    counts = _activity(pipeline, pipeline.signals, since)
    return _Tally(counts, counts)


def _activity(pipeline: Pipeline, signals: Signals, since: float | None) -> Floats:
    """Counts by the pipeline's own rule. Without a window, events of unknown time count too."""
    if since is None:
        signals, since = signals._replace(time=np.broadcast_to(0.0, len(signals.time))), 0.0
    return replace(pipeline, signals=signals).activity(since)
