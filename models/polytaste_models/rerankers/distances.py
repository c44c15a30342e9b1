"""Distances between candidates, for the re-rankers that need nothing else.

Their kernels take plain arrays, `f(scores, items, indptr, indices, vectors, n, λ)`: passing named tuples
to numba costs as much as one of them runs for. Distance is by `vectors` unless these have no columns,
and then by the categories in `indptr` and `indices`.
"""

from collections.abc import Callable

import numpy as np

from polytaste_models.arrays.jit import inner, leaf
from polytaste_models.arrays.rows import Floats, Indices, Offsets
from polytaste_models.recommenders.factors import dot
from polytaste_models.rerankers.inputs import Candidates, Space

Points = tuple[Indices, Offsets, Indices, Floats, Floats]
ByDistance = Callable[[Floats, Indices, Offsets, Indices, Floats, int, float], Indices]
NO_VECTORS = np.empty((0, 0), np.float32)


def in_space(pick: ByDistance, candidates: Candidates, space: Space, n: int, lam: float) -> Indices:
    base, aspects = slice(candidates.base), space.aspects
    vectors = space.vectors if space.by_vector else NO_VECTORS
    return pick(
        candidates.scores[base], candidates.items[base], aspects.indptr, aspects.indices, vectors, n, lam
    )


@inner
def points_of(items: Indices, indptr: Offsets, indices: Indices, vectors: Floats) -> Points:
    """The arguments, and room for the factor that gives each vector length 1. Most are never needed."""
    scales = np.empty(len(items), np.float32)
    for i in range(len(items)):
        scales[i] = -1
    return items, indptr, indices, vectors, scales


@leaf
def _scale(vectors: Floats, item: int) -> np.float32:
    squared = dot(vectors, item, vectors, item)
    return np.float32(1 / np.sqrt(squared) if squared > 0 else 0.0)


@leaf
def similarity(points: Points, first: int, second: int) -> float:
    """The cosine of two candidates' vectors, or the Jaccard index of their categories (1 for none)."""
    items, indptr, indices, vectors, scales = points
    i, j = np.uint64(first), np.uint64(second)
    a, b = np.uint64(items[i]), np.uint64(items[j])
    if vectors.shape[1]:
        if scales[i] < 0:
            scales[i] = _scale(vectors, items[i])
        if scales[j] < 0:
            scales[j] = _scale(vectors, items[j])
        scale = scales[i] * scales[j]
        return float(dot(vectors, items[i], vectors, items[j]) * scale) if scale else 0.0
    p, p_end, q, q_end = indptr[a], indptr[a + np.uint64(1)], indptr[b], indptr[b + np.uint64(1)]
    total, shared = p_end - p + q_end - q, 0
    while p < p_end and q < q_end:
        one, other = indices[np.uint64(p)], indices[np.uint64(q)]
        shared += one == other
        p += one <= other
        q += other <= one
    return float(shared / (total - shared)) if total else 1.0


@leaf
def distance(points: Points, first: int, second: int) -> float:
    """From 0 to 1: opposite vectors count as no further apart than unrelated ones."""
    return min(max(1 - similarity(points, first, second), 0.0), 1.0)
