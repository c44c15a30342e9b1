"""xQuAD for recommendation (Vargas and Castells 2013), with λ on diversity as in the paper's tables.

f(i) = (1 − λ) p(i|u) + λ Σ_c p(c|u) p(i|c, u) Π_{j∈S} (1 − p(j|c, u))        (equations 1 and 2)

p(i|u) is the base score normalised over R, and 0 outside it (3). The two forms differ in p(i|c, u): the
base score times w(c, i), normalised over R (5), or the sub-profile's score, normalised over R_c (8).
"""

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Doubles, Indices, Offsets
from polytaste_models.ranking.relevance import relative, taste_weights
from polytaste_models.rerankers.cascade import cascade, categories_of
from polytaste_models.rerankers.inputs import Ranked


@kernel
def _xquad(
    scores: Doubles,
    base: int,
    indptr: Offsets,
    tastes: Indices,
    values: Doubles,
    weights: Doubles,
    n: int,
    lam: float,
) -> Indices:
    """Normalises `scores` over the first `base`, and `values` within each taste, in place."""
    total, totals = 0.0, np.zeros(len(weights), np.float64)
    for i in range(base):
        total += scores[i]
    for i in range(len(scores)):
        scores[i] = (1 - lam) * scores[i] / total if i < base else 0.0
    for entry in range(len(tastes)):
        totals[tastes[entry]] += values[entry]
    for entry in range(len(tastes)):
        values[entry] /= max(totals[tastes[entry]], 1e-300)
    for taste in range(len(weights)):
        weights[taste] *= lam
    return cascade(scores, indptr, tastes, values, values, weights, n)


@kernel
def explicit(ranked: Ranked, n: int, lam: float) -> Indices:
    candidates = ranked.candidates
    scores = relative(candidates.scores[: candidates.base])
    indptr, tastes, values = categories_of(candidates, candidates.base)
    for i in range(len(scores)):
        for entry in range(indptr[i], indptr[i + 1]):
            values[entry] *= scores[i]
    weights = taste_weights(candidates)
    return _xquad(scores, candidates.base, indptr, tastes, values, weights, n, lam)


@kernel
def subprofile(ranked: Ranked, n: int, lam: float) -> Indices:
    candidates = ranked.candidates
    evidence = candidates.evidence
    tastes, values = np.empty(len(evidence.indices), np.int32), np.empty(len(evidence.indices), np.float64)
    for entry in range(len(tastes)):
        tastes[entry], values[entry] = candidates.tastes[evidence.indices[entry]], evidence.values[entry]
    weights = taste_weights(candidates)
    return _xquad(
        relative(candidates.scores), candidates.base, evidence.indptr, tastes, values, weights, n, lam
    )
