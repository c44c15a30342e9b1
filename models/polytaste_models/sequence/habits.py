"""How a user has dealt with each item that they already like: what tells whether they will take it again."""

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Floats, Mask, Rows
from polytaste_models.data.histories import EventLog
from polytaste_models.data.meaning import DAY, History, Meaning

HABIT = np.dtype(
    [
        ("by_steps", np.float32, 3),
        ("by_days", np.float32, 3),
        *((name, np.float32) for name in ("steps_since", "interval", "regularity", "strength", "excluded")),
        *((name, np.float32) for name in ("repeat_rate", "days_since")),
    ]
)
"""The steps that had the item, faded by steps and by days; how long ago the last was, at the user's latest
step; the mean days between two; their share of the steps since the first; and what the events come to.
They are in the order of the ranker's `OWN` inputs, and the item's `repeat_rate` is left for it to fill."""
Habits = NDArray[np.void]

_LEFT_PER_STEP = (0.5 ** (1 / np.array([np.inf, 20, 3]))).astype(np.float32)
_HALF_LIVES = np.array([120, 30, 7]) * DAY
_FOR_RANKING = 1
"""Without a ranker, own items go by their steps, halving every twentieth."""
_LEAST_SCORE = 1e-6
"""However long ago it was taken, an item can be listed."""


def habits(history: History, meaning: Meaning) -> Habits:
    """A `HABIT` for each entry of the history's likes."""
    log, found = history.events, np.zeros(len(history.likes.indices), HABIT)
    _habits(log[:], meaning.liking(log.type, log.value), history.likes[:], history.seen[:], found)
    return found


def habit_scores(found: Habits) -> Floats:
    scores: Floats = found["by_steps"][:, _FOR_RANKING] + np.float32(_LEAST_SCORE)
    return scores


@kernel
def _habits(
    events: Plain,
    liking: Mask,
    plain_likes: Plain,
    plain_seen: Plain,
    found: Habits,
) -> None:
    log, likes, seen = EventLog(*events), Rows(*plain_likes), Rows(*plain_seen)
    slots, counted = np.empty(likes.width, np.int32), np.full(len(found), -1, np.int32)
    for user in range(len(log.indptr) - 1):
        first, back, time, latest = likes.indptr[user], -1, 0.0, 0.0
        for item in log.item[log.indptr[user] : log.indptr[user + 1]]:
            slots[item] = -1
        for entry in range(first, likes.indptr[user + 1]):
            slots[likes.indices[entry]], found[entry]["strength"] = entry, likes.values[entry]
        for item in seen.indices[seen.indptr[user] : seen.indptr[user + 1]]:
            if slots[item] >= first:
                found[slots[item]]["excluded"] = 1
        by_steps, by_days, days = np.ones(3, np.float32), np.ones(3, np.float32), 0.0
        for event in range(log.indptr[user + 1] - 1, log.indptr[user] - 1, -1):
            entry = slots[log.item[event]]
            if not liking[event] or entry < first:
                continue
            if back < 0:
                back, time, latest = 0, log.time[event], log.time[event]
            elif log.time[event] != time and time == time:
                back, time = back + 1, log.time[event]
                # Events of unknown time are as old as the oldest that has one.
                days = (latest - time) / DAY if time == time else days
                for k in range(3):
                    by_steps[k] = max(by_steps[k] * _LEFT_PER_STEP[k], _LEAST_SCORE)
                    by_days[k] = max(0.5 ** (days * DAY / _HALF_LIVES[k]), _LEAST_SCORE)
            if counted[entry] != back:
                habit = found[entry]
                if counted[entry] < 0:
                    habit["steps_since"], habit["days_since"] = back, days
                else:
                    habit["interval"] = (days - habit["days_since"]) / habit["by_steps"][0]
                for k in range(3):
                    habit["by_steps"][k] += by_steps[k]
                    habit["by_days"][k] += by_days[k]
                counted[entry], habit["regularity"] = back, habit["by_steps"][0] / (back + 2)
