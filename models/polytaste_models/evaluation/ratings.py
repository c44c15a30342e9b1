"""How well a recommender predicts the ratings themselves, for those that can."""

import numpy as np

from polytaste_models.arrays.rows import Doubles, Floats, Indices, Rows
from polytaste_models.config import ModelConfig
from polytaste_models.data.feedback import TOP
from polytaste_models.data.meaning import Preferences
from polytaste_models.evaluation.splits import Split
from polytaste_models.recommenders.base import Context


def rating_errors(config: ModelConfig, split: Split, users: Indices) -> Doubles:
    """Predicted less true test ratings of these users, on the data's own scale; empty if there are none."""
    errors: list[Floats] = [np.empty(0, np.float32)]
    if config.recommender != "auto":
        known, tested = _ratings(split.train.preferences(config.feedback)), _ratings(split.test)
        predict = config.method.predictor(known, Context(seed=config.seed)) if len(known.indices) else None
        if predict:
            for user in users[tested.lengths[users] > 0].tolist():
                items, ratings = tested.row(user)
                errors.append(predict(known.block(user, user + 1), items).clip(0, TOP) - ratings)
    low, high = split.train.rating_scale or (0, TOP)
    return np.concatenate(errors, dtype=np.float64) * (high - min(low, 0)) / TOP


def _ratings(preferences: Preferences) -> Rows:
    return preferences.strength.with_values(preferences.rating).where(~np.isnan(preferences.rating))
