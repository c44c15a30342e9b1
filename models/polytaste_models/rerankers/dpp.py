"""Fast greedy MAP inference for a determinantal point process (Chen, Zhang and Zhou 2018).

Picks by (1 − λ) rel_i + λ log d_i² / log(1 / ε), where d_i² is the factor by which item i grows the
determinant of the picks' kernel, K = (1 − ε) similarity + ε I. As ε ≤ d_i² ≤ 1, both terms span 1, and
items with the same categories stay recommendable.
"""

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.ranking.relevance import relevance
from polytaste_models.rerankers.distances import Coordinates, by_distance, points_of, similarity
from polytaste_models.rerankers.inputs import new_picks

EPSILON = 0.1
"""What is left of the volume of an item that is just like a pick."""


@by_distance
def dpp(scores: Floats, coordinates: Coordinates, n: int, lam: float) -> Indices:
    """A gain only falls, so a candidate's Cholesky row is extended only while it could still win."""
    points, own, picks = points_of(coordinates), relevance(scores), new_picks(n)
    size, scale = len(own), -lam / np.log(EPSILON)
    gains, residual = np.empty(size, np.float64), np.empty(size, np.float64)
    compared, cholesky, pivots = (
        np.empty(size, np.int32),
        np.empty((size, n), np.float32),
        np.empty(n, np.float64),
    )
    for i in range(size):
        own[i] *= 1 - lam
        gains[i], residual[i], compared[i] = own[i], 1, 0
    best = 0
    for step in range(1, n):
        pivots[step - 1], gains[best], top = 1 / np.sqrt(residual[best]), -np.inf, -2.0
        for i in range(size):
            if own[i] <= top:
                break
            if gains[i] <= top:
                continue
            missing, left = range(np.uint64(compared[i]), np.uint64(step)), residual[i]
            for j in missing:
                cholesky[i, j] = (1 - EPSILON) * similarity(points, i, picks[0, j])
            for j in missing:
                value, pick = cholesky[i, j], np.uint64(picks[0, j])
                for k in range(j):
                    value -= cholesky[i, k] * cholesky[pick, k]
                cholesky[i, j] = value * pivots[j]
                left -= cholesky[i, j] ** 2
            residual[i], compared[i] = max(left, EPSILON), step
            gains[i] = own[i] + scale * np.log(np.float32(residual[i]))
            if gains[i] > top:
                best, top = i, gains[i]
        picks[0, step] = best
    return picks
