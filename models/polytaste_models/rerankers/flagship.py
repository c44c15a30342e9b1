"""`polytaste`: expected coverage of the user's tastes, with fitted chances that draw on the sub-profiles.

Two logistic chances that the user takes item i are fitted on held-out events: b_i from the base score
alone, and p_i, which adds what the sub-profiles say of the item. Items are picked by

    (1 − λ) b_i + λ p_i Σ_c w(c, i) m_c / W,      then  m_c ← m_c (1 − w(c, i) u_i).

W is the candidates' mean Σ_c w(c, i), so that λ means the same with one category an item or fifty.
m_c starts at the root of p(c|u) over taste c's share of the base list: a taste that the base model
drowns out counts for more. u_i = p_i / 2 would maximise the expected α-DCG, but hardly varies a list
where all chances are small, so u_i also rises towards ½ with λ⁴.
"""

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Doubles, Indices, Offsets
from polytaste_models.rerankers.cascade import cascade, categories_of
from polytaste_models.rerankers.inputs import Candidates, Space, relative, taste_weights

FEATURES = (
    *("one", "log likes", "log top score", "log relative score"),
    *("sub-profile score", "sub-profile lift", "neglect"),
)
FROM_BASE = 4
USUAL_CALIBRATION = np.array([-3.5, 0.6, 0.0, 1.5, 0.1, 0.1, 0.1])
"""The weights without validation data, and the prior with it."""


@kernel
def describe(candidates: Candidates, space: Space) -> tuple[Doubles, Offsets, Indices, Doubles, Doubles]:
    """[FEATURES, candidates], the candidates' w(c, i) as rows, and m_c for the categories among them.

    The features after the first FROM_BASE are centred on the user's candidates:
    score    the mean by p(c|u) of each sub-profile's score for the item, relative to its best score
    lift     log of Σ_c p(c|u) p(i|u_c) over p(i|u), smoothed
    neglect  log of Σ_c w(c, i) p(c|u) over the taste's presence in the base list, smoothed
    """
    scores, evidence, weights = relative(candidates.scores), candidates.evidence, candidates.weights
    indptr, tastes, values = categories_of(candidates.items, space.aspects)
    wanted, present = (
        taste_weights(candidates, space.aspects.width),
        np.zeros(space.aspects.width, np.float64),
    )
    best, sums = np.zeros(len(weights), np.float64), np.zeros(len(weights), np.float64)
    for entry in range(len(evidence.indices)):
        best[evidence.indices[entry]] = max(best[evidence.indices[entry]], evidence.values[entry], 1e-30)
        sums[evidence.indices[entry]] += evidence.values[entry] + 1e-30
    mass, shared = 0.0, 1e-30
    for i in range(candidates.base):
        mass += scores[i]
        for entry in range(indptr[i], indptr[i + 1]):
            present[tastes[entry]] += scores[i] * values[entry]
    for taste in candidates.tastes:
        shared += present[taste]
    likes, top = np.log(1.0 + candidates.likes), np.log(max(candidates.scores[0], 1e-6))
    table, starts = np.empty((7, len(scores)), np.float64), np.empty(space.aspects.width, np.float64)
    for i in range(len(scores)):
        affinity = neglect = score = lift = 0.0
        for entry in range(indptr[i], indptr[i + 1]):
            taste = tastes[entry]
            affinity += values[entry] * wanted[taste]
            neglect += values[entry] * wanted[taste] / (present[taste] / mass + 0.02)
            starts[taste] = np.sqrt((wanted[taste] + 0.01) / (min(present[taste] / shared, 1.0) + 0.01))
        for entry in range(evidence.indptr[i], evidence.indptr[i + 1]):
            slot = evidence.indices[entry]
            score += weights[slot] * evidence.values[entry] / best[slot]
            lift += weights[slot] * evidence.values[entry] / sums[slot]
        table[0, i], table[1, i], table[2, i] = 1, likes, top
        table[3, i], table[4, i] = (
            np.log(np.float32(max(scores[i], 1e-9))),
            score / max(affinity, score, 1e-30),
        )
        table[5, i] = np.log(np.float32(1.5 + lift * mass / max(scores[i], 0.05)))
        table[6, i] = np.log(np.float32(0.3 + neglect))
    for k in range(FROM_BASE, len(table)):
        total = 0.0
        for i in range(len(scores)):
            total += table[k, i]
        for i in range(len(scores)):
            table[k, i] -= total / len(scores)
    return table, indptr, tastes, values, starts


@kernel
def flagship(candidates: Candidates, space: Space, n: int, lam: float) -> Indices:
    table, indptr, tastes, offers, remaining = describe(candidates, space)
    own, uses, mass = np.empty(table.shape[1], np.float64), np.empty(len(tastes), np.float64), 1e-30
    for entry in range(len(offers)):
        mass += offers[entry]
    weights, scale = space.calibration, lam * min(len(own) / mass, 1.0)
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
            uses[entry] = offers[entry] * use
            offers[entry] *= scale * chance
    return cascade(own, indptr, tastes, offers, uses, remaining, n)
