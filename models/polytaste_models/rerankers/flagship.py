"""`polytaste`: expected coverage of the user's tastes, by the ranker's chances.

The ranker gives two chances that the user takes item i: b_i from the base score alone, and p_i, which adds
what the sub-profiles say of the item. Items are picked by

    ((1 − λ) b_i + λ p_i Σ_c v(c, i) m_c / V) o_i Π_{j∈S} (1 − a_ij),      then  m_c ← m_c (1 − w(c, i) u_i).

v is w(c, i), scaled down where an item has more categories than is usual, so that those gain nothing. V is the
candidates' mean Σ_c v(c, i), so that λ means the same with one category an item or fifty. o_i discounts
popularity, and a_ij is what the item loses to an earlier look-alike: `variety` has all three.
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
from polytaste_models.rerankers.variety import UNKNOWN_POPULARITY, Pairs, Variety
from polytaste_models.retrieval.candidates import Candidates, named

_SMOOTHING = 0.01
"""Added to both shares in m_c, so that a category in neither the history nor the base list starts at 1."""
_OUTLYING = 2
"""An item with more than this many times the mean number of categories does not raise what is usual."""
_LEAST_KEPT = 0.05
"""Even at λ = 1 a look-alike keeps some gain, so that a list of nothing else is in a sensible order."""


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
    return _pick(ranked.candidates.plain(), ranked.chances, ranked.variety, n, lam)


@kernel
def _pick(plain: Plain, chances: Doubles, plain_variety: Plain, n: int, lam: float) -> Indices:
    candidates, variety = named(plain), Variety(*plain_variety)
    size, mass, known = len(candidates.items), 1e-30, variety.log_popularity
    indptr, tastes, offers = categories_of(candidates, size)
    own, uses = np.empty(size, np.float64), np.empty(len(tastes), np.float64)
    totals, usual, ceiling = np.zeros(size), 0.0, _OUTLYING * offers.sum() / size
    for i in range(size):
        for entry in range(indptr[i], indptr[i + 1]):
            totals[i] += offers[entry]
        usual += min(totals[i], ceiling) / size
    most = variety.most_categories and max(variety.most_categories * usual, 1.0)
    for i in range(size):
        item, chance, total = candidates.items[i], chances[FULL, i], totals[i]
        share = most / total if 0 < most < total else 1.0
        obscurity = np.exp(
            np.float32(-lam * variety.obscurity * (known[item] if item < len(known) else UNKNOWN_POPULARITY))
        )
        own[i], mass = (1 - lam) * chances[PLAIN, i] * obscurity, mass + total * share
        use = ALPHA * (chance + (1 - chance) * (lam * lam) * (lam * lam))
        for entry in range(indptr[i], indptr[i + 1]):
            uses[entry] = offers[entry] * use
            offers[entry] *= chance * share * obscurity
    scale = lam * min(size / mass, 1.0)
    for entry in range(len(offers)):
        offers[entry] *= scale
    loss = -np.log(max(1 - lam, _LEAST_KEPT))
    losses = loss * variety.by_categories, loss * variety.by_title, loss * variety.by_vector
    pairs = Pairs(candidates.items, candidates.categories, variety.signatures, losses)
    return cascade(own, indptr, tastes, offers, uses, _starts(candidates), n, pairs)
