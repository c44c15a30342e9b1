"""The one place where scores of any scale become relevance, and where tastes meet the candidates."""

import numpy as np

from polytaste_models.arrays.jit import inner
from polytaste_models.arrays.rows import Doubles, Floats, owners_of
from polytaste_models.retrieval.candidates import Candidates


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
def taste_weights(candidates: Candidates) -> Doubles:
    """p(c|u) for every category."""
    weights = np.zeros(candidates.categories.width, np.float64)
    for slot in range(len(candidates.tastes)):
        weights[candidates.tastes[slot]] = candidates.weights[slot]
    return weights


@inner
def base_mass(candidates: Candidates, scores: Doubles) -> float:
    mass = 0.0
    for i in range(candidates.base):
        mass += scores[i]
    return mass


@inner
def presence(candidates: Candidates, scores: Doubles) -> Doubles:
    """Σ_{i∈R} p(i|u) w(c, i) for every category, from `relative` scores: how much of R it has."""
    categories, mass = candidates.categories, base_mass(candidates, scores)
    present = np.zeros(categories.width, np.float64)
    for entry, i in enumerate(owners_of(categories.indptr[: candidates.base + 1])):
        present[np.uint32(categories.indices[entry])] += scores[i] * (1 / mass) * categories.values[entry]
    return present
