"""From a recommender's raw scores to a score for every item of the live catalogue."""

import numpy as np

from polytaste_models.arrays.dense import add_outer, row_peaks
from polytaste_models.arrays.jit import inner, kernel
from polytaste_models.arrays.rows import Floats, Indices, Offsets, Rows, product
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
_NO_FLOORS = np.empty(0, np.float32)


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
    known = catalogue.in_trained_items(likes)
    scores = _widened(scorer.score(known), len(catalogue))
    cold, proxies = catalogue.cold.values, catalogue.proxies.spans
    interest = None if known.indices is likes.indices else _interest_in_cold_items(likes, catalogue)
    floors = _NO_FLOORS if interest is None else interest.max(axis=1)
    scored = len(trained) if scorer.knows_cold_items else 0
    best, counts = _complete(
        scores, likes.indptr, floors, trained, cold, proxies, scored, proxy_trust(scorer)
    )
    if interest is not None:
        guesses = _PROXY_TRUST * best[:, None] * interest * (proxies.lengths(cold) == 0)
        scores[:, cold] = np.where(guesses > 0, np.maximum(scores[:, cold], guesses), scores[:, cold])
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
def _complete(
    scores: Floats,
    likes: Offsets,
    floors: Floats,
    popularity: Floats,
    cold: Indices,
    proxies: Spans,
    scored: int,
    trust: float,
) -> tuple[Floats, Indices]:
    """Break ties and score the cold items. Gives each row's best score, or else its floor, and its likes."""
    best = row_peaks(scores)
    counts, nudges = np.empty(len(best), np.int32), np.empty(len(best), np.float32)
    for user in range(len(scores)):
        if len(floors) and best[user] <= 0:
            best[user] = floors[user]
        counts[user] = likes[user + 1] - likes[user] if best[user] > 0 else 0
        nudges[user] = best[user] * _TIE_BREAK
    add_outer(scores, nudges, popularity)
    _borrow(scores, cold, proxies, scored, trust)
    return best, counts


@inner
def _borrow(scores: Floats, items: Indices, proxies: Spans, scored: int, trust: float) -> None:
    """Each item from `scored` on takes `trust` times its proxies' scores."""
    for user in range(len(scores)):
        row = scores[user]
        for item in items:
            score = np.float32(0)
            for entry in range(proxies.bounds[item, 0], proxies.bounds[item, 1]):
                score += proxies.values[entry] * max(row[proxies.indices[entry]], np.float32(0))
            score = row[item] if item < scored else score * np.float32(trust)
            row[item] = score if score > 0 else _UNSCORED


def _interest_in_cold_items(likes: Rows, catalogue: Catalogue) -> Floats | None:
    """[users, cold items]: Σ_c p(c|u) w(c, i), which scores the items that have no proxies.

    It is None until someone likes such an item, which is usually one of a wholly new category.
    """
    liked, categories = likes.indices, catalogue.categories
    unmatched = (catalogue.proxies.spans.lengths(liked) == 0) & (categories.of_items.lengths(liked) > 0)
    if not catalogue.any_cold(liked[unmatched]):
        return None
    tastes = tastes_of(likes, categories.of_items, categories.of_items.width)
    wanted = np.unique(tastes.indices)
    return product(tastes.columns(wanted), categories.members.take(wanted))[:, catalogue.cold.values]
