"""What counts as relevant and by how much, and which users are worth judging.

None of this depends on a model's settings, so every model is held to the same answers.
"""

from collections.abc import Iterable

import numpy as np

from polytaste_models.arrays.rows import Indices, Rows
from polytaste_models.data.dataset import Dataset
from polytaste_models.data.items import Item
from polytaste_models.data.meaning import Preferences
from polytaste_models.evaluation.splits import Split


def grades(preferences: Preferences, min_rating: float | None = None) -> Rows:
    """r(u, i) of the relevant pairs: any rating, on a scale topped at 5, and 1 for an implicit like.

    Dislike events and purchases that were all returned are not relevant, nor ratings under `min_rating`.
    """
    rating = preferences.rating
    implicit = np.isnan(rating)
    relevant = np.where(implicit, preferences.strength.values > 0, rating >= (min_rating or 0) - 1e-4)
    return preferences.strength.with_values(np.where(implicit, 1, rating)).where(relevant)


def category_rows(items: Iterable[Item]) -> Rows:
    """w(c, i) for the categories exactly as the items carry them."""
    return Rows.from_maps(
        ({name: w for name, w in item.categories.items() if name and w > 0} for item in items), {}
    )


def taste_shares(history: Rows, categories: Rows) -> Rows:
    """p(c|u) ∝ Σ_i r(u, i) w(c, i): equation 4 of Vargas and Castells (2013)."""
    product = history._replace(width=categories.count).to_scipy() @ categories.to_scipy()
    mass = Rows.of(product.indptr, product.indices, product.data, categories.width)
    mass = mass.where(mass.values > 0)
    return mass.with_values(mass.values / mass.row_sums().repeat(mass.lengths))


def judged_users(
    split: Split, limit: int | None = None, seed: int = 0, min_rating: float | None = None
) -> Indices:
    """The users with training events and a relevant test item, or a seeded sample of `limit` of them."""
    trained = np.diff(split.train.log.indptr) > 0
    users = np.flatnonzero(trained & (grades(split.test, min_rating).lengths > 0))
    if limit is not None and len(users) > limit:
        users = np.sort(np.random.default_rng(seed).choice(users, limit, replace=False))
    return users.astype(np.int32)


def most_diverse_users(train: Dataset, users: Indices, categories: Rows, count: int = 500) -> Indices:
    """Those of `users` with the highest entropy of p(c|u) in training, in ascending order."""
    shares = taste_shares(grades(train.preferences()).take(users), categories)
    entropy = shares.row_sums(-shares.values * np.log(shares.values.astype(float)))
    return np.sort(users[(-entropy).argsort(kind="stable")[:count]])
