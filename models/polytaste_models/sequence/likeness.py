"""The cosine of each candidate with the sum of its user's recent likes, under each fade.

Items are positions among the trained ones, or -1 for one of which nothing is known.
"""

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.recommenders.factors import add_row, dot
from polytaste_models.sequence.steps import FADES, Recent

_TINY = np.float32(1e-20)
"""Keeps 0/0 at 0."""


@kernel
def sums_of(vectors: Floats, scales: Floats, recent: Recent) -> Floats:
    """[users x fades, dimensions]. Each vector is multiplied by its scale, if there are any."""
    likes, weights = recent.likes, recent.weights
    sums = np.zeros(((len(likes.indptr) - 1) * FADES, vectors.shape[1]), np.float32)
    for user in range(len(likes.indptr) - 1):
        for like in range(likes.indptr[user], likes.indptr[user + 1]):
            item = likes.indices[like]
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
    cosines, sums = (
        np.zeros((len(candidates.indices), FADES), np.float32),
        np.empty((words.width, FADES), np.float32),
    )
    for user in range(len(likes.indptr) - 1):
        squares = np.zeros(FADES, np.float32)
        # Only the terms that will be read are cleared.
        for rows in (likes, candidates):
            for item in rows.indices[rows.indptr[user] : rows.indptr[user + 1]]:
                for word in range(np.uint64(words.indptr[max(item, 0)]), np.uint64(words.indptr[item + 1])):
                    for fade in range(FADES):
                        sums[np.uint32(words.indices[word]), fade] = 0
        for like in range(likes.indptr[user], likes.indptr[user + 1]):
            item = likes.indices[like]
            for word in range(np.uint64(words.indptr[max(item, 0)]), np.uint64(words.indptr[item + 1])):
                term = np.uint32(words.indices[word])
                for fade in range(FADES):
                    added = weights[like, fade] * words.values[word]
                    squares[fade] += added * (added + sums[term, fade] + sums[term, fade])
                    sums[term, fade] += added
        scales = np.float32(1) / (np.sqrt(squares) + _TINY)
        for entry in range(candidates.indptr[user], candidates.indptr[user + 1]):
            item = candidates.indices[entry]
            for word in range(np.uint64(words.indptr[max(item, 0)]), np.uint64(words.indptr[item + 1])):
                term = np.uint32(words.indices[word])
                for fade in range(FADES):
                    cosines[entry, fade] += sums[term, fade] * words.values[word] * scales[fade]
    return cosines
