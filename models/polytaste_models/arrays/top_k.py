"""The best k of a row of scores. Ties go to the lower index, and minus infinity is never chosen."""

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import inner, kernel, leaf
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.arrays.spans import Spans

Keys = NDArray[np.int64]
_FEW = 512
_LAST = 0xFFFFFFFF
_BLOCKED = -0x7F800001  # the order of minus infinity


@leaf
def _order(bits: np.int32) -> np.int32:
    """An integer that sorts as the float with these bits does."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@leaf
def _sink(heap: Keys, size: int, key: np.int64) -> None:
    """Put `key` in place of a min-heap's root."""
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        child += np.int64((child + 1 < size) & (heap[child + 1] < heap[child]))  # type: ignore[assignment]
        if heap[child] >= key:
            break
        heap[slot] = heap[child]
        slot = child
    heap[slot] = key


@leaf
def _floor(bits: Indices, k: int, maxima: Indices) -> np.int32:
    """An order that the k-th best exceeds: just under the k-th largest maximum of 2k interleaved groups.

    It costs one vectorised pass, and spares the heap most of its unpredictable branches.
    """
    groups = (2 * k + 31) // 32 * 32
    floor = np.int32(_BLOCKED)
    if not 0 < groups <= len(maxima) or len(bits) < 2 * groups:
        return floor
    for group in range(groups):
        maxima[group] = floor
    for start in range(0, len(bits), groups):
        chunk = bits[start : start + groups]
        for group in range(len(chunk)):
            maxima[group] = max(maxima[group], _order(chunk[group]))
    for group in range(groups):
        above = np.int32(0)
        for other in range(groups):
            above = np.int32(above + np.int32(maxima[other] >= maxima[group]))
        floor = max(floor, np.int32(maxima[group] - 1) if above >= k else floor)
    return floor


@kernel
def best_of(scores: Floats, heap: Keys, out: Indices) -> int:
    """Write the positions of the best `len(heap) - 1` scores to `out`, best first; return how many."""
    k, bits = len(heap) - 1, scores.view(np.int32)
    size = min(k, len(bits))
    for slot in range(size + 1):
        heap[slot] = (np.int64(_BLOCKED) << 32) | _LAST
    bar = _floor(bits, k, np.empty(256, np.int32))
    for start in range(0, len(bits), 32):
        chunk = bits[start : start + 32]
        peak = bar
        for position in range(len(chunk)):  # vectorised, and nearly always the only pass
            peak = max(peak, _order(chunk[position]))
        if peak > bar:
            for position in range(len(chunk)):
                order = _order(chunk[position])
                if order > bar:
                    _sink(heap, size, (np.int64(order) << 32) | (_LAST - start - position))
                    bar = max(bar, np.int32(heap[0] >> 32))
    found = 0
    for last in range(size - 1, -1, -1):
        if heap[0] >> 32 > _BLOCKED:
            out[last] = _LAST - (heap[0] & _LAST)
            found += 1
        _sink(heap, last, heap[last])
    return found


@inner
def best_of_few(scores: Floats, k: int, out: Indices) -> int:
    """As `best_of`. In a short row, counting the better scores is vectorised, and far quicker than a heap."""
    if len(scores) > _FEW:
        return best_of(scores, np.empty(min(k, len(scores)) + 1, np.int64), out)
    padded, found = np.full(-(-len(scores) // 32) * 32, -np.inf, np.float32), 0
    for position in range(len(scores)):
        padded[position], out[position] = scores[position], -1
    for position, score in enumerate(scores):
        if score > -np.inf:
            place, found = np.int32(0), found + 1
            for other in range(len(padded)):
                place = np.int32(place + np.int32(padded[other] > score))
            while out[place] >= 0:
                place += 1
            out[place] = position
    return min(found, k)


@kernel
def top_k(scores: Floats, k: int) -> Rows:
    """Each row's best k columns with their scores, best first."""
    count, width = scores.shape
    k = min(k, width)
    indptr = np.zeros(count + 1, np.int64)
    indices, values = np.empty(count * k, np.int32), np.empty(count * k, np.float32)
    heap = np.empty(k + 1, np.int64)
    for row in range(count):
        indptr[row + 1] = indptr[row] + best_of(scores[row], heap, indices[indptr[row] :])
        for entry in range(indptr[row], indptr[row + 1]):
            values[entry] = scores[row, indices[entry]]
    return Rows(indptr, indices[: indptr[count]], values[: indptr[count]], width)


@kernel
def top_k_within(scores: Floats, groups: Rows, members: Spans, k: int) -> Rows:
    """For each entry (row, group) of `groups`: that row's best k among the group's members."""
    count = len(groups.indices)
    indptr = np.zeros(count + 1, np.int64)
    indices, values = np.empty(count * k, np.int32), np.empty(count * k, np.float32)
    heap, picked = np.empty(k + 1, np.int64), np.empty(scores.shape[1], np.float32)
    for row in range(len(groups.indptr) - 1):
        source = scores[row]
        for entry in range(groups.indptr[row], groups.indptr[row + 1]):
            group = groups.indices[entry]
            items = members.indices[members.bounds[group, 0] : members.bounds[group, 1]]
            for position in range(len(items)):
                picked[position] = source[np.uint32(items[position])]
            indptr[entry + 1] = indptr[entry] + best_of(picked[: len(items)], heap, indices[indptr[entry] :])
            for slot in range(indptr[entry], indptr[entry + 1]):
                values[slot], indices[slot] = picked[indices[slot]], items[indices[slot]]
    return Rows(indptr, indices[: indptr[count]], values[: indptr[count]], scores.shape[1])
