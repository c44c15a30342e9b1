"""The greedy loop of every method in which a pick uses up part of the tastes that it serves."""

import numpy as np

from polytaste_models.arrays.jit import inner, kernel, leaf
from polytaste_models.arrays.rows import Doubles, Indices, Offsets, Rows
from polytaste_models.rerankers.inputs import new_picks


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
def categories_of(items: Indices, aspects: Rows) -> tuple[Offsets, Indices, Doubles]:
    """Those rows of an item x category matrix, laid end to end."""
    indptr, indices, values = aspects.indptr, aspects.indices, aspects.values
    starts = np.zeros(len(items) + 1, np.int64)
    for i in range(len(items)):
        starts[i + 1] = starts[i] + indptr[items[i] + 1] - indptr[items[i]]
    tastes, weights = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float64)
    for i in range(len(items)):
        shift = indptr[items[i]] - starts[i]
        for entry in range(starts[i], starts[i + 1]):
            tastes[entry], weights[entry] = indices[entry + shift], values[entry + shift]
    return starts, tastes, weights
