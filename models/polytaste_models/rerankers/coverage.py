"""Expected coverage: pick by p_i ((1 − λ) + λ Σ_c w(c, i) m_c), then multiply m_c by 1 − p_i w(c, i) / 2.

With p_i the chance that the user takes item i and every m_c starting at 1, the second term is the
expected gain in α-DCG at α = 0.5. This method guesses p_i = 0.7 (s_i / s_max)^1.5; `polytaste` fits it.
"""

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Indices
from polytaste_models.ranking.relevance import relative
from polytaste_models.rerankers.cascade import ALPHA, cascade, categories_of
from polytaste_models.rerankers.inputs import Ranked

_BEST_CHANCE = 0.7
"""High, so that a pick uses up a real part of its categories and the list varies."""


@kernel
def coverage(ranked: Ranked, n: int, lam: float) -> Indices:
    candidates = ranked.candidates
    own = relative(candidates.scores[: candidates.base])
    indptr, tastes, offers = categories_of(candidates, candidates.base)
    uses, remaining = np.empty(len(tastes), np.float64), np.empty(candidates.categories.width, np.float64)
    for i in range(len(own)):
        chance = _BEST_CHANCE * own[i] * np.sqrt(own[i])
        own[i] = (1 - lam) * chance
        for entry in range(indptr[i], indptr[i + 1]):
            offers[entry] *= chance
            uses[entry], remaining[tastes[entry]] = ALPHA * offers[entry], lam
    return cascade(own, indptr, tastes, offers, uses, remaining, n)
