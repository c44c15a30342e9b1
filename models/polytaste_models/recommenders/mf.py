"""Matrix factorisation by stochastic gradient descent on Σ (r − p_u·q_i)² + l2 (|p_u|² + |q_i|²).

Fitted to known ratings alone, it predicts them well and ranks badly, since it never learns what people
pass over. So for ranking each like is joined by `negatives` random items with r = 0.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.recommenders.base import Context, FactorMethod, Predictor, Strength
from polytaste_models.recommenders.factors import FactorScorer, dot, solve_afresh, whitening


@dataclass(frozen=True, eq=False)
class MFScorer(FactorScorer):
    """Folds in by minimising the expected loss, with `item_factors` whitened by its shared term."""

    strength: Strength

    def fold_in(self, rows: Rows) -> Floats:
        shares = rows.with_values(1 / rows.lengths.repeat(rows.lengths))
        return solve_afresh(shares, shares.values * self.strength.apply(rows).values, self.item_factors)


class MF(FactorMethod):
    factors: int = Field(32, ge=1, le=1024)
    passes: int = Field(20, ge=1, le=10_000)
    rate: float = Field(0.03, gt=0, le=1)
    l2: float = Field(0.01, ge=0, le=10)
    negatives: int = Field(3, ge=0, le=100)
    rating_l2: float = Field(0.1, gt=0, le=10)
    """The penalty when predicting ratings, which are few and noisy."""

    def fit(self, likes: Rows, context: Context) -> MFScorer:
        context.require_factors(likes, self.factors, "mf")
        strength = Strength.of(likes, 1.0)
        items = self._item_factors(strength.apply(likes), self.negatives, self.l2, context.seed)
        basis, _ = whitening(
            np.nan_to_num(items), self.negatives / likes.width, self.l2 * (1 + self.negatives)
        )
        return MFScorer(items @ basis, strength)

    def predictor(self, ratings: Rows, context: Context) -> Predictor:
        """r = the item's shrunk mean + the user's offset + p·q."""
        mean = ratings.values.mean()
        sums = np.bincount(ratings.indices, ratings.values - mean, ratings.width)
        usual = mean + sums / (ratings.column_counts() + 10)
        residuals = ratings.with_values(ratings.values - usual[ratings.indices]).centred()
        factors = self._item_factors(residuals, 0, self.rating_l2, context.seed)
        factors = np.hstack((factors, np.ones((len(factors), 1), np.float32)))

        def predict(row: Rows, items: Indices) -> Floats:
            rated = factors[row.indices]
            penalty = np.append(np.full(self.factors, self.rating_l2 * len(rated) + 5), 5)
            user = np.linalg.solve(
                rated.T @ rated + np.diag(penalty), (row.values - usual[row.indices]) @ rated
            )
            return np.asarray(usual[items] + factors[items] @ user, np.float32)

        return predict

    def _item_factors(self, rows: Rows, negatives: int, l2: float, seed: int) -> Floats:
        random = np.random.default_rng(seed)
        users, items = (
            0.05 * random.standard_normal((n, self.factors), np.float32) for n in (rows.count, rows.width)
        )
        order = random.permutation(len(rows.indices))
        owners, liked, values = rows.owners[order], rows.indices[order], rows.values[order]
        for done in range(self.passes):
            unrated = random.integers(rows.width, size=(len(order), negatives), dtype=np.int32)
            sgd_pass(owners, liked, values, unrated, users, items, self.rate * (1 - done / self.passes), l2)
        return items


@kernel
def sgd_pass(
    owners: Indices,
    liked: Indices,
    values: Floats,
    unrated: Indices,
    users: Floats,
    items: Floats,
    rate: float,
    l2: float,
) -> None:
    keep = np.float32(1 - rate * l2)
    for entry in range(len(owners)):
        user = owners[entry]
        for sample in range(unrated.shape[1] + 1):
            item = unrated[entry, sample - 1] if sample else liked[entry]
            step = np.float32(rate * ((0.0 if sample else values[entry]) - dot(users, user, items, item)))
            p, q = users[user], items[item]
            for k in range(len(p)):
                p[k], q[k] = keep * p[k] + step * q[k], keep * q[k] + step * p[k]
