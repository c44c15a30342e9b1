"""Weights for a blend of the families' best models, by coordinate search on held-out events."""

import numpy as np

from polytaste_models.recommenders.base import Scorer
from polytaste_models.recommenders.blend import Blend, BlendScorer, add_unit_rows
from polytaste_models.rows import Doubles, Floats, Indices
from polytaste_models.selection import top_k
from polytaste_models.tuning.search import Trial
from polytaste_models.tuning.validation import CUT_OFF, Validation, beats, padded

_SHORTLIST = 200
_WEIGHTS = (0.0, 0.1, 0.25, 0.5, 1.0, 2.0)
_LEAST_GAIN = 1.003
"""Each member costs every live request some time, so it has to earn its place."""


def blend(trials: list[Trial], validation: Validation) -> tuple[Blend, BlendScorer]:
    """The best trial leads with weight 1. Weights are judged on a shortlist from an even blend."""
    even = BlendScorer([trial.scorer for trial in trials], [1.0] + [0.5] * (len(trials) - 1))
    shortlist = validation.lists(even, _SHORTLIST)
    scores = np.stack([_unit_scores(trial.scorer, shortlist, validation) for trial in trials], axis=-1)

    def quality(weights: Floats) -> Doubles:
        best = padded(
            top_k(np.where(shortlist >= 0, scores @ weights, np.float32(-np.inf)), CUT_OFF), CUT_OFF
        )
        return validation.quality(np.where(best >= 0, np.take_along_axis(shortlist, best, axis=1), -1))

    weights = np.eye(len(trials), dtype=np.float32)[0]
    held = quality(weights)
    for _ in range(2 * len(trials)):
        steps = [
            np.where(np.arange(len(trials)) == member, np.float32(weight), weights)
            for member in range(1, len(trials))
            for weight in _WEIGHTS
            if weight != weights[member]
        ]
        judged = [(quality(step), step) for step in steps]
        better = [
            (found, step)
            for found, step in judged
            if beats(found, held, 0.5)
            and (
                np.count_nonzero(step) <= np.count_nonzero(weights)
                or found.mean() > _LEAST_GAIN * held.mean()
            )
        ]
        if not better:
            break
        held, weights = max(better, key=lambda pair: pair[0].mean())
    kept = [
        (trial, round(weight, 2)) for trial, weight in zip(trials, weights.tolist(), strict=True) if weight
    ]
    members = [trial.member.model_copy(update={"weight": weight}) for trial, weight in kept]
    return Blend(members=members), BlendScorer(
        [trial.scorer for trial, _ in kept], [weight for _, weight in kept]
    )


def _unit_scores(scorer: Scorer, shortlist: Indices, validation: Validation) -> Floats:
    found, start = [], 0
    for scores in validation.scores(scorer):
        unit = np.zeros_like(scores)
        add_unit_rows(unit, 1.0, scores)
        found.append(np.take_along_axis(unit, shortlist[start : start + len(unit)], axis=1))
        start += len(unit)
    return np.concatenate(found)
