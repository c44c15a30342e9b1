"""Diversifying candidates that another recommender has scored."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Offsets, Rows
from polytaste_models.arrays.spans import Spans
from polytaste_models.catalogue.taxonomy import Taxonomy
from polytaste_models.errors import ModelError
from polytaste_models.ranking.ranker import USUAL_RANKER
from polytaste_models.rerankers import choose
from polytaste_models.rerankers.inputs import NO_CHANCES, NO_VECTORS, Ranked
from polytaste_models.rerankers.variety import TASTES_ALONE
from polytaste_models.retrieval.candidates import Candidates
from polytaste_models.retrieval.subprofiles import tastes_of

_NO_ROWS = Rows.empty(0, 0)
_NO_TASTES = _NO_ROWS.indices, _NO_ROWS.values, _NO_ROWS, _NO_ROWS
_IN_ORDER = np.empty(0, np.int64)
"""In place of a sort: most recommenders give their best first."""
_USUAL_LIKES = 20
"""The history is unknown, so the ranker is told of an ordinary one."""
_LEAST_LIKE = 1e-6
"""A candidate that scores 0 still brings its categories into the mix."""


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
    size = len(given)
    order, relevance = np.empty(size, np.int32), np.empty(size, np.float32)
    if not (_rank(given, _IN_ORDER, order, relevance) or _rank(given, given.argsort(), order, relevance)):
        raise ModelError("scores must be finite numbers")
    points = NO_VECTORS if vectors is None else np.ascontiguousarray(vectors, np.float32)
    if vectors is not None and (points.ndim != 2 or len(points) != size or not points.shape[1]):
        raise ModelError("vectors must be one row of equal length per candidate")
    if categories is not None and len(categories) != size:
        raise ModelError("categories must be one map per candidate")
    by_vector = reranker.uses_distances and vectors is not None
    tasted = _NO_TASTES if by_vector else _by_category(categories or [{}] * size, tastes, order, relevance)
    candidates = Candidates(order, relevance, size, _USUAL_LIKES, *tasted)
    ranked = (
        Ranked(candidates, NO_CHANCES, points, order)
        if by_vector
        else reranker.rank(candidates, USUAL_RANKER, TASTES_ALONE, None)
    )
    positions: Indices = order.take(reranker(ranked, n, float(lam))[0])
    return positions


def _by_category(
    categories: Sequence[Mapping[str, float]],
    tastes: Mapping[str, float] | None,
    order: Indices,
    relevance: Floats,
) -> tuple[Indices, Floats, Rows, Rows]:
    """The tastes, their weights, the evidence and the categories of `Candidates`."""
    index: dict[str, int] = {}
    given = Rows.from_maps(map(Taxonomy().weigh, categories), index)
    if tastes:
        wanted = {name: weight for name, weight in Taxonomy().weigh(tastes).items() if name in index}
        likes, liked = Rows.of([0, 1], [0], [1], 1), Rows.from_maps([wanted], index)
    else:
        likes, liked = Rows.of([0, len(order)], order, relevance + _LEAST_LIKE, len(order)), given
    interest = tastes_of(likes, Spans.of(liked), len(index))
    slots = np.full(len(index), -1, np.int32)
    slots[interest.indices] = np.arange(len(interest.indices))
    own = given.take(order)
    evidence = Rows(own.indptr, slots[own.indices], own.values * relevance[own.owners], len(interest.indices))
    return interest.indices, interest.values, evidence.where(evidence.indices >= 0), own


@kernel
def _rank(scores: Doubles, ascending: Offsets, order: Indices, relevance: Floats) -> bool:
    """Fill `order`, with ties by position as NumPy's fast sort does not, and `relevance` in that order.

    Returns whether the scores are finite, and in the order that `ascending` says.
    """
    size = len(scores)
    places, free = np.empty(size, np.int32), np.empty(size, np.int32)
    first, last, top = 0, np.inf, 0.0
    for rank in range(size):
        position = np.uint64(ascending[size - 1 - rank] if len(ascending) else rank)
        if not (abs(scores[position]) < np.inf and scores[position] <= last):
            return False
        top = max(top, scores[position])
        first, last = first if scores[position] == last else rank, scores[position]
        places[position], free[rank] = first, rank
    for entry in range(size):
        place = np.uint32(places[entry])
        slot = np.uint32(free[place])
        order[slot], free[place] = entry, free[place] + 1
        relevance[slot] = scores[entry] / top if last >= 0 and top > 0 else 1 - place / size
    return True
