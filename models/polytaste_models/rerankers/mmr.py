"""Maximal marginal relevance (Carbonell and Goldstein 1998): (1 − λ) rel_i + λ min_{j∈S} dist(i, j)."""

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.ranking.relevance import relevance
from polytaste_models.rerankers.distances import Coordinates, by_distance, distance, points_of
from polytaste_models.rerankers.inputs import new_picks


@by_distance
def mmr(scores: Floats, coordinates: Coordinates, n: int, lam: float) -> Indices:
    """A gain only falls, so a candidate is compared with later picks only while it could still win."""
    points, own, picks = points_of(coordinates), relevance(scores), new_picks(n)
    gains, compared = np.empty(len(own), np.float64), np.empty(len(own), np.int32)
    for i in range(len(own)):
        own[i] *= 1 - lam
        gains[i], compared[i] = own[i] + lam, 0
    best = 0
    for step in range(1, n):
        gains[best], top = -np.inf, -1.0
        for i in range(len(own)):
            if own[i] + lam <= top:
                break
            if gains[i] > top:
                nearest = 1.0
                for j in range(np.uint64(compared[i]), np.uint64(step)):
                    nearest = min(nearest, distance(points, i, picks[0, j]))
                gains[i], compared[i] = min(gains[i], own[i] + lam * nearest), step
                if gains[i] > top:
                    best, top = i, gains[i]
        picks[0, step] = best
    return picks
