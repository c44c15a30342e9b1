"""Single passes over a block of scores, [users, items], which NumPy would need temporary arrays for."""

import numpy as np

from polytaste_models.arrays.jit import inner, kernel, leaf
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


@leaf
def add_scaled(target: Floats, factor: np.float32, source: Floats) -> None:
    """target += factor source, for as many columns as `source` has."""
    for column in range(len(source)):
        target[column] += factor * source[column]


@kernel
def strike(scores: Floats, columns: Mask, entries: Rows) -> None:
    """Set the marked columns, and each row's own entries, to minus infinity."""
    never = np.float32(-np.inf)
    bits = np.float32(never).view(np.int32)
    for row in range(len(scores)):
        target = scores[row]
        for column in range(len(target)):
            # A choice between the two would become a masked store, which is slow.
            target[column] += np.int32(np.int32(columns[column]) * bits).view(np.float32)
        for entry in range(entries.indptr[row], entries.indptr[row + 1]):
            target[entries.indices[entry]] = never
