"""Small data with a known structure: four groups of users, each liking its own 25 items."""

import numpy as np

from polytaste_models import Dataset, Item, ModelConfig, Query, train

GROUPS, SIZE = 4, 25


def group(item_id):
    return int(item_id) // SIZE


def planted(users=200, events=12, categories=True, seed=0):
    """User u belongs to group u % 4. Every tenth user has the next group as a second, smaller taste."""
    random, rows = np.random.default_rng(seed), []
    for user in range(users):
        items = (user % GROUPS) * SIZE + random.choice(SIZE, events, replace=False)
        if user % 10 == 9:
            items[:3] = (items[:3] + SIZE) % (GROUPS * SIZE)
        rows += [(user, item, random.integers(3, 6)) for item in items]
    labels = [{f"g{group(n)}": 1.0} if categories else {} for n in range(GROUPS * SIZE)]
    items = [Item(str(n), f"word{group(n)} thing{n}", labels[n]) for n in range(GROUPS * SIZE)]
    return Dataset.from_columns(*zip(*rows, strict=True), items=items)


def quick(dataset, recommender="ease", **settings):
    return train(dataset, ModelConfig(recommender=recommender, validation=False, **settings))


def listed(pipeline, user, events=(), **query):
    ranking = pipeline.recommend(pipeline.profile(user, events), Query(**query))
    return [pipeline.catalogue.ids[item] for item in ranking.items]


def seen(dataset, user):
    return {dataset.items[item].item_id for item in dataset.preferences().strength.row(user)[0]}


START, HOUR, DAY = 1.6e9, 3600, 86_400


def chains(users=300, steps=8, seed=0):
    """Each user walks through their group's items in order, an hour a step, from a random item and time."""
    random, rows = np.random.default_rng(seed), []
    for user in range(users):
        first, began = random.integers(SIZE), START + random.integers(100 * DAY)
        rows += [(user, user % GROUPS * SIZE + (first + k) % SIZE, began + k * HOUR) for k in range(steps)]
    user, item, time = zip(*rows, strict=True)
    return Dataset.from_columns(user, item, timestamp=time, items=planted().items)


def groceries(users=150, weeks=20, seed=0):
    """Every week, user u buys their staple u % 25 and one thing at random. Item 99 is bought once."""
    random, rows = np.random.default_rng(seed), []
    for user in range(users):
        began = START + random.integers(7 * DAY)
        rows += [(user, 99, 500, began)]
        for week in range(weeks):
            time = began + week * 7 * DAY
            rows += [(user, user % SIZE, 1, time), (user, random.integers(SIZE, 99), 1, time)]
    user, item, value, time = zip(*rows, strict=True)
    return Dataset.from_columns(user, item, value, ["purchase"] * len(user), time, planted().items)
