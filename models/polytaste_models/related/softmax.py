"""Softmax regression over groups of candidates (a conditional logit), by Newton's method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from polytaste_models.arrays.rows import Doubles, Floats, offsets

_MOST_STEPS, _MOST_HALVINGS = 20, 12
"""A fit usually takes under ten steps, and a step under three halvings."""
_SETTLED = 1e-4
"""The gain in log-likelihood, for each observation, that is not worth another step."""


class Group(NamedTuple):
    """Candidates among which some were taken."""

    features: Floats
    taken: Floats
    """How many times each was."""
    offsets: Floats
    """Added to the logits as they are."""


def fit_softmax(groups: Sequence[Group], usual: ArrayLike, ridge: float, lowest: ArrayLike) -> Floats:
    """The likeliest weights from `lowest` up, under a Gaussian prior around `usual` of precision `ridge`."""
    prior, floor = np.asarray(usual, np.float64), np.asarray(lowest, np.float64)
    groups = [group for group in groups if group.taken.any()]
    if not groups:
        return prior.astype(np.float32)
    features, taken, shifts = (
        np.concatenate(column, dtype=np.float64) for column in zip(*groups, strict=True)
    )
    sizes = np.array([len(group.taken) for group in groups])
    starts = offsets(sizes)[:-1]
    totals = np.add.reduceat(taken, starts)

    def evaluate(weights: Doubles) -> tuple[float, Doubles]:
        """The loss, and how often each candidate is expected to be taken."""
        logits = features @ weights + shifts
        logits -= np.maximum.reduceat(logits, starts).repeat(sizes)
        odds = np.exp(logits)
        sums = np.add.reduceat(odds, starts)
        loss = totals @ np.log(sums) - taken @ logits + ridge / 2 * ((weights - prior) ** 2).sum()
        return float(loss), odds * (totals / sums).repeat(sizes)

    weights = prior
    loss, expected = evaluate(weights)
    for _ in range(_MOST_STEPS):
        weighted = features * expected[:, None]
        means = np.add.reduceat(weighted, starts)
        gradient = (expected - taken) @ features + ridge * (weights - prior)
        hessian = weighted.T @ features - (means.T / totals) @ means + ridge * np.eye(len(prior))
        step = _bounded_step(hessian, gradient, floor - weights)
        for _ in range(_MOST_HALVINGS):
            new_loss, new_expected = evaluate(weights + step)
            if new_loss < loss:
                break
            step /= 2
        else:
            break
        weights, gain, loss, expected = weights + step, loss - new_loss, new_loss, new_expected
        if gain < _SETTLED * totals.sum():
            break
    return weights.astype(np.float32)


def _bounded_step(hessian: Doubles, gradient: Doubles, least: Doubles) -> Doubles:
    """The step from `least` up that minimises the quadratic model."""
    from scipy.optimize import lsq_linear

    root = np.linalg.cholesky(hessian)
    found = lsq_linear(root.T, -np.linalg.solve(root, gradient), (least, np.inf), method="bvls")
    return np.asarray(found.x, np.float64)
