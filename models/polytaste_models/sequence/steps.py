"""Likes in order. A step is one user's likes at one moment: a basket, or one page of ratings."""

from typing import NamedTuple

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Offsets, Rows, offsets
from polytaste_models.data.histories import EventLog
from polytaste_models.data.meaning import History, Meaning

HALF_LIVES = np.array([np.inf, 10, 2.5, 0.3])
"""In steps: the whole history, the last few visits, this visit, and its last step."""
FADES = len(HALF_LIVES)
"""As many as `add_lanes` adds at once."""
_MOST_RECENT = 300
"""Only so many of the latest likes speak for a user, which bounds the cost of a list."""
_STRONGEST = 2.0
"""A like counts at most this many times the user's usual one, so that one bulk order does not decide."""
_EVENING = 0.7
"""In the mix, each fade is divided by its sum to this power. At 0 the whole history would drown the rest."""


class Steps(NamedTuple):
    """Everybody's likes, a row each, in time order."""

    indptr: Offsets
    items: Indices
    numbers: Offsets
    """The step of each, counted through all users."""
    sizes: Floats
    """How many likes that step has."""

    @staticmethod
    def of(log: EventLog, meaning: Meaning, likes: Rows) -> "Steps":
        """`likes` is what the events come to, so that a purchase that was returned has no step."""
        liked = log.where(_stand(log, meaning.liking(log.type, log.value), likes))
        starts = step_starts(liked)
        numbers = offsets(starts)[1:] - 1
        return Steps(liked.indptr, liked.item, numbers, np.bincount(numbers)[numbers].astype(np.float32))

    @property
    def owners(self) -> Indices:
        return np.arange(len(self.indptr) - 1, dtype=np.int32).repeat(np.diff(self.indptr))


def step_starts(log: EventLog) -> Mask:
    """Whether each event is the first of its user at its time. Events of unknown time are one step."""
    times, starts = np.fmax(log.time, -np.inf), np.ones(len(log.item) + 1, np.bool_)
    starts[1:-1] = times[1:] != times[:-1]
    starts[log.indptr] = True
    return starts[:-1]


@kernel
def _stand(log: EventLog, liking: Mask, likes: Rows) -> Mask:
    standing, liker = np.empty(len(liking), np.bool_), np.full(likes.width, -1, np.int32)
    for user in range(len(log.indptr) - 1):
        liker[likes.indices[likes.indptr[user] : likes.indptr[user + 1]]] = user
        for event in range(log.indptr[user], log.indptr[user + 1]):
            standing[event] = liking[event] and liker[log.item[event]] == user
    return standing


class Recent(NamedTuple):
    """Some users' latest likes, latest first."""

    likes: Rows
    """With one weight each, a mix of the fades."""
    weights: Floats
    """[likes, `FADES`]"""
    totals: Floats
    """[users, `FADES`]: the sums of `weights`."""
    last_step: Floats
    """[users, 2]: how many likes the last step has, and the weight of the last one."""

    @staticmethod
    def of(history: History, meaning: Meaning) -> "Recent":
        log = history.events
        likes, *rest = _recent(log[:], meaning.liking(log.type, log.value), history.likes[:])
        return Recent(Rows(*likes), *rest)


@kernel
def _recent(events: Plain, liking: Mask, plain_likes: Plain) -> Plain:
    log, likes = EventLog(*events), Rows(*plain_likes)
    users, end, left = len(log.indptr) - 1, 0, (0.5 ** (1 / HALF_LIVES)).astype(np.float32)
    size = min(len(likes.indices), users * _MOST_RECENT)
    indptr, items, mixed = np.zeros(users + 1, np.int64), np.empty(size, np.int32), np.zeros(size, np.float32)
    weights, totals = np.empty((size, FADES), np.float32), np.full((users, FADES), 1e-9, np.float32)
    last_step, strengths = np.zeros((users, 2), np.float32), np.empty(likes.width, np.float32)
    for user in range(users):
        own = slice(likes.indptr[user], likes.indptr[user + 1])
        usual, fade, time = likes.values[own].sum() / max(own.stop - own.start, 1), np.ones_like(left), 0.0
        for event in range(log.indptr[user], log.indptr[user + 1]):
            strengths[log.item[event]] = 0
        for entry in range(own.start, own.stop):
            strengths[likes.indices[entry]] = min(likes.values[entry] / usual, _STRONGEST)
        for event in range(log.indptr[user + 1] - 1, log.indptr[user] - 1, -1):
            item = log.item[event]
            if liking[event] and strengths[item] > 0:
                if end == indptr[user]:
                    last_step[user, 1] = strengths[item]
                elif log.time[event] != time and time == time:
                    for k in range(FADES):
                        # Far smaller numbers would be slow to multiply.
                        fade[k] = fade[k] * left[k] if fade[k] > 1e-6 else 0
                items[end], time = item, log.time[event]
                last_step[user, 0] += fade[-1] == 1
                for k in range(FADES):
                    weights[end, k] = strengths[item] * fade[k]
                    totals[user, k] += weights[end, k]
                strengths[item], end = 0, end + 1
                if end - indptr[user] == _MOST_RECENT:
                    break
        for k in range(FADES):
            scale = np.float32(totals[user, k] ** -_EVENING)
            for entry in range(indptr[user], end):
                mixed[entry] += scale * weights[entry, k]
        indptr[user + 1] = end
    return (indptr, items[:end], mixed[:end], likes.width), weights[:end], totals, last_step
