"""Each item's nearest items by vector, from random projection trees (Dasgupta and Freund 2008)."""

from collections.abc import Iterator

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.text import lengths, unit_rows

_LEAF = 512
"""So many items are compared with each other in full. Up to this size the search is exact."""
_TREES, _PER_TREE = 4, 16
"""Neighbours that one tree parts usually share a leaf in another."""


def nearest_by_vector(vectors: Floats, seed: int) -> Rows:
    """Item x item, with the cosines. An item whose vector is zero has no neighbours, and is none."""
    count, random = len(vectors), np.random.default_rng(seed)
    items = np.flatnonzero(lengths(vectors)).astype(np.int32)
    if not len(items):
        return Rows.empty(count, count)
    trees, k = (_TREES, _PER_TREE) if len(items) > _LEAF else (1, _TREES * _PER_TREE)
    keys, cosines = [], []
    for _ in range(trees):
        for leaf in _leaves(vectors, items, random):
            own = unit_rows(vectors[leaf])
            products = own @ own.T
            np.fill_diagonal(products, -np.inf)
            best = top_k(products, k)
            keys.append(leaf[best.owners].astype(np.int64) * count + leaf[best.indices])
            cosines.append(best.values)
    pairs, first = np.unique(np.concatenate(keys), return_index=True)
    indptr = np.searchsorted(pairs, np.arange(count + 1) * count)
    return Rows.of(indptr, pairs % count, np.concatenate(cosines)[first], count)


def _leaves(vectors: Floats, items: Indices, random: np.random.Generator) -> Iterator[Indices]:
    """Halve the items along the line between two of them, until the parts are small."""
    if len(items) <= _LEAF:
        yield items
        return
    one, other = unit_rows(vectors[random.choice(items, 2, replace=False)])
    blocks = np.array_split(items, len(items) // _LEAF)
    places = np.concatenate([(own := vectors[block]) @ (one - other) / lengths(own) for block in blocks])
    for half in np.array_split(items[np.argsort(places, kind="stable")], 2):
        yield from _leaves(vectors, half, random)
