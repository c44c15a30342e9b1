"""Counting the items of a list against its caps. An item counts once for each value that it has."""

from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from polytaste_models.arrays.rows import Indices, Mask
from polytaste_models.catalogue.attributes import NO_WORD, from_word
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.rules.evaluation import known_name, no_such
from polytaste_models.rules.expression import RuleError

_FEW_VALUES = 8
"""Up to here, comparing with each is quicker than `np.isin`."""


class _Cap:
    """Of a name that has any number of values an item."""

    def __init__(self, most: int, values: Callable[[Indices], Sequence[Sequence[Hashable]]]) -> None:
        self.most, self.values = most, values
        self.counts: dict[Hashable, int] = {}
        self.full: set[Any] = set()

    def over(self, items: Indices) -> Mask:
        return ~np.fromiter(map(self.full.isdisjoint, self.values(items)), np.bool_, len(items))


class _SingleCap(_Cap):
    """Of a column with one number an item."""

    def __init__(self, most: int, cells: Any, missing: int | None) -> None:
        def values(items: Indices) -> list[Any]:
            return [(cell,) if cell == cell != missing else () for cell in cells.take(items).tolist()]

        super().__init__(most, values)
        self._cells = cells

    def over(self, items: Indices) -> Mask:
        cells, (first, *others) = self._cells.take(items), self.full
        if len(others) >= _FEW_VALUES:
            return np.isin(cells, [first, *others])
        found: Mask = cells == first
        for value in others:
            found |= cells == value
        return found


class Tally:
    def __init__(
        self, catalogue: Catalogue | None, caps: Sequence[tuple[str, int]], positions: Indices | None = None
    ) -> None:
        """With `positions`, items are places among those, where -1 is an item that the catalogue lacks."""
        self._caps = [] if catalogue is None else [_cap(catalogue, *each) for each in caps]
        self._positions = positions

    def admit(self, items: Indices, room: int) -> list[int]:
        """Count up to `room` of these in turn, passing over any that would break a cap. Gives places."""
        if not self._caps:
            return list(range(min(len(items), room)))
        known = items if self._positions is None else self._positions[items]
        admitted: list[int] = []
        for place, (item, *own) in enumerate(
            zip(known.tolist(), *(cap.values(known) for cap in self._caps), strict=True)
        ):
            if len(admitted) == room:
                break
            pairs = list(zip(self._caps, own, strict=True)) if item >= 0 else []
            if all(cap.full.isdisjoint(values) for cap, values in pairs):
                admitted.append(place)
                for cap, values in pairs:
                    for value in values:
                        count = cap.counts[value] = cap.counts.get(value, 0) + 1
                        if count == cap.most:
                            cap.full.add(value)
        return admitted

    def over(self, items: Indices) -> Indices:
        """Those of these items that would now break a cap."""
        known = items if self._positions is None else self._positions[items]
        found = [cap.over(known) for cap in self._caps if cap.full]
        return items[np.logical_or.reduce(found) & (known >= 0)] if found else items[:0]


def cap_name(catalogue: Catalogue, name: str) -> str | None:
    return known_name(name, catalogue.attributes) or known_name(name, ("title", "categories"))


def _cap(catalogue: Catalogue, given: str, most: int) -> _Cap:
    if (name := cap_name(catalogue, given)) is None:
        raise RuleError("cap", no_such("item", given, catalogue.attributes))
    if most < 1:
        raise RuleError("cap", "The count must be at least 1.")
    if (attribute := catalogue.attributes.get(name)) is None:
        return _Cap(most, lambda items: _own_field(catalogue, name, items))
    cells, words = attribute.cells.values, attribute.words
    if words is None or attribute.kind == "text":
        return _SingleCap(most, cells, None if words is None else NO_WORD)
    return _Cap(most, lambda items: [{*(from_word(word, "list") or ())} for word in words.take(cells[items])])  # type: ignore[misc]


def _own_field(catalogue: Catalogue, name: str, items: Indices) -> Sequence[Sequence[Hashable]]:
    if name == "title":
        return [(title,) if title else () for title in catalogue.titles.take(items)]
    rows = catalogue.categories.of_items.take(items.clip(min=0))
    categories = rows.indices.tolist()
    return [categories[start:stop] for start, stop in pairwise(rows.indptr.tolist())]
