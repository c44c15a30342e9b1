"""The one pass from users' events to what they think of each item. `meaning` sets its terms.

For one user and item:

- The latest opinion decides. A rating or a dislike is one, and so is a choice (a like, a cart, a purchase)
  that follows a dislike. A purchase must be later than the dislike, since what is rated was bought first.
- Without an opinion, r = log2(1 + the weighted sum of the events, less those taken back).
- An item whose purchases were all returned is not liked, unless it is rated or chosen after that.
"""

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import Plain, kernel, leaf
from polytaste_models.arrays.rows import Floats, Indices, Mask, Offsets
from polytaste_models.data.events import ADDS, RATES, REJECTS, SHOWS, UNDOES
from polytaste_models.data.feedback import TOP
from polytaste_models.data.histories import EventLog, distinct_items

ROLE, WEIGHT, APPROVES, BUYS, EXCLUDES = range(5)
"""The columns of a table of event types. `BUYS` marks purchases and returns."""

_DISLIKE = -1.0
_WEAKEST_LIKE = 0.1
"""A rating of 0 that is no dislike must still be a positive strength."""
_MOST_FADING = 1e-3
"""However old a like is, it keeps this share, so that a history of old likes still says something."""
_ROUNDING = 1e-6
"""A rating is kept in 32 bits and its scale in 64."""

_SEEN, _LIKED, _DISLIKED, _IGNORED = range(4)
_PAIR = np.dtype(
    [
        ("interest", np.float64),
        *((name, np.float32) for name in ("bought", "returned")),
        *((name, np.int32) for name in ("verdict", "latest", "shown")),
        *((name, np.uint8) for name in ("against", "excluded")),
    ],
    align=True,
)
"""What is known of one item so far. `verdict` and `latest` are events, or -1. It is kept
small, since one history may have as many as the catalogue."""


@leaf
def _rating(given: float, low: float, high: float) -> float:
    """On a scale topped at 5."""
    given, origin = min(max(given, low), high) if given == given else high, min(low, 0.0)
    return TOP * (given - origin) / (high - origin)


@leaf
def _against(log: EventLog, table: Floats, verdict: int, like_from: float) -> bool:
    return bool(table[log.type[verdict], ROLE] == REJECTS or log.value[verdict] < like_from - _ROUNDING)


@leaf
def _all_returned(pair: np.void) -> bool:
    return bool(pair["returned"] > 0 and pair["returned"] >= pair["bought"])


@leaf
def _take(pair: np.void, log: EventLog, table: Floats, event: int, like_from: float) -> None:
    kind, value = log.type[event], log.value[event]
    role, weight, buys = table[kind, ROLE], table[kind, WEIGHT], table[kind, BUYS]
    if role == SHOWS:
        pair["shown"] += 1
        return
    pair["shown"] = 0
    pair["excluded"] |= table[kind, EXCLUDES] > 0
    # Many programs write 0 where they have no amount.
    amount = np.float64(value) if value == value and value != 0 else 1.0
    if role == UNDOES:
        pair["interest"] -= weight * amount
        pair["returned"] += buys * amount
        pair["latest"] = event if pair["latest"] < 0 else pair["latest"]
        return
    pair["latest"] = event
    verdict, approves = pair["verdict"], table[kind, APPROVES] > 0 and weight > 0
    if (role != ADDS or (approves and not buys)) and _all_returned(pair):
        pair["interest"], pair["bought"], pair["returned"] = 0, 0, 0
    if role != ADDS:
        pair["verdict"] = event
        return
    if approves:
        later = not buys or verdict < 0 or log.time[event] > log.time[verdict]
        later |= verdict >= 0 and np.isnan(log.time[verdict]) and not np.isnan(log.time[event])
        if verdict >= 0 and later and _against(log, table, verdict, like_from):
            pair["verdict"], pair["interest"], pair["against"] = -1, 0, 0
    pair["interest"] += weight * amount
    pair["against"] |= weight < 0
    pair["bought"] += buys * amount


@kernel
def digest(
    events: Plain, table: Floats, width: int, scale: Plain, like_from: float, half_life: float, now: float
) -> Plain:
    """The rows of excluded, liked, disliked and ignored items, and each excluded one's rating and time.

    Likes fade with their age at the user's latest event before `now`.
    """
    log = EventLog(*events)
    users, size, longest = len(log.indptr) - 1, 0, 0
    for user in range(users):
        distinct = min(log.indptr[user + 1] - log.indptr[user], width)
        size, longest = size + distinct, max(longest, distinct)
    indptr, ends = np.zeros((4, users + 1), np.int64), np.zeros(4, np.int64)
    items, values = np.empty((4, size), np.int32), np.empty((4, size), np.float32)
    ratings, times = np.empty(size, np.float32), np.empty(size, np.float64)
    slots, found, pairs = np.empty(width, np.int32), np.empty(longest, np.int32), np.empty(longest, _PAIR)
    for user in range(users):
        count, last = distinct_items(log.item[log.indptr[user] : log.indptr[user + 1]], slots, found), np.nan
        for pair in pairs[:count]:
            pair["interest"] = pair["against"] = pair["bought"] = pair["returned"] = 0
            pair["verdict"], pair["latest"], pair["shown"], pair["excluded"] = -1, -1, 0, 0
        for event in range(log.indptr[user], log.indptr[user + 1]):
            _take(pairs[slots[log.item[event]]], log, table, event, like_from)
            if log.time[event] <= now and table[log.type[event], ROLE] != SHOWS:
                last = log.time[event]
        for slot in range(count):
            pair, item, rating = pairs[slot], found[slot], np.nan
            verdict, interest = pair["verdict"], pair["interest"]
            time = log.time[pair["latest"]] if pair["latest"] >= 0 else np.nan
            if verdict >= 0:
                if table[log.type[verdict], ROLE] != REJECTS:
                    rating = _rating(np.float64(log.value[verdict]), scale[0], scale[1])
                strength = (
                    _DISLIKE if _against(log, table, verdict, like_from) else max(rating, _WEAKEST_LIKE)
                )
            elif interest > 0:
                strength = 1.0 if interest == 1 else np.log2(1 + interest)
            else:
                strength = _DISLIKE if pair["against"] and interest < 0 else 0.0
            if strength > 0 and _all_returned(pair):
                strength = 0.0
            if strength > 0 and half_life < np.inf and time < last:
                strength *= max(0.5 ** ((last - time) / half_life), _MOST_FADING)
            excluded = pair["excluded"] or strength < 0
            if excluded:
                ratings[ends[_SEEN]], times[ends[_SEEN]] = rating, time
                _append(items, values, ends, _SEEN, item, strength)
            elif pair["shown"]:
                _append(items, values, ends, _IGNORED, item, pair["shown"])
            if strength != 0:
                _append(items, values, ends, _LIKED if strength > 0 else _DISLIKED, item, strength)
        for part in range(4):
            indptr[part, user + 1] = ends[part]
    seen, liked, disliked, ignored = ends[0], ends[1], ends[2], ends[3]
    return (
        (indptr[_SEEN], items[_SEEN][:seen], values[_SEEN][:seen], width),
        (indptr[_LIKED], items[_LIKED][:liked], values[_LIKED][:liked], width),
        (indptr[_DISLIKED], items[_DISLIKED][:disliked], values[_DISLIKED][:disliked], width),
        (indptr[_IGNORED], items[_IGNORED][:ignored], values[_IGNORED][:ignored], width),
        ratings[:seen],
        times[:seen],
    )


@leaf
def _append(items: Indices, values: Floats, ends: Offsets, part: int, item: int, value: float) -> None:
    items[part, ends[part]], values[part, ends[part]] = item, value
    ends[part] += 1


@kernel
def liking(types: NDArray[np.int16], values: Floats, table: Floats, like_from: float) -> Mask:
    found = np.empty(len(types), np.bool_)
    for event, kind in enumerate(types):
        role, low = table[kind, ROLE], values[event] < like_from - _ROUNDING
        found[event] = (role == ADDS and table[kind, WEIGHT] > 0) or (role == RATES and not low)
    return found
