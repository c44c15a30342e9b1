"""Content-based scores: the cosine between an item's features and the rating-weighted mean of a history's."""

from dataclasses import dataclass

import numpy as np

from polytaste_models.errors import ModelError
from polytaste_models.jit import kernel
from polytaste_models.recommenders.base import Context, Method, Scorer
from polytaste_models.rows import Floats, Rows
from polytaste_models.runner import spans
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
        words, vectors = self.features.words, self.features.vectors
        scores = np.empty((rows.count, words.count), np.float32)
        for start, stop in spans(rows.count, words.count):
            block = rows.block(start, stop)
            terms, norms = _profiles(block, words)
            point = block.to_scipy() @ vectors if vectors.shape[1] else vectors[:0]
            if len(point):
                norms += np.einsum("ij,ij->i", point, point)
            np.divide(self.features.similarity(terms, point), np.sqrt(norms)[:, None], out=scores[start:stop])
        return scores


@kernel
def _profiles(rows: Rows, words: Rows) -> tuple[Rows, Floats]:
    """rows @ words, and each row's squared length."""
    count, most = len(rows.indptr) - 1, 0
    for item in rows.indices:
        most += words.indptr[item + 1] - words.indptr[item]
    indptr, norms = np.zeros(count + 1, np.int64), np.empty(count, np.float32)
    terms, values = np.empty(most, np.int32), np.empty(most, np.float32)
    slots = np.empty(words.width, np.int32)  # never cleared: a slot counts only if it points back
    end = 0
    for row in range(count):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            item = rows.indices[entry]
            for other in range(words.indptr[item], words.indptr[item + 1]):
                term = words.indices[other]
                if not (indptr[row] <= slots[term] < end and terms[slots[term]] == term):
                    terms[end], values[end], slots[term] = term, 0, end
                    end += 1
                values[slots[term]] += rows.values[entry] * words.values[other]
        norms[row], indptr[row + 1] = 1e-24, end
        for slot in range(indptr[row], end):
            norms[row] += values[slot] * values[slot]
    return Rows(indptr, terms[:end], values[:end], words.width), norms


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
