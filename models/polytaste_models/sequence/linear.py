"""Two dense linear models over the most liked items: EASE, and a ridge regression from a faded history to the
next step. Unlike links, their weights allow for one another, so five like items do not count five times.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import inner, kernel
from polytaste_models.arrays.lanes import add_lanes, prefetch
from polytaste_models.arrays.rows import Floats, Indices, Offsets, Rows, accumulate, product, transpose
from polytaste_models.recommenders.base import Context
from polytaste_models.recommenders.ease import EASE, inverse_gram
from polytaste_models.sequence.steps import FADES, Recent, Steps

MODELS = 2
_EASE = EASE(l2=150, dropout=1, activity=0.3, power=0, items=4_000)
"""Both models cost the cube of their items to fit, and two bytes a pair to keep."""
_L2, _DROPOUT = 15, 0.5
"""The regression's penalty, as in EASE."""
_CONTEXT, _LEFT, _FAINTEST = 150, 0.5 ** (1 / 3), 0.03
"""A step is foreseen from so many likes before it, halving every third step down to this weight."""
_MOST_STEPS = 100_000
"""Evenly spread over the users. It bounds the time on large data."""
_LARGEST = 127
_AHEAD = 2
"""Weights are fetched from memory so many likes before they are read."""


@dataclass(frozen=True, eq=False)
class Linear:
    weights: NDArray[np.int8]
    """[from, to, `MODELS`], side by side so that one read finds both."""
    units: Floats
    """[from, `MODELS`]: what a weight of 1 stands for."""
    slots: Indices
    """Each item's place among those that take part, or -1."""

    @staticmethod
    def of(steps: Steps, likes: Rows) -> "Linear":
        ease = _EASE.fit(likes, Context())
        size = len(ease.columns)
        weights, units = np.empty((size, size, MODELS), np.int8), np.empty((size, MODELS), np.float32)
        for model in range(MODELS):
            dense = _regression(steps, ease.slots, size) if model else ease.steps * ease.step_sizes[:, None]
            np.fill_diagonal(dense, 0)
            units[:, model] = np.maximum(dense.max(axis=1), -dense.min(axis=1)).clip(min=1e-9) / _LARGEST
            dense /= units[:, model, None]
            weights[..., model] = np.rint(dense, out=dense)
            del dense
        return Linear(weights, units, ease.slots)


def _regression(steps: Steps, slots: Indices, size: int) -> Floats:
    from scipy.linalg import blas

    starts = np.flatnonzero(np.diff(steps.numbers, prepend=-1))
    starts = starts[:: len(starts) // _MOST_STEPS + 1]
    histories, following = _examples(steps, starts, steps.indptr[steps.owners[starts]], slots, size)
    penalty = (_L2 + _DROPOUT * np.bincount(histories.indices, histories.values**2, size)).astype(np.float32)
    by_item = transpose(histories)
    # Transposing twice puts each row in order.
    upper, moments = inverse_gram(transpose(by_item), penalty), product(by_item, following)
    return np.asarray(blas.ssymm(1.0, upper.T, moments.T, side=1, lower=1).T)


@kernel
def _examples(steps: Steps, starts: Offsets, firsts: Offsets, slots: Indices, size: int) -> tuple[Rows, Rows]:
    """For each step, its faded history at length 1, and its own likes."""
    room, places = np.minimum(starts - firsts, _CONTEXT).sum(), np.empty(size, np.int32)
    before = Rows(
        np.zeros(len(starts) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32), size
    )
    room = int(steps.sizes[starts].astype(np.int64).sum())
    during = Rows(
        np.zeros(len(starts) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32), size
    )
    for row, start in enumerate(starts):
        begin, end, weight = before.indptr[row], before.indptr[row], 1.0
        for like in range(start - 1, max(firsts[row], start - _CONTEXT) - 1, -1):
            weight *= _LEFT if steps.numbers[like] != steps.numbers[like + 1] else 1.0
            if weight > _FAINTEST and slots[steps.items[like]] >= 0:
                end = accumulate(
                    before.indices, before.values, places, begin, end, slots[steps.items[like]], weight
                )
        before.values[begin:end] /= np.sqrt((before.values[begin:end] ** 2).sum())
        before.indptr[row + 1], end = end, during.indptr[row]
        for item in steps.items[start : start + int(steps.sizes[start])]:
            if slots[item] >= 0:
                during.indices[end], during.values[end], end = (
                    slots[item],
                    steps.sizes[start] ** -0.5,
                    end + 1,
                )
        during.indptr[row + 1] = end
    last, other = before.indptr[-1], during.indptr[-1]
    return (
        Rows(before.indptr, before.indices[:last], before.values[:last], size),
        Rows(during.indptr, during.indices[:other], during.values[:other], size),
    )


@kernel
def linear_scores(
    weights: NDArray[np.int8], units: Floats, slots: Indices, candidates: Rows, recent: Recent
) -> Floats:
    """[candidates, models x fades], over the root of the likes' weight. Items are trained ones, or -1."""
    likes, cells = recent.likes, weights.reshape(-1)
    found, scaled = (
        np.zeros((len(candidates.indices), MODELS * FADES), np.float32),
        np.empty((MODELS, FADES), np.float32),
    )
    for user in range(len(likes.indptr) - 1):
        entries, columns = _taking_part(candidates, user, slots)
        own, rows = _taking_part(likes, user, slots)
        roots = np.sqrt(recent.totals[user])
        for place in range(len(rows)):
            for model in range(MODELS):
                for fade in range(FADES):
                    scaled[model, fade] = (
                        recent.weights[own[place], fade] / roots[fade] * units[rows[place], model]
                    )
            row, ahead = rows[place], rows[min(place + _AHEAD, len(rows) - 1)]
            start, later = np.uint64(row * len(weights) * MODELS), np.uint64(ahead * len(weights) * MODELS)
            for at in range(len(columns)):
                column, to = np.uint64(columns[at] * MODELS), entries[at] * MODELS * FADES
                prefetch(cells, later + column)
                for model in range(MODELS):
                    add_lanes(
                        found,
                        to + model * FADES,
                        cells[start + column + np.uint64(model)],
                        scaled,
                        model * FADES,
                    )
    return found


@inner
def _taking_part(rows: Rows, user: int, slots: Indices) -> tuple[Offsets, Indices]:
    """The entries of a row whose items have a slot, and those slots."""
    size, count = rows.indptr[user + 1] - rows.indptr[user], 0
    entries, found = np.empty(size, np.int64), np.empty(size, np.int32)
    for entry in range(rows.indptr[user], rows.indptr[user + 1]):
        entries[count], found[count] = entry, slots[max(rows.indices[entry], 0)]
        count += (rows.indices[entry] >= 0) & (found[count] >= 0)
    return entries[:count], found[:count]
