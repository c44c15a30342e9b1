"""The best k of a row of scores. Ties go to the lower index, and minus infinity is never chosen."""

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import inner, kernel, leaf
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.arrays.spans import Spans

Keys = NDArray[np.int64]
_FEW, _CHUNK = 512, 32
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
    k, bits, room = len(heap) - 1, scores.view(np.int32), np.empty((4, _FEW + 2 * _CHUNK), np.int32)
    bar, count = _floor(bits, k, room[2, :256]), 0
    for start in range(0, len(bits), _CHUNK):
        chunk = bits[start : start + _CHUNK]
        if _exceeds(chunk, bar):
            for position in range(len(chunk)):
                order, slot = _order(chunk[position]), np.uint64(count)
                room[0, slot], room[1, slot] = order, start + position
                count += int(order > bar)
            if count > _FEW:
                return _by_heap(bits, bar, heap, out)
    return _by_counting(room, count, k, out)


@leaf
def _exceeds(chunk: Indices, bar: np.int32) -> bool:
    peak = bar
    for position in range(len(chunk)):  # vectorised
        peak = max(peak, _order(chunk[position]))
    return bool(peak > bar)


@leaf
def _by_counting(room: Indices, count: int, k: int, out: Indices) -> int:
    """Among few, counting the better ones is vectorised, and far quicker than a heap.

    The rows of `room` hold their orders and positions, and two more are for counting ties and for sorting.
    """
    padded = -(-count // _CHUNK) * _CHUNK
    for slot in range(count, padded):
        room[0, slot] = _BLOCKED
    for slot in range(count):
        room[2, slot] = 0
    for slot in range(count):
        order, better = room[0, slot], np.int32(0)
        for other in range(padded):
            better = np.int32(better + np.int32(room[0, other] > order))
        place = better + room[2, better]
        room[2, better] += 1
        room[3, place] = room[1, slot]
    for place in range(min(count, k)):
        out[place] = room[3, place]
    return min(count, k)


@leaf
def _by_heap(bits: Indices, bar: np.int32, heap: Keys, out: Indices) -> int:
    size = min(len(heap) - 1, len(bits))
    for slot in range(size + 1):
        heap[slot] = (np.int64(_BLOCKED) << 32) | _LAST
    for start in range(0, len(bits), _CHUNK):
        chunk = bits[start : start + _CHUNK]
        if _exceeds(chunk, bar):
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
    """As `best_of`, for a caller with one row, and so no heap to use again."""
    return best_of(scores, np.empty(min(k, len(scores)) + 1, np.int64), out)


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


@kernel
def sort_distinct(numbers: Indices) -> None:
    """In place. Few are sorted by counting the smaller ones, which no branch has to foresee."""
    if len(numbers) > _FEW:
        numbers.sort()
        return
    padded = np.full(-(-len(numbers) // _CHUNK) * _CHUNK, np.iinfo(np.int32).max, np.int32)
    for slot in range(len(numbers)):
        padded[slot] = numbers[slot]
    for slot in range(len(numbers)):
        number, smaller = padded[slot], np.int32(0)
        for other in range(len(padded)):
            smaller = np.int32(smaller + np.int32(padded[other] < number))
        numbers[smaller] = number
