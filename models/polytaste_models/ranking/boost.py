"""A boost is a factor on an item's score. A large one also lifts an item that nothing speaks for."""

import numpy as np

from polytaste_models.arrays.dense import row_peaks
from polytaste_models.arrays.jit import kernel, leaf
from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.arrays.top_k import top_k

FLOOR = 0.001
"""An item that is boosted upwards starts from at least this share of the best score."""
RANKED_FLOOR = 0.02
"""The same for a sequence model's retrieval, whose scores are sparse and are not yet the ranker's."""


@leaf
def boosted(score: float, best: float, boost: float) -> np.float32:
    least = np.float32(FLOOR) * np.float32(best) if boost > 1 else np.float32(0)
    return max(np.float32(score), least) * np.float32(boost)


@kernel
def best_boosted(scores: Floats, boosts: Floats, depth: int, floor: float) -> Rows:
    """Each row's `depth` best by boosted score, with this `floor`. Ties go to the better raw score.

    Minus infinity is never chosen. The values of the result mean nothing.
    """
    never, keys, peaks = np.float32(-np.inf), np.empty_like(scores), row_peaks(scores)
    for row in range(len(scores)):
        raw, key, best = scores[row], keys[row], (peaks[row] if peaks[row] > 0 else 1) * floor / FLOOR
        for column in range(len(raw)):
            key[column] = boosted(raw[column], best, boosts[column]) if raw[column] > never else never
    chosen = top_k(keys, depth)
    for row in range(len(scores)):
        if chosen.indptr[row] < chosen.indptr[row + 1]:
            raw, key, last = scores[row], keys[row], chosen.values[chosen.indptr[row + 1] - 1]
            for column in range(len(raw)):
                tied = raw[column] if key[column] == last else never
                key[column] = -never if key[column] > last else tied
    return top_k(keys, depth)
