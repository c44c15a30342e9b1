"""The items' attributes, a typed column each. Rules and the ranker read them. They are never tastes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.columns import Column, rebuild_above
from polytaste_models.arrays.ids import Ids
from polytaste_models.arrays.rows import Indices, Mask
from polytaste_models.data.attributes import IN_WORDS, Kind, Value, Values, kind_of
from polytaste_models.errors import ModelError

NO_WORD = 0
"""The cell of an item without the text or list. Its word is None."""
MARK = "\0"
"""A list is kept as one word, with this before each entry and at the end. No stored text holds it."""


@dataclass(frozen=True, eq=False)
class Attribute:
    kind: Kind
    cells: Column[Any]
    """A number, Unix seconds, or 1 and 0, with NaN for none. For a text or a list, its place in `words`."""
    words: Ids | None
    held: int
    """How many items have it."""

    @staticmethod
    def blank(kind: Kind, size: int) -> "Attribute":
        if kind in ("text", "list"):
            return Attribute(kind, Column(np.full(size, NO_WORD, np.int32)), Ids.of([to_word(None)]), 0)
        return Attribute(kind, Column(np.full(size, np.nan)), None, 0)

    def present(self, cells: NDArray[Any]) -> Mask:
        present: Mask = cells == cells if self.words is None else cells != NO_WORD
        return present

    def take(self, items: NDArray[np.integer[Any]]) -> list[Value | None]:
        cells = self.cells.values.take(items)
        if self.words is not None:
            return [from_word(word, self.kind) for word in self.words.take(cells)]
        read = _FROM_NUMBER[self.kind]
        return [read(cell) if cell == cell else None for cell in cells.tolist()]

    def grown(self, size: int) -> "Attribute":
        return replace(self, cells=self.cells.grown(size, np.nan if self.words is None else NO_WORD))

    def written(self, items: Indices, values: Sequence[Value | None]) -> "Attribute":
        old, words = self.cells.values[items], self.words
        new: NDArray[Any]
        if words is None:
            new = np.array([np.nan if value is None else to_number(value) for value in values])
        else:
            spelled = list(map(to_word, values))
            words = words.extended(spelled)
            new = words.positions(spelled)
        if np.array_equal(old, new, equal_nan=words is None):
            return self
        held = self.held + np.count_nonzero(self.present(new)) - np.count_nonzero(self.present(old))
        cells = self.cells.written(items, new)
        if words is not None and len(words) > rebuild_above(len(cells.values)):
            used = np.union1d(cells.values, NO_WORD)
            cells, words = Column(used.searchsorted(cells.values).astype(np.int32)), Ids.of(words.take(used))
        return Attribute(self.kind, cells, words, int(held))


Attributes = Mapping[str, Attribute]
"""By name. One that no item has is left out."""

_FROM_NUMBER: dict[Kind, Any] = {
    "number": lambda cell: int(cell) if cell.is_integer() else cell,
    "boolean": bool,
    "time": lambda cell: datetime.fromtimestamp(cell, UTC),
}


def to_number(value: Any) -> float:
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    return float(value)


def to_word(value: Any) -> Any:
    return value if value is None or isinstance(value, str) else MARK.join(("", *value, ""))


def from_word(word: str | None, kind: Kind) -> str | list[str] | None:
    return word if word is None or kind == "text" else word.split(MARK)[1:-1]


def grow_attributes(attributes: Attributes, size: int) -> Attributes:
    return {name: attribute.grown(size) for name, attribute in attributes.items()}


def write_attributes(
    attributes: Attributes, size: int, items: Indices, given: Sequence[Values]
) -> Attributes:
    """With all of these items' attributes replaced. A name that changes its kind starts afresh."""
    by_name: dict[str, dict[type, Value]] = defaultdict(dict)
    for values in given:
        for name, value in values.items():
            by_name[name][type(value)] = value
    changed = dict(attributes)
    for name, examples in by_name.items():
        kind, *others = sorted(set(map(kind_of, examples.values())))
        if others:
            raise ModelError(f"the attribute {name!r} is both {IN_WORDS[kind]} and {IN_WORDS[others[0]]}")
        if name not in changed or changed[name].kind != kind:
            changed[name] = Attribute.blank(kind, size)
    written = (
        (name, each.written(items, [own.get(name) for own in given])) for name, each in changed.items()
    )
    return {name: attribute for name, attribute in written if attribute.held}
