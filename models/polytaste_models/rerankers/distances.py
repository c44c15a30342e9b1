"""Distances between candidates: of their vectors if there are any, and otherwise of their categories."""

from collections.abc import Callable
from functools import wraps

import numpy as np

from polytaste_models.arrays.jit import inner, kernel, leaf
from polytaste_models.arrays.rows import Floats, Indices, Offsets
from polytaste_models.recommenders.factors import dot
from polytaste_models.rerankers.inputs import Pick, Ranked

Coordinates = tuple[Indices, Offsets, Indices, Floats]
Points = tuple[Indices, Offsets, Indices, Floats, Floats]


def by_distance(pick: Callable[[Floats, Coordinates, int, float], Indices]) -> Pick:
    """Compile a re-ranker that reads only R's scores and distances, and hand it just those.

    Numba takes 3 µs to unpack all of `Ranked`, which is half of what one of these runs for.
    """
    compiled = kernel(pick)

    @wraps(pick)
    def rerank(ranked: Ranked, n: int, lam: float) -> Indices:
        candidates, _, vectors, rows, *_ = ranked
        coordinates = rows, candidates.categories.indptr, candidates.categories.indices, vectors
        return compiled(candidates.scores[: candidates.base], coordinates, n, lam)

    return rerank


@inner
def points_of(coordinates: Coordinates) -> Points:
    """With room for the factors that give vectors length 1. Few are ever needed."""
    rows, indptr, indices, vectors = coordinates
    scales = np.empty(len(rows), np.float32)
    for i in range(len(scales)):
        scales[i] = -1
    return rows, indptr, indices, vectors, scales


@leaf
def _scale(vectors: Floats, row: int) -> np.float32:
    squared = dot(vectors, row, vectors, row)
    return np.float32(1 / np.sqrt(squared) if squared > 0 else 0.0)


@leaf
def similarity(points: Points, first: int, second: int) -> float:
    """The cosine of two candidates' vectors, or the Jaccard index of their categories (1 for none)."""
    rows, indptr, indices, vectors, scales = points
    i, j = np.uint64(first), np.uint64(second)
    if vectors.shape[1]:
        if scales[i] < 0:
            scales[i] = _scale(vectors, rows[i])
        if scales[j] < 0:
            scales[j] = _scale(vectors, rows[j])
        scale = scales[i] * scales[j]
        return float(dot(vectors, rows[i], vectors, rows[j]) * scale) if scale else 0.0
    return jaccard(indptr, indices, first, second)


@leaf
def jaccard(indptr: Offsets, indices: Indices, first: int, second: int) -> float:
    """Of two rows with ascending indices, and 1 if both are empty."""
    i, j = np.uint64(first), np.uint64(second)
    p, p_end, q, q_end = indptr[i], indptr[i + np.uint64(1)], indptr[j], indptr[j + np.uint64(1)]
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
