"""From a recommender's raw scores to a score for every item of the live catalogue."""

import numpy as np

from polytaste_models.arrays.dense import add_scaled, row_peaks
from polytaste_models.arrays.jit import Plain, inner, kernel
from polytaste_models.arrays.rows import Floats, Indices, Offsets, Rows, product
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.recommenders.base import Scorer
from polytaste_models.retrieval.assortment import loans_of
from polytaste_models.retrieval.subprofiles import tastes_of

PROXY_TRUST = 0.6
"""A cold item gets this share of its proxies' score: a likeness is weaker evidence than likes."""
_TIE_BREAK = np.float32(1e-6)
"""Popularity is added at this share of the best score: enough to order ties in 32 bits, and no more."""
_UNSCORED = -1e30
"""A cold item that nothing speaks for comes after every other, but can still fill a list."""
_NO_INTEREST = np.empty((0, 0), np.float32)


def proxy_trust(scorer: Scorer) -> float:
    """A scorer that itself goes by likeness is not distrusted for it."""
    return 1.0 if scorer.knows_cold_items else PROXY_TRUST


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
    known, interest = as_trained(likes, catalogue)
    scores, loans = _widened(scorer.score(known), len(catalogue)), loans_of(catalogue).plain()
    scored = len(trained) if scorer.knows_cold_items else 0
    return scores, _completed(
        scores, likes.indptr, interest, trained, usual, loans, scored, proxy_trust(scorer)
    )


def as_trained(likes: Rows, catalogue: Catalogue) -> tuple[Rows, Floats]:
    """The likes in trained items, and their interest in cold items, which is usually empty."""
    known = catalogue.in_trained_items(likes)
    return known, _NO_INTEREST if known.indices is likes.indices else _interest_in_cold_items(
        likes, catalogue
    )


def _widened(scores: Floats, width: int) -> Floats:
    """With zeros for the items that came later."""
    if scores.shape[1] == width:
        return scores
    wide = np.zeros((len(scores), width), np.float32)
    wide[:, : scores.shape[1]] = scores
    return wide


@kernel
def _completed(
    scores: Floats,
    likes: Offsets,
    interest: Floats,
    popularity: Floats,
    usual: Floats,
    loans: Plain,
    scored: int,
    trust: float,
) -> Indices:
    return complete(scores, row_peaks(scores), likes, interest, popularity, usual, loans, scored, trust)


@inner
def complete(
    scores: Floats,
    best: Floats,
    likes: Offsets,
    interest: Floats,
    popularity: Floats,
    usual: Floats,
    loans: Plain,
    scored: int,
    trust: float,
) -> Indices:
    """Break ties, and give each cold item from `scored` on `trust` times its proxies' scores.

    A row whose `best` score is 0 becomes `usual`. It gives each row's count of likes, or 0 for such a row.
    """
    (cold, lent, _, _), counts = loans, np.zeros(len(scores), np.int32)
    for user in range(len(scores)):
        row, peak = scores[user], best[user]
        if len(interest) and peak <= 0:
            for guess in interest[user]:
                peak = max(peak, guess)
        if peak <= 0:
            for column in range(len(row)):
                row[column] = usual[column] if column < len(usual) else 0
            continue
        counts[user], nudge = likes[user + 1] - likes[user], peak * _TIE_BREAK
        borrowed = _borrowed(row, nudge, popularity, loans)
        add_scaled(row, nudge, popularity)
        for place in range(len(cold)):
            at = np.uint32(cold[place])
            score = row[at] if at < scored else borrowed[place] * np.float32(trust)
            row[at] = score if score > 0 else np.float32(_UNSCORED)
        for place in range(len(cold) if len(interest) else 0):
            if lent[place] == 0 and interest[user, place] > 0:
                row[cold[place]] = max(row[cold[place]], PROXY_TRUST * peak * interest[user, place])
    return counts


@inner
def _borrowed(scores: Floats, nudge: np.float32, popularity: Floats, loans: Plain) -> Floats:
    """For each cold item, Σ weight x max(score + nudge x popularity, 0) over its proxies."""
    (_, lent, lenders, (indptr, places, weights, _)), negative = loans, False
    for lender in lenders:
        negative |= scores[np.uint32(lender)] < 0
    # Where nothing is cut off at 0 the nudges add up apart, and a proxy without a score can be skipped.
    together = nudge if negative else np.float32(0)
    sums = np.zeros(len(lent), np.float32)
    add_scaled(sums, nudge - together, lent)
    for row in range(len(lenders)):
        lender = np.uint32(lenders[row])
        score = scores[lender] + together * popularity[lender]
        if score > 0:
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                sums[np.uint32(places[entry])] += weights[entry] * score
    return sums


def _interest_in_cold_items(likes: Rows, catalogue: Catalogue) -> Floats:
    """[users, cold items]: Σ_c p(c|u) w(c, i), which scores the items that have no proxies.

    It is empty until someone likes such an item, which is usually one of a wholly new category.
    """
    liked, categories = likes.indices, catalogue.categories
    unmatched = (catalogue.proxies.spans.lengths(liked) == 0) & (categories.of_items.lengths(liked) > 0)
    if not catalogue.any_cold(liked[unmatched]):
        return _NO_INTEREST
    tastes = tastes_of(likes, categories.of_items, categories.of_items.width)
    wanted = np.unique(tastes.indices)
    return product(tastes.columns(wanted), categories.members.take(wanted)).take(
        catalogue.cold.values, axis=1
    )
