"""Dislikes count against their categories.

A category's approval is the share of likes among the user's opinions in it, over that share among their other
opinions: someone who dislikes a fifth of everything holds nothing against a genre for a fifth of it.
"""

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel
from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.arrays.spans import Spans

_PRIOR = 3.0
"""Opinions of the usual kind that each share starts from, so that one dislike does not rule out a genre."""
_TOLERATED = 0.75
"""An approval down to this is chance. Acting on it cost 1% of nDCG on held-out MovieLens ratings."""


def aversions(likes: Rows, dislikes: Rows, categories: Spans, power: float) -> Rows:
    """User x category: the factor on its items' scores, where that is below 1."""
    if not len(dislikes.indices):
        return dislikes
    return Rows(*_aversions(likes[:], dislikes[:], categories[:], power))


@inner
def _add(rows: Rows, user: int, categories: Spans, mass: Floats) -> int:
    for entry in range(rows.indptr[user], rows.indptr[user + 1]):
        item = rows.indices[entry]
        for other in range(categories.bounds[item, 0], categories.bounds[item, 1]):
            mass[categories.indices[other]] += categories.values[other]
    return int(rows.indptr[user + 1] - rows.indptr[user])


@kernel
def _aversions(plain_likes: Plain, plain_dislikes: Plain, plain_categories: Plain, power: float) -> Plain:
    likes, dislikes, categories = Rows(*plain_likes), Rows(*plain_dislikes), Spans(*plain_categories)
    users, most, end = len(likes.indptr) - 1, 0, 0
    for item in dislikes.indices:
        most += categories.bounds[item, 1] - categories.bounds[item, 0]
    indptr, found, factors = (
        np.zeros(users + 1, np.int64),
        np.empty(most, np.int32),
        np.empty(most, np.float32),
    )
    for user in range(users):
        if dislikes.indptr[user] < dislikes.indptr[user + 1]:
            liked, disliked = np.zeros(categories.width, np.float32), np.zeros(categories.width, np.float32)
            all_liked, all_disliked = (
                _add(likes, user, categories, liked),
                _add(dislikes, user, categories, disliked),
            )
            for category in range(categories.width):
                if disliked[category] > 0:
                    elsewhere = all_liked - liked[category] + _PRIOR
                    usual = elsewhere / (elsewhere + all_disliked - disliked[category])
                    share = (liked[category] + _PRIOR * usual) / (
                        liked[category] + disliked[category] + _PRIOR
                    )
                    found[end], factors[end] = category, (share / usual / _TOLERATED) ** power
                    end += factors[end] < 1
        indptr[user + 1] = end
    return indptr, found[:end], factors[:end], categories.width


@inner
def lower_scores(scores: Floats, averse: Rows, members: Spans) -> None:
    """Multiply each positive score by 1 − w(c, i) (1 − factor), for each of its categories."""
    for user in range(len(scores)):
        row = scores[user]
        for entry in range(averse.indptr[user], averse.indptr[user + 1]):
            category, loss = averse.indices[entry], np.float32(1) - averse.values[entry]
            for other in range(
                np.uint64(members.bounds[category, 0]), np.uint64(members.bounds[category, 1])
            ):
                item = np.uint32(members.indices[other])
                row[item] -= max(row[item], np.float32(0)) * members.values[other] * loss


def lower_tastes(tastes: Rows, averse: Rows) -> Rows:
    """p(c|u) times each category's factor, adding up to 1 again. The order is kept."""
    if not len(averse.indices):
        return tastes
    return Rows(tastes.indptr, tastes.indices, lowered_tastes(tastes[:], averse[:]), tastes.width)


@kernel
def lowered_tastes(plain_tastes: Plain, plain_averse: Plain) -> Floats:
    tastes, averse = Rows(*plain_tastes), Rows(*plain_averse)
    if not len(averse.indices):
        return tastes.values
    weights = np.empty(len(tastes.values), np.float32)
    for user in range(len(tastes.indptr) - 1):
        own, total = averse.indices[averse.indptr[user] : averse.indptr[user + 1]], 1e-30
        for entry in range(tastes.indptr[user], tastes.indptr[user + 1]):
            at, weights[entry] = np.searchsorted(own, tastes.indices[entry]), tastes.values[entry]
            if at < len(own) and own[at] == tastes.indices[entry]:
                weights[entry] *= averse.values[averse.indptr[user] + at]
            total += weights[entry]
        for entry in range(tastes.indptr[user], tastes.indptr[user + 1]):
            weights[entry] /= total
    return weights
