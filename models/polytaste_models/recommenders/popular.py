"""The same scores for everyone: how many rows like each item, as a share of the most liked."""

from dataclasses import dataclass

import numpy as np

from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.recommenders.base import Context, Method, Scorer


@dataclass(frozen=True, eq=False)
class PopularScorer(Scorer):
    shares: Floats

    def score(self, rows: Rows) -> Floats:
        return self.shares[None].repeat(rows.count, axis=0)

    def score_at(self, rows: Rows, wanted: Rows) -> Floats:
        return self.shares[wanted.indices]


class Popular(Method):
    def fit(self, likes: Rows, context: Context) -> PopularScorer:
        counts = likes.column_counts()
        return PopularScorer((counts / counts.max()).astype(np.float32))
