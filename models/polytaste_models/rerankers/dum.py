"""Diversity-weighted utility maximisation (Ashkan et al. 2015).

Go down the candidates and keep each that raises f(S) = Σ_c min(|S ∩ c|, quota_c). λ n places are shared
out as quotas, by Sainte-Laguë on the root of p(c|u), which gives small tastes a place early. Places left
over go to the most relevant items, and the list is in relevance order.
"""

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Indices
from polytaste_models.rerankers.inputs import Candidates, Space, new_picks


@kernel
def dum(candidates: Candidates, space: Space, n: int, lam: float) -> Indices:
    aspects, tastes = space.aspects, candidates.tastes
    quotas = np.zeros(aspects.width, np.int64)
    for _ in range(int(lam * n + 0.5) if len(tastes) else 0):
        best, top = 0, -1.0
        for slot in range(len(tastes)):
            claim = np.sqrt(candidates.weights[slot]) / (2 * quotas[tastes[slot]] + 1)
            if claim > top:
                best, top = slot, claim
        quotas[tastes[best]] += 1
    served, spare = np.empty(candidates.base, np.int32), n
    for i in range(candidates.base):
        served[i], item = -1, candidates.items[i]
        for entry in range(aspects.indptr[item], aspects.indptr[item + 1]):
            if quotas[aspects.indices[entry]] > 0:
                served[i] = aspects.indices[entry]
                quotas[served[i]] -= 1
        spare -= served[i] >= 0
    picks, step = new_picks(n), 0
    for i in range(candidates.base):
        if served[i] >= 0 or spare > 0:
            spare -= served[i] < 0
            picks[0, step], picks[1, step] = i, served[i]
            step += 1
    return picks
