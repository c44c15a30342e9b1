"""The items that retrieval looks at, as columns: the whole catalogue, or what a strict filter leaves."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from polytaste_models.arrays.columns import RowColumn
from polytaste_models.arrays.jit import Plain, inner
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows, transpose
from polytaste_models.arrays.spans import Spans
from polytaste_models.catalogue.catalogue import Catalogue

_NARROW = 0.125
"""Where a larger share of the items is eligible, picking them out costs more than scoring the rest."""
_KEPT, _KEPT_ITEMS = 64, 4_000_000
"""The narrow assortments that are kept, each at six bytes for every item of the catalogue."""


class Loans(NamedTuple):
    """The cold items' proxies, read from the proxies' side, since most of those have no score to lend."""

    cold: Indices
    popularity: Floats
    """Of each cold item's proxies, added up by their weights. It is 0 only for one without any."""
    lenders: Indices
    shares: Rows
    """Lender x place in `cold`."""

    @staticmethod
    def of(cold: Indices, proxies: Rows, popularity: Floats) -> "Loans":
        """`proxies` has a row for each of `cold`."""
        by_proxy = transpose(proxies)
        lenders = np.flatnonzero(by_proxy.lengths).astype(np.int32)
        lent = proxies.row_sums(proxies.values * popularity[proxies.indices]).astype(np.float32)
        indptr = np.append(by_proxy.indptr[lenders], len(by_proxy.indices))
        return Loans(cold, lent, lenders, by_proxy._replace(indptr=indptr))

    def plain(self) -> Plain:
        return *self[:3], self.shares[:]


_LOANS: WeakKeyDictionary[RowColumn, Loans] = WeakKeyDictionary()
"""They outlast the writes that leave the proxies alone."""


def loans_of(catalogue: Catalogue) -> Loans:
    loans = _LOANS.get(catalogue.proxies)
    if loans is None:
        cold, proxies = catalogue.cold.values, catalogue.proxies
        loans = _LOANS[proxies] = Loans.of(cold, proxies.spans.take(cold), catalogue.trained.popularity)
    return loans


class Assortment(NamedTuple):
    items: Indices
    """The item in each column, ascending."""
    slots: Indices
    """Each item's column, or -1."""
    held: Mask
    """Whether each item has a column. It is empty where all have."""
    popularity: Floats
    """Of the columns whose items were trained, which are the first."""
    members: Plain
    """Category x column, as `Spans`."""
    loans: Plain

    @staticmethod
    def whole(catalogue: Catalogue) -> "Assortment":
        items, members = np.arange(len(catalogue), dtype=np.int32), catalogue.categories.members
        loans = loans_of(catalogue).plain()
        return Assortment(
            items, items, np.empty(0, np.bool_), catalogue.trained.popularity, members[:], loans
        )

    @staticmethod
    def without(catalogue: Catalogue, blocked: Mask) -> "Assortment":
        """The items that are not blocked, and the proxies that score the cold ones among them."""
        held, trained = ~blocked, catalogue.trained.popularity
        cold = catalogue.cold.values.compress(held.take(catalogue.cold.values))
        proxies = catalogue.proxies.spans.take(cold)
        held[proxies.indices] = True
        items, slots = np.flatnonzero(held).astype(np.int32), np.full(len(held), -1, np.int32)
        slots[items] = np.arange(len(items))
        popularity = trained.take(items[: items.searchsorted(len(trained))])
        lenders = Rows(proxies.indptr, slots.take(proxies.indices), proxies.values, len(items))
        members = Spans.of(transpose(catalogue.categories.of_items.take(items)))
        loans = Loans.of(slots.take(cold), lenders, popularity).plain()
        return Assortment(items, slots, held, popularity, members[:], loans)


@dataclass(frozen=True, eq=False)
class Assortments:
    """Those of one catalogue, as plain tuples."""

    catalogue: Catalogue
    _narrow: dict[int, tuple[Mask, Plain]] = field(default_factory=dict)
    """By the identity of a mask, which is held so that it keeps it."""

    @cached_property
    def whole(self) -> Plain:
        return Assortment.whole(self.catalogue)[:]

    def for_one(self, blocked: Mask) -> Plain:
        """The cheaper one for a single user. Nobody may write to `blocked` afterwards."""
        if kept := self._narrow.get(id(blocked)):
            return kept[1]
        if len(blocked) - np.count_nonzero(blocked) > _NARROW * len(blocked):
            return self.whole
        if len(self._narrow) * len(blocked) > _KEPT_ITEMS or len(self._narrow) > _KEPT:
            self._narrow.clear()
        kept = self._narrow[id(blocked)] = blocked, Assortment.without(self.catalogue, blocked)[:]
        return kept[1]


@inner
def in_columns(rows: Rows, assortment: Assortment) -> Rows:
    """Rows over items as rows over columns, without the items that have none."""
    if not len(assortment.held):
        return rows
    indptr, end = np.zeros(len(rows.indptr), np.int64), 0
    columns, values = np.empty(len(rows.indices), np.int32), np.empty(len(rows.indices), np.float32)
    for row in range(len(indptr) - 1):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            if assortment.held[rows.indices[entry]]:
                columns[end], values[end] = assortment.slots[rows.indices[entry]], rows.values[entry]
                end += 1
        indptr[row + 1] = end
    return Rows(indptr, columns[:end], values[:end], len(assortment.items))
