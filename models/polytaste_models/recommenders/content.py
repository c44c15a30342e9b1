"""Content-based scores: the cosine between an item's features and the rating-weighted mean of a history's."""

from dataclasses import dataclass

import numpy as np

from polytaste_models.errors import ModelError
from polytaste_models.recommenders.base import Context, Method, Scorer
from polytaste_models.rows import Floats, Rows
from polytaste_models.text import Features


@dataclass(frozen=True, eq=False)
class ContentScorer(Scorer):
    knows_cold_items = True

    features: Features
    centred: bool

    def score(self, rows: Rows) -> Floats:
        if self.centred:
            deviations = rows.centred().values
            varied = rows.row_sums(np.abs(deviations)) > 1e-4
            rows = rows.with_values(np.where(varied[rows.owners], deviations, rows.values))
        weights = rows.to_scipy()
        sparse = weights @ self.features.words.to_scipy()
        words = Rows.of(sparse.indptr, sparse.indices, sparse.data, sparse.shape[1])
        vectors = np.asarray(weights @ self.features.vectors, np.float32)
        norms = np.sqrt(words.row_sums(words.values**2) + (vectors**2).sum(axis=1)).clip(min=1e-12)
        scores = self.features.similarity(words, vectors)
        scores /= norms.astype(np.float32)[:, None]
        return scores


class Content(Method):
    uses_features = True

    centred: bool = False
    """Weigh items by their distance from the history's mean rating, where its ratings differ."""

    def fit(self, likes: Rows, context: Context) -> ContentScorer:
        features = context.features
        if features is None or not (len(features.words.indices) or features.vectors.size):
            raise ModelError(
                "content needs items with categories, titles, text or vectors; import them first"
            )
        return ContentScorer(features, self.centred)
