"""The loops behind the metrics that walk over categories.

Each takes a scratch array with one cell per category and touches only the cells that it needs, so the cost
follows the categories of the listed items, not the number of categories there are.
"""

from numpy import int32
from numpy.typing import NDArray

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Doubles, Rows

Lists = NDArray[int32]
"""[users, k] item positions, padded with -1."""

ALPHA = 0.5


@kernel
def cascade(
    lists: Lists, stop: Doubles, categories: Rows, weights: Rows, unmet: Doubles, gains: Doubles
) -> None:
    """gains[u, rank] = Σ_{c of the item} weight(u, c) · stop · Π_{earlier items of c} (1 − their stop).

    α-DCG and ERR-IA are both this sum, under different stop probabilities, weights and discounts.
    """
    for user in range(len(lists)):
        for entry in range(weights.indptr[user], weights.indptr[user + 1]):
            unmet[weights.indices[entry]] = weights.values[entry]
        for rank in range(lists.shape[1]):
            chance, item = stop[user, rank], lists[user, rank]
            if chance > 0:
                for entry in range(categories.indptr[item], categories.indptr[item + 1]):
                    gains[user, rank] += chance * unmet[categories.indices[entry]]
                    unmet[categories.indices[entry]] *= 1 - chance
        for entry in range(weights.indptr[user], weights.indptr[user + 1]):
            unmet[weights.indices[entry]] = 0


@kernel
def greedy_ideal(relevant: Rows, categories: Rows, unmet: Doubles, bound: Doubles, lists: Lists) -> None:
    """Fill `lists` with each user's greedy best list for α-DCG. Ties go to the lowest item position.

    `unmet` holds ones. `bound` starts infinite and holds each relevant entry's last known gain: gains only
    fall, so an entry whose bound cannot win is skipped.
    """
    for user in range(len(lists)):
        for rank in range(lists.shape[1]):
            best, best_gain = -1, 0.0
            for candidate in range(relevant.indptr[user], relevant.indptr[user + 1]):
                if bound[candidate] > best_gain:
                    item, gain = relevant.indices[candidate], 0.0
                    for entry in range(categories.indptr[item], categories.indptr[item + 1]):
                        gain += unmet[categories.indices[entry]]
                    bound[candidate] = gain
                    if gain > best_gain:
                        best, best_gain = candidate, gain
            if best < 0:
                break
            item = relevant.indices[best]
            lists[user, rank], bound[best] = item, 0
            for entry in range(categories.indptr[item], categories.indptr[item + 1]):
                unmet[categories.indices[entry]] *= 1 - ALPHA
        for item in lists[user]:
            if item >= 0:
                for entry in range(categories.indptr[item], categories.indptr[item + 1]):
                    unmet[categories.indices[entry]] = 1


@kernel
def count_categories(
    lists: Lists, categories: Rows, profile: Rows, last_user: Lists, counts: Doubles
) -> None:
    """counts[0, u] is the number of categories in a list, and counts[1, u] of those also in the profile."""
    for user in range(len(lists)):
        for item in lists[user]:
            if item >= 0:
                for entry in range(categories.indptr[item], categories.indptr[item + 1]):
                    counts[0, user] += last_user[categories.indices[entry]] != user
                    last_user[categories.indices[entry]] = user
        for entry in range(profile.indptr[user], profile.indptr[user + 1]):
            counts[1, user] += last_user[profile.indices[entry]] == user


@kernel
def jaccard_distances(lists: Lists, categories: Rows, marked: Lists, distances: Doubles) -> None:
    """distances[u, a, b] = 1 − Jaccard for a < b, left at 0 between two items without categories."""
    indptr, indices = categories.indptr, categories.indices
    for user in range(len(lists)):
        for first in range(lists.shape[1]):
            item = lists[user, first]
            if item < 0:
                continue
            for entry in range(indptr[item], indptr[item + 1]):
                marked[indices[entry]] = 1
            for second in range(first + 1, lists.shape[1]):
                other, shared = lists[user, second], 0
                if other >= 0:
                    for entry in range(indptr[other], indptr[other + 1]):
                        shared += marked[indices[entry]]
                    union = indptr[item + 1] - indptr[item] + indptr[other + 1] - indptr[other] - shared
                    if union > 0:
                        distances[user, first, second] = 1 - shared / union
            for entry in range(indptr[item], indptr[item + 1]):
                marked[indices[entry]] = 0
