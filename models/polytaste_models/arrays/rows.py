"""Compressed sparse rows: the one shape in which histories, categories and lists reach a kernel."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polytaste_models.arrays.jit import inner, kernel, leaf

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.int32]
Offsets = NDArray[np.int64]
Mask = NDArray[np.bool_]


def offsets(lengths: ArrayLike) -> Offsets:
    """Where each of some consecutive runs starts, and where the last one ends."""
    sizes = np.asarray(lengths, np.int64)
    result = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=result[1:])
    return result


def gather(indptr: Offsets, rows: NDArray[np.integer[Any]]) -> tuple[Offsets, Offsets]:
    """The offsets of the chosen rows laid end to end, and where their entries come from."""
    lengths = indptr[rows + 1] - indptr[rows]
    starts = offsets(lengths)
    return starts, np.repeat(indptr[rows] - starts[:-1], lengths) + np.arange(starts[-1])


class Rows(NamedTuple):
    """Row r holds `values[indptr[r]:indptr[r + 1]]` at the same slice of `indices`."""

    indptr: Offsets
    indices: Indices
    values: Floats
    width: int

    @staticmethod
    def of(indptr: ArrayLike, indices: ArrayLike, values: ArrayLike, width: int) -> "Rows":
        """Rows with the dtypes that the kernels are compiled for."""
        return Rows(
            np.ascontiguousarray(indptr, np.int64),
            np.ascontiguousarray(indices, np.int32),
            np.ascontiguousarray(values, np.float32),
            int(width),
        )

    @staticmethod
    def empty(count: int, width: int) -> "Rows":
        return Rows.of(np.zeros(count + 1), [], [], width)

    @staticmethod
    def from_dense(matrix: ArrayLike) -> "Rows":
        dense = np.asarray(matrix)
        rows, columns = dense.nonzero()
        return Rows.of(offsets((dense != 0).sum(axis=1)), columns, dense[rows, columns], dense.shape[1])

    @staticmethod
    def from_maps(maps: Iterable[Mapping[str, float]], index: dict[str, int]) -> "Rows":
        """One row per map, with ascending columns. Names that `index` lacks are added to it."""
        sizes, numbers, weights = array("q"), array("i"), array("f")
        for row in maps:
            sizes.append(len(row))
            numbers.fromlist([index.setdefault(name, len(index)) for name in row])
            weights.extend(row.values())
        lengths, columns, values = np.asarray(sizes), np.asarray(numbers), np.asarray(weights)
        order = (np.arange(len(lengths)).repeat(lengths) * len(index) + columns).argsort()
        return Rows(offsets(lengths), columns[order], values[order], len(index))

    @staticmethod
    def stack(parts: Sequence["Rows"]) -> "Rows":
        return Rows(
            offsets(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.values for part in parts]),
            max(part.width for part in parts),
        )

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.indptr) - 1

    @property
    def lengths(self) -> Offsets:
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def owners(self) -> Indices:
        """The row of each entry."""
        return np.arange(self.count, dtype=np.int32).repeat(self.lengths)

    def row(self, row: int) -> tuple[Indices, Floats]:
        span = slice(self.indptr[row], self.indptr[row + 1])
        return self.indices[span], self.values[span]

    def block(self, start: int, stop: int) -> "Rows":
        """Consecutive rows, without copying their entries."""
        indptr = self.indptr[start : stop + 1]
        span = slice(indptr[0], indptr[-1])
        return Rows(indptr - indptr[0], self.indices[span], self.values[span], self.width)

    def shards(self, count: int) -> list[tuple[int, "Rows"]]:
        """At most `count` blocks with about equally many entries, each with its first row."""
        cuts = np.searchsorted(self.indptr, np.linspace(0, self.indptr[-1], count + 1)[1:-1])
        edges = sorted({0, *cuts.tolist(), self.count})
        return [(start, self.block(start, stop)) for start, stop in pairwise(edges)]

    def take(self, rows: ArrayLike) -> "Rows":
        indptr, source = gather(self.indptr, np.asarray(rows, np.int64))
        return Rows(indptr, self.indices[source], self.values[source], self.width)

    def where(self, keep: Mask) -> "Rows":
        """The same rows with only the marked entries."""
        return Rows(offsets(keep)[self.indptr], self.indices[keep], self.values[keep], self.width)

    def columns(self, chosen: Indices) -> "Rows":
        """Only the chosen columns, which must ascend, numbered from 0."""
        local = np.full(self.width, -1, np.int32)
        local[chosen] = np.arange(len(chosen))
        renumbered = Rows(self.indptr, local[self.indices], self.values, len(chosen))
        return renumbered.where(renumbered.indices >= 0)

    def with_values(self, values: ArrayLike) -> "Rows":
        return Rows(self.indptr, self.indices, np.asarray(values, np.float32), self.width)

    def row_sums(self, values: ArrayLike | None = None) -> Doubles:
        return np.bincount(self.owners, self.values if values is None else values, self.count).astype(float)

    def column_counts(self) -> Offsets:
        return np.bincount(self.indices, minlength=self.width)

    def normalised(self) -> "Rows":
        """Each row scaled to length 1."""
        norms = np.sqrt(self.row_sums(self.values**2)).clip(min=1e-12)
        return self.with_values(self.values / norms.repeat(self.lengths))

    def centred(self) -> "Rows":
        """Each row less the mean of its entries."""
        means = self.row_sums() / self.lengths.clip(min=1)
        return self.with_values(self.values - means.repeat(self.lengths))

    def to_scipy(self) -> "csr_array[np.float32]":
        from scipy.sparse import csr_array

        return csr_array((self.values, self.indices, self.indptr), shape=(self.count, self.width))


@inner
def owners_of(indptr: Offsets) -> NDArray[np.uint32]:
    """The row of each entry. One loop over them all spares a wrong guess at the end of each short row."""
    owners, row = np.zeros(indptr[-1] + 1, np.uint32), np.uint32(0)
    for start in indptr[1:]:
        owners[np.uint64(start)] += 1
    for entry in range(len(owners)):
        row = owners[entry] = np.uint32(row + owners[entry])
    return owners[:-1]


@kernel
def transpose(rows: Rows) -> Rows:
    """Columns as rows, each with ascending indices."""
    count = len(rows.indptr) - 1
    indptr = np.zeros(rows.width + 2, np.int64)
    for column in rows.indices:
        indptr[column + 2] += 1
    for column in range(rows.width):
        indptr[column + 2] += indptr[column + 1]
    indices = np.empty(len(rows.indices), np.int32)
    values = np.empty(len(rows.indices), np.float32)
    for row in range(count):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            slot = indptr[rows.indices[entry] + 1]
            indptr[rows.indices[entry] + 1] = slot + 1
            indices[slot] = row
            values[slot] = rows.values[entry]
    return Rows(indptr[:-1], indices, values, count)


@kernel
def add_product(left: Rows, right: Rows, out: Floats) -> None:
    """out += left @ right."""
    indptr, indices, values = right.indptr, right.indices.view(np.uint32), right.values
    for row in range(len(left.indptr) - 1):
        target = out[row]
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            middle, weight = left.indices[entry], left.values[entry]
            # Unsigned positions spare the check for negative indexes, which is a third of this loop.
            for other in range(np.uint64(indptr[middle]), np.uint64(indptr[middle + 1])):
                target[indices[other]] += weight * values[other]


def product(left: Rows, right: Rows) -> Floats:
    """left @ right as a dense array."""
    out = np.zeros((left.count, right.width), np.float32)
    add_product(left, right, out)
    return out


@leaf
def accumulate(
    indices: Indices, values: Floats, slots: Indices, start: int, end: int, column: int, value: float
) -> int:
    """Add to a column of the row that lies from `start` to `end`, and return the row's new end.

    `slots` has each column's place. It need not be cleared: a slot counts only if it points back.
    """
    if not (start <= slots[column] < end and indices[slots[column]] == column):
        indices[end], values[end], slots[column] = column, 0, end
        end += 1
    values[slots[column]] += value
    return end


@kernel
def sparse_product(left: Rows, right: Rows) -> Rows:
    """left @ right, with each row's columns in the order in which they are met."""
    count, most = len(left.indptr) - 1, 0
    for middle in left.indices:
        most += right.indptr[middle + 1] - right.indptr[middle]
    indptr, indices, values = (
        np.zeros(count + 1, np.int64),
        np.empty(most, np.int32),
        np.empty(most, np.float32),
    )
    slots = np.empty(right.width, np.int32)
    end = 0
    for row in range(count):
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            middle = left.indices[entry]
            for other in range(right.indptr[middle], right.indptr[middle + 1]):
                product = left.values[entry] * right.values[other]
                end = accumulate(indices, values, slots, indptr[row], end, right.indices[other], product)
        indptr[row + 1] = end
    return Rows(indptr, indices[:end], values[:end], right.width)
