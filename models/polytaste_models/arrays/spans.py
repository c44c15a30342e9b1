"""Sparse rows that may lie anywhere among their entries, so that one can be replaced on its own."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Indices, Mask, Rows, owners_of


class Spans(NamedTuple):
    """Row r holds `values[bounds[r, 0]:bounds[r, 1]]` at the same slice of `indices`."""

    bounds: Indices
    indices: Indices
    values: Floats
    width: int

    @staticmethod
    def of(rows: Rows) -> "Spans":
        bounds = np.empty((rows.count, 2), np.int32)
        bounds[:, 0], bounds[:, 1] = rows.indptr[:-1], rows.indptr[1:]
        return Spans(bounds, rows.indices, rows.values, rows.width)

    def lengths(self, rows: Indices) -> Indices:
        bounds = self.bounds.take(rows, axis=0)
        return bounds[:, 1] - bounds[:, 0]

    def row(self, row: int) -> tuple[Indices, Floats]:
        span = slice(*self.bounds[row].tolist())
        return self.indices[span], self.values[span]

    def take(self, rows: ArrayLike) -> Rows:
        return take_rows(self, np.ascontiguousarray(rows, np.int32))

    def to_rows(self) -> Rows:
        return self.take(np.arange(len(self.bounds)))


@kernel
def take_rows(spans: Spans, rows: Indices) -> Rows:
    bounds, indptr = spans.bounds, np.zeros(len(rows) + 1, np.int64)
    shifts = np.empty(len(rows), np.int64)
    for slot in range(len(rows)):
        start, stop = bounds[np.uint32(rows[slot]), 0], bounds[np.uint32(rows[slot]), 1]
        indptr[slot + 1], shifts[slot] = indptr[slot] + stop - start, start - indptr[slot]
    indices, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for entry, slot in enumerate(owners_of(indptr)):
        source = np.uint64(entry + shifts[slot])
        indices[entry], values[entry] = spans.indices[source], spans.values[source]
    return Rows(indptr, indices, values, spans.width)


@kernel
def differ(spans: Spans, rows: Indices, other: Rows) -> Mask:
    """For each of these rows, whether it is unlike its counterpart in `other`."""
    unlike = np.empty(len(rows), np.bool_)
    for slot in range(len(rows)):
        start, stop = spans.bounds[rows[slot], 0], spans.bounds[rows[slot], 1]
        shift = other.indptr[slot] - start
        unlike[slot] = other.indptr[slot + 1] != stop + shift
        for entry in range(start, start if unlike[slot] else stop):
            unlike[slot] |= spans.indices[entry] != other.indices[entry + shift]
            unlike[slot] |= spans.values[entry] != other.values[entry + shift]
    return unlike


@kernel
def fill_row(mask: Mask, spans: Spans, row: int, value: bool) -> None:
    """Set the mask at each of a row's indices."""
    for entry in range(spans.bounds[row, 0], spans.bounds[row, 1]):
        mask[spans.indices[entry]] = value
