"""What people are taking now: each item's likes, fading at four speeds."""

from dataclasses import dataclass, field
from math import floor, log2
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Mask, Offsets
from polytaste_models.data.events import UNDOES
from polytaste_models.data.histories import EventLog
from polytaste_models.data.meaning import DAY, Meaning

HALF_LIVES = np.array([0.25, 1, 7, 30]) * DAY
"""From what is in the news to what is in season."""
_SPEEDS = len(HALF_LIVES)
_FORGOTTEN = np.float32(1e-9)
"""Far smaller numbers would be slow to multiply."""
_PER_WEEK: Floats = np.array([0, 4 / 3, 1 / 3, 1 / 12], np.float32)
"""Brings the last three counts to about a week's, and averages them. The first is too unsteady to list by."""
_PEOPLE_TO_LEAD = 10
"""So many people a week make an item as popular now as the most liked one of all time."""
_NEVER = -1e18
_SHORTEST_SPAN = 900
"""Under a quarter of an hour, no time counts as having passed."""
_SLOT_BITS = 18
"""`Repeats` remembers a quarter of a million likes, in 2 MB."""


def coarse(seconds: float) -> float:
    """A span rounded down to one of two steps for each doubling, so that lists hold still between events."""
    if seconds < _SHORTEST_SPAN:
        return 0.0
    return float(_SHORTEST_SPAN * 2 ** (floor(2 * log2(seconds / _SHORTEST_SPAN)) / 2))


class Likes(NamedTuple):
    """The likes that count towards trends, and the returns that count against them."""

    items: Indices
    times: Doubles
    signs: Floats

    @staticmethod
    def of(log: EventLog, meaning: Meaning) -> "Likes":
        return Repeats().first_likes(log.owners, *log[1:], meaning)

    def where(self, keep: Mask | Offsets | slice) -> "Likes":
        return Likes(self.items[keep], self.times[keep], self.signs[keep])


class Repeats:
    """Counts a person once a day for an item. It forgets at random, so its memory is fixed."""

    def __init__(self) -> None:
        self._keys = np.full(1 << _SLOT_BITS, -1, np.int64)

    def first_likes(
        self,
        users: Indices,
        items: Indices,
        types: NDArray[np.int16],
        values: Floats,
        times: Doubles,
        meaning: Meaning,
    ) -> Likes:
        items, times = np.ascontiguousarray(items), np.ascontiguousarray(times)
        signs = np.subtract(meaning.liking(types, values), meaning.roles(types) == UNDOES, dtype=np.float32)
        return Likes(items, times, signs).where(_firsts(self._keys, users, items, signs, times))


@kernel
def _firsts(keys: Offsets, users: Indices, items: Indices, signs: Floats, times: Doubles) -> Mask:
    first, odd = np.zeros(len(items), np.bool_), np.int64(0x5851F42D4C957F2D)
    for event in range(len(items)):
        if signs[event] and items[event] >= 0 and times[event] == times[event]:
            pair = (np.int64(users[event]) << 32) + items[event]
            key = (pair * odd + np.int64(signs[event] * (times[event] // DAY))) * odd
            slot = (key >> (64 - _SLOT_BITS)) & (len(keys) - 1)
            first[event], keys[slot] = keys[slot] != key, key
    return first


@dataclass(frozen=True, eq=False)
class Trends:
    counts: Floats
    """[items, `HALF_LIVES`], as of `time`. Items beyond these have no likes."""
    time: float
    """That of the latest like."""
    derived: dict[object, Any] = field(default_factory=dict, init=False)
    """What each reader has worked out from these counts, for as long as they are in use."""

    @staticmethod
    def of(likes: Likes, until: float) -> "Trends":
        nothing = Trends(np.zeros((0, len(HALF_LIVES)), np.float32), _NEVER)
        return nothing.added(likes.where(likes.times <= until))

    def added(self, likes: Likes, weight: float = 1.0) -> "Trends":
        """With these likes, in any order. A weight of -1 takes them back."""
        if not len(likes.items):
            return self
        return Trends(
            *_added(self.counts, self.time, likes.items, likes.times, likes.signs * np.float32(weight))
        )

    def waited(self, moment: float) -> float:
        return coarse(moment - self.time) if len(self.counts) else 0.0

    def people(self, item: int) -> float:
        """How many have liked it lately, at the slowest speed."""
        return self.counts.item(item, -1) if item < len(self.counts) else 0.0

    def raised(self, fans: Offsets, moment: float) -> Floats:
        """What is popular now: each item's fans of all time, and more for those who liked it lately."""
        scores, size = fans.astype(np.float32), min(len(fans), len(self.counts))
        # An item that one person likes every day has no more recent fans than fans.
        lately = np.minimum(
            _weighted(self.counts[:size], np.multiply(self._fading(moment), _PER_WEEK)), scores[:size]
        )
        scores[:size] += lately * max(1.0, scores.max(initial=0) / _PEOPLE_TO_LEAD)
        return scores

    def weights(self, usual: Floats, moment: float) -> Floats:
        """[2, speeds]: the factors on an item's counts and on its `usual` likes that add up to its share.

        The mean share is 1. As the counts fade, the usual likes take over, so old data still has a trend.
        """
        fading, totals = self._fading(moment), _totals(self.counts)
        scale = len(usual) / (fading * totals + usual.sum())
        return np.array([fading * scale, scale], np.float32)

    def heat(self, usual: Floats) -> Floats:
        """The sum of each item's shares at the speeds that are steady enough to list by."""
        live, prior = self.weights(usual, self.time) * (_PER_WEEK > 0)
        heat = np.zeros(max(len(usual), len(self.counts)), np.float32)
        heat[: len(usual)] = usual * prior.sum()
        heat[: len(self.counts)] += _weighted(self.counts, live)
        return heat

    def _fading(self, moment: float) -> Floats:
        return np.asarray(0.5 ** (self.waited(moment) / HALF_LIVES), np.float32)


@kernel
def _added(old: Floats, then: float, items: Indices, times: Doubles, signs: Floats) -> tuple[Floats, float]:
    now, size = max(then, times.max()), max(len(old), items.max() + 1)
    counts, left = (
        np.zeros((size, _SPEEDS), np.float32),
        (0.5 ** ((now - then) / HALF_LIVES)).astype(np.float32),
    )
    # Each item's new likes are added up in 64 bits, since there may be millions.
    sums = np.empty((size, _SPEEDS), np.float64)
    for item in items:
        sums[item] = 0
    for like in range(len(items)):
        for speed in range(_SPEEDS):
            sums[items[like], speed] += signs[like] * np.exp2((times[like] - now) / HALF_LIVES[speed])
    for item in range(len(old)):
        for speed in range(_SPEEDS):
            counts[item, speed] = old[item, speed] * left[speed] if old[item, speed] > _FORGOTTEN else 0
    for item in items:
        for speed in range(_SPEEDS):
            total = counts[item, speed] + sums[item, speed]
            counts[item, speed], sums[item, speed] = total if total > _FORGOTTEN else 0, 0
    return counts, now


@kernel
def _totals(counts: Floats) -> Doubles:
    """This and `_weighted` are too small for BLAS, whose threads would take longer to wake."""
    totals = np.zeros(_SPEEDS)
    for speed in range(_SPEEDS):
        total = 0.0
        for item in range(len(counts)):
            total += counts[item, speed]
        totals[speed] = total
    return totals


@kernel
def _weighted(counts: Floats, weights: Floats) -> Floats:
    sums = np.zeros(len(counts), np.float32)
    for item in range(len(counts)):
        for speed in range(_SPEEDS):
            sums[item] += counts[item, speed] * weights[speed]
    return sums
