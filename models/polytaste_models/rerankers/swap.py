"""Swap (Yu, Lakshmanan and Amer-Yahia 2009).

Start from the top n. Each further candidate replaces the item that adds least to the list's distances,
if it adds more. The tolerated drop in relevance is ub = λ rel(the item replaced); an item that would
cost more is passed over. The list is in relevance order, and a top 10 is no prefix of a top 20.
"""

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.ranking.relevance import relevance
from polytaste_models.rerankers.distances import Coordinates, by_distance, distance, points_of
from polytaste_models.rerankers.inputs import new_picks


@by_distance
def swap(scores: Floats, coordinates: Coordinates, n: int, lam: float) -> Indices:
    points, values, picks = points_of(coordinates), relevance(scores), new_picks(n)
    listed, spread, offered = picks[0], np.zeros(n, np.float64), np.empty(n, np.float64)
    for a in range(n):
        for b in range(a):
            apart = distance(points, a, b)
            spread[a] += apart
            spread[b] += apart
    for i in range(n, len(values)):
        weakest, total = -1, 0.0
        for a in range(n):
            if values[i] >= (1 - lam) * values[listed[a]] and (
                weakest < 0 or spread[a] <= spread[weakest] + 1e-9
            ):
                weakest = a
        if weakest < 0:
            break
        for a in range(n):
            offered[a] = distance(points, i, listed[a]) if a != weakest else 0.0
            total += offered[a]
        if total > spread[weakest] + 1e-9:
            leaving = listed[weakest]
            for a in range(n - 1):
                b = a + (a >= weakest)
                listed[a], spread[a] = (
                    listed[b],
                    spread[b] + offered[b] - distance(points, leaving, listed[b]),
                )
            listed[n - 1], spread[n - 1] = i, total
    return picks
