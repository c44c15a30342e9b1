"""The cosine of each candidate with the sum of its user's recent likes, under each fade.

Items are positions among the trained ones, or -1 for one of which nothing is known.
"""

import numpy as np

from polytaste_models.arrays.jit import kernel, leaf
from polytaste_models.arrays.lanes import add_lanes, prefetch_rows, prefetch_span
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.recommenders.factors import add_row, dot
from polytaste_models.sequence.steps import FADES, Recent

_TINY = np.float32(1e-20)
"""Keeps 0/0 at 0."""
_AHEAD = 6
"""Vectors are fetched from memory so many items before they are read."""


@leaf
def _fetch_ahead(vectors: Floats, items: Indices, entry: int) -> None:
    start = items[min(entry + _AHEAD, len(items) - 1)] * vectors.shape[1]
    prefetch_span(vectors, start, start + vectors.shape[1])


@kernel
def sums_of(vectors: Floats, scales: Floats, recent: Recent) -> Floats:
    """[users x fades, dimensions]. Each vector is multiplied by its scale, if there are any."""
    likes, weights = recent.likes, recent.weights
    sums = np.zeros(((len(likes.indptr) - 1) * FADES, vectors.shape[1]), np.float32)
    for user in range(len(likes.indptr) - 1):
        for like in range(likes.indptr[user], likes.indptr[user + 1]):
            item = likes.indices[like]
            _fetch_ahead(vectors, likes.indices, like)
            for fade in range(FADES):
                if item >= 0 and weights[like, fade] > 0:
                    add_row(
                        sums,
                        user * FADES + fade,
                        (scales[item] if len(scales) else np.float32(1)) * weights[like, fade],
                        vectors,
                        item,
                    )
    return sums


@kernel
def by_vectors(vectors: Floats, sums: Floats, candidates: Rows) -> Floats:
    """[candidates, fades], from `sums_of`."""
    cosines, sizes = np.zeros((len(candidates.indices), FADES), np.float32), np.empty(FADES, np.float32)
    for user in range(len(candidates.indptr) - 1):
        for fade in range(FADES):
            sizes[fade] = np.sqrt(dot(sums, user * FADES + fade, sums, user * FADES + fade))
        for entry in range(candidates.indptr[user], candidates.indptr[user + 1]):
            item = candidates.indices[entry]
            _fetch_ahead(vectors, candidates.indices, entry)
            if item >= 0:
                size = np.sqrt(dot(vectors, item, vectors, item))
                for fade in range(FADES):
                    cosines[entry, fade] = dot(sums, user * FADES + fade, vectors, item) / (
                        size * sizes[fade] + _TINY
                    )
    return cosines


@kernel
def by_words(words: Rows, recent: Recent, candidates: Rows) -> Floats:
    """[candidates, fades]"""
    likes, weights = recent.likes, recent.weights
    cosines = np.zeros((len(candidates.indices), FADES), np.float32)
    sums, of_likes = np.empty((words.width, FADES), np.float32), np.zeros(weights.shape, np.float32)
    for user in range(len(likes.indptr) - 1):
        # Only the terms that will be read are cleared.
        for rows in (likes, candidates):
            items = rows.indices[rows.indptr[user] : rows.indptr[user + 1]]
            prefetch_rows(words, items)
            for item in items:
                for word in range(np.uint64(words.indptr[max(item, 0)]), np.uint64(words.indptr[item + 1])):
                    for fade in range(FADES):
                        sums[np.uint32(words.indices[word]), fade] = 0
        for like in range(likes.indptr[user], likes.indptr[user + 1]):
            item = likes.indices[like]
            for word in range(np.uint64(words.indptr[max(item, 0)]), np.uint64(words.indptr[item + 1])):
                add_lanes(sums, words.indices[word] * FADES, words.values[word], weights, like * FADES)
        _products(of_likes, likes, user, words, sums)
        _products(cosines, candidates, user, words, sums)
        for fade in range(FADES):
            square = np.float32(0)
            for like in range(likes.indptr[user], likes.indptr[user + 1]):
                square += weights[like, fade] * of_likes[like, fade]
            scale = np.float32(1) / (np.sqrt(square) + _TINY)
            for entry in range(candidates.indptr[user], candidates.indptr[user + 1]):
                cosines[entry, fade] *= scale
    return cosines


@leaf
def _products(out: Floats, items: Rows, user: int, words: Rows, sums: Floats) -> None:
    """Add the product of each item's words with `sums` to its row of `out`."""
    for entry in range(items.indptr[user], items.indptr[user + 1]):
        item = items.indices[entry]
        for word in range(np.uint64(words.indptr[max(item, 0)]), np.uint64(words.indptr[item + 1])):
            add_lanes(out, entry * FADES, words.values[word], sums, words.indices[word] * FADES)
