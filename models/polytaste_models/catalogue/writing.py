"""Adding and changing items after training. A write touches only the columns that it changes."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from polytaste_models.arrays.columns import VectorColumn
from polytaste_models.arrays.ids import Ids
from polytaste_models.arrays.rows import Indices, Rows
from polytaste_models.catalogue.attributes import grow_attributes, write_attributes
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.catalogue.proxies import find_proxies
from polytaste_models.catalogue.records import UNWRITTEN, categories_and_labels, digests
from polytaste_models.catalogue.text import unit_rows, vectors_of
from polytaste_models.data.items import Item

# Catalogues that descend from one share the room behind their columns.
_WRITING = threading.Lock()


def write_items(catalogue: Catalogue, items: Iterable[Item]) -> Catalogue:
    """The catalogue with these whole records. Positions stay, and new ids are appended."""
    records = {item.item_id: item for item in items}
    if not records:
        return catalogue
    with _WRITING:
        catalogue = _grown(catalogue, catalogue.ids.extended(records))
        positions = np.sort(catalogue.ids.positions(records))
        ordered = [records[item_id] for item_id in catalogue.ids.take(positions)]
        new_digests = digests(ordered)
        described = np.flatnonzero(new_digests != catalogue.digests.values[positions])
        catalogue = replace(
            catalogue,
            hidden=catalogue.hidden.written(positions, np.array([item.hidden for item in ordered], np.bool_)),
            attributes=write_attributes(
                catalogue.attributes, len(catalogue), positions, [item.attributes for item in ordered]
            ),
            digests=catalogue.digests.written(positions, new_digests),
            revision=catalogue.revision + 1,
        )
        if not len(described):
            return catalogue
        return _described(catalogue, positions[described], [ordered[row] for row in described.tolist()])


def resize_vectors(catalogue: Catalogue, length: int) -> Catalogue:
    """Ready for all items' own vectors to be written anew, with this length."""
    if not catalogue.trained.vocabulary.dimensions or catalogue.vectors.length == length:
        return catalogue
    blank = VectorColumn.of(np.empty((0, length), np.float32)).grown(len(catalogue))
    return replace(catalogue, vectors=blank)


def name_items(catalogue: Catalogue, item_ids: Iterable[str]) -> Catalogue:
    """The catalogue with an unwritten item for each of these ids that is new."""
    with _WRITING:
        grown = _grown(catalogue, catalogue.ids.extended(item_ids), catalogue.trained.complete)
    return catalogue if grown is catalogue else replace(grown, revision=catalogue.revision + 1)


def _grown(catalogue: Catalogue, ids: Ids, hidden: bool = False) -> Catalogue:
    """With an unwritten item for each new id."""
    size = len(ids)
    if size == len(catalogue):
        return catalogue
    return replace(
        catalogue,
        ids=ids,
        titles=catalogue.titles.grown(size),
        hidden=catalogue.hidden.grown(size, hidden),
        attributes=grow_attributes(catalogue.attributes, size),
        categories=catalogue.categories.grown(size),
        labels=catalogue.labels.grown(size),
        vectors=catalogue.vectors.grown(size),
        cold=catalogue.cold.extended(np.arange(len(catalogue), size)),
        proxies=catalogue.proxies.grown(size, len(catalogue.trained.popularity)),
        digests=catalogue.digests.grown(size, UNWRITTEN),
        revisions=catalogue.revisions.grown(size),
    )


def _described(catalogue: Catalogue, positions: Indices, items: Sequence[Item]) -> Catalogue:
    trained, before = catalogue.trained, catalogue.categories.of_items.take(positions)
    mined, mined_names = (
        before.where(before.indices < trained.mined),
        catalogue.categories.names[: trained.mined],
    )
    weights, labels = categories_and_labels(items, trained.taxonomy, mined, mined_names)
    categories, moved = catalogue.categories.written(positions, weights)
    known = np.minimum(positions, len(trained.popularity) - 1)
    cold_rows = np.flatnonzero((positions > known) | (trained.popularity[known] == 0))
    cold = positions[cold_rows]
    proxies = _proxies(catalogue, [items[row] for row in cold_rows.tolist()])
    return replace(
        catalogue,
        titles=catalogue.titles.written(positions, [item.title for item in items]),
        categories=categories,
        labels=catalogue.labels.written(positions, labels)[0],
        vectors=(
            catalogue.vectors.written(positions, vectors_of(items, catalogue.vectors.length))
            if trained.vocabulary.dimensions
            else _with_borrowed(catalogue.vectors, cold, proxies)
        ),
        proxies=catalogue.proxies.written(cold, proxies),
        revisions=catalogue.revisions.written(np.union1d(moved, cold), catalogue.revision),
        newcomers=catalogue.newcomers.extended(cold[catalogue.revisions.values[cold] == 0]),
    )


def _proxies(catalogue: Catalogue, items: Sequence[Item]) -> Rows:
    trained = catalogue.trained
    if not items:
        return Rows.empty(0, len(trained.popularity))
    rows = np.arange(len(items), dtype=np.int32)
    return find_proxies(trained.vocabulary.describe(items), rows, trained.liked_items)


def _with_borrowed(vectors: VectorColumn, cold: Indices, proxies: Rows) -> VectorColumn:
    """Vectors that were learned from the likes say nothing of a cold item: it gets its proxies' mean."""
    if not len(cold):
        return vectors
    used, columns = np.unique(proxies.indices, return_inverse=True)
    weights = Rows.of(proxies.indptr, columns, proxies.values, len(used))
    return vectors.written(cold, unit_rows(weights.to_scipy() @ vectors.take(used)))
