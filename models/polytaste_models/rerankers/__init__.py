"""The fourth stage: from chances and tastes to an order. One method a module; see `inputs`."""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.columns import VectorColumn
from polytaste_models.arrays.rows import Indices
from polytaste_models.arrays.spans import Spans
from polytaste_models.errors import ModelError
from polytaste_models.names import ALGORITHMS
from polytaste_models.ranking.ranker import Ranker
from polytaste_models.rerankers.calibrated import calibrated
from polytaste_models.rerankers.coverage import coverage
from polytaste_models.rerankers.dpp import dpp
from polytaste_models.rerankers.dum import dum
from polytaste_models.rerankers.flagship import flagship
from polytaste_models.rerankers.inputs import NO_CHANCES, NO_VECTORS, Pick, Ranked
from polytaste_models.rerankers.max_sum import max_sum
from polytaste_models.rerankers.mmr import mmr
from polytaste_models.rerankers.swap import swap
from polytaste_models.rerankers.variety import Variety
from polytaste_models.rerankers.xquad import explicit, subprofile
from polytaste_models.retrieval.candidates import Candidates, named
from polytaste_models.retrieval.packed import Packed, unpacked


class Reranker(NamedTuple):
    """A method and what it reads. Nothing else is computed for it."""

    pick: Pick
    uses_categories: bool = True
    uses_distances: bool = False
    uses_lists: bool = False
    """The sub-profiles' own candidates."""
    uses_chances: bool = False

    def unpack(self, packed: Packed, categories: Spans) -> Candidates:
        """What this method does not read is left empty."""
        evidence = not (self.uses_chances and len(packed.chances) and packed.lists.inputs)
        candidates = named(
            unpacked(packed.plain(categories), self.uses_lists, evidence, self.uses_categories)
        )
        if packed.boosts and len((listed := candidates.evidence).values):
            listed.values[:] *= packed.boosts.factors[candidates.items].repeat(listed.lengths)
        return candidates

    def rank(
        self, candidates: Candidates, ranker: Ranker | None, variety: Variety, vectors: VectorColumn | None
    ) -> Ranked:
        """Run as much of the rank stage as this method reads. Distance is by `vectors`, if there are any."""
        if self.uses_chances and candidates.base:
            chances = ranker.chances(candidates) if ranker else NO_CHANCES
            return Ranked(candidates, chances, NO_VECTORS, candidates.items, variety[:])
        if vectors is None or not self.uses_distances:
            return Ranked(candidates, NO_CHANCES, NO_VECTORS, candidates.items)
        own = vectors.take(candidates.items[: candidates.base])
        return Ranked(candidates, NO_CHANCES, own, np.arange(candidates.base, dtype=np.int32))

    def __call__(self, ranked: Ranked, n: int, lam: float) -> Indices:
        n = min(n, ranked.candidates.base)
        return (self.pick if n > 0 else _in_order)(ranked, n, lam)


def _in_order(ranked: Ranked, n: int, lam: float) -> Indices:
    picks = np.empty((2, n), np.int32)
    picks[0], picks[1] = np.arange(n), -1
    return picks


BASE_ORDER = Reranker(_in_order, uses_categories=False)
EVERYTHING = Reranker(_in_order, uses_lists=True)
"""Candidates that were got for this serve any method."""
RERANKERS = {
    "none": BASE_ORDER,
    "xquad": Reranker(explicit),
    "subprofile": Reranker(subprofile, uses_categories=False, uses_lists=True),
    "mmr": Reranker(mmr, uses_distances=True),
    "max-sum": Reranker(max_sum, uses_distances=True),
    "swap": Reranker(swap, uses_distances=True),
    "dum": Reranker(dum),
    "dpp": Reranker(dpp, uses_distances=True),
    "calibrated": Reranker(calibrated),
    "coverage": Reranker(coverage),
    "polytaste": Reranker(flagship, uses_lists=True, uses_chances=True),
}


def choose(algorithm: str, n: int, lam: float) -> Reranker:
    """The re-ranker for a request. At λ = 0 every algorithm is the base order."""
    if algorithm not in RERANKERS:
        raise ModelError(f"unknown algorithm {algorithm!r}; choose from {', '.join(ALGORITHMS)}")
    if not (0 <= lam <= 1 and n >= 0):
        raise ModelError(f"lambda must be from 0 to 1 and n at least 0, not {lam} and {n}")
    return RERANKERS[algorithm] if lam else BASE_ORDER
