"""Candidates made to order: what boosts add to them."""

import numpy as np
import pytest

from polytaste_models import Query, train
from polytaste_models.ranking.boost import FLOOR, best_boosted
from tests.models.planted import groceries, planted, quick


@pytest.fixture(scope="module")
def blend():
    return quick(planted())


@pytest.fixture(scope="module")
def grocer():
    return train(groceries())


def made(pipeline, profile, blocked, depth, boosts=None, seen="exclude"):
    supply = pipeline.supply
    query = Query(seen=seen, trends=supply.trends(None))
    trending = supply.trending(query) if profile.is_personal else None
    return supply.made(profile, query, blocked, depth, True, trending, boosts)


@pytest.mark.parametrize("seed", range(20))
def test_the_best_by_boost_are_those_of_a_plain_sort(seed):
    random = np.random.default_rng(seed)
    scores = random.choice([-np.inf, -1e30, -1, 0, 1e-5, 1e-4, 0.5, 2], (3, 40)).astype(np.float32)
    boosts, depth = random.choice([0, 0.5, 1, 4, 2**20], 40).astype(np.float32), int(random.integers(1, 45))
    found = best_boosted(scores, boosts, depth, FLOOR)
    for row, raw in enumerate(scores.tolist()):
        keys = {
            item: (
                -max(score, 0.001 * max(raw) if boosts[item] > 1 else 0) * float(boosts[item]),
                -score,
                item,
            )
            for item, score in enumerate(raw)
            if score > -np.inf
        }
        assert sorted(found.row(row)[0]) == sorted(sorted(keys, key=keys.get)[:depth])


@pytest.mark.parametrize("kind", ["blend", "similar", "popular", "sequence", "again"])
def test_a_boost_adds_any_eligible_item_and_changes_no_score(blend, grocer, kind):
    pipeline = grocer if kind in ("sequence", "again") else blend
    profile = {"similar": pipeline.similar("3"), "popular": pipeline.popular()}.get(
        kind, pipeline.profile("0")
    )
    seen, blocked = "only" if kind == "again" else "exclude", np.arange(100) % 7 == 6
    plain = made(pipeline, profile, blocked, 3, seen=seen).lists
    everything = made(pipeline, profile, blocked, 100, seen=seen).lists.items
    raw = dict(zip(everything.indices.tolist(), everything.values.tolist(), strict=True))
    for item in range(100):
        boosts = np.where(np.arange(100) == item, 1e6, 1).astype(np.float32)
        lists = made(pipeline, profile, blocked, 3, boosts, seen).lists
        items = lists.items.indices.tolist()
        assert sorted(items) == sorted({*plain.items.indices.tolist(), *({item} & set(raw))})
        assert lists.retrieved(0)[0].tolist() == plain.retrieved(0)[0].tolist()
        assert lists.items.values.tolist() == [raw[each] for each in items]
