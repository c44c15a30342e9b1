"""Cold items, which nobody had liked at training. Each is scored by, and stands in for, its proxies: the
liked items whose descriptions are nearest to its own.
"""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows, accumulate, offsets, product, transpose
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.arrays.spans import Spans
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.text import Descriptions

_PROXIES = 8
"""Enough to even out one odd neighbour, and few enough to add up for every cold item in every list."""
_LEAST_SIMILARITY = 1e-3
"""Below this, what two descriptions share is rounding."""
_USUAL_MATCHES = 500
"""About how many liked items share a word with an item. It only sets the size of a block of work."""


class LikedItems(NamedTuple):
    """The trained items, arranged for finding the nearest liked ones."""

    descriptions: Descriptions
    liked: Mask
    by_term: Rows
    """Of the liked items alone."""

    @staticmethod
    def of(descriptions: Descriptions, popularity: Floats) -> "LikedItems":
        words, liked = descriptions.words, popularity > 0
        return LikedItems(descriptions, liked, transpose(words.where(liked[words.owners])))


def find_proxies(described: Descriptions, rows: Indices, trained: LikedItems) -> Rows:
    """The proxies, among the trained items, of these ascending rows of `described`. Others get none."""
    rows, items = (
        rows[(described.words.lengths[rows] > 0) | (described.vector_weights[rows] > 0)],
        len(trained.liked),
    )
    cells = items if described.vectors.size else _USUAL_MATCHES
    blocks = [rows[start:stop] for start, stop in spans(len(rows), cells)]
    found = Rows.stack([Rows.empty(0, items), *Runner().map(_nearest_liked, blocks, described, trained)])
    lengths = np.zeros(described.words.count, np.int64)
    lengths[rows] = found.lengths
    return found._replace(indptr=offsets(lengths))


def _nearest_liked(rows: Indices, described: Descriptions, trained: LikedItems) -> Rows:
    """Weights that add up to the root of the nearest one's similarity."""
    own = described.take(rows)
    if own.vectors.size:
        similarity = product(own.words, trained.by_term)
        similarity += trained.descriptions.by_vectors(own.vectors * own.vector_weights[:, None])
        similarity *= trained.liked
        nearest = top_k(similarity, _PROXIES)
    else:
        nearest = _nearest_by_words(own.words, trained.by_term)
    closest = nearest.values[nearest.indptr[nearest.owners]].clip(min=0)
    weights = nearest.values.clip(min=0) ** 2
    totals = nearest.row_sums(weights).repeat(nearest.lengths).clip(min=1e-12)
    return nearest.with_values(weights / totals * np.sqrt(closest)).where(nearest.values > _LEAST_SIMILARITY)


@kernel
def _nearest_by_words(words: Rows, by_term: Rows) -> Rows:
    """Each row's largest products, largest first. Ties go to the lower position."""
    count = len(words.indptr) - 1
    indptr, nearest = np.zeros(count + 1, np.int64), np.empty(count * _PROXIES + 1, np.int32)
    products = np.empty(count * _PROXIES + 1, np.float32)
    sums, met = np.zeros(by_term.width, np.float32), np.empty(by_term.width + 1, np.uint32)
    for row in range(count):
        size = 0
        for entry in range(words.indptr[row], words.indptr[row + 1]):
            term, weight = words.indices[entry], words.values[entry]
            for other in range(np.uint64(by_term.indptr[term]), np.uint64(by_term.indptr[term + 1])):
                item = met[size] = np.uint32(by_term.indices[other])
                before = sums[item]
                sums[item] = before + weight * by_term.values[other]
                size += (before == 0) & (sums[item] > 0)
        start = end = indptr[row]
        for item in met[:size]:
            at, value, sums[item] = end, sums[item], 0
            while at > start and (value, -np.int64(item)) > (products[at - 1], -np.int64(nearest[at - 1])):
                nearest[at], products[at], at = nearest[at - 1], products[at - 1], at - 1
            nearest[at], products[at], end = item, value, min(end + 1, start + _PROXIES)
        indptr[row + 1] = end
    return Rows(indptr, nearest[: indptr[count]], products[: indptr[count]], by_term.width)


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
