"""How far each word and label can be trusted: whether the items that have it are liked together.

An item's lift for a term is its co-occurrence with the term's other items over what chance would give it. The
term's trust is the mean log of that lift. So a word must hold for most of its items: one film and its remake
do not vouch for every title that has a word of theirs.
"""

import numpy as np

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Rows

_CHANCE_SHARE = 0.005
"""This share of an item's pairs is added to both sides of its lift, which bounds it for rare terms."""
_HALF_SAY = 20
"""An item with so many observations counts half as much as a well-known one."""
_DOUBT = 1.0
"""Every term starts with so many items that show no lift, so that one coincidence earns it little."""


def learn_trust(terms: Rows, pairs: Rows) -> Floats:
    """At least 0 for each term. `pairs` is item x item co-occurrence, in observations."""
    given, owners = pairs.row_sums(), terms.owners
    received = np.bincount(pairs.indices, pairs.values, pairs.width) / max(given.sum(), 1)
    by_chance = np.bincount(terms.indices, received[owners], terms.width)[terms.indices] - received[owners]
    found = _with_same_term(terms, pairs) / (given + _HALF_SAY)[owners]
    say = (given / (given + _HALF_SAY))[owners]
    lifts = np.log((found + _CHANCE_SHARE) / (say * by_chance.clip(min=0) + _CHANCE_SHARE))
    totals, says = (np.bincount(terms.indices, each, terms.width) for each in (say * lifts, say))
    return np.asarray((totals / (says + _DOUBT)).clip(min=0), np.float32)


@kernel
def _with_same_term(terms: Rows, pairs: Rows) -> Floats:
    """For each entry of `terms`, the sum of its item's pairs with items that have the term too."""
    sums, entries = np.zeros(len(terms.indices), np.float32), np.full(terms.width, -1, np.int64)
    for item in range(len(pairs.indptr) - 1):
        for entry in range(terms.indptr[item], terms.indptr[item + 1]):
            entries[terms.indices[entry]] = entry
        for pair in range(pairs.indptr[item], pairs.indptr[item + 1]):
            other = pairs.indices[pair]
            for term in terms.indices[terms.indptr[other] : terms.indptr[other + 1]]:
                if entries[term] >= terms.indptr[item]:
                    sums[entries[term]] += pairs.values[pair]
    return sums
