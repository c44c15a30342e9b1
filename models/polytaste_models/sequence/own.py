"""The user's own items as candidates, where `seen` allows them."""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Floats, Mask, Rows
from polytaste_models.arrays.top_k import best_of_few
from polytaste_models.data.meaning import History, Meaning
from polytaste_models.ranking.boost import RANKED_FLOOR, best_boosted
from polytaste_models.ranking.inputs import OWN, OWN_SCALES, Bytes, to_bytes, width
from polytaste_models.sequence.habits import habit_scores, habits

_NO_HABITS = np.empty((0, width(OWN)), np.uint8), np.empty(0, np.float32)


class Own(NamedTuple):
    items: Plain
    """As `Rows`."""
    inputs: Bytes
    days_since: Floats

    @staticmethod
    def of(
        history: History, meaning: Meaning, eligible: Mask, boosts: Floats | None, rates: Floats, depth: int
    ) -> "Own":
        """The `depth` likes that each user takes most, and as many by boost. `rates` are of repeats."""
        likes = history.likes
        if not np.count_nonzero(eligible):
            indptr = np.zeros(len(likes.indptr), np.int64)
            return Own((indptr, likes.indices[:0], likes.values[:0], likes.width), *_NO_HABITS)
        found = habits(history, meaning)
        table = found.view(np.float32).reshape(len(found), -1)
        factors = likes.values[:0] if boosts is None else boosts.take(likes.indices)
        return Own(*_best_own(likes[:], eligible, habit_scores(found), factors, table, rates, depth))


@kernel
def _best_own(
    plain_likes: Plain,
    eligible: Mask,
    scores: Floats,
    boosts: Floats,
    table: Floats,
    repeat_rates: Floats,
    depth: int,
) -> tuple[Plain, Bytes, Floats]:
    """`table` has a `HABIT` in each row. `boosts`, if there are any, has a factor for each like."""
    likes, ranked = Rows(*plain_likes), np.where(eligible, scores, np.float32(-np.inf))
    indptr, chosen = np.zeros(len(likes.indptr), np.int64), np.empty(len(scores), np.int32)
    for user in range(len(indptr) - 1):
        own, start = slice(likes.indptr[user], likes.indptr[user + 1]), indptr[user]
        end = start + best_of_few(ranked[own], depth, chosen[start:])
        if len(boosts):
            lifted = best_boosted(ranked[own].reshape(1, -1), boosts[own], depth, RANKED_FLOOR)
            for like in chosen[start:end]:
                ranked[own.start + like] = -np.inf
            for like in lifted.indices:
                if ranked[own.start + like] > -np.inf:
                    chosen[end], end = like, end + 1
        chosen[start:end] += own.start
        indptr[user + 1] = end
    chosen = chosen[: indptr[-1]]
    items, inputs = likes.indices[chosen], np.ascontiguousarray(table[chosen, :-1])
    for row, item in enumerate(items):
        inputs[row, -1] = repeat_rates[item] if item < len(repeat_rates) else 0
    return (indptr, items, scores[chosen], likes.width), to_bytes(inputs, OWN_SCALES), table[:, -1][chosen]
