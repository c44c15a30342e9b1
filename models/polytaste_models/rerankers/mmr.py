"""Maximal marginal relevance (Carbonell and Goldstein 1998): (1 − λ) rel_i + λ min_{j∈S} dist(i, j)."""

import numpy as np

from polytaste_models.jit import kernel
from polytaste_models.rerankers.inputs import Candidates, Space, distance, new_picks, relevance
from polytaste_models.rows import Indices


@kernel
def mmr(candidates: Candidates, space: Space, n: int, lam: float) -> Indices:
    """A gain only falls, so a candidate is compared with later picks only while it could still win."""
    items, own, picks = candidates.items, relevance(candidates), new_picks(n)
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
            while gains[i] > top and compared[i] < step:
                gains[i] = min(
                    gains[i], own[i] + lam * distance(space, items[i], items[picks[0, compared[i]]])
                )
                compared[i] += 1
            if gains[i] > top:
                best, top = i, gains[i]
        picks[0, step] = best
    return picks
