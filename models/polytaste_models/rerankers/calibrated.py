"""Calibrated recommendations (Steck 2018): greedily maximise (1 − λ) mean rel − λ KL(p ‖ q̃).

p is p(c|u), q the mean of the listed items' p(c|i), and q̃ = (1 − α) q + α p with α = 0.01. The paper sums
relevance, which needs λ near 0.99 to matter; the mean spreads the effect over the whole range.
"""

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Indices
from polytaste_models.ranking.relevance import relevance, taste_weights
from polytaste_models.rerankers.cascade import categories_of
from polytaste_models.rerankers.inputs import Ranked, new_picks

ALPHA = 0.01
"""The paper's smoothing, which keeps the divergence finite while a taste has no item."""


@kernel
def calibrated(ranked: Ranked, n: int, lam: float) -> Indices:
    candidates = ranked.candidates
    values, picks = relevance(candidates.scores[: candidates.base]), new_picks(n)
    indptr, tastes, shares = categories_of(candidates, candidates.base)
    wanted, listed = taste_weights(candidates), np.zeros(candidates.categories.width, np.float64)
    for i in range(len(values)):
        total = 0.0
        for entry in range(indptr[i], indptr[i + 1]):
            total += shares[entry]
        for entry in range(indptr[i], indptr[i + 1]):
            shares[entry] *= (1 - ALPHA) / total
    for step in range(n):
        best, top = 0, -1.0
        for i in range(len(values)):
            if values[i] >= 0:
                gain = (1 - lam) * values[i] / (step + 1)
                for entry in range(indptr[i], indptr[i + 1]):
                    p = wanted[tastes[entry]]
                    if p > 0:
                        gain += (
                            lam
                            * p
                            * np.log(1 + shares[entry] / (listed[tastes[entry]] + ALPHA * p * (step + 1)))
                        )
                if gain > top:
                    best, top = i, gain
        picks[0, step], values[best] = best, -1
        for entry in range(indptr[best], indptr[best + 1]):
            listed[tastes[entry]] += shares[entry]
    return picks
