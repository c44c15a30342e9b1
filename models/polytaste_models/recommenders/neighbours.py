"""Nearest neighbours under Jaccard, cosine or Pearson similarity, shared by item and user kNN."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Rows, product, transpose
from polytaste_models.arrays.top_k import top_k
from polytaste_models.recommenders.base import Method

Similarity = Literal["cosine", "jaccard", "pearson"]


class NeighbourMethod(Method):
    neighbours: int = Field(100, ge=1, le=10_000)
    similarity: Similarity = "cosine"
    shrink: float = Field(0.0, ge=0)
    """Added to the similarity's denominator, to distrust pairs with little in common."""
    asymmetry: float = Field(0.5, ge=0, le=1)
    """a in x·y / (|x|^2(1−a) |y|^2a). Cosine at 0.5; lower favours popular neighbours."""


class Neighbourhood(NamedTuple):
    """Vectors among which neighbours are sought."""

    by_column: Rows
    sizes: Floats
    similarity: str
    shrink: float
    asymmetry: float
    k: int

    @staticmethod
    def of(vectors: Rows, method: NeighbourMethod) -> "Neighbourhood":
        # Equal values have no variance to correlate; what is left of Pearson is the cosine.
        flat = method.similarity == "pearson" and np.ptp(vectors.values) < 1e-6
        similarity = "cosine" if flat else method.similarity
        prepared, sizes = _prepare(vectors, similarity, method.asymmetry)
        return Neighbourhood(
            transpose(prepared), sizes, similarity, method.shrink, method.asymmetry, method.neighbours
        )

    def nearest(self, queries: Rows, first: int = -1) -> Rows:
        """The k most similar vectors with similarity above 0. Query q is not paired with vector first + q."""
        prepared, sizes = _prepare(queries, self.similarity, 1 - self.asymmetry)
        shared = product(prepared, self.by_column)
        _normalise(shared, sizes, self.sizes, self.similarity == "jaccard", self.shrink, first)
        return top_k(shared, self.k)


def _prepare(vectors: Rows, similarity: str, exponent: float) -> tuple[Rows, Floats]:
    if similarity == "jaccard":
        return vectors.with_values(np.ones(len(vectors.values))), vectors.lengths.astype(np.float32)
    if similarity == "pearson":
        vectors = vectors.centred()
    return vectors, (vectors.row_sums(vectors.values**2) ** exponent).astype(np.float32)


@kernel
def _normalise(shared: Floats, left: Floats, right: Floats, jaccard: bool, shrink: float, first: int) -> None:
    extra, nothing = np.float32(shrink), np.float32(-np.inf)
    for row in range(len(shared)):
        for column in range(shared.shape[1]):
            both = shared[row, column]
            size = left[row] + right[column] - both if jaccard else left[row] * right[column]
            shared[row, column] = both / (size + extra) if both > np.float32(1e-9) else nothing
        if first >= 0:
            shared[row, first + row] = nothing
