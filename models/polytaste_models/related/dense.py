"""From a few scored candidates to a score for every item, so that a list fills under any filter."""

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Floats, Indices
from polytaste_models.arrays.spans import Spans
from polytaste_models.catalogue.catalogue import Catalogue

_LEAST = 1e-20
"""The lowest candidate leaves room below it for all other items in 32 bits."""
_UNLIKED = 1e-6
"""The popularity of an item that nobody has liked: above 0, so that its categories can still lift it."""
_KINDRED = 20
"""How many times as much popularity counts for an item that has all the categories asked about."""
_MOST_ANCHORS = 8
"""The categories of more items than this cover too much of the catalogue to say anything."""


def for_every_item(catalogue: Catalogue, anchors: Indices, items: Indices, scores: Floats) -> Floats:
    """`scores` for `items`, and below them the rest, by popularity and the categories of `anchors`."""
    categories, popularity = catalogue.categories, catalogue.trained.popularity
    anchors = anchors[: len(anchors) if len(anchors) <= _MOST_ANCHORS else 0]
    return _fill(items, scores, popularity, anchors, categories.of_items[:], categories.members[:])


@kernel
def _fill(
    items: Indices,
    scores: Floats,
    popularity: Floats,
    anchors: Indices,
    plain_own: Plain,
    plain_members: Plain,
) -> Floats:
    own, members = Spans(*plain_own), Spans(*plain_members)
    dense, total = np.zeros(len(own.bounds), np.float32), np.float32(0)
    for anchor in anchors:
        for entry in range(own.bounds[anchor, 0], own.bounds[anchor, 1]):
            category, weight = own.indices[entry], own.values[entry]
            total += weight
            for member in range(
                np.uint32(members.bounds[category, 0]), np.uint32(members.bounds[category, 1])
            ):
                dense[np.uint32(members.indices[member])] += weight * members.values[member]
    floor = np.float32(max(scores.min(), _LEAST) / (2 * (1 + _KINDRED)))
    kindred = np.float32(_KINDRED / total if total else 0)
    for item in range(len(popularity)):
        dense[item] = (
            floor * (popularity[item] + np.float32(_UNLIKED)) * (np.float32(1) + kindred * dense[item])
        )
    for item in range(len(popularity), len(dense)):
        dense[item] = floor * np.float32(_UNLIKED) * (np.float32(1) + kindred * dense[item])
    for slot in range(len(items)):
        dense[items[slot]] = max(scores[slot], _LEAST)
    return dense
