"""Item vectors and categories found in the likes alone, for catalogues that bring neither.

Items liked by the same people lie close together in a truncated SVD of the normalised likes; spherical
k-means then groups them. Like Kaya and Bridge's SPAD (2018) it needs no categories, but the groups are
shared by all users, so that they can be named, filtered by and precomputed for.
"""

import numpy as np
from scipy.sparse import csr_array

from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.text import unit_rows

DIMENSIONS = 32
_MOST_CATEGORIES = 24


def embed(likes: Rows, seed: int) -> Floats:
    """[items, DIMENSIONS] unit vectors, by subspace iteration. Items without likes get zeros."""
    counts = likes.column_counts()
    degrees = likes.lengths.repeat(likes.lengths) * counts[likes.indices]
    matrix = likes.with_values(degrees**-0.5).to_scipy()
    basis = np.random.default_rng(seed).standard_normal((likes.width, DIMENSIONS), np.float32)
    weights = np.sqrt(counts, dtype=np.float32)[:, None]
    weights /= np.linalg.norm(weights)
    # Damping rare items keeps small closed groups, whose singular value is always 1, from taking every axis.
    damping = np.sqrt(counts / (counts + 10), dtype=np.float32)[:, None]
    for _ in range(5):
        basis = damping * (matrix.T @ (matrix @ (damping * basis)))
        basis -= 0.9 * weights * (weights.T @ basis)  # the first axis is only popularity
        image = basis
        spectrum, axes = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        basis = basis @ (axes / np.sqrt(spectrum.clip(min=1e-9 * spectrum.max() + 1e-30))).astype(np.float32)
    return unit_rows(image)


def cluster(vectors: Floats, popularity: Floats, seed: int) -> tuple[Rows, Indices]:
    """Item x category weights, and the most liked item of each category.

    An item belongs to its nearest centre, and in part to the second where that is nearly as near.
    """
    liked = np.flatnonzero(popularity > 0)
    points, mass = vectors[liked], np.sqrt(popularity[liked])
    count = int(np.clip(np.sqrt(len(liked) / 2), 1, _MOST_CATEGORIES))
    random, gap = np.random.default_rng(seed), np.ones(len(liked))
    centres = np.empty((count, vectors.shape[1]), np.float32)
    for centre in centres:
        chances = mass * gap**2 + 1e-12
        centre[:] = points[random.choice(len(liked), p=chances / chances.sum())]
        gap = np.minimum(gap, 1 - points @ centre)
    for _ in range(20):
        nearest = (points @ centres.T).argmax(axis=1)
        members = csr_array((mass, (nearest, np.arange(len(liked)))), (count, len(liked)))
        centres = unit_rows(members @ points)
    centres = centres[np.unique((points @ centres.T).argmax(axis=1))]
    closeness = vectors @ centres.T
    weights = np.zeros_like(closeness)
    two = top_k(closeness, 2)
    first = two.values[two.indptr[:-1]].repeat(two.lengths)
    shares = np.where(first > 0, two.values / first.clip(min=1e-12), 0)
    weights[two.owners, two.indices] = np.where(shares > 0.8, shares, 0)
    weights = weights[:, (weights == 1).any(axis=0)]
    return Rows.from_dense(weights), ((weights == 1) * popularity[:, None]).argmax(axis=0).astype(np.int32)
