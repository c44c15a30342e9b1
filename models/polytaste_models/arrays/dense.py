"""Single passes over a block of scores, [users, items], which NumPy would need temporary arrays for."""

import numpy as np

from polytaste_models.arrays.jit import inner, kernel
from polytaste_models.arrays.rows import Floats, Mask, Rows


@inner
def row_peaks(scores: Floats) -> Floats:
    """Each row's largest score, or 0 if none is positive."""
    bits, peaks = scores.view(np.int32), np.empty(len(scores), np.int32)
    for row in range(len(scores)):
        peak = np.int32(0)
        # Positive floats order as their bits do, and integers vectorise.
        for column in range(scores.shape[1]):
            peak = max(peak, bits[row, column])
        peaks[row] = peak
    return peaks.view(np.float32)


@inner
def add_outer(scores: Floats, left: Floats, right: Floats) -> None:
    """scores[r, c] += left[r] right[c], for as many columns as `right` has."""
    for row in range(len(scores)):
        target, factor = scores[row], left[row]
        for column in range(len(right)):
            target[column] += factor * right[column]


@kernel
def strike(scores: Floats, columns: Mask, entries: Rows) -> None:
    """Set the marked columns, and each row's own entries, to minus infinity."""
    never = np.float32(-np.inf)
    for row in range(len(scores)):
        target = scores[row]
        for column in range(len(target)):
            target[column] = never if columns[column] else target[column]
        for entry in range(entries.indptr[row], entries.indptr[row + 1]):
            target[entries.indices[entry]] = never
