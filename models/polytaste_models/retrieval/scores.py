"""From a recommender's raw scores to a score for every item of the live catalogue."""

import numpy as np

from polytaste_models.arrays.dense import add_outer, row_peaks
from polytaste_models.arrays.jit import kernel
from polytaste_models.arrays.rows import Floats, Indices, Rows, product
from polytaste_models.arrays.spans import Spans
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.recommenders.base import Scorer
from polytaste_models.retrieval.subprofiles import tastes_of

_PROXY_TRUST = 0.6
"""A cold item gets this share of its proxies' score: a likeness is weaker evidence than likes."""
_TIE_BREAK = np.float32(1e-6)
"""Popularity is added at this share of the best score: enough to order ties in 32 bits, and no more."""
_UNSCORED = -1e30
"""A cold item that nothing speaks for comes after every other, but can still fill a list."""


def proxy_trust(scorer: Scorer) -> float:
    """A scorer that itself goes by likeness is not distrusted for it."""
    return 1.0 if scorer.knows_cold_items else _PROXY_TRUST


def score_items(
    scorer: Scorer, likes: Rows, catalogue: Catalogue, popularity: Floats | None = None
) -> tuple[Floats, Indices]:
    """[users, items], and each user's count of likes.

    Where the likes give no item a positive score, the count is 0 and the scores are `popularity`, by default
    the trained one.
    """
    trained = catalogue.trained.popularity
    usual = trained if popularity is None else popularity
    if not len(likes.indices):
        return _widened(usual[None].repeat(likes.count, axis=0), len(catalogue)), np.zeros(
            likes.count, np.int32
        )
    scores = _widened(scorer.score(catalogue.in_trained_items(likes)), len(catalogue))
    best, cold, proxies = row_peaks(scores), catalogue.cold.values, catalogue.proxies.spans
    interest = _interest_in_cold_items(likes, catalogue)
    if interest is not None:
        best = np.where(best > 0, best, interest.max(axis=1))
    add_outer(scores, best * _TIE_BREAK, trained)
    if len(cold):
        _borrow(
            scores,
            cold,
            proxies,
            len(trained) if scorer.knows_cold_items else 0,
            proxy_trust(scorer),
            _UNSCORED,
        )
    if interest is not None:
        guesses = _PROXY_TRUST * best[:, None] * interest * (proxies.lengths(cold) == 0)
        scores[:, cold] = np.where(guesses > 0, np.maximum(scores[:, cold], guesses), scores[:, cold])
    counts = (likes.lengths * (best > 0)).astype(np.int32)
    if np.count_nonzero(counts) < len(counts):
        scores[counts == 0] = _widened(usual[None], len(catalogue))
    return scores, counts


def _widened(scores: Floats, width: int) -> Floats:
    """With zeros for the items that came later."""
    if scores.shape[1] == width:
        return scores
    wide = np.zeros((len(scores), width), np.float32)
    wide[:, : scores.shape[1]] = scores
    return wide


@kernel
def _borrow(
    scores: Floats, items: Indices, proxies: Spans, scored: int, trust: float, failing: float
) -> None:
    """Each item from `scored` on takes `trust` times its proxies' scores. One with none gets `failing`."""
    for user in range(len(scores)):
        row = scores[user]
        for item in items:
            score = np.float32(0)
            for entry in range(proxies.bounds[item, 0], proxies.bounds[item, 1]):
                score += proxies.values[entry] * max(row[proxies.indices[entry]], np.float32(0))
            score = row[item] if item < scored else score * np.float32(trust)
            row[item] = score if score > 0 else failing


def _interest_in_cold_items(likes: Rows, catalogue: Catalogue) -> Floats | None:
    """[users, cold items]: Σ_c p(c|u) w(c, i), which scores the items that have no proxies.

    It is None until someone likes such an item, which is usually one of a wholly new category.
    """
    liked, categories = likes.indices, catalogue.categories
    if not catalogue.any_cold(liked):
        return None
    unmatched = (catalogue.proxies.spans.lengths(liked) == 0) & (categories.of_items.lengths(liked) > 0)
    if not catalogue.any_cold(liked[unmatched]):
        return None
    tastes = tastes_of(likes, categories.of_items, categories.of_items.width)
    wanted = np.unique(tastes.indices)
    return product(tastes.columns(wanted), categories.members.take(wanted))[:, catalogue.cold.values]
