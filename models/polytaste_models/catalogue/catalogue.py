"""The items as columns. `building` makes a catalogue, and `writing` makes the next one from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from polytaste_models.arrays.columns import Column, RowColumn, TextColumn, VectorColumn
from polytaste_models.arrays.ids import Ids
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows
from polytaste_models.arrays.spans import fill_row
from polytaste_models.catalogue.attributes import Attributes
from polytaste_models.catalogue.grouping import Grouping
from polytaste_models.catalogue.naming import items_named
from polytaste_models.catalogue.proxies import LikedItems, any_cold, with_proxies
from polytaste_models.catalogue.records import UNWRITTEN
from polytaste_models.catalogue.taxonomy import Taxonomy
from polytaste_models.catalogue.text import Descriptions, Vocabulary


@dataclass(frozen=True, eq=False)
class Trained:
    """What training found out about the items that it knew. Writes leave it as it is."""

    popularity: Floats
    """Each item's likes as a share of the most liked item's."""
    vocabulary: Vocabulary
    descriptions: Descriptions
    taxonomy: Taxonomy
    mined: int
    """How many of the categories, the first ones, were mined from the likes."""
    complete: bool
    """Whether the written items covered the events. Then an item that only events name is not listed."""

    @cached_property
    def derived(self) -> dict[object, Any]:
        """What each reader keeps for as long as this model is in use."""
        return {}

    @cached_property
    def liked_items(self) -> LikedItems:
        return LikedItems.of(self.descriptions, self.popularity)


@dataclass(frozen=True, eq=False)
class Catalogue:
    trained: Trained
    ids: Ids
    titles: TextColumn
    hidden: Column[np.bool_]
    attributes: Attributes
    categories: Grouping
    """w(c, i): what tastes are shares of."""
    labels: Grouping
    """Every name under which a filter finds an item: its categories as written, and their ancestors."""
    vectors: VectorColumn
    """The items' own vectors if they have any, else learned ones."""
    cold: Column[np.int32]
    """The items that nobody had liked at training, ascending."""
    proxies: RowColumn
    """Item x trained item."""
    digests: Column[np.uint64]
    """Of each item's description, which lets a write that leaves it alone skip all that follows from it."""
    revisions: Column[np.int64]
    """The `revision` in which each item's categories or proxies last changed."""
    newcomers: Column[np.int32]
    """The cold items that have been described since training."""
    revision: int
    """Counts the writes since training."""

    def __len__(self) -> int:
        return len(self.hidden.values)

    def outside(self, labels: Iterable[str]) -> Mask:
        """The items that have none of these labels."""
        outside = np.ones(len(self), np.bool_)
        for name in chain.from_iterable(map(self.stored_names, labels)):
            if (label := self.labels.names.position(name)) is not None:
                fill_row(outside, self.labels.members, label, False)
        return outside

    def stored_names(self, name: str) -> list[str]:
        """What the catalogue calls a name from a request, which may be a person's own for a mined taste.

        That stands for several categories only if items with the same title are in different ones.
        """
        if not self.trained.mined or name in self.labels.names:
            return [name]
        items, nearest = items_named(name, self.titles, self.ids, len(self.trained.popularity))
        own = self.categories.of_items.take(items)
        meant = own.indices[(own.indices < self.trained.mined) & ((own.values == 1) == nearest)]
        return self.categories.names.take(np.unique(meant)) or [name]

    def only_named(self, item: int) -> bool:
        """Whether this item is hidden for no other cause than that it has never been written."""
        return self.trained.complete and self.digests.values.item(item) == UNWRITTEN

    def any_cold(self, items: Indices) -> bool:
        return any_cold(items, self.trained.popularity)

    def in_trained_items(self, rows: Rows) -> Rows:
        """Histories in terms that a trained model can score: cold items bring their proxies."""
        if self.any_cold(rows.indices):
            return with_proxies(rows, self.proxies.spans)
        return Rows(rows.indptr, rows.indices, rows.values, len(self.trained.popularity))

    @cached_property
    def hidden_items(self) -> Indices:
        return np.flatnonzero(self.hidden.values).astype(np.int32)


def cold_items(popularity: Floats, items: int) -> Column[np.int32]:
    return Column(
        np.concatenate((np.flatnonzero(popularity == 0), np.arange(len(popularity), items)), dtype=np.int32)
    )
