"""What a re-ranker is given, and the one place where scores become relevance.

A re-ranker is `f(candidates, space, n, λ) -> picks`. λ weighs diversity. `picks[0]` are positions among
the candidates, and `picks[1]` the taste that each was picked for, or -1. Ties go to the earlier position.
"""

from typing import NamedTuple

import numpy as np

from polytaste_models.jit import inner
from polytaste_models.rows import Doubles, Floats, Indices, Rows


class Candidates(NamedTuple):
    items: Indices
    scores: Floats
    """At least 0. The first `base` candidates are R, best first; the rest come from sub-profiles alone."""
    base: int
    likes: int
    tastes: Indices
    weights: Floats
    """p(c|u) for each of `tastes`."""
    evidence: Rows
    """Candidate x position in `tastes`: the score that the sub-profile gave, where it listed the item."""


class Space(NamedTuple):
    """The catalogue, indexed by `Candidates.items`."""

    aspects: Rows
    vectors: Floats
    by_vector: bool
    calibration: Doubles


@inner
def relative(candidates: Candidates) -> Doubles:
    """Scores over the best one; where none is positive, ranks."""
    scores = candidates.scores
    values = np.empty(len(scores), np.float64)
    for i in range(len(scores)):
        values[i] = scores[i] / np.float64(scores[0]) if scores[0] > 0 else 1 - i / len(scores)
    return values


@inner
def relevance(candidates: Candidates) -> Doubles:
    """R's scores stretched over 0 to 1, as distances are, so that λ = 0.5 is a balance on any scale."""
    values = relative(candidates)[: candidates.base]
    low = values[-1] if values[-1] < 1 else 0.0
    for i in range(len(values)):
        values[i] = (values[i] - low) / (1 - low)
    return values


@inner
def new_picks(n: int) -> Indices:
    picks = np.empty((2, n), np.int32)
    for step in range(n):
        picks[0, step], picks[1, step] = step, -1
    return picks


@inner
def taste_weights(candidates: Candidates, width: int) -> Doubles:
    """p(c|u) for every category."""
    weights = np.zeros(width, np.float64)
    for slot in range(len(candidates.tastes)):
        weights[candidates.tastes[slot]] = candidates.weights[slot]
    return weights


@inner
def similarity(space: Space, a: int, b: int) -> float:
    """The cosine of two items' vectors, or the Jaccard index of their categories (1 if both have none)."""
    if space.by_vector:
        i, j = np.uint64(a), np.uint64(b)
        both = left = right = np.float32(0)
        for k in range(space.vectors.shape[1]):
            x, y = space.vectors[i, k], space.vectors[j, k]
            both += x * y
            left += x * x
            right += y * y
        norm = np.sqrt(np.float64(left) * right)
        return float(both / norm) if 0 < norm < np.inf else 0.0
    indptr, indices = space.aspects.indptr, space.aspects.indices
    p, p_end, q, q_end = indptr[a], indptr[a + 1], indptr[b], indptr[b + 1]
    total, shared = p_end - p + q_end - q, 0
    while p < p_end and q < q_end:
        one, other = indices[np.uint64(p)], indices[np.uint64(q)]
        shared += one == other
        p += one <= other
        q += other <= one
    return float(shared / (total - shared)) if total else 1.0


@inner
def distance(space: Space, a: int, b: int) -> float:
    """From 0 to 1: opposite vectors count as no further apart than unrelated ones."""
    return min(max(1 - similarity(space, a, b), 0.0), 1.0)
