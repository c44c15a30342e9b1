"""`polytaste`: expected coverage of the user's tastes, by the ranker's chances.

The ranker gives two chances that the user takes item i: b_i from the base score alone, and p_i, which adds
what the sub-profiles say of the item. Items are picked by

    ((1 − λ) b_i + λ p_i Σ_c v(c, i) m_c / V) o_i Π_{j∈S} (1 − a_ij),      then  m_c ← m_c (1 − w(c, i) u_i).

v is w(c, i), scaled down where an item has more categories than is usual, so that those gain nothing.
V is the candidates' mean Σ_c v(c, i), so that λ means the same with one category an item or fifty.
o_i discounts popularity, and a_ij is what the item loses to an earlier look-alike: see `variety`.
m_c starts at the root of p(c|u) over taste c's share of the base list: a taste that the base model
drowns out counts for more. u_i = p_i / 2 would maximise the expected α-DCG, but hardly varies a list
where all chances are small, so u_i also rises towards ½ with λ⁴.
"""

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel
from polytaste_models.arrays.rows import Doubles, Floats, Indices, owners_of
from polytaste_models.ranking.ranker import FULL, PLAIN, chances_by
from polytaste_models.ranking.relevance import presence, relative, taste_weights
from polytaste_models.rerankers.cascade import ALPHA, cascade
from polytaste_models.rerankers.inputs import Ranked
from polytaste_models.rerankers.room import NO_CAPS, Room
from polytaste_models.rerankers.variety import UNKNOWN_POPULARITY, Variety, pairs_of
from polytaste_models.retrieval.candidates import Candidates, named
from polytaste_models.retrieval.packed import unpacked

_SMOOTHING = 0.01
"""Added to both shares in m_c, so that a category in neither the history nor the base list starts at 1."""
_BEST_CHANCE = 0.25
"""Where only their proportions are known. It is about what `Ranker` finds for a user's best candidate."""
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
    listed = candidates.categories.indices
    for entry in range(min(len(listed), len(starts))):
        category = entry if len(starts) <= len(listed) else listed[entry]
        share = min(present[category] / total, 1.0)
        starts[category] = np.sqrt((wanted[category] + _SMOOTHING) / (share + _SMOOTHING))
    return starts


def flagship(ranked: Ranked, n: int, lam: float) -> Indices:
    return _pick(ranked.candidates.plain(), ranked.chances, ranked.variety, ranked.room or NO_CAPS[:], n, lam)


@kernel
def flagship_at_once(
    packed: Plain, weights: Doubles, variety: Plain, room: Plain, n: int, lam: float
) -> tuple[Indices, Floats]:
    """Unpack, rank and pick in one call, since each call has a fixed cost. Gives items and scores.

    `weights` is a `Ranker.table`, or empty.
    """
    plain = unpacked(packed, True, len(weights) > 0, True)
    items, scores, n = plain[0], plain[1], min(n, plain[2])
    if n <= 0:
        return items[:0], scores[:0]
    picks = _pick(plain, chances_by(plain, weights) if len(weights) else weights, variety, room, n, lam)[0]
    return items[picks], scores[picks]


@kernel
def _pick(plain: Plain, chances: Doubles, plain_variety: Plain, room: Plain, n: int, lam: float) -> Indices:
    candidates, variety = named(plain), Variety(*plain_variety)
    if not len(chances):
        chances = np.empty((2, len(candidates.items)))
        for i, score in enumerate(relative(candidates.scores)):
            chances[PLAIN, i] = chances[FULL, i] = _BEST_CHANCE * score
    size, (indptr, tastes, weights, _) = len(candidates.items), candidates.categories
    owners, known = owners_of(indptr), variety.log_popularity
    own, offered, used, totals = np.empty(size), np.empty(size), np.empty(size), np.zeros(size)
    for entry, i in enumerate(owners):
        totals[i] += weights[entry]
    usual, mass, ceiling = 0.0, 1e-30, _OUTLYING * totals.sum() / size
    for i in range(size):
        usual += min(totals[i], ceiling) / size
    most = max(variety.most_categories * usual, 1.0) if variety.most_categories else np.inf
    for i in range(size):
        item, chance, share = np.uint32(candidates.items[i]), chances[FULL, i], min(most / totals[i], 1.0)
        obscurity = np.exp(
            np.float32(-lam * variety.obscurity * (known[item] if item < len(known) else UNKNOWN_POPULARITY))
        )
        own[i], offered[i] = (1 - lam) * chances[PLAIN, i] * obscurity, chance * share * obscurity
        used[i], mass = ALPHA * (chance + (1 - chance) * (lam * lam) * (lam * lam)), mass + totals[i] * share
    offers, uses, scale = np.empty(len(owners)), np.empty(len(owners)), lam * min(size / mass, 1.0)
    for entry, i in enumerate(owners):
        offers[entry], uses[entry] = weights[entry] * offered[i] * scale, weights[entry] * used[i]
    loss = -np.log(max(1 - lam, _LEAST_KEPT))
    losses = loss * variety.by_categories, loss * variety.by_title, loss * variety.by_vector
    pairs = pairs_of(candidates, owners, variety.signatures, losses)
    return cascade(
        own,
        indptr,
        tastes,
        offers,
        uses,
        _starts(candidates),
        n,
        pairs,
        Room(room[0], room[1], room[2].copy()),
    )
