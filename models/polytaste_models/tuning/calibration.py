"""Fitting the chance that a user takes a candidate, for the `polytaste` re-ranker."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from polytaste_models.evaluation.metrics import Judge
from polytaste_models.rerankers.flagship import FEATURES, FROM_BASE, USUAL_CALIBRATION, describe
from polytaste_models.rerankers.inputs import Candidates, Space
from polytaste_models.rows import Doubles

_PRIOR = 10.0
"""The pull towards the usual weights, which decides where held-out events are few."""
# A better base score always raises a chance, and a sub-profile's word never counts against an item.
_BOUNDS = [(None, None)] * (FROM_BASE - 1) + [(0.5, None)] + [(0, None)] * (len(FEATURES) - FROM_BASE)


def calibrate(candidates: Sequence[Candidates], space: Space, judge: Judge) -> Doubles:
    """Logistic regression over the candidates of the judged users."""
    usable = [(user, found) for user, found in enumerate(candidates) if found.base and found.likes]
    if not usable:
        return USUAL_CALIBRATION
    tables = [describe(found, space)[0] for _, found in usable]
    table = np.concatenate(tables, axis=1)
    taken = np.concatenate([np.isin(found.items, judge.relevant.row(user)[0]) for user, found in usable])
    # Misses are nearly all of the table, and a tenth of them, weighed tenfold, says as much.
    kept = (
        taken | (np.arange(len(taken)) % 10 == 0) if len(taken) > 100_000 else np.ones(len(taken), np.bool_)
    )
    table, counts, taken = (
        table[:, kept],
        np.where(taken, 1, (~taken).sum() / max((kept & ~taken).sum(), 1))[kept],
        taken[kept],
    )

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        odds, pull = weights @ table, weights - USUAL_CALIBRATION
        value = counts @ (np.logaddexp(0, odds) - taken * odds) + _PRIOR / 2 * pull @ pull
        return value, table @ (counts * (expit(odds) - taken)) + _PRIOR * pull

    return np.asarray(minimize(loss, USUAL_CALIBRATION, jac=True, method="L-BFGS-B", bounds=_BOUNDS).x)
