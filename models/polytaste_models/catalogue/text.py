"""What items are about: TF-IDF over their categories and words, and their own vectors."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Rows, product, transpose
from polytaste_models.arrays.runner import spans
from polytaste_models.data.items import Item
from polytaste_models.errors import ModelError

_WORD = re.compile(r"\w\w+")
_WORD_WEIGHT = 0.5
"""A category was chosen to describe its item and a word was not, so a word weighs half as much."""
_WORDS_BESIDE_VECTOR = 0.3
"""The length of an item's words where it has a vector, which is usually made from those same words."""


def normalise(matrix: Floats) -> Floats:
    """Scale each row to length 1 in place, and return the matrix. Rows of zeros stay."""
    for start, stop in spans(*matrix.shape):
        block = matrix[start:stop].astype(np.float64)
        matrix[start:stop] = block / np.linalg.norm(block, axis=1, keepdims=True).clip(min=1e-30)
    return matrix


@dataclass(frozen=True, eq=False)
class Descriptions:
    """Each item's words and weighted vector together have length 1, so products of them are cosines."""

    words: Rows
    vectors: Floats
    vector_weights: Floats

    def take(self, items: Indices) -> "Descriptions":
        return Descriptions(self.words.take(items), self.vectors[items], self.vector_weights[items])

    def trimmed(self) -> "Descriptions":
        """With only the terms that these items use."""
        return Descriptions(
            self.words.columns(np.unique(self.words.indices)), self.vectors, self.vector_weights
        )

    def similarity(self, words: Rows, weighted_vectors: Floats) -> Floats:
        """[rows, items]: the products of some descriptions with every item's."""
        scores = product(words, self._by_term)
        if weighted_vectors.shape[1]:
            scores += weighted_vectors @ self.vectors.T * self.vector_weights
        return scores

    @cached_property
    def _by_term(self) -> Rows:
        return transpose(self.words)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    terms: list[str]
    idf: Floats
    dimensions: int
    """The length of the items' own vectors, or 0."""

    def describe(self, items: Sequence[Item]) -> Descriptions:
        """Unknown terms, and vectors of another length, are left out."""
        index = self._index
        known = ({term: w for term, w in _terms(item).items() if term in index} for item in items)
        return _weigh(Rows.from_maps(known, index), items, self)

    def vectors(self, items: Sequence[Item]) -> Floats:
        """The items' own vectors at length 1, with zeros where one has none that fits."""
        vectors = np.zeros((len(items), self.dimensions), np.float32)
        for row, item in enumerate(items if self.dimensions else ()):
            if item.vector is not None and len(item.vector) == self.dimensions:
                vectors[row] = item.vector
        return normalise(vectors)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self.terms)}


Described = tuple[Vocabulary, Descriptions]


def describe(items: Sequence[Item]) -> Described:
    index: dict[str, int] = {}
    terms = Rows.from_maps(map(_terms, items), index)
    idf = np.log((1 + len(items)) / terms.column_counts().clip(min=1)).astype(np.float32)
    sizes = {len(item.vector) for item in items if item.vector is not None} - {0}
    if len(sizes) > 1:
        raise ModelError(f"item vectors must have one length, but these have {sorted(sizes)}")
    vocabulary = Vocabulary(list(index), idf, max(sizes, default=0))
    return vocabulary, _weigh(terms, items, vocabulary)


def _terms(item: Item) -> dict[str, float]:
    counts = Counter(_WORD.findall(f"{item.title or ''} {item.text or ''}".casefold()))
    words = {word: _WORD_WEIGHT * (1 + log(count)) for word, count in counts.items()}
    return words | {f"#{name}": weight for name, weight in item.categories.items() if name}


def _weigh(terms: Rows, items: Sequence[Item], vocabulary: Vocabulary) -> Descriptions:
    vectors = vocabulary.vectors(items)
    words = terms.with_values(terms.values * vocabulary.idf[terms.indices]).normalised()
    share = np.where(vectors.any(axis=1), _WORDS_BESIDE_VECTOR * (words.lengths > 0), 1.0)
    weights = np.sqrt(1 - share**2, dtype=np.float32)
    return Descriptions(words.with_values(words.values * share[words.owners]), vectors, weights)
