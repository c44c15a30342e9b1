"""Why each item is in a list, read from the arrays and the model that put it there."""

from functools import cache

import numpy as np

from polytaste_models.arrays.rows import Floats, Indices, Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.catalogue.tastes import taste_names
from polytaste_models.catalogue.text import unit_rows
from polytaste_models.query import Explanation, Reason
from polytaste_models.recommenders.base import Scorer
from polytaste_models.retrieval.candidates import Candidates
from polytaste_models.retrieval.subprofiles import tastes_of

_BECAUSE = 3
"""As many as a line of a page can name."""
_MOST_LIKES = 2000
"""Each like is scored on its own, so only the strongest are tried."""
_MOST_TASTES = 20
"""The list's mix is shown beside the user's, which has this many by default."""


def explain(
    catalogue: Catalogue,
    scorer: Scorer,
    likes: Rows,
    candidates: Candidates,
    items: Indices,
    served: Indices | None,
    by_vector: bool,
) -> Explanation:
    """`served` is the taste that each item was picked for, or -1. An item that is no candidate ranks last."""
    categories = catalogue.categories.of_items
    name = taste_names(catalogue, likes)
    interest = dict(zip(candidates.tastes.tolist(), candidates.weights.tolist(), strict=True))
    strongest = np.argsort(-likes.values, kind="stable")[: _MOST_LIKES if candidates.likes else 0]
    liked = likes.indices[strongest]
    terms = _terms(catalogue, scorer, liked, likes.values[strongest], items)
    by_relevance = candidates.items[np.argsort(-candidates.scores, kind="stable")].tolist()
    ranks = {item: rank for rank, item in enumerate(by_relevance, 1)}
    by_category = categories.take(liked).to_scipy().T.tocsr()
    belongs = cache(lambda category: by_category[[category]].toarray()[0])
    reasons = []
    picked_for = [-1] * len(items) if served is None else served.tolist()
    for item, cause, term in zip(items.tolist(), picked_for, terms.T, strict=True):
        taste = cause if cause in interest else None
        if taste is None:
            # Not picked for a taste: name the one whose likes add most to its score.
            own = [c for c in categories.row(item)[0].tolist() if c in interest]
            backing = [term.clip(min=0) @ belongs(category) for category in own]
            taste = max(zip(backing, map(interest.get, own), own, strict=True))[2] if own else None
        within = term * (belongs(taste) > 0) if taste is not None else term
        within = within if within.max(initial=0) > 0 else term
        because = [int(liked[n]) for n in np.argsort(-within, kind="stable")[:_BECAUSE] if within[n] > 0]
        reasons.append(
            Reason(None if taste is None else name(taste), because, ranks.get(item, len(ranks) + 1))
        )
    listed = categories.take(items)
    mix = tastes_of(
        Rows.of([0, len(items)], items, np.ones(len(items)), likes.width), categories, _MOST_TASTES
    )
    return Explanation(
        reasons,
        _ild(listed, unit_rows(catalogue.vectors.take(items)) if by_vector else None),
        len(interest.keys() & set(listed.indices.tolist())) / max(len(interest), 1),
        {name(taste): share for taste, share in zip(mix.indices.tolist(), mix.values.tolist(), strict=True)},
        {name(taste): share for taste, share in interest.items()},
    )


def _terms(catalogue: Catalogue, scorer: Scorer, liked: Indices, strengths: Floats, items: Indices) -> Floats:
    """[liked, items]: each item's score given one like alone. In `ease` and `item-knn` they add up."""
    alone = catalogue.in_trained_items(Rows.of(np.arange(len(liked) + 1), liked, strengths, len(catalogue)))
    targets = catalogue.in_trained_items(
        Rows.of(np.arange(len(items) + 1), items, np.ones(len(items)), len(catalogue))
    )
    columns = np.unique(targets.indices)
    if not len(liked) or not len(columns):
        return np.zeros((len(liked), len(items)), np.float32)
    indices = np.tile(columns, len(liked))
    wanted = Rows.of(np.arange(len(liked) + 1) * len(columns), indices, indices, targets.width)
    scores = scorer.score_at(alone, wanted).reshape(len(liked), len(columns))
    return np.asarray(scores @ targets.columns(columns).to_scipy().T)


def _ild(listed: Rows, vectors: Floats | None) -> float:
    if listed.count < 2:
        return 0.0
    if vectors is None:
        sets = listed.with_values(np.ones(len(listed.values))).to_scipy()
        shared = (sets @ sets.T).toarray()
        union = listed.lengths[:, None] + listed.lengths - shared
        distances = (union - shared) / union.clip(min=1)
    else:
        distances = 1 - vectors @ vectors.T
    return float(distances[np.triu_indices(listed.count, 1)].mean())
