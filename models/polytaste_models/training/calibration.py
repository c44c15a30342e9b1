"""Fitting the chance that a user takes a candidate, for the `polytaste` re-ranker."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from polytaste_models.arrays.rows import Doubles
from polytaste_models.rerankers.flagship import FEATURES, FROM_BASE, USUAL_CALIBRATION, describe
from polytaste_models.training.tradeoff import Sample

_PRIOR = 10.0
"""The pull towards the usual weights, which decides where held-out events are few."""
# A better base score always raises a chance, and a sub-profile's word never counts against an item.
_BOUNDS = [(None, None)] * (FROM_BASE - 1) + [(0.5, None)] + [(0, None)] * (len(FEATURES) - FROM_BASE)


def calibrate(samples: Sequence[Sample]) -> Doubles:
    """Logistic regression over the candidates of the judged users."""
    tables, outcomes = [], []
    for candidates, space, judge in samples:
        for user, found in enumerate(candidates):
            if found.base and found.likes:
                tables.append(describe(found, space)[0])
                outcomes.append(np.isin(found.items, judge.relevant.row(user)[0]))
    if not tables:
        return USUAL_CALIBRATION
    taken = np.concatenate(outcomes)
    # Misses are nearly all of a large table, and a tenth of them, weighed tenfold, says as much.
    stride = 10 if len(taken) > 100_000 else 1
    kept = taken | (np.arange(len(taken)) % stride == 0)
    table, taken = np.concatenate(tables, axis=1)[:, kept], taken[kept]
    counts = np.where(taken, 1.0, stride)

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        odds, pull = weights @ table, weights - USUAL_CALIBRATION
        value = counts @ (np.logaddexp(0, odds) - taken * odds) + _PRIOR / 2 * pull @ pull
        return value, table @ (counts * (expit(odds) - taken)) + _PRIOR * pull

    return np.asarray(minimize(loss, USUAL_CALIBRATION, jac=True, method="L-BFGS-B", bounds=_BOUNDS).x)
