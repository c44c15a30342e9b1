"""Alternating least squares for implicit feedback (Hu, Koren and Volinsky 2008).

Minimises Σ_ui (1 + α x_ui)([x_ui > 0] − p_u·q_i)² + l2 (Σ|p_u|² + Σ|q_i|²).
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from polytaste_models.arrays.rows import Floats, Rows, transpose
from polytaste_models.arrays.runner import one_blas_thread
from polytaste_models.recommenders.base import Context, FactorMethod, Strength
from polytaste_models.recommenders.factors import FactorScorer, solve, solve_afresh, whitening


@dataclass(frozen=True, eq=False)
class ALSScorer(FactorScorer):
    """`item_factors` are whitened, which changes no score."""

    strength: Strength
    alpha: float

    def fold_in(self, rows: Rows) -> Floats:
        extra = self.alpha * self.strength.apply(rows).values
        return solve_afresh(rows.with_values(extra), extra + 1, self.item_factors)


class ALS(FactorMethod):
    factors: int = Field(64, ge=1, le=1024)
    passes: int = Field(12, ge=1, le=10_000)
    l2: float | None = Field(None, ge=0)
    """By default it grows with the most liked item's likes: a fixed one would flatten small data."""
    alpha: float = Field(5.0, ge=0, le=1e4)
    power: float = Field(1.0, ge=0, le=4)

    def fit(self, likes: Rows, context: Context) -> ALSScorer:
        context.require_factors(likes, self.factors, "als")
        strength = Strength.of(likes, self.power)
        extra = likes.with_values(self.alpha * strength.apply(likes).values)
        by_user, by_item = (side.shards(context.runner.workers) for side in (extra, transpose(extra)))
        users = np.zeros((likes.count, self.factors), np.float32)
        items = 0.1 * np.random.default_rng(context.seed).standard_normal(
            (likes.width, self.factors), np.float32
        )
        l2 = usual_l2(likes, self.alpha) if self.l2 is None else self.l2
        with one_blas_thread():
            for _ in range(self.passes):
                users = _half_step(by_user, users, items, l2, context)
                items = _half_step(by_item, items, users, l2, context)
            return ALSScorer(items @ whitening(items, 1.0, l2)[0], strength, self.alpha)


def usual_l2(likes: Rows, alpha: float) -> float:
    return float(0.25 * (1 + alpha) * np.sqrt(likes.column_counts().max()))


def _half_step(
    shards: list[tuple[int, Rows]], moving: Floats, fixed: Floats, l2: float, context: Context
) -> Floats:
    basis, inverse = whitening(fixed, 1.0, l2)
    return np.concatenate(list(context.runner.map(_update, shards, moving, fixed @ basis, basis, inverse)))


def _update(shard: tuple[int, Rows], moving: Floats, fixed: Floats, basis: Floats, inverse: Floats) -> Floats:
    start, rows = shard
    found = moving[start : start + rows.count] @ inverse.T
    solve(rows, rows.values + 1, fixed, found, 2)
    return found @ basis.T
