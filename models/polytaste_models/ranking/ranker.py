"""A logistic regression from a candidate's features to the chance that the user takes it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytaste_models.arrays.jit import Plain, kernel
from polytaste_models.arrays.rows import Doubles
from polytaste_models.ranking.features import FROM_SUBPROFILES, Features, features_of
from polytaste_models.retrieval.candidates import Candidates, named

PLAIN, FULL = range(2)
"""The rows of chances: from the base score alone, and with what the sub-profiles say."""


@dataclass(frozen=True, eq=False)
class Ranker:
    weights: Features[float]

    def chances(self, candidates: Candidates) -> Doubles:
        """[PLAIN and FULL, candidates]. There must be at least one, with its categories and evidence."""
        return chances_by(candidates.plain(), self.table)

    @cached_property
    def table(self) -> Doubles:
        """The weights of PLAIN and FULL."""
        return np.array([self.weights._replace(**dict.fromkeys(FROM_SUBPROFILES, 0.0)), self.weights])


USUAL_RANKER = Ranker(
    Features(
        bias=-3.5,
        log_likes=0.6,
        log_top_score=0.0,
        log_relative_score=1.5,
        subprofile_score=0.1,
        subprofile_lift=0.1,
        neglect=0.1,
    )
)
"""For data too small to fit one, and the prior of every fit.

The best candidate of a user with 20 likes gets one chance in six, and one with half its score about a third
of those odds. The top score counts for nothing, since its scale is each recommender's own. The sub-profiles
count for a little, in the direction that they are allowed.
"""


@kernel
def chances_by(plain: Plain, weights: Doubles) -> Doubles:
    candidates = named(plain)
    features = features_of(candidates)
    chances = np.zeros((len(weights), len(candidates.scores)), np.float64)
    for row in range(len(weights)):
        odds = chances[row]
        for feature, column in enumerate(features):
            weight = weights[row, feature]
            for i in range(len(odds)):
                odds[i] += weight * column[i]
        for i in range(len(odds)):
            odds[i] = 1 / (1 + np.exp(np.float32(-odds[i])))
    return chances
