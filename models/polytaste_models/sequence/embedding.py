"""Item vectors in which a faded history points at what comes next.

An item's vector is the sum of its own and its words', so that a rare item leans on its description. They are
fitted by a sampled softmax over the cosine of the history's sum with the next like, with Adagrad.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Offsets, Rows, accumulate
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.text import lengths, unit_rows
from polytaste_models.recommenders.factors import add_row, dot
from polytaste_models.sequence.likeness import sums_of
from polytaste_models.sequence.steps import FADES, Recent, Steps

_DIMENSIONS = 64
_SHARPNESS = 7.0
"""The factor on cosines in the softmax. From 5 to 20 it hardly matters to the ranker."""
_BATCH, _NEGATIVES = 512, 512
_PASSES, _MOST_BATCHES = 12, 4_000
"""The cap bounds the time on large data, where the links carry more of the load."""
_RATE, _SPREAD = 0.05, 0.05
"""Adagrad's first step, and the spread of the starting values."""
_CONTEXT, _LEFT, _DROPPED = 60, 0.5 ** (1 / 4), 0.2
"""A like is foreseen from so many before its step, halving every fourth step, with this share left out."""
_PRIOR_LIKES = 3
"""With so many likes, half of an item's own vector counts, by its square."""
_POPULARITY = 0.5
"""Negatives are drawn by their likes to this power, and so retrieval multiplies by the same."""
_MOST_RETRIEVED = 8_000
"""Only the most liked items are scored at every request. The rest are reached by links."""
_RETRIEVING_FADES = 1, 2
"""The middle two."""
_STEPS = np.float32(32_000)
"""A history's direction is rounded to so many steps of 1, since whole numbers are quicker to multiply."""


@dataclass(frozen=True, eq=False)
class Embedding:
    vectors: Floats
    common: Indices
    """The items that it retrieves among."""
    priors: Floats
    """What their popularity adds to a cosine."""

    @staticmethod
    def of(steps: Steps, words: Rows, seed: int) -> "Embedding":
        likes = np.bincount(steps.items, minlength=words.count)
        common = np.sort(np.argsort(-likes, kind="stable")[: min(np.count_nonzero(likes), _MOST_RETRIEVED)])
        priors = (_POPULARITY / _SHARPNESS * np.log1p(likes[common])).astype(np.float32)
        return Embedding(_fit(steps, likes, words, seed), common.astype(np.int32), priors)

    @cached_property
    def for_retrieval(self) -> Plain:
        """What `nearest` reads. Directions are [common items, dimensions], in 8 bits of a unit each."""
        directions = unit_rows(self.vectors[self.common])
        units = np.abs(directions).max(axis=1, initial=1e-9) / np.float32(127)
        return (
            self.vectors,
            np.rint(directions / units[:, None]).astype(np.int8),
            units,
            self.priors,
            self.common,
        )


@kernel
def nearest(embedding: Plain, recent: Recent, scores: Floats, slots: Indices, count: int) -> Rows:
    """Each user's best columns among those whose `scores` are not minus infinity. `slots` are the items'."""
    vectors, directions, units, priors, common = embedding
    sums = sums_of(vectors, units[:0], recent).reshape(len(scores), FADES, _DIMENSIONS)
    near, point = np.empty((len(sums), len(common)), np.float32), np.empty(_DIMENSIONS, np.int16)
    for user in range(len(sums)):
        aim = sums[user, _RETRIEVING_FADES[0]] + sums[user, _RETRIEVING_FADES[1]]
        scale = _STEPS / (np.sqrt((aim * aim).sum()) + np.float32(1e-20))
        for k in range(_DIMENSIONS):
            point[k] = np.rint(aim[k] * scale)
        for slot in range(len(common)):
            column, near[user, slot] = slots[np.uint32(common[slot])], -np.inf
            if column >= 0 and scores[user, np.uint32(column)] > -np.inf:
                total = np.int32(0)
                for k in range(_DIMENSIONS):
                    total = np.int32(total + np.int32(np.int32(point[k]) * np.int32(directions[slot, k])))
                near[user, slot] = np.float32(total) * np.float32(1 / _STEPS) * units[slot] + priors[slot]
    best = top_k(near, count)
    return Rows(best.indptr, slots[common[best.indices]], best.values, scores.shape[1])


def _fit(steps: Steps, likes: Offsets, words: Rows, seed: int) -> Floats:
    from scipy import sparse

    random = np.random.default_rng(seed)
    own_weights = sparse.diags_array(np.sqrt(likes / (likes + _PRIOR_LIKES)))
    joined = sparse.csr_array(sparse.hstack([own_weights, words.to_scipy()]))
    parts = Rows.of(joined.indptr, joined.indices, joined.data, joined.shape[1])
    table = _SPREAD * random.standard_normal((parts.width, _DIMENSIONS), np.float32)
    squares = np.full(parts.width, 1e-8, np.float32)
    firsts, starts = steps.indptr[steps.owners], steps.numbers.searchsorted(steps.numbers)
    # The likes of a large step share one history, and say less each.
    wanted, unwanted = (
        np.cumsum((starts > firsts) / np.sqrt(steps.sizes, dtype=float)),
        np.cumsum((likes + 1.0) ** _POPULARITY),
    )
    for _ in range(min(-(-_PASSES * int(np.count_nonzero(starts > firsts)) // _BATCH), _MOST_BATCHES)):
        chosen = wanted.searchsorted(np.sort(random.random(_BATCH)) * wanted[-1], "right")
        negatives = unwanted.searchsorted(random.random(_NEGATIVES) * unwanted[-1], "right").astype(np.int32)
        kept = random.random((_BATCH, _CONTEXT), np.float32) > _DROPPED
        items, bags = _bags(
            steps, firsts[chosen], starts[chosen], kept, np.append(steps.items[chosen], negatives), len(likes)
        )
        own = parts.take(items)
        gradients = _gradients(_product(bags, _product(own, table)))
        _descend(table, squares, own, _product_transposed(bags, gradients))
    return _product(parts, table)


def _gradients(vectors: Floats) -> Floats:
    """Of the loss, by the batch's vectors: the histories', the next likes', and the negatives'."""
    sizes = lengths(vectors).astype(np.float32)[:, None] + np.float32(1e-6)
    units = vectors / sizes
    histories, targets, negatives = np.split(units, [_BATCH, 2 * _BATCH])
    wrong = np.exp((_SHARPNESS * histories) @ negatives.T)
    right = np.exp(_SHARPNESS * np.einsum("ij,ij->i", histories, targets))
    scale = 1 / (wrong.sum(axis=1) + right)[:, None]
    error = right[:, None] * scale - 1
    by_unit = np.concatenate(
        (scale * (wrong @ negatives) + error * targets, error * histories, wrong.T @ (scale * histories))
    )
    gradients: Floats = (by_unit - units * np.einsum("ij,ij->i", by_unit, units)[:, None]) / sizes
    return gradients


@kernel
def _bags(
    steps: Steps, firsts: Offsets, starts: Offsets, kept: Mask, singles: Indices, width: int
) -> tuple[Indices, Rows]:
    """The batch's different items, and rows over those: each history, and then each of `singles`."""
    room, count, end = kept.size + len(singles), 0, 0
    items, unused, slots = np.empty(room, np.int32), np.empty(room, np.float32), np.empty(width, np.int32)
    indptr = np.zeros(len(starts) + len(singles) + 1, np.int64)
    indices, values = np.empty(room, np.int32), np.empty(room, np.float32)
    for row, start in enumerate(starts):
        weight = 1.0
        for back in range(min(_CONTEXT, start - firsts[row])):
            like = start - 1 - back
            weight *= _LEFT if steps.numbers[like] != steps.numbers[like + 1] else 1.0
            if kept[row, back] or start - firsts[row] == 1:
                count = accumulate(items, unused, slots, 0, count, steps.items[like], 0.0)
                indices[end], values[end], end = slots[steps.items[like]], weight, end + 1
        indptr[row + 1] = end
    for row, item in enumerate(singles, len(starts)):
        count = accumulate(items, unused, slots, 0, count, item, 0.0)
        indices[end], values[end], end = slots[item], 1, end + 1
        indptr[row + 1] = end
    return items[:count], Rows(indptr, indices[:end], values[:end], count)


@kernel
def _product(rows: Rows, dense: Floats) -> Floats:
    out = np.zeros((len(rows.indptr) - 1, dense.shape[1]), np.float32)
    for row in range(len(out)):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            add_row(out, row, rows.values[entry], dense, rows.indices[entry])
    return out


@kernel
def _product_transposed(rows: Rows, dense: Floats) -> Floats:
    out = np.zeros((rows.width, dense.shape[1]), np.float32)
    for row in range(len(dense)):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            add_row(out, rows.indices[entry], rows.values[entry], dense, row)
    return out


@kernel
def _descend(table: Floats, squares: Floats, parts: Rows, gradients: Floats) -> None:
    for row in range(len(gradients)):
        size = dot(gradients, row, gradients, row) / _DIMENSIONS
        for entry in range(parts.indptr[row], parts.indptr[row + 1]):
            part, weight = parts.indices[entry], parts.values[entry]
            squares[part] += size * weight * weight
            add_row(table, part, np.float32(-_RATE * weight / np.sqrt(squares[part])), gradients, row)
