"""What a re-ranker is given, and the one place where scores become relevance.

A re-ranker is `f(candidates, space, n, λ) -> picks`. λ weighs diversity. `picks[0]` are positions among
the candidates, and `picks[1]` the taste that each was picked for, or -1. Ties go to the earlier position.
"""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import inner
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Rows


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
def relative(scores: Floats) -> Doubles:
    """Scores over the best one; where none is positive, ranks."""
    values = np.empty(len(scores), np.float64)
    for i in range(len(scores)):
        values[i] = scores[i] / np.float64(scores[0]) if scores[0] > 0 else 1 - i / len(scores)
    return values


@inner
def relevance(scores: Floats) -> Doubles:
    """R's scores stretched over 0 to 1, as distances are, so that λ = 0.5 is a balance on any scale."""
    values = relative(scores)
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
