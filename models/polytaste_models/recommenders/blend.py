"""A weighted sum of other recommenders' scores, each scaled to length 1. This is what `auto` trains."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.options import Options
from polytaste_models.recommenders import METHODS
from polytaste_models.recommenders.base import Context, Method, Scorer


@dataclass(frozen=True, eq=False)
class BlendScorer(Scorer):
    scorers: list[Scorer]
    weights: list[float]
    boost: Floats | None = None

    def score(self, rows: Rows) -> Floats:
        total = np.zeros((rows.count, rows.width), np.float32)
        for scorer, weight in zip(self.scorers, self.weights, strict=True):
            add_unit_rows(total, weight, scorer.score(rows))
        if self.boost is not None:
            total *= self.boost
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


def boost(momentum: Floats | None, trend: float) -> Floats | None:
    return momentum**trend if trend and momentum is not None else None


class Member(Options):
    recommender: str
    params: dict[str, Any] = {}
    weight: float = 1.0

    @property
    def method(self) -> Method:
        return METHODS[self.recommender].model_validate(self.params)


class Blend(Method):
    members: list[Member]
    """The first is the lead, which also recommends for sub-profiles."""
    trend: float = 0.0
    """Scores are multiplied by each item's momentum to this power."""

    @property
    def lead(self) -> Method:
        return self.members[0].method

    def fit(self, likes: Rows, context: Context) -> BlendScorer:
        scorers = [member.method.fit(likes, context) for member in self.members]
        return BlendScorer(
            scorers, [member.weight for member in self.members], boost(context.momentum, self.trend)
        )
