"""Diversifying candidates that another recommender has scored."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from polytaste_models.errors import ModelError
from polytaste_models.jit import kernel
from polytaste_models.rerankers import choose
from polytaste_models.rerankers.flagship import USUAL_CALIBRATION
from polytaste_models.rerankers.inputs import Candidates, Space
from polytaste_models.rows import Doubles, Floats, Indices, Offsets, Rows
from polytaste_models.subprofiles import tastes_of
from polytaste_models.taxonomy import Taxonomy

_NO_ROWS, _NO_VECTORS = Rows.empty(0, 0), np.empty((0, 0), np.float32)
_BY_DISTANCE = frozenset({"none", "mmr", "max-sum", "swap", "dpp"})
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
    order, relevance, finite = _ranked(given, (-given).argsort())
    if not finite:
        raise ModelError("scores must be finite numbers")
    points = _NO_VECTORS if vectors is None else np.ascontiguousarray(vectors, np.float32)
    if vectors is not None and (points.ndim != 2 or len(points) != len(order)):
        raise ModelError("vectors must be one row of equal length per candidate")
    if categories is not None and len(categories) != len(order):
        raise ModelError("categories must be one map per candidate")
    aspects = interest = evidence = _NO_ROWS
    if vectors is None or algorithm not in _BY_DISTANCE:
        aspects, interest, evidence = _by_category(categories or [{}] * len(order), tastes, order, relevance)
    candidates = Candidates(
        order, relevance, len(order), _USUAL_LIKES, interest.indices, interest.values, evidence
    )
    space = Space(aspects, points, vectors is not None, USUAL_CALIBRATION)
    return order.take(reranker(candidates, space, n, float(lam))[0])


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
def _ranked(scores: Doubles, descending: Offsets) -> tuple[Indices, Floats, bool]:
    """The order with ties by position, which NumPy's fast sort does not give, and relevance in that order."""
    size = len(scores)
    order, relevance = np.empty(size, np.int32), np.empty(size, np.float32)
    places, free = np.empty(size, np.int32), np.empty(size, np.int32)
    first, finite = 0, True
    for rank in range(size):
        finite &= abs(scores[descending[rank]]) < np.inf
        if scores[descending[rank]] != scores[descending[first]]:
            first = rank
        places[descending[rank]], free[rank] = first, rank
    top, bottom = (scores[descending[0]], scores[descending[-1]]) if size else (0.0, 0.0)
    for position in range(size):
        slot = free[places[position]]
        free[places[position]] += 1
        order[slot] = position
        relevance[slot] = scores[position] / top if bottom >= 0 and top > 0 else 1 - places[position] / size
    return order, relevance, finite
