"""Probabilistic latent semantic analysis (Hofmann 2004).

p(i|u) = Σ_z p(z|u) p(i|z), fitted by EM with each pair weighted by r(u, i). The E step is fused into
the M step, so that p(z|u, i) is never stored.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.recommenders.base import Context, FactorMethod
from polytaste_models.recommenders.factors import FactorScorer, add_row, dot

# Probabilities stop here: below it they turn denormal, which slows every sum a hundredfold.
_FLOOR = np.float32(1e-12)
_FOLD_IN_PASSES = 20


@dataclass(frozen=True, eq=False)
class PLSAScorer(FactorScorer):
    """`item_factors` is p(i|z)."""

    def fold_in(self, rows: Rows) -> Floats:
        size = self.item_factors.shape[1]
        topics = np.full((rows.count, size), 1 / size, np.float32)
        em_passes(rows, topics, self.item_factors, np.empty((0, size), np.float32), _FOLD_IN_PASSES)
        return topics


class PLSA(FactorMethod):
    factors: int = Field(50, ge=1, le=1024)
    passes: int = Field(100, ge=1, le=10_000)

    def fit(self, likes: Rows, context: Context) -> PLSAScorer:
        context.require_factors(likes, self.factors, "plsa")
        random = np.random.default_rng(context.seed)
        topics = random.random((likes.count, self.factors), np.float32) + _FLOOR
        topics /= topics.sum(axis=1, keepdims=True)
        items = _columns_to_one(random.random((likes.width, self.factors), np.float32))
        shards = likes.shards(context.runner.workers)
        for _ in range(self.passes):
            results = list(context.runner.map(_shard_pass, shards, topics, items))
            topics = np.concatenate([updated for updated, _ in results])
            items = _columns_to_one(items * sum(gains for _, gains in results))
        return PLSAScorer(items)


def _columns_to_one(weights: Floats) -> Floats:
    totals = np.ones(len(weights), np.float32) @ weights
    return np.asarray(np.maximum(weights / np.maximum(totals, _FLOOR), _FLOOR))


def _shard_pass(shard: tuple[int, Rows], topics: Floats, items: Floats) -> tuple[Floats, Floats]:
    start, rows = shard
    updated, gains = topics[start : start + rows.count].copy(), np.zeros_like(items)
    em_passes(rows, updated, items, gains, 1)
    return updated, gains


@kernel
def em_passes(rows: Rows, topics: Floats, items: Floats, gains: Floats, passes: int) -> None:
    """Update p(z|u) in place. Unless `gains` is empty, add to it the factor by which p(i|z) is to grow."""
    size = items.shape[1]
    pull = np.empty((1, size), np.float32)
    ratios = np.empty(rows.width, np.float32)
    for row in range(len(topics)):
        first, count = rows.indptr[row], rows.indptr[row + 1] - rows.indptr[row]
        for _ in range(passes if count else 0):
            for k in range(size):
                pull[0, k] = 0
            for n in range(count):
                ratios[n] = rows.values[first + n] / dot(topics, row, items, rows.indices[first + n])
            for n in range(count):
                add_row(pull, 0, ratios[n], items, rows.indices[first + n])
                if len(gains):
                    add_row(gains, rows.indices[first + n], ratios[n], topics, row)
            total = dot(topics, row, pull, 0)
            for k in range(size):
                topics[row, k] = max(topics[row, k] * pull[0, k] / total, _FLOOR)
