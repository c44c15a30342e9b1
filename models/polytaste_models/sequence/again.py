"""Buy again for one user: what their own items' inputs need of retrieval, without retrieving new items."""

import numpy as np

from polytaste_models.arrays.dense import row_peaks, strike
from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows, add_product
from polytaste_models.arrays.spans import Spans
from polytaste_models.ranking.aversion import lowered_tastes
from polytaste_models.retrieval.retriever import lower
from polytaste_models.retrieval.subprofiles import tastes_of


@kernel
def taken(likes: Indices, seen: Indices, blocked: Mask) -> Mask:
    """Which of the likes are seen and not blocked. Both are ascending."""
    found, at = np.zeros(len(likes), np.bool_), 0
    for entry, item in enumerate(likes):
        while at < len(seen) and seen[at] < item:
            at += 1
        found[entry] = at < len(seen) and seen[at] == item and not blocked[item]
    return found


@kernel
def around_own(
    links: Plain, history: Plain, scope: Plain, categories: Plain, most_tastes: int
) -> tuple[Floats, Plain, Floats]:
    """The best score by links of an eligible new item, the tastes, and each own item's factor."""
    (known, likes, own), (blocked, barred, tired, averse), (of_items, members) = history, scope, categories
    scores = np.zeros((1, len(blocked)), np.float32)
    add_product(Rows(*known), Rows(*links), scores)
    lower(scores, tired, averse, members)
    strike(scores, blocked, Rows(*barred))
    row, factors = scores[0], np.empty(len(own), np.float32)
    for item in likes[1]:
        row[item] = 0
    best = row_peaks(scores)
    for item in own:
        row[item] = 1
    lower(scores, tired, averse, members)
    for entry, item in enumerate(own):
        factors[entry] = row[item]
    tastes = tastes_of(Rows(*likes), Spans(*of_items), most_tastes)[:]
    return best, (tastes[0], tastes[1], lowered_tastes(tastes, averse), tastes[3]), factors
