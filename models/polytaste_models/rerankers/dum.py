"""Diversity-weighted utility maximisation (Ashkan et al. 2015).

Go down the candidates and keep each that raises f(S) = Σ_c min(|S ∩ c|, quota_c). λ n places are shared
out as quotas, by Sainte-Laguë on the root of p(c|u), which gives small tastes a place early. Places left
over go to the most relevant items, and the list is in relevance order.
"""

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Indices
from polytaste_models.rerankers.inputs import Ranked, new_picks


@kernel
def dum(ranked: Ranked, n: int, lam: float) -> Indices:
    candidates = ranked.candidates
    categories, tastes = candidates.categories, candidates.tastes
    quotas = np.zeros(categories.width, np.int64)
    for _ in range(int(lam * n + 0.5) if len(tastes) else 0):
        best, top = 0, -1.0
        for slot in range(len(tastes)):
            claim = np.sqrt(candidates.weights[slot]) / (2 * quotas[tastes[slot]] + 1)
            if claim > top:
                best, top = slot, claim
        quotas[tastes[best]] += 1
    served, spare = np.empty(candidates.base, np.int32), n
    for i in range(candidates.base):
        served[i] = -1
        for entry in range(categories.indptr[i], categories.indptr[i + 1]):
            if quotas[categories.indices[entry]] > 0:
                served[i] = categories.indices[entry]
                quotas[served[i]] -= 1
        spare -= served[i] >= 0
    picks, step = new_picks(n), 0
    for i in range(candidates.base):
        if served[i] >= 0 or spare > 0:
            spare -= served[i] < 0
            picks[0, step], picks[1, step] = i, served[i]
            step += 1
    return picks
