"""Cold items, which nobody had liked at training. Each is scored by, and stands in for, its proxies: the
liked items whose descriptions are nearest to its own.
"""

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows, accumulate, offsets
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.arrays.spans import Spans
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.text import Descriptions

_PROXIES = 8
"""Enough to even out one odd neighbour, and few enough to add up for every cold item in every list."""
_LEAST_SIMILARITY = 1e-3
"""Below this, what two descriptions share is rounding."""


def find_proxies(described: Descriptions, rows: Indices, trained: Descriptions, popularity: Floats) -> Rows:
    """The proxies, among the trained items, of these ascending rows of `described`. Others get none."""
    rows = rows[(described.words.lengths[rows] > 0) | (described.vector_weights[rows] > 0)]
    blocks = [rows[start:stop] for start, stop in spans(len(rows), len(popularity))]
    parts = Runner().map(_nearest_liked, blocks, described, trained, popularity > 0)
    found = Rows.stack([Rows.empty(0, len(popularity)), *parts])
    lengths = np.zeros(described.words.count, np.int64)
    lengths[rows] = found.lengths
    return found._replace(indptr=offsets(lengths))


def _nearest_liked(rows: Indices, described: Descriptions, trained: Descriptions, liked: Mask) -> Rows:
    """Weights that add up to the root of the nearest one's similarity."""
    own = described.take(rows)
    similarity = trained.similarity(own.words, own.vectors * own.vector_weights[:, None])
    similarity *= liked
    nearest = top_k(similarity, _PROXIES)
    closest = nearest.values[nearest.indptr[:-1]].repeat(nearest.lengths).clip(min=0)
    weights = nearest.values.clip(min=0) ** 2
    totals = nearest.row_sums(weights).repeat(nearest.lengths).clip(min=1e-12)
    return nearest.with_values(weights / totals * np.sqrt(closest)).where(nearest.values > _LEAST_SIMILARITY)


@kernel
def any_cold(items: Indices, popularity: Floats) -> bool:
    found = False
    for item in items:
        found |= item >= len(popularity) or popularity[item] == 0
    return found


@kernel
def with_proxies(rows: Rows, proxies: Spans) -> Rows:
    """The rows over trained items only, with each item joined by its proxies."""
    count, trained, most = len(rows.indptr) - 1, proxies.width, 0
    for row in range(count):
        most += min((rows.indptr[row + 1] - rows.indptr[row]) * (_PROXIES + 1), trained)
    indptr, items, sums = np.zeros(count + 1, np.int64), np.empty(most, np.int32), np.empty(most, np.float32)
    slots, end = np.empty(trained, np.int32), 0
    for row in range(count):
        start = end
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            item, strength = rows.indices[entry], rows.values[entry]
            for other in range(proxies.bounds[item, 0], proxies.bounds[item, 1]):
                proxy, weight = proxies.indices[other], proxies.values[other]
                end = accumulate(items, sums, slots, start, end, proxy, strength * weight)
            if item < trained:
                end = accumulate(items, sums, slots, start, end, item, strength)
        indptr[row + 1] = end
    return Rows(indptr, items[:end], sums[:end], trained)
