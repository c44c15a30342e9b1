"""What items are about: TF-IDF over their categories and words, and their own vectors."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from polytaste_models.arrays.rows import Doubles, Floats, Indices, Rows, transpose
from polytaste_models.data.items import Item
from polytaste_models.errors import ModelError

_WORD = re.compile(r"\w\w+")
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
"""What a title has in brackets, such as a year or a size, describes its item and does not name it."""
SHORTEST_NOUN = 3
"""Shorter words are mostly particles: "lunch bag" opens the names of one product, and "set of" does not."""
_WORD_WEIGHT = 0.5
"""A category was chosen to describe its item and a word was not, so a word weighs half as much."""
_WORDS_BESIDE_VECTOR = 0.3
"""The length of an item's words where it has a vector, which is usually made from those same words."""
_SHORTEST = 1e-30
"""Dividing by a length must stay finite in 32 bits."""


def lengths(matrix: Floats) -> Doubles:
    """Of each row, summed in 64 bits without a copy of that size."""
    squares: Doubles = np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)
    return np.sqrt(squares)


def unit_rows(matrix: Floats) -> Floats:
    """Rows of zeros stay."""
    return np.ascontiguousarray(matrix / lengths(matrix)[:, None].clip(min=_SHORTEST), np.float32)


@dataclass(frozen=True, eq=False)
class Descriptions:
    """Each item's words and weighted vector together have length 1, so products of them are cosines.

    Vectors stay as they were given, so that a training needs no second copy of them.
    """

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

    def by_vectors(self, weighted_vectors: Floats) -> Floats:
        """[rows, items]: the products of some descriptions' vectors with every item's."""
        products: Floats = weighted_vectors @ self.vectors.T * self.vector_weights
        return products

    @cached_property
    def by_term(self) -> Rows:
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
        return _weigh(Rows.from_maps(known, index), vectors_of(items, self.dimensions), self.idf)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self.terms)}


Described = tuple[Vocabulary, Descriptions]


def describe(items: Sequence[Item], vectors: Floats | None = None) -> Described:
    """`vectors` are the items' own, if they are in one matrix already."""
    index: dict[str, int] = {}
    terms = Rows.from_maps(map(_terms, items), index)
    idf = np.log((1 + len(items)) / terms.column_counts().clip(min=1)).astype(np.float32)
    sizes = {len(item.vector) for item in items if item.vector is not None} - {0}
    if len(sizes) > 1:
        raise ModelError(f"item vectors must have one length, but these have {sorted(sizes)}")
    vocabulary = Vocabulary(list(index), idf, max(sizes, default=0))
    return vocabulary, _weigh(
        terms, vectors_of(items, vocabulary.dimensions) if vectors is None else vectors, idf
    )


def vectors_of(items: Sequence[Item], length: int) -> Floats:
    """The items' own vectors, with zeros where one has none of this length."""
    vectors = np.zeros((len(items), length), np.float32)
    for row, item in enumerate(items if length else ()):
        if item.vector is not None and len(item.vector) == length:
            vectors[row] = item.vector
    return vectors


def words_of(text: str | None) -> list[str]:
    return _WORD.findall(text.casefold()) if text else []


def name_words(title: str | None) -> list[str]:
    """The words of a title that name its item."""
    return words_of(title and _ASIDE.sub(" ", title)) or words_of(title)


def _terms(item: Item) -> dict[str, float]:
    counts = Counter(words_of(item.title) + words_of(item.text))
    words = {word: _WORD_WEIGHT * (1 + log(count)) for word, count in counts.items()}
    return words | {f"#{name}": weight for name, weight in item.categories.items() if name}


def _weigh(terms: Rows, vectors: Floats, idf: Floats) -> Descriptions:
    words, sizes = terms.with_values(terms.values * idf[terms.indices]).normalised(), lengths(vectors)
    share = np.where(sizes > 0, _WORDS_BESIDE_VECTOR * (words.lengths > 0), 1.0)
    weights = (np.sqrt(1 - share**2) / sizes.clip(min=_SHORTEST)).astype(np.float32)
    return Descriptions(words.with_values(words.values * share[words.owners]), vectors, weights)
