"""Splitting histories by taste (Vargas and Castells 2013, sections 5.1 and 6)."""

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.lanes import prefetch
from polytaste_models.arrays.rows import Rows
from polytaste_models.arrays.spans import Spans
from polytaste_models.arrays.top_k import best_of


@kernel
def tastes_of(likes: Rows, categories: Spans, most: int) -> Rows:
    """Row x category: p(c|u) ∝ Σ_i r(u, i) w(c, i) (equation 4), the `most` largest, largest first."""
    count, most = len(likes.indptr) - 1, min(most, categories.width)
    indptr = np.zeros(count + 1, np.int64)
    indices, values = np.empty(count * most, np.int32), np.empty(count * most, np.float32)
    mass, heap = np.empty(categories.width, np.float32), np.empty(most + 1, np.int64)
    for row in range(count):
        for taste in range(categories.width):
            mass[taste] = -np.inf
        for entry in range(likes.indptr[row], likes.indptr[row + 1]):
            prefetch(categories.indices, categories.bounds[likes.indices[entry], 0])
            prefetch(categories.values, categories.bounds[likes.indices[entry], 0])
        for entry in range(likes.indptr[row], likes.indptr[row + 1]):
            item = likes.indices[entry]
            for other in range(categories.bounds[item, 0], categories.bounds[item, 1]):
                taste = categories.indices[other]
                mass[taste] = max(mass[taste], np.float32(0)) + likes.values[entry] * categories.values[other]
        indptr[row + 1] = indptr[row] + best_of(mass, heap, indices[indptr[row] :])
        total = 1e-30
        for entry in range(indptr[row], indptr[row + 1]):
            total += mass[indices[entry]]
        for entry in range(indptr[row], indptr[row + 1]):
            values[entry] = mass[indices[entry]] / total
    return Rows(indptr, indices[: indptr[count]], values[: indptr[count]], categories.width)


@kernel
def split(likes: Rows, categories: Spans, tastes: Rows) -> Rows:
    """One row per entry of `tastes`: r(u_c, i) = w(c, i) r(u, i), where w > 0 (equations 6 and 7)."""
    indptr = np.zeros(len(tastes.indices) + 2, np.int64)
    slots = np.empty(categories.width, np.int32)
    indices, values = np.empty(0, np.int32), np.empty(0, np.float32)
    for filling in range(2):  # count, then fill
        for taste in range(categories.width):
            slots[taste] = -1
        for row in range(len(likes.indptr) - 1):
            for entry in range(tastes.indptr[row], tastes.indptr[row + 1]):
                slots[tastes.indices[entry]] = entry
            for entry in range(likes.indptr[row], likes.indptr[row + 1]):
                item = likes.indices[entry]
                for other in range(categories.bounds[item, 0], categories.bounds[item, 1]):
                    slot = slots[categories.indices[other]]
                    if slot >= tastes.indptr[row]:
                        if filling:
                            indices[indptr[slot + 1]] = item
                            values[indptr[slot + 1]] = likes.values[entry] * categories.values[other]
                        indptr[slot + 2 - filling] += 1
        if not filling:
            for slot in range(2, len(indptr)):
                indptr[slot] += indptr[slot - 1]
            indices, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    return Rows(indptr[:-1], indices, values, likes.width)
