"""Items that keep being shown to a user, and keep being ignored, make way."""

import numpy as np

from polytaste_models.arrays.rows import Rows
from polytaste_models.data.feedback import Feedback

_LEAST_FACTOR = 1e-6
"""A score stays positive however often its item was shown, so that tired items keep their order."""


def fatigue(ignored: Rows, feedback: Feedback) -> Rows:
    """From how often each item was shown to the factor on its score."""
    if not len(ignored.indices):
        return ignored
    tired = ignored.where(ignored.values > feedback.patience)
    excess = tired.values.astype(np.float64) - feedback.patience
    return tired.with_values((feedback.fatigue**excess).clip(min=_LEAST_FACTOR))
