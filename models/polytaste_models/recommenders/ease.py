"""EASE (Steck 2019): s = x B, where B = argmin |X − XB|² + Σ_j l_j |B_j|² with a zero diagonal.

With P = (XᵀX + diag(l))⁻¹, B_ij = −P_ij / P_jj. Departures from the paper, all off by default: the
penalty can grow with an item's popularity as dropout would make it (Steck 2020), heavy users can be
discounted, and only the most liked items may take part. Each row of B is kept as 16-bit steps of its
largest entry, which halves the memory and the time to score.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.linalg import blas, lapack

from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Indices, Rows, transpose
from polytaste_models.arrays.runner import Runner, spans
from polytaste_models.errors import ModelError
from polytaste_models.recommenders.base import Context, Method, Scorer, Strength
from polytaste_models.recommenders.item_knn import discount_active

Steps = NDArray[np.int16]
BYTES_PER_PAIR = 6


@dataclass(frozen=True, eq=False)
class EASEScorer(Scorer):
    steps: Steps
    step_sizes: Floats
    columns: Indices
    """The items that take part, ascending."""
    slots: Indices
    """Each item's place among `columns`, or -1."""
    strength: Strength

    def score(self, rows: Rows) -> Floats:
        return _score(self.strength.apply(rows), self.steps, self.step_sizes, self.columns, self.slots)

    def score_at(self, rows: Rows, wanted: Rows) -> Floats:
        return _score_at(self.strength.apply(rows), self.steps, self.step_sizes, self.slots, wanted)


class EASE(Method):
    l2: float = Field(500.0, ge=0)
    dropout: float = Field(0.0, ge=0, le=1e4)
    """Adds this multiple of (XᵀX)_jj to item j's penalty."""
    activity: float = Field(0.0, ge=0, le=2)
    """A history of h items counts h^−activity times."""
    power: float = Field(1.0, ge=0, le=4)
    items: int | None = Field(None, ge=1)
    """How many of the most liked items take part; all by default."""

    def fit(self, likes: Rows, context: Context) -> EASEScorer:
        counts = likes.column_counts()
        ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        columns = np.sort(ranked[: self.items]).astype(np.int32)
        size = len(columns)
        context.require(BYTES_PER_PAIR * float(size) ** 2, "ease", "als or item-knn, or set items=10000")
        strength = Strength.of(likes, self.power)
        rows = discount_active(strength.apply(likes), self.activity).columns(columns)
        rows = rows.take(rows.lengths.nonzero()[0])
        diagonal = np.bincount(rows.indices, rows.values**2, size)
        penalty = (self.l2 + max(self.dropout, 1e-3) * diagonal).astype(np.float32)
        upper = _inverse_by_rows(rows, penalty) if 2 * rows.count < size else inverse_gram(rows, penalty)
        steps, step_sizes = np.empty((size, size), np.int16), np.empty(size, np.float32)
        list(Runner().map(_quantise, spans(size, 1, 64), upper, -1 / upper.diagonal(), steps, step_sizes))
        slots = np.full(likes.width, -1, np.int32)
        slots[columns] = np.arange(size)
        return EASEScorer(steps, step_sizes, columns, slots, strength)


def _factor(matrix: Floats) -> Floats:
    """Cholesky in place. LAPACK sees the transpose, so its lower triangle is our upper one."""
    factor, failed = lapack.spotrf(matrix, lower=1, overwrite_a=1, clean=0)
    if failed:
        raise ModelError("ease cannot be solved with so little regularisation; raise l2")
    return np.asarray(factor)


def inverse_gram(rows: Rows, penalty: Floats) -> Floats:
    """The upper triangle of P."""
    size = rows.width
    gram = np.zeros((size, size), np.float32)
    list(Runner().map(_upper_gram, spans(size, size), transpose(rows), rows, gram))
    gram.flat[:: size + 1] += penalty
    return np.asarray(lapack.spotri(_factor(gram.T), lower=1, overwrite_c=1)[0].T)


def _inverse_by_rows(rows: Rows, penalty: Floats) -> Floats:
    """The same by Woodbury's identity, which is far cheaper with fewer rows than items."""
    scaled = rows.with_values(rows.values / penalty[rows.indices]).to_scipy()
    small = (scaled @ rows.to_scipy().T).toarray(order="F")
    small[np.diag_indices(rows.count)] += 1
    half = blas.strsm(1.0, _factor(small), scaled.toarray(order="F"), lower=1, overwrite_b=1)
    upper = np.asarray(blas.ssyrk(-1.0, half, trans=1, lower=1).T)
    upper.flat[:: rows.width + 1] += 1 / penalty
    return upper


@kernel
def _upper_gram(span: tuple[int, int], by_item: Rows, by_user: Rows, gram: Floats) -> None:
    """Needs ascending indices in `by_user`."""
    for item in range(span[0], span[1]):
        target = gram[item]
        for entry in range(by_item.indptr[item], by_item.indptr[item + 1]):
            weight = by_item.values[entry]
            other, column = np.uint64(by_user.indptr[by_item.indices[entry] + 1]), np.uint32(len(target))
            while column > item:
                other -= np.uint64(1)
                column = np.uint32(by_user.indices[other])
                target[column] += weight * by_user.values[other]


@kernel
def _quantise(span: tuple[int, int], upper: Floats, scale: Floats, steps: Steps, step_sizes: Floats) -> None:
    start, stop = span
    size = len(upper)
    block = np.empty((stop - start, size), np.float32)
    for column in range(stop):
        for row in range(max(start, column + 1), stop):
            block[row - start, column] = upper[column, row]
    for row in range(start, stop):
        values, source, target = block[row - start], upper[row], steps[row]
        for column in range(np.uint64(row), np.uint64(size)):
            values[column] = source[column]
        values[row], peak = 0, np.float32(1e-20)
        for column in range(size):
            values[column] *= scale[column]
            peak = max(peak, abs(values[column]))
        step_sizes[row] = peak / 32767
        for column in range(size):
            target[column] = np.int32(np.rint(values[column] * (np.float32(32767) / peak)))


@kernel
def _score(rows: Rows, steps: Steps, step_sizes: Floats, columns: Indices, slots: Indices) -> Floats:
    size = len(columns)
    out = np.zeros((len(rows.indptr) - 1, len(slots)), np.float32)
    sums, weights, sources = (
        np.empty(size, np.float32),
        np.empty(size + 4, np.float32),
        np.empty(size + 4, np.int32),
    )
    for row in range(len(out)):
        count = 0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            slot = slots[rows.indices[entry]]
            if slot >= 0:
                sources[count], weights[count] = slot, rows.values[entry] * step_sizes[slot]
                count += 1
        for n in range(count, count + 4):
            sources[n], weights[n] = 0, 0
        for k in range(size):
            sums[k] = 0
        for n in range(0, count, 4):  # four streams at once keep the memory busy
            a, b, c, d = (
                steps[sources[n]],
                steps[sources[n + 1]],
                steps[sources[n + 2]],
                steps[sources[n + 3]],
            )
            wa, wb, wc, wd = weights[n], weights[n + 1], weights[n + 2], weights[n + 3]
            for k in range(size):
                sums[k] += (
                    wa * np.float32(a[k])
                    + wb * np.float32(b[k])
                    + wc * np.float32(c[k])
                    + wd * np.float32(d[k])
                )
        for k in range(size):
            out[row, np.uint32(columns[k])] = sums[k]
    return out


@kernel
def _score_at(rows: Rows, steps: Steps, step_sizes: Floats, slots: Indices, wanted: Rows) -> Floats:
    out, places = np.empty(len(wanted.indices), np.float32), np.empty(len(wanted.indices), np.int32)
    for entry in range(len(out)):
        out[entry], places[entry] = 0, max(slots[wanted.indices[entry]], 0)
    for row in range(len(rows.indptr) - 1):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            slot = slots[rows.indices[entry]]
            if slot >= 0:
                source, weight = steps[slot], rows.values[entry] * step_sizes[slot]
                for target in range(np.uint64(wanted.indptr[row]), np.uint64(wanted.indptr[row + 1])):
                    out[target] += weight * np.float32(source[np.uint32(places[target])])
    for entry in range(len(out)):
        if slots[wanted.indices[entry]] < 0:
            out[entry] = 0
    return out
