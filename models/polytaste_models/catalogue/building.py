"""The catalogue that a training starts from."""

from collections.abc import Sequence

import numpy as np

from polytaste_models.arrays.columns import Column, RowColumn, TextColumn, VectorColumn
from polytaste_models.arrays.ids import Ids
from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.catalogue.catalogue import Catalogue, Trained, cold_items
from polytaste_models.catalogue.grouping import Grouping
from polytaste_models.catalogue.mining import cluster, embed
from polytaste_models.catalogue.proxies import find_proxies
from polytaste_models.catalogue.records import Weights, categories_and_labels, digests
from polytaste_models.catalogue.taxonomy import Taxonomy
from polytaste_models.catalogue.text import Described, unit_rows
from polytaste_models.data.items import Item

_MINE_BELOW = 0.2
"""Categories are mined when less than this share of the likes is for items that have one."""


def build_catalogue(
    items: Sequence[Item], described: Described, likes: Rows, taxonomy: Taxonomy, seed: int
) -> Catalogue:
    vocabulary, descriptions = described
    counts = likes.column_counts()
    popularity = (counts / counts.max()).astype(np.float32)
    categories, labels = categories_and_labels(items, taxonomy, Rows.empty(len(items), 0), [])
    mine = counts @ np.array([bool(each) for each in categories]) < _MINE_BELOW * counts.sum()
    learned = embed(likes, seed) if mine or not vocabulary.dimensions else descriptions.vectors
    mined_names: list[str] = []
    if mine:
        mined, mined_names = _mine(items, learned, popularity, seed)
        categories, labels = categories_and_labels(items, taxonomy, mined, mined_names)
    cold = cold_items(popularity, len(items))
    trained = Trained(popularity, vocabulary, descriptions, taxonomy, len(mined_names))
    proxies = find_proxies(descriptions, cold.values, trained.liked_items)
    if not vocabulary.dimensions:
        learned[cold.values] = unit_rows(proxies.take(cold.values).to_scipy() @ learned)
    return Catalogue(
        trained=trained,
        ids=Ids.of(item.item_id for item in items),
        titles=TextColumn.of([item.title for item in items]),
        hidden=Column(np.array([item.hidden for item in items], np.bool_)),
        categories=_grouping(categories, mined_names),
        labels=_grouping(labels, []),
        vectors=VectorColumn.of(descriptions.vectors if vocabulary.dimensions else learned),
        cold=cold,
        proxies=RowColumn.of(proxies),
        digests=Column(digests(items)),
        revisions=Column(np.zeros(len(items), np.int64)),
        newcomers=Column(np.empty(0, np.int32)),
        revision=0,
    )


def _mine(items: Sequence[Item], vectors: Floats, popularity: Floats, seed: int) -> tuple[Rows, list[str]]:
    """Item x mined category, and their names."""
    mined, exemplars = cluster(vectors, popularity, seed)
    names: list[str] = []
    for exemplar in exemplars:
        name = f"like {items[exemplar].title or items[exemplar].item_id}"
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    return mined, names


def _grouping(weights: Weights, first_names: Sequence[str]) -> Grouping:
    index = {name: position for position, name in enumerate(first_names)}
    rows = Rows.from_maps(weights, index)
    return Grouping.of(list(index), rows)
