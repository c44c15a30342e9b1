"""An order for the candidates that serves every item of the basket, and piles up no product family.

Two items are of one family if their names share most of the words of each. Half of the shorter
name is enough where that is three words, and over a third where both open with the same two.
"""

import numpy as np

from polytaste_models.arrays.jit import Plain, inner, kernel, leaf
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.arrays.top_k import best_of

_POOL, _PLACES = 96, 40
"""So many of the best candidates compete for so many places, under 64. The rest follow by their scores."""
_PAGE, _FAMILY = 10, 3
"""So many places in a row hold at most so many of one family, while the pool has any other item."""
_PHRASE = 3
"""So many shared words name a kind of product, as "hot water bottle" does, however long the rest is."""
_SERVED = 0.95
"""The factor on a score for each earlier pick that went best with the same item of the basket."""
_LAST_RESORT = 1e-9
"""The factor for breaking a rule, which only a lack of candidates makes up for. A family's counts twice."""
_STEP = 1 + 1e-6
"""A few units in the last place of 32 bits."""
_TURNS = 2
"""If the basket is small enough, each of its items is served within this many places for each of them."""


@kernel
def spread(
    items: Indices, scores: Floats, sources: Indices, size: int, plain_names: Plain, openings: Indices
) -> Floats:
    """The same scores, dealt out so that they descend in the new order.

    `sources` are places in a basket of this `size`, or -1. `names` and `openings` are those of `Terms`.
    """
    names, pool = Rows(*plain_names), np.empty(_POOL, np.int32)
    pool = pool[: best_of(scores, np.empty(_POOL + 1, np.int64), pool)]
    pool = _with_every_source(pool, scores, sources, size)
    count, own = len(pool), items[pool]
    signatures = np.zeros(count, np.uint64)
    for slot in range(count):
        if own[slot] < len(openings):
            for entry in range(names.indptr[own[slot]], names.indptr[own[slot] + 1]):
                signatures[slot] |= np.uint64(1) << np.uint64(names.indices[entry] & 63)
    steps, source_of, dealt = _descending(scores, pool), sources[pool], scores.copy()
    picks, taken = np.empty(count, np.int32), np.zeros(count, np.bool_)
    # Each candidate's relatives among the picks that it has been compared with, as a bit for each place.
    kin, compared = np.zeros(count, np.int64), np.zeros(count, np.int64)
    # The last entries serve the source -1.
    novelty, unserved = np.ones(size + 1), np.zeros(size + 1, np.bool_)
    for source in source_of:
        unserved[source] = source >= 0 and size <= _PAGE // _TURNS
    places, waiting = min(_PLACES, count), unserved.sum()
    for place in range(places):
        total = newest = 0.0
        for source in range(size):
            total, newest = total + novelty[source], max(newest, novelty[source])
        novelty[size], first = total / size, max(place + 1 - _PAGE, 0)
        due, best, highest = waiting >= max(_TURNS * size - place, 1), 0, -1.0
        for slot in range(count):
            if steps[slot] * newest <= highest:
                break
            value = steps[slot] * novelty[source_of[slot]]
            value *= _LAST_RESORT if due and not unserved[source_of[slot]] else 1.0
            if taken[slot] or value <= highest:
                continue
            for earlier in range(max(compared[slot], first), place):
                if signatures[slot] & signatures[picks[earlier]]:
                    kin[slot] |= _same_family(names, openings, own[slot], own[picks[earlier]]) << earlier
            compared[slot], beyond = place, kin[slot] >> first
            for _ in range(_FAMILY - 1):
                beyond &= beyond - 1
            value *= _LAST_RESORT**2 if beyond else 1.0
            if value > highest:
                best, highest = slot, value
        picks[place], taken[best] = best, True
        waiting -= unserved[source_of[best]]
        unserved[source_of[best]] = False
        novelty[source_of[best]] *= _SERVED
    for slot in range(count):
        if not taken[slot]:
            picks[places] = slot
            places += 1
    for place in range(count):
        dealt[pool[picks[place]]] = steps[place]
    return dealt


@inner
def _descending(scores: Floats, pool: Indices) -> Floats:
    """A score for each place, above the next and all outside the pool, so that no tie undoes the order."""
    steps = scores[pool]
    for place in range(len(pool) - 1, -1, -1):
        below = steps[place + 1] if place + 1 < len(pool) else scores[pool[min(_POOL, len(pool)) - 1]]
        steps[place] = max(steps[place], below * _STEP)
    return steps


@inner
def _with_every_source(pool: Indices, scores: Floats, sources: Indices, size: int) -> Indices:
    """The pool, and then the best candidate of each item of a small basket that has none in it."""
    if size > _PAGE // _TURNS:
        return pool
    best = np.full(size + 1, -1, np.int32)
    for slot in range(len(scores)):
        if best[sources[slot]] < 0 or scores[slot] > scores[best[sources[slot]]]:
            best[sources[slot]] = slot
    best[size] = -1
    for slot in pool:
        best[sources[slot]] = -1
    missing = best[best >= 0]
    return np.concatenate((pool, missing))


@leaf
def _same_family(names: Rows, openings: Indices, one: int, other: int) -> bool:
    left, right, shared = names.indptr[one], names.indptr[other], 0
    sizes = names.indptr[one + 1] - left, names.indptr[other + 1] - right
    while left < names.indptr[one + 1] and right < names.indptr[other + 1]:
        word, other_word = names.indices[left], names.indices[right]
        shared += word == other_word
        left += word <= other_word
        right += other_word <= word
    if openings[one] == openings[other] >= 0:
        return bool(3 * shared > min(sizes))
    if shared >= _PHRASE:
        return bool(2 * shared >= min(sizes))
    return bool(2 * shared > max(sizes))
