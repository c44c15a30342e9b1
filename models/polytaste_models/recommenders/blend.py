"""A weighted sum of other recommenders' scores, which is what `auto` trains."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polytaste_models.options import Options
from polytaste_models.recommenders import METHODS
from polytaste_models.recommenders.base import Context, Method, Scorer
from polytaste_models.rows import Floats, Rows


@dataclass(frozen=True, eq=False)
class BlendScorer(Scorer):
    scorers: list[Scorer]
    weights: list[float]

    def score(self, rows: Rows) -> Floats:
        return sum(np.float32(w) * s.score(rows) for s, w in zip(self.scorers, self.weights))

    def score_at(self, rows: Rows, wanted: Rows) -> Floats:
        return self.scorers[0].score_at(rows, wanted)


class Member(Options):
    recommender: str
    params: dict[str, Any] = {}
    weight: float = 1.0

    @property
    def method(self) -> Method:
        return METHODS[self.recommender].model_validate(self.params)


class Blend(Method):
    members: list[Member]

    @property
    def lead(self) -> Method:
        return self.members[0].method

    def fit(self, likes: Rows, context: Context) -> BlendScorer:
        return BlendScorer(
            [m.method.fit(likes, context) for m in self.members], [m.weight for m in self.members]
        )
