"""`polytaste`: expected coverage of the user's tastes, with fitted chances that draw on the sub-profiles.

Two logistic chances that the user takes item i are fitted on held-out events: b_i from the base score
alone, and p_i, which adds what the sub-profiles say of the item. Items are picked by

    (1 − λ) b_i + λ p_i Σ_c w(c, i) m_c / W,      then  m_c ← m_c (1 − w(c, i) u_i).

W is the candidates' mean Σ_c w(c, i), so that λ means the same with one category an item or fifty.
m_c starts at ½ + ½ √(T p(c|u)) over the user's T tastes, between α-nDCG's equal weights and ERR-IA's
proportional ones. u_i = p_i / 2 would maximise the expected α-DCG, but hardly varies a list where all
chances are small, so u_i also rises towards ½ with λ⁴.
"""

import numpy as np

from polytaste_models.jit import kernel
from polytaste_models.rerankers.cascade import cascade, categories_of
from polytaste_models.rerankers.inputs import Candidates, Space, relative, taste_weights
from polytaste_models.rows import Doubles, Indices

FEATURES = (
    *("one", "log likes", "log top score", "log relative score"),
    *("mean sub-profile score", "best sub-profile score", "affinity"),
)
FROM_BASE = 4
USUAL_CALIBRATION = np.array([-3.5, 0.6, 0.0, 1.5, 0.2, 0.1, 0.3])
"""The weights without validation data, and the prior with it."""


@kernel
def features(candidates: Candidates, space: Space) -> Doubles:
    """[FEATURES, candidates]. Those after the first FROM_BASE are centred on the user's candidates.

    A sub-profile's scores count relative to its best one. Affinity is Σ_c p(c|u) w(c, i).
    """
    scores, evidence, aspects = relative(candidates), candidates.evidence, space.aspects
    wanted, best = taste_weights(candidates, aspects.width), np.zeros(len(candidates.tastes), np.float64)
    for entry in range(len(evidence.indices)):
        best[evidence.indices[entry]] = max(best[evidence.indices[entry]], evidence.values[entry], 1e-30)
    likes, top = np.log(1.0 + candidates.likes), np.log(max(candidates.scores[0], 1e-6))
    table = np.empty((7, len(scores)), np.float64)
    for i in range(len(scores)):
        affinity = weighted = total = most = 0.0
        for entry in range(aspects.indptr[candidates.items[i]], aspects.indptr[candidates.items[i] + 1]):
            affinity += wanted[aspects.indices[entry]] * aspects.values[entry]
        for entry in range(evidence.indptr[i], evidence.indptr[i + 1]):
            share = evidence.values[entry] / best[evidence.indices[entry]]
            weighted += candidates.weights[evidence.indices[entry]] * share
            total += candidates.weights[evidence.indices[entry]]
            most = max(most, share)
        table[0, i], table[1, i], table[2, i] = 1, likes, top
        table[3, i] = np.log(np.float32(max(scores[i], 1e-9)))
        table[4, i], table[5, i], table[6, i] = weighted / max(total, affinity, 1e-30), most, affinity
    for k in range(FROM_BASE, len(table)):
        total = 0.0
        for i in range(len(scores)):
            total += table[k, i]
        for i in range(len(scores)):
            table[k, i] -= total / len(scores)
    return table


@kernel
def flagship(candidates: Candidates, space: Space, n: int, lam: float) -> Indices:
    table, weights = features(candidates, space), space.calibration
    indptr, tastes, offers = categories_of(candidates.items, space.aspects)
    own, uses = np.empty(table.shape[1], np.float64), np.empty(len(tastes), np.float64)
    remaining, mass = np.empty(space.aspects.width, np.float64), 1e-30
    for entry in range(len(offers)):
        mass += offers[entry]
    half = lam / 2 * min(len(own) / mass, 1.0)
    for i in range(len(own)):
        odds = lift = 0.0
        for k in range(FROM_BASE):
            odds += weights[k] * table[k, i]
        for k in range(FROM_BASE, 7):
            lift += weights[k] * table[k, i]
        own[i] = (1 - lam) / (1 + np.exp(np.float32(-odds)))
        chance = 1 / (1 + np.exp(np.float32(-odds - lift)))
        use = (chance + (1 - chance) * (lam * lam) * (lam * lam)) / 2
        for entry in range(indptr[i], indptr[i + 1]):
            uses[entry], remaining[tastes[entry]] = offers[entry] * use, half
            offers[entry] *= chance
    for slot in range(len(candidates.tastes)):
        share = len(candidates.tastes) * candidates.weights[slot]
        remaining[candidates.tastes[slot]] = half * (1 + np.sqrt(share))
    return cascade(own, indptr, tastes, offers, uses, remaining, n)
