"""The greedy loop of every method in which a pick uses up part of the tastes that it serves."""

import numpy as np

from polytaste_models.arrays.jit import inner, kernel, leaf
from polytaste_models.arrays.rows import Doubles, Indices, Offsets
from polytaste_models.rerankers.inputs import new_picks
from polytaste_models.retrieval.candidates import Candidates

ALPHA = 0.5
"""The share of a taste that an item uses up when it is taken: α-nDCG's α."""


@leaf
def _term(offers: Doubles, tastes: Indices, remaining: Doubles, entry: int) -> float:
    return float(offers[np.uint64(entry)] * remaining[np.uint32(tastes[np.uint64(entry)])])


@kernel
def cascade(
    own: Doubles, indptr: Offsets, tastes: Indices, offers: Doubles, uses: Doubles, remaining: Doubles, n: int
) -> Indices:
    """Pick by own_i + Σ_c offer_ic m_c, then multiply each m_c by 1 − use_ic; m starts at `remaining`.

    Gains only fall, so a candidate is looked at again only if its last gain could still win.
    """
    picks, bound = new_picks(n), np.empty(len(own), np.float64)
    for i in range(len(own)):
        bound[i] = np.inf
    for step in range(n):
        best, top = 0, -1.0
        for i in range(len(own)):
            if bound[i] > top:
                gain = own[i]
                for entry in range(indptr[i], indptr[i + 1]):
                    gain += _term(offers, tastes, remaining, entry)
                bound[i] = gain
                if gain > top:
                    best, top = i, gain
        picks[0, step], bound[best], most = best, -np.inf, 0.0
        for entry in range(indptr[best], indptr[best + 1]):
            if _term(offers, tastes, remaining, entry) > most:
                picks[1, step], most = tastes[entry], _term(offers, tastes, remaining, entry)
            remaining[tastes[entry]] *= 1 - uses[entry]
    return picks


@inner
def categories_of(candidates: Candidates, count: int) -> tuple[Offsets, Indices, Doubles]:
    """The rows of the first `count` candidates' categories, with a copy of their weights to work on."""
    rows = candidates.categories
    weights = np.empty(rows.indptr[count], np.float64)
    for entry in range(len(weights)):
        weights[entry] = rows.values[entry]
    return rows.indptr, rows.indices[: len(weights)], weights
