"""Columns that are never changed for whoever holds them: a write returns a new one, and shares the rest.

New entries go into spare room behind the end, which older columns do not look at. Replacing an entry copies
a few bytes a row: the column itself if it is that narrow, and otherwise its pointers into an append-only
store. A store is rebuilt when it has doubled, so that replaced entries do not pile up.

One thread at a time may write to the columns that descend from one. Any number may read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.arrays.spans import Spans, differ

T = TypeVar("T", bound=np.generic)

_SLACK = 64
"""Spare entries, so that a nearly empty column is not copied or rebuilt at every write."""


@dataclass(slots=True, eq=False)
class _Room:
    array: NDArray[Any]
    filled: int


@dataclass(frozen=True, eq=False, slots=True)
class Column(Generic[T]):
    values: NDArray[T]
    _room: _Room | None = None

    def extended(self, more: ArrayLike, expected: int = 0) -> "Column[T]":
        """If it has to move, it makes room for `expected` rows, which takes no memory until they come."""
        added = np.asarray(more, self.values.dtype)
        start, stop, room = len(self.values), len(self.values) + len(added), self._room
        # Room that is filled further than this column reaches has been taken by another of its writes.
        if room is None or room.filled != start or stop > len(room.array):
            room = self._copied(max(stop, expected))
        room.array[start:stop], room.filled = added, stop
        return Column(room.array[:stop], room)

    def grown(self, size: int, blank: float = 0) -> "Column[T]":
        shape = (size - len(self.values), *self.values.shape[1:])
        return self.extended(np.full(shape, blank, self.values.dtype)) if shape[0] else self

    def written(self, rows: Indices, values: ArrayLike) -> "Column[T]":
        if (self.values[rows] == values).all():
            return self
        room = self._copied(len(self.values))
        room.array[rows] = values
        return Column(room.array[: room.filled], room)

    def _copied(self, size: int) -> _Room:
        array = np.empty((size + size // 2 + _SLACK, *self.values.shape[1:]), self.values.dtype)
        array[: len(self.values)] = self.values
        return _Room(array, len(self.values))


def rebuild_above(size: int, rows: int = 0) -> int:
    """A rebuild also walks every row, so at least as many entries are written between two."""
    return 2 * size + rows + _SLACK


@dataclass(frozen=True, eq=False)
class TextColumn:
    _pointers: Column[np.int32]
    _store: Column[np.object_]
    """Its first entry is None, which new rows point to."""

    @staticmethod
    def of(texts: Sequence[str | None]) -> "TextColumn":
        pointers = np.arange(1, len(texts) + 1, dtype=np.int32)
        return TextColumn(Column(pointers), Column(np.array([None, *texts], object)))

    @property
    def coded(self) -> tuple[Indices, NDArray[np.object_]]:
        """Each row's place among some texts, and those."""
        return self._pointers.values, self._store.values

    def __getitem__(self, row: int) -> str | None:
        text: str | None = self._store.values[self._pointers.values[row]]
        return text

    def take(self, rows: ArrayLike) -> list[str | None]:
        texts: list[str | None] = self._store.values.take(self._pointers.values.take(rows)).tolist()  # type: ignore[arg-type]
        return texts

    def to_list(self) -> list[str | None]:
        return self.take(np.arange(len(self._pointers.values)))

    def grown(self, size: int) -> "TextColumn":
        return TextColumn(self._pointers.grown(size), self._store)

    def written(self, rows: Indices, texts: Sequence[str | None]) -> "TextColumn":
        new = np.array(texts, object)
        changed = new != np.array(self.take(rows), object)
        if not changed.any():
            return self
        store = self._store.extended(new[changed])
        pointers = np.arange(len(self._store.values), len(store.values))
        result = TextColumn(self._pointers.written(rows[changed], pointers), store)
        full = len(store.values) > rebuild_above(len(self._pointers.values))
        return TextColumn.of(result.to_list()) if full else result


@dataclass(frozen=True, eq=False)
class RowColumn:
    """Sparse rows. Kernels read them as `spans`."""

    _bounds: Column[np.int32]
    _indices: Column[np.int32]
    _values: Column[np.float32]
    _width: int
    _limit: int

    @staticmethod
    def of(rows: Rows) -> "RowColumn":
        limit = rebuild_above(len(rows.indices), rows.count)
        bounds = Column(Spans.of(rows).bounds)
        return RowColumn(bounds, Column(rows.indices), Column(rows.values), rows.width, limit)

    @cached_property
    def spans(self) -> Spans:
        return Spans(self._bounds.values, self._indices.values, self._values.values, self._width)

    def grown(self, size: int, width: int) -> "RowColumn":
        return RowColumn(self._bounds.grown(size), self._indices, self._values, width, self._limit)

    def written(self, rows: Indices, new: Rows) -> "RowColumn":
        changed = np.flatnonzero(differ(self.spans, rows, new))
        if not len(changed):
            return self
        added = Spans.of(new.take(changed))
        result = replace(
            self,
            _bounds=self._bounds.written(rows[changed], added.bounds + len(self._indices.values)),
            _indices=self._indices.extended(added.indices),
            _values=self._values.extended(added.values),
        )
        return RowColumn.of(result.spans.to_rows()) if len(result._indices.values) > self._limit else result


@dataclass(frozen=True, eq=False)
class VectorColumn:
    """Dense rows. Those that it began with stay where they are, which may be in a mapped file."""

    _first: Floats
    _later: Column[np.float32]
    _pointers: Column[np.int32]
    """Into `_first` and then `_later`, or -1 for a row of zeros."""
    _limit: int

    @staticmethod
    def of(vectors: Floats) -> "VectorColumn":
        pointers = Column(np.arange(len(vectors), dtype=np.int32))
        return VectorColumn(vectors, Column(vectors[:0].copy()), pointers, rebuild_above(0))

    @property
    def length(self) -> int:
        """Of each vector."""
        return int(self._first.shape[1])

    def take(self, rows: ArrayLike) -> Floats:
        pointers = self._pointers.values.take(rows)  # type: ignore[arg-type]
        return _take_vectors(self._first, self._later.values, pointers)

    def to_array(self) -> Floats:
        size = len(self._pointers.values)
        untouched = size == len(self._first) and not len(self._later.values)
        return self._first if untouched else self.take(np.arange(size))

    def grown(self, size: int) -> "VectorColumn":
        return VectorColumn(self._first, self._later, self._pointers.grown(size, -1), self._limit)

    def written(self, rows: Indices, vectors: Floats) -> "VectorColumn":
        changed = (self.take(rows) != vectors).any(axis=1)
        if not changed.any():
            return self
        first, limit = len(self._first), self._limit
        later = self._later.extended(vectors[changed], expected=len(self._pointers.values))
        added = first + np.arange(len(self._later.values), len(later.values))
        pointers = self._pointers.written(rows[changed], added)
        if len(later.values) > limit:
            moved = np.flatnonzero(pointers.values >= first).astype(np.int32)
            limit = rebuild_above(len(moved))
            if len(moved) < len(later.values):
                later = Column(later.values[pointers.values[moved] - first])
                pointers = pointers.written(moved, first + np.arange(len(moved)))
        return VectorColumn(self._first, later, pointers, limit)


@kernel
def _take_vectors(first: Floats, later: Floats, pointers: Indices) -> Floats:
    vectors = np.zeros((len(pointers), first.shape[1]), np.float32)
    for row in range(len(pointers)):
        pointer = pointers[row]
        if pointer >= 0:
            source = first[pointer] if pointer < len(first) else later[pointer - len(first)]
            for k in range(len(source)):
                vectors[row, k] = source[k]
    return vectors
