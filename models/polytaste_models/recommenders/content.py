"""Content-based scores: the cosine of an item's description and the weighted mean of a history's."""

from dataclasses import dataclass

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Rows, add_product, sparse_product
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
        described = self.descriptions
        scores, norms = _by_words(rows, described.words, described.by_term)
        if described.vectors.shape[1]:
            weights = described.vector_weights[rows.indices]
            point = rows.with_values(rows.values * weights).to_scipy() @ described.vectors
            norms += np.einsum("ij,ij->i", point, point)
            scores += described.by_vectors(point)
        _divide_by_roots(scores, norms)
        return scores


@kernel
def _by_words(rows: Rows, words: Rows, by_term: Rows) -> tuple[Floats, Floats]:
    """The products of each history's summed words with every item's, and their squared lengths."""
    terms = sparse_product(rows, words)
    count = len(terms.indptr) - 1
    scores, lengths = np.zeros((count, by_term.width), np.float32), np.empty(count, np.float32)
    add_product(terms, by_term, scores)
    for row in range(count):
        total = 1e-24
        for entry in range(terms.indptr[row], terms.indptr[row + 1]):
            total += terms.values[entry] * terms.values[entry]
        lengths[row] = total
    return scores, lengths


@kernel
def _divide_by_roots(scores: Floats, squares: Floats) -> None:
    for row in range(len(scores)):
        target, length = scores[row], np.sqrt(squares[row])
        for column in range(len(target)):
            target[column] /= length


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
