"""Fitting the ranker: the chance that a user takes a candidate."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from polytaste_models.arrays.rows import Doubles
from polytaste_models.ranking.features import FROM_SUBPROFILES, Features, features_of
from polytaste_models.ranking.ranker import USUAL_RANKER, Ranker
from polytaste_models.training.tradeoff import Sample

_PRIOR = 10.0
"""The pull towards the usual weights, which decides where held-out events are few."""
_LEAST_WEIGHTS = {"log_relative_score": 0.5} | dict.fromkeys(FROM_SUBPROFILES, 0.0)
"""A better base score always raises a chance, and a sub-profile's word never counts against an item."""
_LARGE_TABLE, _MISS_STRIDE = 100_000, 10
"""Misses are nearly all of a large table, and a tenth of them, weighed tenfold, says as much."""


def fit_ranker(samples: Sequence[Sample]) -> Ranker:
    """Logistic regression over the candidates of the judged users."""
    tables, outcomes = [], []
    for sample in samples:
        for user, found in enumerate(sample.candidates):
            if found.base and found.likes:
                tables.append(np.array(features_of(found)))
                outcomes.append(np.isin(found.items, sample.judge.relevant.row(user)[0]))
    if not tables:
        return USUAL_RANKER
    taken = np.concatenate(outcomes)
    stride = _MISS_STRIDE if len(taken) > _LARGE_TABLE else 1
    kept = taken | (np.arange(len(taken)) % stride == 0)
    table, taken = np.concatenate(tables, axis=1)[:, kept], taken[kept]
    counts, usual = np.where(taken, 1.0, stride), np.array(USUAL_RANKER.weights)

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        odds, pull = weights @ table, weights - usual
        value = counts @ (np.logaddexp(0, odds) - taken * odds) + _PRIOR / 2 * pull @ pull
        return value, table @ (counts * (expit(odds) - taken)) + _PRIOR * pull

    bounds = [(_LEAST_WEIGHTS.get(name), None) for name in Features._fields]
    return Ranker(Features(*minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds).x.tolist()))
