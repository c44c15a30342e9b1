"""What factor models share: scoring by dot products, and solving for one side given the other."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from polytaste_models.arrays.jit import kernel, leaf
from polytaste_models.arrays.rows import Floats, Rows
from polytaste_models.recommenders.base import Scorer


@dataclass(frozen=True, eq=False)
class FactorScorer(Scorer):
    item_factors: Floats

    @abstractmethod
    def fold_in(self, rows: Rows) -> Floats:
        """[rows, factors]: the factors that explain each history, with the items' held fixed."""

    def score(self, rows: Rows) -> Floats:
        return self.fold_in(rows) @ self.item_factors.T

    def score_at(self, rows: Rows, wanted: Rows) -> Floats:
        return _dots(self.fold_in(rows), self.item_factors, wanted)


@leaf
def dot(left: Floats, a: int, right: Floats, b: int) -> np.float32:
    """Row a of `left` times row b of `right`."""
    total, i, j = np.float32(0), np.uint64(a), np.uint64(b)
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total


@leaf
def add_row(target: Floats, a: int, scale: np.float32, source: Floats, b: int) -> None:
    """Row a of `target` += scale times row b of `source`."""
    i, j = np.uint64(a), np.uint64(b)
    for k in range(target.shape[1]):
        target[i, k] += scale * source[j, k]


@kernel
def _dots(row_factors: Floats, item_factors: Floats, wanted: Rows) -> Floats:
    out = np.empty(len(wanted.indices), np.float32)
    for row in range(len(row_factors)):
        for entry in range(wanted.indptr[row], wanted.indptr[row + 1]):
            out[entry] = dot(row_factors, row, item_factors, wanted.indices[entry])
    return out


def whitening(factors: Floats, weight: float, ridge: float) -> tuple[Floats, Floats]:
    """W with Wᵀ(weight FᵀF + ridge I)W = I, and its inverse.

    In that basis the term that all rows share is the identity: `solve` never multiplies by it, and is
    preconditioned for free. The floor on the spectrum keeps a model without regularisation finite.
    """
    spectrum, basis = np.linalg.eigh(weight * (factors.T @ factors).astype(np.float64))
    root = np.sqrt((spectrum + ridge).clip(min=1e-6 * spectrum.max() + 1e-12))
    return (basis / root).astype(np.float32), (basis * root).T.astype(np.float32)


@leaf
def _pull(rows: Rows, row: int, fixed: Floats, targets: Floats, gain: np.float32, work: Floats) -> None:
    """work[1] = Σ_i (gain t_i - c_i q_i·work[0]) q_i - work[0], four items at a time to hide latency."""
    size, last = fixed.shape[1], rows.indptr[row + 1] - 1
    for k in range(size):
        work[1, k] = -work[0, k]
    for e0 in range(rows.indptr[row], last + 1, 4):
        e1, e2, e3 = min(e0 + 1, last), min(e0 + 2, last), min(e0 + 3, last)
        i0, i1 = np.uint64(rows.indices[e0]), np.uint64(rows.indices[e1])
        i2, i3 = np.uint64(rows.indices[e2]), np.uint64(rows.indices[e3])
        d0 = d1 = d2 = d3 = np.float32(0)
        for k in range(size):
            x = work[0, k]
            d0 += x * fixed[i0, k]
            d1 += x * fixed[i1, k]
            d2 += x * fixed[i2, k]
            d3 += x * fixed[i3, k]
        d0 = gain * targets[e0] - rows.values[e0] * d0
        d1 = (gain * targets[e1] - rows.values[e1] * d1) * np.float32(e1 > e0)
        d2 = (gain * targets[e2] - rows.values[e2] * d2) * np.float32(e2 > e1)
        d3 = (gain * targets[e3] - rows.values[e3] * d3) * np.float32(e3 > e2)
        for k in range(size):
            work[1, k] += d0 * fixed[i0, k] + d1 * fixed[i1, k] + d2 * fixed[i2, k] + d3 * fixed[i3, k]


@kernel
def solve(rows: Rows, targets: Floats, fixed: Floats, found: Floats, steps: int) -> None:
    """Improve each row p of `found` towards (I + Σ c_i q_i q_iᵀ) p = Σ t_i q_i by conjugate gradients.

    c is `rows.values`, t is `targets`, and q_i is a row of the whitened `fixed`.
    """
    size = fixed.shape[1]
    work = np.empty((3, size), np.float32)  # the direction, minus its image, and the residual
    for row in range(len(found)):
        for k in range(size):
            work[0, k] = found[row, k]
        norm = enough = np.float32(0)
        for step in range(steps + 1):
            _pull(rows, row, fixed, targets, np.float32(step == 0), work)
            if step == 0:
                for k in range(size):
                    work[2, k] = work[1, k]
            else:
                length = -norm / dot(work, 0, work, 1)
                add_row(found, row, length, work, 0)
                add_row(work, 2, length, work, 1)
            before, norm = norm, dot(work, 2, work, 2)
            if step == 0:
                enough = np.float32(1e-5) * norm + np.float32(1e-20)
            if norm < enough:
                break
            keep = norm / before if step else np.float32(0)
            for k in range(size):
                work[0, k] = work[2, k] + keep * work[0, k]


def solve_afresh(rows: Rows, targets: Floats, fixed: Floats) -> Floats:
    found = np.zeros((rows.count, fixed.shape[1]), np.float32)
    solve(rows, targets, fixed, found, 12)
    return found
