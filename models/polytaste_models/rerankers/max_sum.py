"""Greedy max-sum diversification (Borodin et al. 2017): (1 − λ) rel_i + λ mean_{j∈S} dist(i, j).

The sum of distances is divided by the number of picks, so that λ means the same at every rank.
"""

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.ranking.relevance import relevance
from polytaste_models.rerankers.distances import Coordinates, by_distance, distance, points_of
from polytaste_models.rerankers.inputs import new_picks


@by_distance
def max_sum(scores: Floats, coordinates: Coordinates, n: int, lam: float) -> Indices:
    """Distances not yet computed count as 1, and are computed only while the candidate could still win."""
    points, own, picks = points_of(coordinates), relevance(scores), new_picks(n)
    closeness, compared = np.empty(len(own), np.float64), np.empty(len(own), np.int32)
    for i in range(len(own)):
        own[i], closeness[i], compared[i] = (1 - lam) * own[i] + lam, 0, 0
    best = 0
    for step in range(1, n):
        closeness[best], top, share = 1e30, -1.0, max(lam, 1e-20) / step
        for i in range(len(own)):
            if own[i] <= top:
                break
            if own[i] - share * closeness[i] > top:
                total = closeness[i]
                for j in range(np.uint64(compared[i]), np.uint64(step)):
                    total += 1 - distance(points, i, picks[0, j])
                closeness[i], compared[i] = total, step
                if own[i] - share * total > top:
                    best, top = i, own[i] - share * total
        picks[0, step] = best
    return picks
