"""Diversifying candidates that another recommender has scored."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Offsets, Rows
from polytaste_models.catalogue.taxonomy import Taxonomy
from polytaste_models.errors import ModelError
from polytaste_models.rerankers import choose
from polytaste_models.rerankers.distances import NO_VECTORS
from polytaste_models.rerankers.flagship import USUAL_CALIBRATION
from polytaste_models.rerankers.inputs import Candidates, Space
from polytaste_models.retrieval.subprofiles import tastes_of

_NO_INDPTR = np.zeros(1, np.int64)
_USUAL_LIKES = 20


def diversify(
    scores: ArrayLike,
    *,
    algorithm: str = "mmr",
    lam: float = 0.5,
    n: int = 10,
    categories: Sequence[Mapping[str, float]] | None = None,
    vectors: ArrayLike | None = None,
    tastes: Mapping[str, float] | None = None,
) -> Indices:
    """The positions of up to n candidates, in their new order.

    Distance is between `vectors` if given, else between `categories`. `tastes` is the user's interest in
    each category; by default, the candidates' own mix. A sub-profile's list is the candidates in its
    category. If any score is negative the scale is unknown, and ranks are used.
    """
    reranker, given = choose(algorithm, n, lam), np.ascontiguousarray(scores, np.float64)
    size, n = len(given), min(n, len(given))
    order, relevance = np.empty(size, np.int32), np.empty(size, np.float32)
    if not _rank(given, given.argsort(), order, relevance):
        raise ModelError("scores must be finite numbers")
    points = NO_VECTORS if vectors is None else np.ascontiguousarray(vectors, np.float32)
    if vectors is not None and (points.ndim != 2 or len(points) != size or not points.shape[1]):
        raise ModelError("vectors must be one row of equal length per candidate")
    if categories is not None and len(categories) != size:
        raise ModelError("categories must be one map per candidate")
    if reranker.by_distance and vectors is not None and n:
        picks = reranker.by_distance(relevance, order, _NO_INDPTR, order, points, n, float(lam))
    else:
        aspects, interest, evidence = _by_category(categories or [{}] * size, tastes, order, relevance)
        candidates = Candidates(
            order, relevance, size, _USUAL_LIKES, interest.indices, interest.values, evidence
        )
        picks = reranker(candidates, Space(aspects, points, False, USUAL_CALIBRATION), n, float(lam))
    positions: Indices = order.take(picks[0])
    return positions


def _by_category(
    categories: Sequence[Mapping[str, float]],
    tastes: Mapping[str, float] | None,
    order: Indices,
    relevance: Floats,
) -> tuple[Rows, Rows, Rows]:
    index: dict[str, int] = {}
    aspects = Rows.from_maps(map(Taxonomy().aspects, categories), index)
    if tastes:
        wanted = {name: weight for name, weight in Taxonomy().aspects(tastes).items() if name in index}
        interest = tastes_of(Rows.of([0, 1], [0], [1], 1), Rows.from_maps([wanted], index), len(index))
    else:
        interest = tastes_of(
            Rows.of([0, len(order)], order, relevance + 1e-6, len(order)), aspects, len(index)
        )
    slots = np.full(len(index), -1, np.int32)
    slots[interest.indices] = np.arange(len(interest.indices))
    ranked = aspects.take(order)
    evidence = Rows(
        ranked.indptr, slots[ranked.indices], ranked.values * relevance[ranked.owners], len(interest.indices)
    )
    return aspects, interest, evidence.where(evidence.indices >= 0)


@kernel
def _rank(scores: Doubles, ascending: Offsets, order: Indices, relevance: Floats) -> bool:
    """Fill `order`, with ties by position as NumPy's fast sort does not, and `relevance` in that order.

    Returns whether the scores are finite.
    """
    size = len(scores)
    places, free = np.empty(size, np.int32), np.empty(size, np.int32)
    first, last, finite = 0, np.nan, True
    for rank in range(size):
        position = np.uint64(ascending[size - 1 - rank])
        finite &= abs(scores[position]) < np.inf
        first, last = first if scores[position] == last else rank, scores[position]
        places[position], free[rank] = first, rank
    top = scores[ascending[-1]] if size else 0.0
    for entry in range(size):
        place = np.uint32(places[entry])
        slot = np.uint32(free[place])
        order[slot], free[place] = entry, free[place] + 1
        relevance[slot] = scores[entry] / top if last >= 0 and top > 0 else 1 - place / size
    return finite
