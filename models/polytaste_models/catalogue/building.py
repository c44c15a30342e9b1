"""The catalogue that a training starts from."""

from collections.abc import Sequence

import numpy as np

from polytaste_models.arrays.columns import Column, RowColumn, TextColumn, VectorColumn
from polytaste_models.arrays.ids import Ids
from polytaste_models.arrays.rows import Mask, Offsets, Rows
from polytaste_models.catalogue.attributes import write_attributes
from polytaste_models.catalogue.catalogue import Catalogue, Trained, cold_items
from polytaste_models.catalogue.grouping import Grouping
from polytaste_models.catalogue.mining import cluster, embed
from polytaste_models.catalogue.naming import stored_names
from polytaste_models.catalogue.proxies import find_proxies
from polytaste_models.catalogue.records import UNWRITTEN, Weights, categories_and_labels, digests
from polytaste_models.catalogue.taxonomy import Taxonomy
from polytaste_models.catalogue.text import Described, unit_rows
from polytaste_models.data.items import Item

_MINE_BELOW = 0.2
"""Categories are mined when less than this share of the likes is for items that have one."""
_STRAY_ITEMS, _STRAY_SHARE, _STRAY_LIKES = 2, 0.05, 0.02
"""A catalogue covers its events if it lacks only so many of the liked items, or of the likes. A few ids such
as `undefined` can gather any number of events, and a few events can name any number of ids."""
_WRITTEN_PER_STRAY = 3
"""In a tiny catalogue, two missing items are no strays."""


def build_catalogue(
    items: Sequence[Item],
    unwritten: Mask | None,
    described: Described,
    likes: Rows,
    taxonomy: Taxonomy,
    seed: int,
) -> Catalogue:
    """`unwritten` marks the items that only events have named, if they are to be told apart."""
    vocabulary, descriptions = described
    counts = likes.column_counts()
    popularity = (counts / counts.max()).astype(np.float32)
    categories, labels = categories_and_labels(items, taxonomy, Rows.empty(len(items), 0), [])
    mine = counts @ np.array([bool(each) for each in categories]) < _MINE_BELOW * counts.sum()
    learned = embed(likes, seed) if mine or not vocabulary.dimensions else descriptions.vectors
    mined_names: list[str] = []
    if mine:
        mined, exemplars = cluster(learned, popularity, seed)
        mined_names = stored_names(items, mined, exemplars, popularity)
        categories, labels = categories_and_labels(items, taxonomy, mined, mined_names)
    complete = unwritten is not None and _covers(counts, unwritten)
    hidden, described_as = np.array([item.hidden for item in items], np.bool_), digests(items)
    if complete:
        hidden[unwritten], described_as[unwritten] = True, UNWRITTEN
    cold = cold_items(popularity, len(items))
    trained = Trained(popularity, vocabulary, descriptions, taxonomy, len(mined_names), complete)
    proxies = find_proxies(descriptions, cold.values, trained.liked_items)
    if not vocabulary.dimensions:
        learned[cold.values] = unit_rows(proxies.take(cold.values).to_scipy() @ learned)
    return Catalogue(
        trained=trained,
        ids=Ids.of(item.item_id for item in items),
        titles=TextColumn.of([item.title for item in items]),
        hidden=Column(hidden),
        attributes=write_attributes(
            {}, len(items), np.arange(len(items), dtype=np.int32), [item.attributes for item in items]
        ),
        categories=_grouping(categories, mined_names),
        labels=_grouping(labels, []),
        vectors=VectorColumn.of(descriptions.vectors if vocabulary.dimensions else learned),
        cold=cold,
        proxies=RowColumn.of(proxies),
        digests=Column(described_as),
        revisions=Column(np.zeros(len(items), np.int64)),
        newcomers=Column(np.empty(0, np.int32)),
        revision=0,
    )


def _covers(likes: Offsets, unwritten: Mask) -> bool:
    strays, liked = np.count_nonzero(likes[unwritten]), np.count_nonzero(likes)
    few = strays <= max(_STRAY_ITEMS, _STRAY_SHARE * liked) and liked - strays >= _WRITTEN_PER_STRAY * strays
    return bool(few or likes[unwritten].sum() <= _STRAY_LIKES * likes.sum())


def _grouping(weights: Weights, first_names: Sequence[str]) -> Grouping:
    index = {name: position for position, name in enumerate(first_names)}
    rows = Rows.from_maps(weights, index)
    return Grouping.of(list(index), rows)
