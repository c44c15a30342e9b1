"""Re-rankers, one per module. `inputs` gives their contract."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.rows import Indices
from polytaste_models.errors import ModelError
from polytaste_models.names import ALGORITHMS
from polytaste_models.rerankers.calibrated import calibrated
from polytaste_models.rerankers.coverage import coverage
from polytaste_models.rerankers.distances import ByDistance, in_space
from polytaste_models.rerankers.dpp import dpp
from polytaste_models.rerankers.dum import dum
from polytaste_models.rerankers.flagship import flagship
from polytaste_models.rerankers.inputs import Candidates, Space
from polytaste_models.rerankers.max_sum import max_sum
from polytaste_models.rerankers.mmr import mmr
from polytaste_models.rerankers.swap import swap
from polytaste_models.rerankers.xquad import explicit, subprofile


class Reranker(NamedTuple):
    pick: Callable[[Candidates, Space, int, float], Indices]
    uses_lists: bool = False
    """Whether it reads the sub-profiles' lists, which are otherwise not computed."""
    by_distance: ByDistance | None = None

    def __call__(self, candidates: Candidates, space: Space, n: int, lam: float) -> Indices:
        n = min(n, candidates.base)
        return (self.pick if n > 0 else _in_order)(candidates, space, n, lam)


def _in_order(candidates: Candidates, space: Space, n: int, lam: float) -> Indices:
    picks = np.empty((2, n), np.int32)
    picks[0], picks[1] = np.arange(n), -1
    return picks


def _by_distance(pick: ByDistance) -> Reranker:
    return Reranker(partial(in_space, pick), by_distance=pick)


BASE_ORDER = Reranker(_in_order)
RERANKERS = {
    "none": BASE_ORDER,
    "xquad": Reranker(explicit),
    "subprofile": Reranker(subprofile, uses_lists=True),
    "mmr": _by_distance(mmr),
    "max-sum": _by_distance(max_sum),
    "swap": _by_distance(swap),
    "dum": Reranker(dum),
    "dpp": _by_distance(dpp),
    "calibrated": Reranker(calibrated),
    "coverage": Reranker(coverage),
    "polytaste": Reranker(flagship, uses_lists=True),
}


def choose(algorithm: str, n: int, lam: float) -> Reranker:
    """The re-ranker for a request. At λ = 0 every algorithm is the base order."""
    if algorithm not in RERANKERS:
        raise ModelError(f"unknown algorithm {algorithm!r}; choose from {', '.join(ALGORITHMS)}")
    if not (0 <= lam <= 1 and n >= 0):
        raise ModelError(f"lambda must be from 0 to 1 and n at least 0, not {lam} and {n}")
    return RERANKERS[algorithm] if lam else BASE_ORDER
