"""The candidates that may complete a basket, and their features. Training and serving both get them here."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.jit import Plain, inner, kernel, leaf
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.arrays.top_k import best_of
from polytaste_models.related.habits import RECENT_SHARE, SHARE_BESIDE, TIMES, TRIPS_AGO

_BY_PAIRS, _BY_HABIT = 150, 100
"""Candidates from each source. Those further down hardly ever reach a first page."""
_SMALL_SHARE = 0.02
"""Shares of baskets are read on a log scale from about here up."""
LASTING, RECENT, LATEST, OF_SMALL = range(4)
"""The columns of `shares`: an item's share of the baskets, with ever shorter memories, and of small ones."""
_STEPS = 255
_UNPACKED = (np.arange(_STEPS + 1, dtype=np.float32) / _STEPS) ** 2


class Completion(NamedTuple):
    """Of item j for basket B, where P(j|i) is j's share of the baskets that hold i. Most are logs."""

    lift: float
    """The mean of P(j|i) over B, against j's share of all baskets."""
    mean_share: float
    best_share: float
    cosine: float
    """The mean of P(j|i) P(i|j) over B."""
    small_share: float
    """`mean_share` among small baskets, whose items were chosen for each other."""
    mean_name: float
    """Of the squared cosines of j's name with those in B."""
    best_name: float
    popularity: float
    in_small: float
    """How much more often j is in small baskets than in all."""
    trend: float
    surge: float
    bought_before: float
    times_bought: float
    recent_share: float
    share_beside: float
    """Its share of the user's own baskets that were like B."""
    trips_ago: float


_FEATURES = len(Completion._fields)
_SUMS = 6
_SUM, _BEST, _COSINE, _SMALL, _NAME, _BEST_NAME = range(_SUMS)


def packed(small_shares: Floats, name_cosines: Floats) -> NDArray[np.uint8]:
    """The `details` of pairs, in a byte each. Their roots are kept, so that small values stay apart."""
    values = np.stack((small_shares, name_cosines**2), axis=1).clip(0, 1)
    return np.asarray(np.rint(np.sqrt(values) * _STEPS), np.uint8)


@kernel
def complete(
    basket: Indices,
    plain_partners: Plain,
    details: NDArray[np.uint8],
    rows: Indices,
    plain_borrowed: Plain,
    shares: Floats,
    usual: Indices,
    plain_habits: Plain,
    hidden: Mask,
) -> tuple[Indices, Floats, Indices]:
    """Candidates, their features, and the place in the basket of the item that each goes best with, or -1.

    P(j|i) for each item of the basket is in this row of `partners`, or at ~row of `borrowed`, where P(i|j) is
    taken to be the same. The last row of `shares` serves new items. `usual` items are always candidates.
    """
    partners, borrowed, (bought, measures) = Rows(*plain_partners), Rows(*plain_borrowed), plain_habits
    size, newest = len(basket) + len(usual) + len(bought), len(shares) - 1
    for row in rows:
        size += partners.indptr[row + 1] - partners.indptr[row] if row >= 0 else borrowed.indptr[-1]
    size = min(size, len(hidden))
    met, slots, sums = (
        np.empty(size, np.int32),
        np.empty(len(hidden), np.int32),
        np.zeros((size, _SUMS), np.float32),
    )
    sources, habit, end = np.full(size, -1, np.int32), np.full(size, -1, np.int32), 0
    for item in basket:
        end = _meet(met, slots, end, item)
    given = end
    for place, row in enumerate(rows):
        table, at = (partners, row) if row >= 0 else (borrowed, np.int32(~row))
        for entry in range(table.indptr[at], table.indptr[at + 1]):
            item, share = table.indices[entry], table.values[entry]
            end = _meet(met, slots, end, item)
            slot = slots[item]
            sums[slot, _SUM] += share
            sums[slot, _COSINE] += share * share * shares[row if row >= 0 else min(item, newest), LASTING]
            name = _UNPACKED[details[entry, 1]] if row >= 0 else np.float32(0)
            sums[slot, _SMALL] += _UNPACKED[details[entry, 0]] if row >= 0 else share
            sums[slot, _NAME] += name
            sums[slot, _BEST_NAME] = max(sums[slot, _BEST_NAME], name)
            if share > sums[slot, _BEST]:
                sums[slot, _BEST], sources[slot] = share, place
    chosen = np.zeros(size, np.bool_)
    for slot in _best(sums[given:end, _SUM].copy(), _BY_PAIRS):
        chosen[given + slot] = True
    for entry, item in enumerate(bought):
        end = _meet(met, slots, end, item)
        habit[slots[item]] = entry
    for entry in _best(measures[:, RECENT_SHARE] + measures[:, SHARE_BESIDE], _BY_HABIT):
        chosen[slots[bought[entry]]] = True
    for item in usual:
        end = _meet(met, slots, end, item)
        chosen[slots[item]] = True
    count = 0
    for slot in range(given, end):
        count += chosen[slot] and not hidden[met[slot]]
    items, served = np.empty(count, np.int32), np.empty(count, np.int32)
    features, count = np.empty((count, _FEATURES), np.float32), 0
    for slot in range(given, end):
        if chosen[slot] and not hidden[met[slot]]:
            items[count], served[count] = met[slot], sources[slot]
            found = _features(sums[slot], len(basket), shares[min(met[slot], newest)], measures, habit[slot])
            for feature in range(_FEATURES):
                features[count, feature] = found[feature]
            count += 1
    return items, features, served


@leaf
def _meet(met: Indices, slots: Indices, end: int, item: int) -> int:
    """Give an item a slot if it has none. `slots` need not be cleared: one counts only if it points back."""
    if 0 <= slots[item] < end and met[slots[item]] == item:
        return end
    met[end], slots[item] = item, end
    return end + 1


@inner
def _best(keys: Floats, k: int) -> Indices:
    if len(keys) <= k:
        return np.arange(len(keys), dtype=np.int32)
    best = np.empty(k, np.int32)
    return best[: best_of(keys, np.empty(k + 1, np.int64), best)]


@leaf
def _log(value: float) -> Any:
    """In 32 bits, which takes half the time."""
    return np.log(np.float32(value))


@leaf
def _features(sums: Floats, size: int, shares: Floats, measures: Floats, habit: int) -> Completion:
    mean, lasting, known = sums[_SUM] / size, shares[LASTING], habit >= 0
    none = _log(1)
    return Completion(
        _log(1 + mean / lasting),
        _log(1 + mean / _SMALL_SHARE),
        _log(1 + sums[_BEST] / _SMALL_SHARE),
        _log(1 + sums[_COSINE] / (size * lasting * _SMALL_SHARE)),
        _log(1 + sums[_SMALL] / (size * _SMALL_SHARE)),
        _log(1 + sums[_NAME] / (size * _SMALL_SHARE)),
        np.sqrt(sums[_BEST_NAME]),
        _log(lasting),
        _log(shares[OF_SMALL] / lasting),
        _log(shares[RECENT] / lasting),
        _log(shares[LATEST] / shares[RECENT]),
        _log(np.e if known else 1.0),
        _log(measures[habit, TIMES]) if known else none,
        _log(1 + measures[habit, RECENT_SHARE] / _SMALL_SHARE) if known else none,
        _log(1 + measures[habit, SHARE_BESIDE] / _SMALL_SHARE) if known else none,
        _log(1 + measures[habit, TRIPS_AGO]) if known else none,
    )
