"""Item-based neighbourhoods.

Ranking: s(u, i) = Σ_j x_uj sim(j, i), over the history items j that have i among their k neighbours.
Rating: r(u, i) = Σ_j sim(i, j) r_uj / Σ_j sim(i, j), over the rated items j among i's k neighbours.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Indices, Rows, product, transpose
from polytaste_models.arrays.runner import spans
from polytaste_models.recommenders.base import Context, Predictor, Scorer, Strength
from polytaste_models.recommenders.neighbours import Neighbourhood, NeighbourMethod


@dataclass(frozen=True, eq=False)
class ItemKNNScorer(Scorer):
    similar: Rows
    strength: Strength

    def score(self, rows: Rows) -> Floats:
        return product(self.strength.apply(rows), self.similar)

    def score_at(self, rows: Rows, wanted: Rows) -> Floats:
        return product_at(self.strength.apply(rows), self.similar, wanted)


class ItemKNN(NeighbourMethod):
    power: float = Field(1.0, ge=0, le=4)
    activity: float = Field(0.0, ge=0, le=2)
    """A history of h items counts h^−activity times, so that the heaviest users do not decide alone."""

    def fit(self, likes: Rows, context: Context) -> ItemKNNScorer:
        context.require(
            16.0 * likes.width * min(self.neighbours, likes.width), "item-knn", "fewer neighbours"
        )
        strength = Strength.of(likes, self.power)
        return ItemKNNScorer(
            self.similar(discount_active(strength.apply(likes), self.activity), context), strength
        )

    def similar(self, by_user: Rows, context: Context) -> Rows:
        by_item = transpose(by_user)
        blocks = spans(by_item.count, by_item.count)
        return Rows.stack(list(context.runner.map(_block, blocks, by_item, Neighbourhood.of(by_item, self))))

    def predictor(self, ratings: Rows, context: Context) -> Predictor:
        similar, mean = self.similar(ratings, context), ratings.values.mean()

        def predict(row: Rows, items: Indices) -> Floats:
            weights = similar.take(items).to_scipy()[:, row.indices]
            total: Floats = weights.sum(axis=1)
            usual = row.values.mean() if len(row.values) else mean
            return np.asarray(
                np.where(total > 0, weights @ row.values / total.clip(min=1e-12), usual), np.float32
            )

        return predict


def discount_active(rows: Rows, activity: float) -> Rows:
    """Scale rows so that one of h entries counts (h / the usual h)^−activity in their Gram matrix."""
    if activity == 0:
        return rows
    weights = (rows.lengths.clip(min=1) ** (-activity)).repeat(rows.lengths)
    return rows.with_values(rows.values * np.sqrt(weights / weights.mean()))


def _block(span: tuple[int, int], by_item: Rows, neighbourhood: Neighbourhood) -> Rows:
    return neighbourhood.nearest(by_item.block(*span), span[0])


@kernel
def product_at(left: Rows, right: Rows, wanted: Rows) -> Floats:
    """The entries of left @ right that are `wanted`."""
    sums, out = np.empty(right.width, np.float32), np.empty(len(wanted.indices), np.float32)
    for column in range(right.width):
        sums[column] = 0
    for row in range(len(left.indptr) - 1):
        for entry in range(wanted.indptr[row], wanted.indptr[row + 1]):
            sums[wanted.indices[entry]] = 0
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            middle, weight = left.indices[entry], left.values[entry]
            for other in range(np.uint64(right.indptr[middle]), np.uint64(right.indptr[middle + 1])):
                sums[np.uint32(right.indices[other])] += weight * right.values[other]
        for entry in range(wanted.indptr[row], wanted.indptr[row + 1]):
            out[entry] = sums[wanted.indices[entry]]
    return out
