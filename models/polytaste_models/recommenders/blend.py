"""A weighted sum of other recommenders' scores, each scaled to length 1. This is what `auto` trains."""

from dataclasses import dataclass

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.findings import Member, Recipe
from polytaste_models.recommenders import METHODS
from polytaste_models.recommenders.base import Context, Method, Scorer


@dataclass(frozen=True, eq=False)
class BlendScorer(Scorer):
    scorers: list[Scorer]
    weights: list[float]
    factors: Floats | None = None
    """On each item's score."""

    def score(self, rows: Rows) -> Floats:
        total = np.zeros((rows.count, rows.width), np.float32)
        for scorer, weight in zip(self.scorers, self.weights, strict=True):
            add_unit_rows(total, weight, scorer.score(rows))
        if self.factors is not None:
            total *= self.factors
        return total

    def score_at(self, rows: Rows, wanted: Rows) -> Floats:
        """By the lead alone: the others' scale is known only from a whole row of scores."""
        return self.scorers[0].score_at(rows, wanted)


@kernel
def add_unit_rows(total: Floats, weight: float, scores: Floats) -> None:
    for row in range(len(total)):
        norm = np.float32(0)
        for column in range(total.shape[1]):
            norm += scores[row, column] * scores[row, column]
        scale = np.float32(weight / np.sqrt(norm) if norm > 1e-20 else 0.0)
        for column in range(total.shape[1]):
            total[row, column] += scale * scores[row, column]


def momentum_factors(momentum: Floats | None, trend: float) -> Floats | None:
    return momentum**trend if trend and momentum is not None else None


def method_of(member: Member) -> Method:
    return METHODS[member.recommender].model_validate(member.params)


class Blend(Method):
    recipe: Recipe

    def fit(self, likes: Rows, context: Context) -> BlendScorer:
        members = self.recipe.members
        scorers = [method_of(member).fit(likes, context) for member in members]
        factors = momentum_factors(context.momentum, self.recipe.trend)
        return BlendScorer(scorers, [member.weight for member in members], factors)

    @property
    def lead(self) -> Method:
        return method_of(self.recipe.members[0])
