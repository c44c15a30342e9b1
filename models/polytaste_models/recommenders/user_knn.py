"""User-based neighbourhoods.

Ranking: s(u, i) = Σ_v sim(u, v) r_vi over the k most similar rows v.
Rating: r(u, i) = mean_u + Σ_v sim(u, v)(r_vi − mean_v) / Σ_v sim(u, v), over those of them that rated i.
A trained row is its own nearest neighbour, which only adds to the scores of items that it has seen.
"""

from dataclasses import dataclass

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Rows, product
from polytaste_models.arrays.runner import spans
from polytaste_models.recommenders.base import Context, Predictor, Scorer
from polytaste_models.recommenders.neighbours import Neighbourhood, NeighbourMethod


@dataclass(frozen=True, eq=False)
class UserKNNScorer(Scorer):
    likes: Rows
    neighbourhood: Neighbourhood

    def score(self, rows: Rows) -> Floats:
        nearest = [
            self.neighbourhood.nearest(rows.block(*span)) for span in spans(rows.count, self.likes.count)
        ]
        return product(Rows.stack(nearest or [rows]), self.likes)


class UserKNN(NeighbourMethod):
    def fit(self, likes: Rows, context: Context) -> UserKNNScorer:
        return UserKNNScorer(likes, Neighbourhood.of(likes, self))

    def predictor(self, ratings: Rows, context: Context) -> Predictor:
        neighbourhood, mean = Neighbourhood.of(ratings, self), ratings.values.mean()
        deviations, rated = ratings.centred(), ratings.with_values(np.ones(len(ratings.values)))

        def predict(row: Rows, items: Indices) -> Floats:
            nearest = neighbourhood.nearest(row)
            shift = product(nearest, deviations)[0, items] / product(nearest, rated)[0, items].clip(min=1e-12)
            return np.asarray((row.values.mean() if len(row.values) else mean) + shift, np.float32)

        return predict
