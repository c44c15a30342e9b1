"""`polytaste`: expected coverage of the user's tastes, by the ranker's chances.

The ranker gives two chances that the user takes item i: b_i from the base score alone, and p_i, which adds
what the sub-profiles say of the item. Items are picked by

    (1 − λ) b_i + λ p_i Σ_c w(c, i) m_c / W,      then  m_c ← m_c (1 − w(c, i) u_i).

W is the candidates' mean Σ_c w(c, i), so that λ means the same with one category an item or fifty.
m_c starts at the root of p(c|u) over taste c's share of the base list: a taste that the base model
drowns out counts for more. u_i = p_i / 2 would maximise the expected α-DCG, but hardly varies a list
where all chances are small, so u_i also rises towards ½ with λ⁴.
"""

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel
from polytaste_models.arrays.rows import Doubles, Indices
from polytaste_models.ranking.ranker import FULL, PLAIN
from polytaste_models.ranking.relevance import presence, relative, taste_weights
from polytaste_models.rerankers.cascade import ALPHA, cascade, categories_of
from polytaste_models.rerankers.inputs import Ranked
from polytaste_models.retrieval.candidates import Candidates, named

_SMOOTHING = 0.01
"""Added to both shares in m_c, so that a category in neither the history nor the base list starts at 1."""


@inner
def _starts(candidates: Candidates) -> Doubles:
    """m_c, for the categories of the candidates."""
    wanted, present = taste_weights(candidates), presence(candidates, relative(candidates.scores))
    starts, total = np.empty(len(wanted), np.float64), 1e-30
    for taste in candidates.tastes:
        total += present[taste]
    for category in candidates.categories.indices:
        share = min(present[category] / total, 1.0)
        starts[category] = np.sqrt((wanted[category] + _SMOOTHING) / (share + _SMOOTHING))
    return starts


def flagship(ranked: Ranked, n: int, lam: float) -> Indices:
    return _pick(ranked.candidates.plain(), ranked.chances, n, lam)


@kernel
def _pick(plain: Plain, chances: Doubles, n: int, lam: float) -> Indices:
    candidates = named(plain)
    size, mass = len(candidates.items), 1e-30
    indptr, tastes, offers = categories_of(candidates, size)
    for offer in offers:
        mass += offer
    own, uses, scale = (
        np.empty(size, np.float64),
        np.empty(len(tastes), np.float64),
        lam * min(size / mass, 1.0),
    )
    for i in range(size):
        own[i], chance = (1 - lam) * chances[PLAIN, i], chances[FULL, i]
        use = ALPHA * (chance + (1 - chance) * (lam * lam) * (lam * lam))
        for entry in range(indptr[i], indptr[i + 1]):
            uses[entry] = offers[entry] * use
            offers[entry] *= scale * chance
    return cascade(own, indptr, tastes, offers, uses, _starts(candidates), n)
