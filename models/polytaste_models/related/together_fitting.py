"""Fitting bought together: the latest baskets, with some items hidden, are completed from earlier ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Doubles, Floats, Indices, Mask, Rows
from polytaste_models.data.histories import EventLog
from polytaste_models.related.baskets import Baskets
from polytaste_models.related.completion import LASTING, OF_SMALL, RECENT, Completion, packed
from polytaste_models.related.habits import NO_HABITS, habits_of
from polytaste_models.related.pairs import Runs, changes, pair_weight, pairs_at, strongest_pairs, trimmed
from polytaste_models.related.softmax import Group, fit_softmax
from polytaste_models.related.together import NOTHING_BORROWED, SIZES, Together, kind_of

_USUAL = Completion(
    lift=0.6,
    mean_share=0.5,
    best_share=0.1,
    cosine=0.2,
    small_share=0.4,
    mean_name=0.0,
    best_name=0.0,
    popularity=0.4,
    in_small=0.3,
    trend=0.3,
    surge=0.2,
    bought_before=0.3,
    times_bought=0.2,
    recent_share=0.3,
    share_beside=0.2,
    trips_ago=-0.1,
)
"""The weights for data that is too small to tell, about those that shops give."""
_LOWEST = [0.0 if name in Completion._fields[:5] else -np.inf for name in Completion._fields]
"""Having been bought with the basket's items never counts against an item."""
_RIDGE = 3.0
"""A few dozen held-out baskets outweigh the usual weights."""
_PAGE, _MOST_BEST_SELLERS = 10, 0.3
"""Milk and bananas are in the basket anyway, and say nothing about it. While over this share of a page is
among as many best sellers, the weight of popularity is lowered."""
_DISCOUNT, _MOST_DISCOUNTS, _TOLERATED_LOSS = 0.1, 5, 0.08
"""By this much at a time, as long as a page finds no more than this share less."""
_SHARES = (0.6, 0.25, None), (0.05, 0.25, LASTING), (0.01, 0.25, RECENT), (0.3, 1.25, LASTING)
"""For each column of `shares`: its half-life, as a share of all baskets so that it suits any pace of trade;
the power of its size that a basket is divided by, since a large one says little of any two of its items; and
the column that it is shrunk towards, by one sighting of the item."""
_SHORTEST_HALF_LIFE = 50
"""In baskets. Fewer show no trend."""
_SHRINKAGE, _SMALL_SHRINKAGE = 3.0, 10.0
"""Baskets added below the line of P(j|i), so that one does not make a certainty. A small one weighs more."""
_POPULARITY_POWER = 0.25
"""In choosing an item's partners, best sellers give way a little: they are candidates in any case."""
_PARTNERS = 150
"""Kept for each item. More add nothing to a first page."""
_HELD_OUT = 0.15
"""The share of the baskets. The rest must give nearly the features that all will."""
_QUESTIONS, _MOST_DRAWS = 2_000, 2
"""Held-out baskets that are asked about at each size, and how often one is, with other items given."""


def fit_together(
    baskets: Baskets, log: EventLog, likes: Rows, names: Rows, random: np.random.Generator
) -> Together:
    """Without baskets, no item has partners."""
    count = baskets.items.count
    cut = count - int(_HELD_OUT * count)
    groups = _groups(_tables(baskets, cut, names), baskets, cut, log, likes, random)
    weights = [_discounted(fit_softmax(each, _USUAL, _RIDGE, _LOWEST), each) for each in groups]
    return replace(_tables(baskets, count, names), weights=np.array(weights))


def _discounted(weights: Floats, groups: Sequence[Group]) -> Floats:
    popularity = Completion._fields.index("popularity")
    best_sellers = [np.argsort(-group.features[:, popularity]).argsort() < _PAGE for group in groups]

    def judge(each: Floats) -> tuple[float, float]:
        """What the pages find, and how many of their places go to best sellers."""
        found = places = 0.0
        for group, selling in zip(groups, best_sellers, strict=True):
            page = np.argsort(group.features @ each)[-_PAGE:]
            found, places = found + float(group.taken[page].sum()), places + int(selling[page].sum())
        return found, places

    most, places = judge(weights)
    for _ in range(_MOST_DISCOUNTS):
        if places <= _MOST_BEST_SELLERS * _PAGE * len(groups):
            break
        lower = weights.copy()
        lower[popularity] -= _DISCOUNT
        found, places = judge(lower)
        if found <= (1 - _TOLERATED_LOSS) * most:
            break
        weights = lower
    return weights


def _tables(baskets: Baskets, count: int, names: Rows) -> Together:
    """From the first `count` baskets."""
    rows, width = baskets.items.block(0, count), baskets.items.width
    owners, sizes, starts = rows.owners, rows.lengths, changes(rows.owners)
    ages = np.arange(count)[::-1].clip(max=np.count_nonzero(~np.isnan(baskets.times[:count])))
    weights, counts, shares = [], [], list[Doubles]()
    for half_life, size_power, parent in _SHARES:
        by_size = sizes**-size_power
        by_size /= by_size[owners].mean() if count else 1
        weights.append(by_size * 0.5 ** (ages / max(half_life * count, _SHORTEST_HALF_LIFE)))
        counts.append(np.bincount(rows.indices, weights[-1][owners], width + 1))
        shares.append((counts[-1] + 1) / (weights[-1].sum() + (1 if parent is None else 1 / shares[parent])))

    def runs(of_baskets: Doubles) -> Runs:
        return Runs.of(rows.indices, (of_baskets / pair_weight(sizes))[owners], starts, starts, width)

    factors = np.asarray(shares[LASTING] ** -_POPULARITY_POWER, np.float32)
    both = runs(weights[LASTING] + weights[OF_SMALL])
    pairs = trimmed(strongest_pairs(both, np.arange(width, dtype=np.int32), factors, _PARTNERS), both)
    in_small = pairs_at(runs(weights[OF_SMALL]), pairs)
    in_all = (pairs.values - in_small).clip(min=0)
    partners = pairs.with_values(in_all / (counts[LASTING] + _SHRINKAGE)[pairs.owners])
    details = packed(
        in_small / (counts[OF_SMALL] + _SMALL_SHRINKAGE)[pairs.owners], _cosines_at(names, pairs)
    )
    usual = np.tile(np.array(_USUAL, np.float32), (2 * len(SIZES), 1))
    return Together(partners, details, np.stack(shares, axis=1, dtype=np.float32), baskets.types, usual)


@kernel
def _cosines_at(names: Rows, pairs: Rows) -> Floats:
    cosines, own = np.zeros(len(pairs.indices), np.float32), np.zeros(names.width, np.float32)
    for item in range(len(pairs.indptr) - 1):
        for entry in range(names.indptr[item], names.indptr[item + 1]):
            own[names.indices[entry]] = names.values[entry]
        for pair in range(pairs.indptr[item], pairs.indptr[item + 1]):
            for entry in range(names.indptr[pairs.indices[pair]], names.indptr[pairs.indices[pair] + 1]):
                cosines[pair] += own[names.indices[entry]] * names.values[entry]
        for entry in range(names.indptr[item], names.indptr[item + 1]):
            own[names.indices[entry]] = 0
    return cosines


def _groups(
    together: Together, baskets: Baskets, cut: int, log: EventLog, likes: Rows, random: np.random.Generator
) -> list[list[Group]]:
    """For each kind of request, baskets from `cut` on: some items are given, and the rest to be found."""
    groups: list[list[Group]] = [[] for _ in together.weights]
    sizes, hidden = baskets.items.lengths, np.zeros(likes.width, np.bool_)
    wanted: Mask = np.zeros(likes.width, np.bool_)
    for least, beyond in zip(SIZES, (*SIZES[1:], sizes.max(initial=0)), strict=True):
        fitting = random.permutation(cut + np.flatnonzero(sizes[cut:] > least))
        for number in np.tile(fitting[:_QUESTIONS], _MOST_DRAWS)[:_QUESTIONS].tolist():
            items: Indices = random.permutation(baskets.items.row(number)[0])
            size = random.integers(least, min(beyond, len(items)))
            given, rest = items[:size], items[size:]
            user = baskets.users.item(number)
            before = _before(log, user, baskets.times.item(number))
            own = habits_of(before, likes.block(user, user + 1), together.types, given)
            wanted[rest] = True
            for habits in (NO_HABITS, own) if len(own.items) else (NO_HABITS,):
                found, features, _ = together.candidates(given, given, NOTHING_BORROWED, habits, hidden)
                taken = np.asarray(wanted[found] / len(rest), np.float32)
                groups[kind_of(given, habits)].append(Group(features, taken, np.zeros_like(taken)))
            wanted[rest] = False
    return groups


def _before(log: EventLog, user: int, time: float) -> EventLog:
    """The user's events up to a moment. Where it is unknown, there are none."""
    start, stop = log.indptr[user : user + 2].tolist()
    stop = start if np.isnan(time) else stop - np.count_nonzero(log.time[start:stop] >= time)
    own = slice(start, stop)
    return EventLog(np.array([0, stop - start]), log.item[own], log.type[own], log.value[own], log.time[own])
