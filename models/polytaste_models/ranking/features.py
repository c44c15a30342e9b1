"""What the ranker knows of a candidate. Training and serving both read it from `features_of`."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from polytaste_models.arrays.jit import inner, kernel
from polytaste_models.arrays.rows import Doubles, Rows, owners_of
from polytaste_models.ranking.relevance import base_mass, presence, relative, taste_weights
from polytaste_models.retrieval.candidates import Candidates

T = TypeVar("T")

_TINY = 1e-30
"""Keeps 0/0 at 0."""
_LEAST_TOP_SCORE, _LEAST_RELATIVE_SCORE = 1e-6, 1e-9
"""Scores may be 0, and their logarithms must be finite."""
_LIFT_OFFSET = 1.5
"""Most candidates are in no sub-profile's list. This keeps their lift of 0 near the neutral 1."""
_LIFT_FLOOR = 0.05
"""Below this share of the best score, the base score is noise, and dividing by it would make up a lift."""
_NEGLECT_OFFSET = 0.3
"""Likewise for an item in none of the user's tastes, whose neglect is 0."""
_PRESENCE_OFFSET = 0.02
"""Two items in a list of 100: a taste that R lacks altogether is not endlessly neglected."""


class Features(NamedTuple, Generic[T]):
    """One value for each feature: a column of candidates, a weight, or a bound."""

    bias: T
    log_likes: T
    """People with more likes take more items."""
    log_top_score: T
    """How sure the recommender is of this user at all."""
    log_relative_score: T
    """The item's score over the best one."""
    subprofile_score: T
    """The mean by p(c|u) of each sub-profile's score for the item, relative to its best score."""
    subprofile_lift: T
    """log of Σ_c p(c|u) p(i|u_c) over p(i|u): how much more the sub-profiles think of it."""
    neglect: T
    """log of Σ_c w(c, i) p(c|u) over the category's presence in R: whether it serves a drowned-out taste."""


FROM_SUBPROFILES = ("subprofile_score", "subprofile_lift", "neglect")
"""These are centred on each user's candidates, so that they reorder them and leave the user's level alone."""


@kernel
def features_of(candidates: Candidates) -> Features[Doubles]:
    size, scores = len(candidates.scores), relative(candidates.scores)
    wanted = taste_weights(candidates)
    return Features(
        bias=_same(size, 1.0),
        log_likes=_same(size, np.log(1.0 + candidates.likes)),
        log_top_score=_same(size, np.log(max(candidates.scores[0], _LEAST_TOP_SCORE))),
        log_relative_score=_log_relative_score(scores),
        subprofile_score=_centred(_subprofile_score(candidates, wanted)),
        subprofile_lift=_centred(_subprofile_lift(candidates, scores)),
        neglect=_centred(_neglect(candidates, wanted, presence(candidates, scores))),
    )


@inner
def _same(size: int, value: float) -> Doubles:
    column = np.empty(size, np.float64)
    for i in range(size):
        column[i] = value
    return column


@inner
def _centred(column: Doubles) -> Doubles:
    total = 0.0
    for i in range(len(column)):
        total += column[i]
    for i in range(len(column)):
        column[i] -= total / len(column)
    return column


@inner
def _log_relative_score(scores: Doubles) -> Doubles:
    column = np.empty(len(scores), np.float64)
    for i in range(len(scores)):
        column[i] = np.log(np.float32(max(scores[i], _LEAST_RELATIVE_SCORE)))
    return column


@inner
def _backing(candidates: Candidates, scales: Doubles) -> Doubles:
    """Σ_c p(c|u) s(i|u_c) / scale_c for each candidate."""
    for slot in range(len(scales)):
        scales[slot] = candidates.weights[slot] / max(scales[slot], _TINY)
    return _summed(candidates.evidence, scales)


@inner
def _summed(rows: Rows, weights: Doubles) -> Doubles:
    """rows @ weights"""
    column = np.zeros(len(rows.indptr) - 1, np.float64)
    for entry, i in enumerate(owners_of(rows.indptr)):
        column[i] += weights[np.uint32(rows.indices[entry])] * rows.values[entry]
    return column


@inner
def _subprofile_score(candidates: Candidates, wanted: Doubles) -> Doubles:
    evidence, categories = candidates.evidence, candidates.categories
    best = np.zeros(len(candidates.weights), np.float64)
    for entry in range(len(evidence.indices)):
        best[evidence.indices[entry]] = max(best[evidence.indices[entry]], evidence.values[entry])
    column, affinity = _backing(candidates, best), _summed(categories, wanted)
    for i in range(len(column)):
        column[i] /= max(affinity[i], column[i], _TINY)
    return column


@inner
def _subprofile_lift(candidates: Candidates, scores: Doubles) -> Doubles:
    evidence, sums = candidates.evidence, np.zeros(len(candidates.weights), np.float64)
    for entry in range(len(evidence.indices)):
        sums[evidence.indices[entry]] += evidence.values[entry]
    column, mass = _backing(candidates, sums), base_mass(candidates, scores)
    for i in range(len(column)):
        column[i] = np.log(np.float32(_LIFT_OFFSET + column[i] * mass / max(scores[i], _LIFT_FLOOR)))
    return column


@inner
def _neglect(candidates: Candidates, wanted: Doubles, present: Doubles) -> Doubles:
    for category in range(len(present)):
        present[category] = wanted[category] / (present[category] + _PRESENCE_OFFSET)
    column = _summed(candidates.categories, present)
    for i in range(len(column)):
        column[i] = np.log(np.float32(_NEGLECT_OFFSET + column[i]))
    return column
