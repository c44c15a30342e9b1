"""The greedy loop of every method in which a pick uses up part of the tastes that it serves."""

import numpy as np

from polytaste_models.arrays.jit import inner, kernel, leaf
from polytaste_models.arrays.rows import Doubles, Indices, Offsets
from polytaste_models.rerankers.inputs import new_picks
from polytaste_models.rerankers.room import Room, fits, take_room
from polytaste_models.rerankers.variety import SCREEN, Pairs, left_by
from polytaste_models.retrieval.candidates import Candidates

ALPHA = 0.5
"""The share of a taste that an item uses up when it is taken: α-nDCG's α."""


@leaf
def _term(offers: Doubles, tastes: Indices, remaining: Doubles, entry: int) -> float:
    return float(offers[np.uint64(entry)] * remaining[np.uint32(tastes[np.uint64(entry)])])


@kernel
def cascade(
    own: Doubles,
    indptr: Offsets,
    tastes: Indices,
    offers: Doubles,
    uses: Doubles,
    remaining: Doubles,
    n: int,
    pairs: Pairs | None = None,
    room: Room | None = None,
) -> Indices:
    """Pick by own_i + Σ_c offer_ic m_c, then multiply each m_c by 1 − use_ic; m starts at `remaining`.
    With `pairs`, a gain is also multiplied by what each earlier pick on its screen leaves of it. With
    `room` as well, a candidate that does not fit is passed over, and the picks may be fewer than n.

    Gains only fall, so a candidate is looked at again only if its last gain could still win.
    """
    picks, bound = new_picks(n), np.empty(len(own), np.float64)
    if pairs is not None:
        left, kin, compared = np.ones(len(own)), np.zeros(len(own)), np.zeros(len(own), np.int32)
    for i in range(len(own)):
        bound[i] = np.inf
    for step in range(n):
        best, top = 0, -1.0
        if pairs is not None:
            for i in range(0 if step % SCREEN else len(own)):
                if left[i] < 1 and bound[i] > -np.inf:
                    bound[i] = np.inf
                left[i], kin[i], compared[i] = 1, 0, step
        for i in range(len(own)):
            if bound[i] > top:
                gain = own[i]
                for entry in range(indptr[i], indptr[i + 1]):
                    gain += _term(offers, tastes, remaining, entry)
                if pairs is not None:
                    while compared[i] < step and gain * left[i] > top:
                        factor, kin[i] = left_by(pairs, i, picks[0, compared[i]], kin[i])
                        left[i], compared[i] = left[i] * factor, compared[i] + 1
                    gain *= left[i]
                    if room is not None:  # noqa: SIM102
                        if gain > top and not fits(room, pairs.items[i]):
                            gain = -np.inf
                bound[i] = gain
                if gain > top:
                    best, top = i, gain
        if pairs is not None:  # noqa: SIM102
            if room is not None:
                if top < 0 and len(room.left):
                    return picks[:, :step].copy()
                take_room(room, pairs.items[best])
        picks[0, step], bound[best], most = best, -np.inf, 0.0
        for entry in range(indptr[best], indptr[best + 1]):
            if _term(offers, tastes, remaining, entry) > most:
                picks[1, step], most = tastes[entry], _term(offers, tastes, remaining, entry)
            remaining[tastes[entry]] *= 1 - uses[entry]
    return picks


@inner
def categories_of(candidates: Candidates, count: int) -> tuple[Offsets, Indices, Doubles]:
    """The rows of the first `count` candidates' categories, with a copy of their weights to work on."""
    rows = candidates.categories
    weights = np.empty(rows.indptr[count], np.float64)
    for entry in range(len(weights)):
        weights[entry] = rows.values[entry]
    return rows.indptr, rows.indices[: len(weights)], weights
