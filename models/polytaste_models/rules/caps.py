"""From caps on attributes to groups of items, and counting a list against them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from polytaste_models.arrays.rows import Indices, Rows, offsets, transpose
from polytaste_models.catalogue.attributes import Attribute, from_word
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.rerankers.room import Room, admit, without_room

CAPPED_FIELDS = ("title", "categories")
"""Besides attributes, these can be capped."""


def room_of(catalogue: Catalogue, caps: Sequence[tuple[str, int]]) -> Room:
    """An item is in a group for each value that it has. The names must be as the catalogue has them."""
    parts = [_groups(catalogue, name) for name, _ in caps]
    left = np.repeat([min(most, len(catalogue)) for _, most in caps], [part.width for part in parts]).astype(
        np.int32
    )
    rows = parts[0] if len(parts) == 1 else transpose(Rows.stack([transpose(part) for part in parts]))
    return Room(rows.indptr, rows.indices, left)


def _groups(catalogue: Catalogue, name: str) -> Rows:
    if name not in catalogue.attributes:
        if name == "categories":
            return catalogue.categories.of_items.to_rows()
        return _of_texts([(title,) if title else () for title in catalogue.titles.to_list()])
    attribute = catalogue.attributes[name]
    cells = attribute.cells.values
    if attribute.kind == "list":
        return _of_lists(attribute).take(cells)
    present = attribute.present(cells)
    groups = (
        cells[present] if attribute.words is not None else np.unique(cells[present], return_inverse=True)[1]
    )
    return Rows.of(offsets(present), groups, groups, groups.max(initial=0) + 1)


def _of_lists(attribute: Attribute) -> Rows:
    """A row for each of its words."""
    return _of_texts([from_word(word, "list") or () for word in attribute.words or ()])


def _of_texts(texts: Sequence[Sequence[str]]) -> Rows:
    numbers: dict[str, int] = {}
    rows = [{numbers.setdefault(text, len(numbers)) for text in own} for own in texts]
    groups = np.fromiter(chain.from_iterable(rows), np.int32)
    return Rows.of(offsets(list(map(len, rows))), groups, groups, len(numbers))


class Tally:
    def __init__(self, room: Room, positions: Indices | None = None) -> None:
        """With `positions`, items are places among those, where -1 is an item that the catalogue lacks."""
        self.room, self._positions = (room.indptr, room.groups, room.left.copy()), positions

    def admit(self, items: Indices, most: int) -> Indices:
        """Count up to `most` of these in turn, passing over any that would break a cap. Gives those."""
        return items.take(admit(self.room, self._known(items), most))

    def over(self, items: Indices) -> Indices:
        """Those of these items that would now break a cap."""
        return items[without_room(self.room, self._known(items))]

    def _known(self, items: Indices) -> Indices:
        return items if self._positions is None else self._positions.take(items)
