"""Tilting an item's similar ones towards one user."""

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.recommenders.base import Scorer

_LEAST = 0.6
"""The factor of an item that the user has no leaning to. A far likelier match still comes first."""
_MOST_LIKES = 100
"""The strongest say enough, and each one costs a pass over its neighbours."""


def leaning_of(scorer: Scorer, catalogue: Catalogue, likes: Rows, items: Indices) -> Floats:
    """A factor for each item, which rises to 1 with its score for the one user with these likes."""
    if len(likes.indices) > _MOST_LIKES:
        strongest = np.sort(np.argpartition(-likes.values, _MOST_LIKES)[:_MOST_LIKES])
        likes = Rows.of([0, _MOST_LIKES], likes.indices[strongest], likes.values[strongest], likes.width)
    known, scores = catalogue.in_trained_items(likes), np.zeros(len(items), np.float32)
    trained = np.flatnonzero(items < known.width)
    if len(known.indices) and len(trained):
        wanted = Rows.of([0, len(trained)], items[trained], scores[trained], known.width)
        scores[trained] = scorer.score_at(known, wanted).clip(min=0)
    best = scores.max(initial=0)
    return _LEAST + (1 - _LEAST) * np.sqrt(scores / best) if best > 0 else np.ones_like(scores)
