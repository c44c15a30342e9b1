"""Small data with a known structure, and the lists that `related` gives for it."""

from dataclasses import replace
from math import nan

import numpy as np

from polytaste_models import Dataset, Item, Profile
from polytaste_models.related.lists import fit_related
from tests.models.planted import quick

GROUPS, SIZE = 10, 20
COLOURS = ["red", "blue", "green", "pink", "black", "white", "grey", "gold", "teal", "plum"]


class World:
    def __init__(self, dataset, seed=0):
        self.pipeline = quick(dataset, "popular", precompute_mb=0)
        self.related = fit_related(dataset, self.pipeline.model.meaning, self.pipeline.catalogue, seed)

    def with_items(self, *items):
        written = object.__new__(World)
        written.pipeline, written.related = self.pipeline.with_items(items), self.related
        return written

    def similar(self, item_id, n=10):
        catalogue = self.pipeline.catalogue
        return self._best(self.related.similar_to(catalogue, catalogue.ids.position(item_id)), [item_id], n)

    def together(self, item_ids, user=None, n=10):
        pipeline = self.pipeline
        history = user and pipeline.supply.history(Profile(pipeline.histories.user_ids.position(user)))
        basket = pipeline.catalogue.ids.positions(item_ids).tolist()
        return self._best(self.related.bought_with(pipeline.catalogue, basket, history), item_ids, n)

    def _best(self, scores, asked, n):
        if scores is None:
            return None
        ids = self.pipeline.catalogue.ids
        assert scores.dtype == np.float32 and scores.shape == (len(ids),)
        assert np.isfinite(scores).all() and scores.min() > 0
        return [each for each in ids.take(np.argsort(-scores, kind="stable")) if each not in asked][:n]


def group(item_id):
    return int(item_id) // SIZE


def audiences(describe=lambda n: {}, timed=False, more=(), seed=0):
    """Each user likes six items of one group, and the best seller. `describe` gives an item's fields."""
    random, rows = np.random.default_rng(seed), []
    for user in range(600):
        liked = [*(user % GROUPS * SIZE + random.choice(SIZE, 6, replace=False)), "hit"]
        rows += [(user, item, random.uniform(1e9, 1.1e9) if timed else nan) for item in liked]
    users, items, times = zip(*rows, strict=True)
    described = [Item(str(n), **describe(n)) for n in range(GROUPS * SIZE)]
    return Dataset.from_columns(users, items, timestamp=times, items=[*described, Item("hit"), *more])


def shop(by_order=True, seed=0):
    """Lunch bags go with each other and a flask, and the cake stand with a teapot. All else is noise.

    Customer `u7` often takes `thing7`, and so on. With `by_order`, an order's lines differ in time.
    """
    random, rows = np.random.default_rng(seed), []
    bags, things = [f"bag{n}" for n in range(10)], [f"thing{n}" for n in range(60)]
    for order in range(1500):
        user, lines = f"u{random.integers(40)}", random.choice(things, 2, replace=False).tolist()
        if random.random() < 0.5:
            lines.append(f"thing{user[1:]}")
        if order % 3 == 0:
            lines += [*random.choice(bags, 5, replace=False), *["flask"] * (order % 4 == 0)]
        elif order % 20 == 1:
            lines += ["stand", *["teapot"] * (order % 40 == 1)]
        rows += [(user, item, 1e9 + 3600 * order + by_order * n, order) for n, item in enumerate(lines)]
    users, items, times, orders = zip(*rows, strict=True)
    titles = {bag: f"lunch bag {colour} {colour}ish" for bag, colour in zip(bags, COLOURS, strict=True)}
    titles |= {"flask": "steel flask", "stand": "tiered cake stand", "teapot": "china teapot"}
    described = [Item(name, titles.get(name, name)) for name in (*titles, *things)]
    types = ["purchase"] * len(rows)
    return Dataset.from_columns(users, items, None, types, times, described, orders if by_order else None)


def without_times(dataset):
    return replace(dataset, log=dataset.log._replace(time=np.full(len(dataset.log.time), nan)))
