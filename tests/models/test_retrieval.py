"""Candidates made to order: what boosts add to them, and that no short cut changes them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from polytaste_models import Event, Item, Query, train
from polytaste_models.arrays.top_k import sort_distinct
from polytaste_models.data.histories import EventLog, number_pairs
from polytaste_models.ranking.boost import FLOOR, best_boosted
from polytaste_models.ranking.network import NO_NETWORK
from polytaste_models.retrieval import assortment
from polytaste_models.retrieval.scores import score_items
from polytaste_models.sequence.steps import Recent
from tests.models.planted import DAY, START, groceries, planted, quick

LATER, SEEN = START + 200 * DAY, ("exclude", "include", "only")


@pytest.fixture(scope="module")
def blend():
    return quick(planted())


@pytest.fixture(scope="module")
def grocer():
    return train(groceries())


def made(pipeline, profile, blocked, depth, boosts=None, seen="exclude"):
    supply = pipeline.supply
    query = Query(seen=seen, at=LATER, trends=supply.trends(None))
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


def with_newcomers(pipeline):
    """Twenty items with proxies, and three of a new category that have none."""
    alike = [Item(f"new{n}", f"word{n % 4} thing{5 * n}", {f"g{n % 4}": 1}) for n in range(20)]
    return pipeline.with_items([*alike, *(Item(f"odd{n}", categories={"odd": 1}) for n in range(3))])


def somebody(pipeline, random):
    """A user or a visitor with views, purchases, dislikes and ignored impressions of any items."""
    kinds = random.choice(["view", "purchase", "dislike", "impression"], random.integers(1, 7))
    events = [
        Event(pipeline.catalogue.ids[int(random.integers(len(pipeline.catalogue)))], kind, time=LATER + n)
        for n, kind in enumerate(kinds.tolist())
    ]
    ignored = [each for each in events if each.type == "impression"] * 12
    return pipeline.profile(random.choice([None, "0", "1", "2"]), events + ignored)


@pytest.mark.parametrize("seed", range(60))
def test_a_narrow_assortment_gives_the_candidates_of_the_whole(grocer, monkeypatch, seed):
    random, pipeline, found = np.random.default_rng(seed), with_newcomers(grocer), []
    profile, size = somebody(pipeline, random), len(pipeline.catalogue)
    blocked, depth = random.random(size) > random.choice([0, 0.05, 0.3, 0.9]), int(random.choice([3, 100]))
    boosts = random.choice([0, 1, 1e4], size).astype(np.float32) if seed % 2 else None
    for share in (-1, 1):
        monkeypatch.setattr(assortment, "_NARROW", share)
        found += [made(replace(pipeline), profile, blocked, depth, boosts, SEEN[seed % 3])]
    whole, narrow = found
    np.testing.assert_equal(narrow.lists, whole.lists)
    np.testing.assert_array_equal(narrow.chances, whole.chances)


@pytest.mark.parametrize("seed", range(40))
def test_a_sequence_model_retrieves_as_a_retriever_does_with_its_links(grocer, seed):
    random, pipeline = np.random.default_rng(seed), with_newcomers(grocer)
    profile, catalogue, retriever = somebody(pipeline, random), pipeline.catalogue, pipeline.model.retriever
    blocked, history = random.random(len(catalogue)) < 0.3, pipeline.supply.history(profile)
    blocked[history.likes.indices] = True
    scope, recent = pipeline.supply.scope(history, blocked), Recent.of(history, pipeline.model.meaning).likes
    found = made(pipeline, profile, blocked, 200).lists
    scores = retriever.score(recent, catalogue, scope)
    scope.strike(scores.values)
    items, values = found.retrieved(0)
    assert sorted(items) == np.flatnonzero(scores.values[0] > -np.inf).tolist()
    np.testing.assert_allclose(values, scores.values[0, items].clip(min=0), atol=4e-6 * values.max())
    tastes = retriever.select(scores, history.likes, catalogue, scope, 200, False).tastes
    np.testing.assert_equal(found.tastes, tastes)
    weights, tired = catalogue.categories.of_items.to_rows().to_scipy().toarray(), np.ones(len(catalogue))
    tired[scope.factors.indices] = scope.factors.values
    for row, taste in enumerate(tastes.indices):
        positions, shares = found.lists.row(row)
        own = catalogue.in_trained_items(recent.with_values(recent.values * weights[recent.indices, taste]))
        expected = np.pad(retriever.scorer.score(own)[0], (0, 23))[items[positions]] * tired[items[positions]]
        np.testing.assert_allclose(shares, expected if expected.any() else values[positions], rtol=1e-4)


@pytest.mark.parametrize("choices", [(0, 0, 0, 0, 0, 0, 0, 1, 2), (-1, -1, -1, -1, -1, 0, 2)])
def test_a_cold_item_scores_by_its_proxies(blend, choices):
    catalogue, likes = with_newcomers(blend).catalogue, blend.supply.history(blend.profile("0")).likes
    raw = np.random.default_rng(0).choice(choices, (1, 100)).astype(np.float32)
    scorer = SimpleNamespace(score=lambda rows: raw.copy(), knows_cold_items=False)
    warm = raw[0] + 2e-6 * catalogue.trained.popularity
    cold = 0.6 * catalogue.proxies.spans.to_rows().to_scipy()[100:] @ warm.clip(min=0)
    expected = [*warm, *np.where(cold > 0, cold, -1e30)]
    np.testing.assert_allclose(score_items(scorer, likes, catalogue)[0][0], expected, rtol=1e-5)


@pytest.mark.parametrize("size", [0, 1, 33, 512, 513])
def test_distinct_numbers_are_sorted(size):
    numbers = np.random.default_rng(size).permutation(10_000)[:size].astype(np.int32)
    expected = sorted(numbers)
    sort_distinct(numbers)
    assert numbers.tolist() == expected


@pytest.mark.parametrize("seed", range(40))
def test_own_items_alone_have_the_inputs_that_they_have_beside_new_ones(grocer, seed):
    random = np.random.default_rng(seed)
    supply, model = grocer.supply, grocer.model
    profile, sources = somebody(grocer, random), model.sequence.sources
    history, blocked = supply.history(profile), random.random(100) < random.choice([0, 0.3, 0.9])
    depth, boosts = int(random.choice([3, 100])), random.choice([1, 1e4], 100).astype(np.float32)
    scope = supply.scope(history, blocked, "only", boosts if seed % 2 else None)
    alone = sources.retrieve_own(model.retriever, model.meaning, history, grocer.catalogue, scope, depth)
    blocked = blocked.copy()
    blocked[np.setdiff1d(history.likes.indices, history.seen.indices)] = True
    beside = supply.retrieve(history, scope._replace(blocked=blocked), depth, True, None, sources.trending)
    if alone is None:
        assert not beside.likes[0]
        return
    own = slice(len(beside.items.indices) - len(beside.inputs.own), None)
    np.testing.assert_equal(
        (alone.items.indices, alone.likes, alone.tastes, alone.inputs.factors, alone.inputs[3:]),
        (
            beside.items.indices[own],
            beside.likes,
            beside.tastes,
            beside.inputs.factors[own],
            beside.inputs[3:],
        ),
    )
    np.testing.assert_allclose(alone.inputs.retrieved.astype(int), beside.inputs.retrieved[own], atol=1)


def test_buy_again_retrieves_new_items_only_for_the_network_that_ranks_them(grocer):
    sequence, nothing = grocer.model.sequence, np.zeros(100, np.bool_)
    sequence = replace(sequence, networks=sequence.networks._replace(own=NO_NETWORK))
    shared = replace(grocer, model=replace(grocer.model, sequence=sequence))
    own = set(grocer.supply.history(grocer.profile("0")).seen.indices)
    assert set(made(grocer, grocer.profile("0"), nothing, 100, seen="only").found) == own
    assert set(made(shared, shared.profile("0"), nothing, 100, seen="only").found) > own
    assert set(shared.recommend(shared.profile("0"), Query(100, seen="only")).items) == own


@pytest.mark.parametrize("width", [1, 63, 64, 65, 1_000, 100_000])
@pytest.mark.parametrize("events", [0, 5, 700])
def test_pairs_are_numbered_in_the_order_of_their_items(width, events):
    items, zeros = np.random.default_rng(width).integers(width, size=events), np.zeros(events)
    pairs, _ = number_pairs(EventLog.of(1, zeros, items, zeros, zeros, zeros), width)
    assert pairs.tolist() == np.unique(items, return_inverse=True)[1].tolist()
