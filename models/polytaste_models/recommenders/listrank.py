"""List-wise matrix factorisation (Shi, Larson and Hanjalic 2010).

Minimises, per user and over the items that the user rated, the cross entropy between softmax(r) and
softmax(g(p_u·q_i)), with g the logistic function, plus l2/2 (Σ|p_u|² + Σ|q_i|²), by gradient descent.
The score is g(p_u·q_i).
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy.special import expit

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.recommenders.base import Context, FactorMethod
from polytaste_models.recommenders.factors import FactorScorer, add_row, dot

_FOLD_IN_PASSES = 10


@dataclass(frozen=True, eq=False)
class ListRankScorer(FactorScorer):
    start: Floats
    """The mean user, from whom a fold-in sets out."""
    rate: float
    l2: float

    def fold_in(self, rows: Rows) -> Floats:
        users, gradient = np.tile(self.start, (rows.count, 1)), self.item_factors[:0]
        descend(softmax(rows), users, self.item_factors, gradient, self.rate, self.l2, _FOLD_IN_PASSES)
        return users

    def score(self, rows: Rows) -> Floats:
        return expit(super().score(rows))

    def score_at(self, rows: Rows, wanted: Rows) -> Floats:
        return expit(super().score_at(rows, wanted))


class ListRank(FactorMethod):
    factors: int = Field(10, ge=1, le=1024)
    passes: int = Field(50, ge=1, le=10_000)
    rate: float = Field(0.1, gt=0, le=100)
    l2: float = Field(0.01, ge=0, le=10)

    def fit(self, likes: Rows, context: Context) -> ListRankScorer:
        context.require_factors(likes, self.factors, "listrank")
        random = np.random.default_rng(context.seed)
        users, items = (
            0.1 * random.random((n, self.factors), np.float32) for n in (likes.count, likes.width)
        )
        shards = softmax(likes).shards(context.runner.workers)
        for _ in range(self.passes):
            results = list(context.runner.map(_shard_pass, shards, users, items, self.rate, self.l2))
            users = np.concatenate([updated for updated, _ in results])
            items = items - self.rate * (sum(gradient for _, gradient in results) + self.l2 * items)
        rate = min(self.rate * self.passes / _FOLD_IN_PASSES, 0.5 / max(self.l2, 1e-9))
        return ListRankScorer(items, users[likes.lengths > 0].mean(axis=0), rate, self.l2)


def softmax(rows: Rows) -> Rows:
    powers = np.exp(rows.values.astype(np.float64))
    return rows.with_values(powers / rows.row_sums(powers).repeat(rows.lengths))


def _shard_pass(
    shard: tuple[int, Rows], users: Floats, items: Floats, rate: float, l2: float
) -> tuple[Floats, Floats]:
    start, targets = shard
    updated, gradient = users[start : start + targets.count].copy(), np.zeros_like(items)
    descend(targets, updated, items, gradient, rate, l2, 1)
    return updated, gradient


@kernel
def descend(
    targets: Rows, users: Floats, items: Floats, gradient: Floats, rate: float, l2: float, passes: int
) -> None:
    """Step each user in place. Unless `gradient` is empty, add the loss's gradient in the items to it."""
    size, one = items.shape[1], np.float32(1)
    slope = np.empty((1, size), np.float32)
    squashed, powers = np.empty(targets.width, np.float32), np.empty(targets.width, np.float32)
    for row in range(len(users)):
        first, count = targets.indptr[row], targets.indptr[row + 1] - targets.indptr[row]
        for _ in range(passes):
            total = np.float32(0)
            for n in range(count):
                squashed[n] = one / (one + np.exp(-dot(users, row, items, targets.indices[first + n])))
                powers[n] = np.exp(squashed[n])
                total += powers[n]
            for k in range(size):
                slope[0, k] = l2 * users[row, k]
            for n in range(count):
                error = (powers[n] / total - targets.values[first + n]) * squashed[n] * (one - squashed[n])
                add_row(slope, 0, error, items, targets.indices[first + n])
                if len(gradient):
                    add_row(gradient, targets.indices[first + n], error, users, row)
            add_row(users, row, np.float32(-rate), slope, 0)
