"""What a person's tastes are called."""

from collections.abc import Callable

import numpy as np

from polytaste_models.arrays.rows import Rows, transpose
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.catalogue.naming import FIRST, SECOND, label
from polytaste_models.catalogue.text import unit_rows

_MOST_LIKES = 500
"""The strongest likes are enough to find a typical one of each taste."""


def taste_names(catalogue: Catalogue, likes: Rows) -> Callable[[int], str]:
    """The name of each category for the one person with these likes.

    A mined category is named after the most typical of their own items in it, if they have any. Models that
    stored such a name for everybody keep it.
    """
    stored, own = catalogue.categories.names, dict[int, str]()
    if catalogue.trained.mined and not stored[0].startswith(FIRST):
        strongest = np.argsort(-likes.values, kind="stable")[:_MOST_LIKES]
        strongest = strongest[~catalogue.hidden.values[likes.indices[strongest]]]
        items, strengths = likes.indices[strongest], likes.values[strongest]
        members = catalogue.categories.of_items.take(items)
        members = transpose(members.where(members.indices < catalogue.trained.mined))
        vectors = unit_rows(catalogue.vectors.take(items))
        for category in np.flatnonzero(members.lengths).tolist():
            rows, weights = members.row(category)
            typical = strengths[rows] * (vectors[rows] @ (strengths[rows] @ vectors[rows]))
            for slot in np.lexsort((-typical, weights < 1)).tolist():
                item, prefix = items.item(rows[slot]), SECOND if weights[slot] < 1 else FIRST
                name = prefix + label(catalogue.titles[item], catalogue.ids[item])
                if name not in own.values() and name not in catalogue.labels.names:
                    own[category] = name
                    break
    return lambda category: own.get(category) or stored[category]
