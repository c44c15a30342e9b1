"""What items are about: TF-IDF over their categories and words, and their own vectors."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import log

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Rows, product, transpose
from polytaste_models.data.items import Item
from polytaste_models.errors import ModelError

_WORD = re.compile(r"\w\w+")
_WORDS_BESIDE_VECTOR = 0.3


def unit_rows(matrix: Floats) -> Floats:
    norms = np.linalg.norm(matrix.astype(np.float64), axis=1, keepdims=True)
    return np.ascontiguousarray(matrix / norms.clip(min=1e-30), np.float32)


def _terms(item: Item) -> dict[str, float]:
    counts = Counter(_WORD.findall(f"{item.title or ''} {item.text or ''}".casefold()))
    words = {word: 0.5 * (1 + log(count)) for word, count in counts.items()}
    return words | {f"#{name}": weight for name, weight in item.categories.items() if name}


@dataclass(frozen=True, eq=False)
class Features:
    """Each item's words and vector together have length 1, so products of them are cosines."""

    vocabulary: list[str]
    idf: Floats
    words: Rows
    vectors: Floats

    @staticmethod
    def fit(items: Sequence[Item]) -> "Features":
        index: dict[str, int] = {}
        terms = Rows.from_maps(map(_terms, items), index)
        idf = np.log((1 + len(items)) / terms.column_counts().clip(min=1)).astype(np.float32)
        sizes = {len(item.vector) for item in items if item.vector is not None} - {0}
        if len(sizes) > 1:
            raise ModelError(f"item vectors must have one length, but these have {sorted(sizes)}")
        blank = Features(list(index), idf, terms, np.empty((0, max(sizes, default=0)), np.float32))
        return blank._weigh(terms, items)

    def describe(self, items: Sequence[Item]) -> "Features":
        """Other items in this vocabulary."""
        index = self._index
        known = ({term: w for term, w in _terms(item).items() if term in index} for item in items)
        return self._weigh(Rows.from_maps(known, index), items)

    def take(self, items: Indices) -> "Features":
        """Some items, with only the terms that they use."""
        words = self.words.take(items)
        used = np.unique(words.indices)
        return Features([], self.idf[used], words.columns(used), self.vectors[items])

    def similarity(self, words: Rows, vectors: Floats) -> Floats:
        """[rows, items]: the products of some descriptions with every item's."""
        scores = product(words, self._by_term)
        if vectors.shape[1]:
            scores += vectors @ self.vectors.T
        return scores

    def _weigh(self, terms: Rows, items: Sequence[Item]) -> "Features":
        vectors = np.zeros((len(items), self.vectors.shape[1]), np.float32)
        for row, item in zip(vectors, items, strict=True):
            if item.vector is not None and len(item.vector) == len(row):
                row[:] = item.vector
        words = terms.with_values(terms.values * self.idf[terms.indices]).normalised()
        share = np.where(vectors.any(axis=1), _WORDS_BESIDE_VECTOR * (words.lengths > 0), 1.0)
        vectors = unit_rows(vectors) * np.sqrt(1 - share**2, dtype=np.float32)[:, None]
        return replace(self, words=words.with_values(words.values * share[words.owners]), vectors=vectors)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self.vocabulary)}

    @cached_property
    def _by_term(self) -> Rows:
        return transpose(self.words)
