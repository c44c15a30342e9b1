"""Weights for a blend of the families' best models, by coordinate search on held-out events."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from polytaste_models.arrays.rows import Doubles, Floats, Indices
from polytaste_models.arrays.top_k import top_k
from polytaste_models.findings import Recipe
from polytaste_models.recommenders.base import Scorer
from polytaste_models.recommenders.blend import BlendScorer, add_unit_rows, momentum_factors
from polytaste_models.training.search import Trial
from polytaste_models.training.validation import CUT_OFF, Validation, beats, padded

_SHORTLIST = 200
_WEIGHTS = (0.0, 0.1, 0.25, 0.5, 1.0, 2.0)
_LEAST_GAIN = 1.001
"""Each member costs every live request some time, so it has to earn its place."""


@dataclass(frozen=True)
class _Shortlist:
    validation: Validation
    items: Indices
    scores: Floats
    """[users, items, trials]"""

    def quality(self, weights: Floats) -> Doubles:
        scores = self.scores @ weights
        best = padded(top_k(np.where(self.items >= 0, scores, np.float32(-np.inf)), CUT_OFF), CUT_OFF)
        return self.validation.quality(np.where(best >= 0, np.take_along_axis(self.items, best, axis=1), -1))


def blend(trials: list[Trial], validation: Validation, trend: float) -> tuple[Recipe, BlendScorer]:
    """The best trial leads with weight 1. Weights are judged on a shortlist from an even blend."""
    even = BlendScorer([trial.scorer for trial in trials], [1.0] + [0.5] * (len(trials) - 1))
    items = validation.lists(even, _SHORTLIST)
    scores = np.stack([_unit_scores(trial.scorer, items, validation) for trial in trials], axis=-1)
    shortlist = _Shortlist(validation, items, scores)
    weights = _weights(shortlist)
    kept = np.flatnonzero(weights).tolist()
    members = [trials[n].member.model_copy(update={"weight": round(weights.item(n), 2)}) for n in kept]
    factors = momentum_factors(validation.prepared.momentum, trend)
    scorer = BlendScorer([trials[n].scorer for n in kept], [member.weight for member in members], factors)
    return Recipe(members=members, trend=trend), scorer


def _weights(shortlist: _Shortlist) -> Floats:
    count = shortlist.scores.shape[-1]
    weights: Floats = np.eye(count, dtype=np.float32)[0]
    held = shortlist.quality(weights)
    for _ in range(2 * count):
        better = []
        for member, weight in product(range(1, count), _WEIGHTS):
            step = weights.copy()
            step[member] = weight
            found = shortlist.quality(step)
            if beats(found, held, 0.5) and (weights[member] or found.mean() > _LEAST_GAIN * held.mean()):
                better.append((found, step))
        if not better:
            break
        held, weights = max(better, key=lambda pair: pair[0].mean())
    return weights


def _unit_scores(scorer: Scorer, items: Indices, validation: Validation) -> Floats:
    found, start = [], 0
    for scores in validation.scores(scorer):
        unit = np.zeros_like(scores)
        add_unit_rows(unit, 1.0, scores)
        found.append(np.take_along_axis(unit, items[start : start + len(unit)], axis=1))
        start += len(unit)
    return np.concatenate(found)
