"""Co-occurrence: how much two items go together in the same runs of events, such as histories or baskets.

Two entries of a run count `weight / (span + _SPAN_OFFSET)`. Their span is the number of entries from the
start of the earlier one's moment to the end of the later one's. So neighbours in time count most, and the
items of a large basket, or of a long history without times, count little for each other.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polytaste_models.arrays.jit import kernel, leaf
from polytaste_models.arrays.rows import Floats, Indices, Mask, Offsets, Rows, offsets, transpose
from polytaste_models.arrays.runner import Runner
from polytaste_models.arrays.top_k import best_of

_SPAN_OFFSET = 4
"""Without it, one pair of neighbours would outweigh many people who liked both items a little apart."""
_REACH = 100
"""An entry meets only so many others on either side, so that a run costs no more than its length."""
_MOST_OCCURRENCES = 5_000
"""Of an item that occurs more often, an even sample tells as much."""
_FEWEST_PAIRS, _PAIRS_PER_OCCURRENCE = 12, 4
"""The further pairs of a rare item are mostly chance, and would be most of the table."""
_ITEMS_PER_BLOCK = 2_048
"""Each block clears a few arrays of the catalogue's size, which this many items make up for."""


class Runs(NamedTuple):
    """Runs of items, end to end. Within a moment the order must be random, as only `_REACH` of it is read."""

    items: Indices
    weights: Floats
    run: Indices
    moment: Indices
    run_bounds: Offsets
    moment_bounds: Offsets
    width: int

    @staticmethod
    def of(items: Indices, weights: ArrayLike, new_run: Mask, new_moment: Mask, width: int) -> "Runs":
        """The masks mark the entries that start a run, and those that start a moment."""
        starts = new_run, new_run | new_moment
        run, moment = (each.cumsum(dtype=np.int32) - np.int32(1) for each in starts)
        run_bounds, moment_bounds = (offsets(np.bincount(each)) for each in (run, moment))
        return Runs(items, np.asarray(weights, np.float32), run, moment, run_bounds, moment_bounds, width)


def changes(*columns: ArrayLike) -> Mask:
    """The first entry, and those that differ from the one before in any of the columns."""
    arrays = [np.asarray(column) for column in columns]
    changed = np.ones(len(arrays[0]), np.bool_)
    changed[1:] = np.any([each[1:] != each[:-1] for each in arrays], axis=0)
    return changed


def pair_weight(span: ArrayLike) -> Floats:
    """What two entries of weight 1 count at this span."""
    return 1 / (np.asarray(span, np.float32) + np.float32(_SPAN_OFFSET))


def strongest_pairs(runs: Runs, items: Indices, factors: Floats, k: int) -> Rows:
    """Each item's co-occurrence with the k others for which that, times `factors`, is largest."""
    blocks = [items[start : start + _ITEMS_PER_BLOCK] for start in range(0, len(items), _ITEMS_PER_BLOCK)]
    found = Runner().map(_strongest, blocks, runs, _occurrences(runs), factors, k)
    return Rows.stack([Rows.empty(0, runs.width), *found])


def trimmed(pairs: Rows, runs: Runs) -> Rows:
    """The strongest pairs of all items, with fewer for those that seldom occur."""
    most = _FEWEST_PAIRS + _PAIRS_PER_OCCURRENCE * np.bincount(runs.items, minlength=runs.width)
    return pairs.where(np.arange(len(pairs.indices)) < (pairs.indptr[:-1] + most)[pairs.owners])


def pairs_at(runs: Runs, wanted: Rows) -> Floats:
    """The co-occurrence at each entry of an item x item table."""
    return _at(wanted, runs, _occurrences(runs))


def _occurrences(runs: Runs) -> Rows:
    """Item x entry."""
    return transpose(Rows(np.arange(len(runs.items) + 1), runs.items, runs.weights, runs.width))


@leaf
def _within_reach(runs: Runs, entry: int) -> tuple[int, int]:
    run = runs.run[entry]
    return max(runs.run_bounds[run], entry - _REACH), min(runs.run_bounds[run + 1], entry + _REACH + 1)


@leaf
def _closeness(runs: Runs, one: int, other: int) -> np.float32:
    first, last = min(runs.moment[one], runs.moment[other]), max(runs.moment[one], runs.moment[other])
    span = runs.moment_bounds[np.uint32(last + 1)] - runs.moment_bounds[np.uint32(first)]
    return np.float32(1) / np.float32(span + _SPAN_OFFSET)


@kernel
def pair_masses(runs: Runs) -> tuple[Floats, float]:
    """Each item's co-occurrence with all others, and the usual size of one observation of a pair."""
    masses, total, squares = np.zeros(runs.width), 0.0, 0.0
    for entry in range(len(runs.items)):
        start, stop = _within_reach(runs, entry)
        mass = square = np.float32(0)
        for other in range(start, stop):
            closeness = runs.weights[entry] * _closeness(runs, entry, other) * np.float32(other != entry)
            mass += closeness
            square += closeness * closeness
        masses[runs.items[entry]] += mass
        total += float(mass)
        squares += float(square)
    return masses.astype(np.float32), squares / total if total else 1.0


@leaf
def _add_up(item: int, runs: Runs, occurrences: Rows, sums: Floats, met: NDArray[np.uint32]) -> int:
    """Write an item's co-occurrence to `sums`, which must be clear, and its partners to `met`. Count them."""
    first, last, size = occurrences.indptr[item], occurrences.indptr[item + 1], 0
    stride = (last - first) // _MOST_OCCURRENCES + 1
    for occurrence in range(first, last, stride):
        entry = occurrences.indices[occurrence]
        start, stop = _within_reach(runs, entry)
        weight = np.float32(runs.weights[entry] * stride)
        for other in range(start, stop):
            partner = met[size] = np.uint32(runs.items[other])
            before = sums[partner]
            sums[partner] = before + weight * _closeness(runs, entry, other)
            size += (before == 0) & (sums[partner] > 0)
    return size


@kernel
def _at(wanted: Rows, runs: Runs, occurrences: Rows) -> Floats:
    values = np.empty(len(wanted.indices), np.float32)
    sums, met = np.zeros(runs.width, np.float32), np.empty(runs.width + 1, np.uint32)
    for item in range(runs.width):
        size = _add_up(item, runs, occurrences, sums, met)
        for entry in range(wanted.indptr[item], wanted.indptr[item + 1]):
            values[entry] = sums[wanted.indices[entry]]
        for slot in range(size):
            sums[met[slot]] = 0
    return values


@kernel
def _strongest(items: Indices, runs: Runs, occurrences: Rows, factors: Floats, k: int) -> Rows:
    indptr = np.zeros(len(items) + 1, np.int64)
    indices, values = np.empty(len(items) * k, np.int32), np.empty(len(items) * k, np.float32)
    sums, met = np.zeros(runs.width, np.float32), np.empty(runs.width + 1, np.uint32)
    keys, heap = np.empty(runs.width, np.float32), np.empty(k + 1, np.int64)
    for row, item in enumerate(items):
        size = _add_up(item, runs, occurrences, sums, met)
        for slot in range(size):
            keys[slot] = -np.inf if met[slot] == item else sums[met[slot]] * factors[met[slot]]
        indptr[row + 1] = indptr[row] + best_of(keys[:size], heap, indices[indptr[row] :])
        for slot in range(indptr[row], indptr[row + 1]):
            indices[slot] = met[indices[slot]]
            values[slot] = sums[indices[slot]]
        for slot in range(size):
            sums[met[slot]] = 0
    return Rows(indptr, indices[: indptr[-1]].copy(), values[: indptr[-1]].copy(), runs.width)
