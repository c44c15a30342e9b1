"""Which items are in which categories, readable from either side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytaste_models.arrays.columns import RowColumn
from polytaste_models.arrays.ids import Ids
from polytaste_models.arrays.rows import Indices, Rows, transpose
from polytaste_models.arrays.spans import Spans, differ


@dataclass(frozen=True, eq=False)
class Grouping:
    names: Ids
    _of_items: RowColumn
    _members: RowColumn

    @staticmethod
    def of(names: Sequence[str], of_items: Rows) -> "Grouping":
        return Grouping(Ids.of(names), RowColumn.of(of_items), RowColumn.of(transpose(of_items)))

    @property
    def of_items(self) -> Spans:
        """Item x category, each row ascending."""
        return self._of_items.spans

    @property
    def members(self) -> Spans:
        """Category x item, each row ascending."""
        return self._members.spans

    def grown(self, items: int) -> "Grouping":
        return self._sized(self.names, items)

    def written(self, items: Indices, weights: Sequence[Mapping[str, float]]) -> tuple["Grouping", Indices]:
        """With new categories for these items, which must ascend, and the items for which they are news.

        It costs the members of the categories that those leave or join.
        """
        names = self.names.extended(name for each in weights for name in each)
        new = names.rows(weights)
        changed = np.flatnonzero(differ(self.of_items, items, new))
        if not len(changed):
            return self, items[:0]
        sized, items, new = self._sized(names, len(self.of_items.bounds)), items[changed], new.take(changed)
        old = sized.of_items.take(items)
        touched = np.union1d(old.indices, new.indices)

        def by_category(rows: Rows) -> Any:
            own = transpose(rows).take(touched)
            return Rows(own.indptr, items[own.indices], own.values, sized.members.width).to_scipy()

        merged = sized.members.take(touched).to_scipy() - by_category(old) + by_category(new)
        members = Rows.of(merged.indptr, merged.indices, merged.data, sized.members.width)
        return Grouping(
            names, sized._of_items.written(items, new), sized._members.written(touched, members)
        ), items

    def _sized(self, names: Ids, items: int) -> "Grouping":
        return Grouping(
            names, self._of_items.grown(items, len(names)), self._members.grown(len(names), items)
        )
