"""What a re-ranker is given, and what it answers.

Every re-ranker is `f(ranked, n, λ) -> picks`, with 0 < n ≤ `candidates.base`. λ weighs diversity.
`picks[0]` are positions among the candidates, and `picks[1]` the taste that each was picked for, or -1.
Ties go to the earlier position.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, inner
from polytaste_models.arrays.rows import Doubles, Floats, Indices
from polytaste_models.retrieval.candidates import Candidates

NO_CHANCES = np.empty((0, 0), np.float64)
NO_VECTORS = np.empty((0, 0), np.float32)


class Ranked(NamedTuple):
    """What a re-ranker has not declared that it uses may be empty."""

    candidates: Candidates
    chances: Doubles
    """As `Ranker.chances` gives them, or none if the scores are in proportion to them."""
    vectors: Floats
    """Distance is between these, unless they have no columns: then it is between categories."""
    vector_rows: Indices
    """Where each of R is in `vectors`."""
    variety: Plain = ()
    """The model's `Variety`."""
    room: Plain = ()
    """The `Room` under a list's caps, for the one method that heeds it. That may then pick fewer than n."""


Pick = Callable[[Ranked, int, float], Indices]


@inner
def new_picks(n: int) -> Indices:
    picks = np.empty((2, n), np.int32)
    for step in range(n):
        picks[0, step], picks[1, step] = step, -1
    return picks
