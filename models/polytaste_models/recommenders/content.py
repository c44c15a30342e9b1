"""Content-based scores: the cosine of an item's description and the weighted mean of a history's."""

from dataclasses import dataclass

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Rows, sparse_product
from polytaste_models.catalogue.text import Descriptions
from polytaste_models.errors import ModelError
from polytaste_models.recommenders.base import Context, Method, Scorer


@dataclass(frozen=True, eq=False)
class ContentScorer(Scorer):
    knows_cold_items = True

    descriptions: Descriptions
    centred: bool

    def score(self, rows: Rows) -> Floats:
        if self.centred:
            deviations = rows.centred().values
            varied = rows.row_sums(np.abs(deviations)) > 1e-4
            rows = rows.with_values(np.where(varied[rows.owners], deviations, rows.values))
        words, vectors = self.descriptions.words, self.descriptions.vectors
        terms = sparse_product(rows, words)
        norms, point = _squared_lengths(terms), vectors
        if vectors.shape[1]:
            weights = self.descriptions.vector_weights[rows.indices]
            point = rows.with_values(rows.values * weights).to_scipy() @ vectors
            norms += np.einsum("ij,ij->i", point, point)
        scores = self.descriptions.similarity(terms, point)
        scores /= np.sqrt(norms)[:, None]
        return scores


@kernel
def _squared_lengths(rows: Rows) -> Floats:
    lengths = np.empty(len(rows.indptr) - 1, np.float32)
    for row in range(len(lengths)):
        total = 1e-24
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            total += rows.values[entry] * rows.values[entry]
        lengths[row] = total
    return lengths


class Content(Method):
    uses_descriptions = True

    centred: bool = False
    """Weigh items by their distance from the history's mean rating, where its ratings differ."""

    def fit(self, likes: Rows, context: Context) -> ContentScorer:
        described = context.descriptions
        if described is None or not (len(described.words.indices) or described.vectors.size):
            raise ModelError(
                "content needs items with categories, titles, text or vectors; import them first"
            )
        return ContentScorer(described, self.centred)
