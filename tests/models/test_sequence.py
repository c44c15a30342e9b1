"""The sequence model that `auto` trains on timed events, on data with a planted order."""

from dataclasses import replace

import numpy as np
import pytest

from polytaste_models import ALGORITHMS, Dataset, Event, Item, ModelConfig, Query, load, save, train
from polytaste_models.data.trends import Likes
from polytaste_models.evaluation.listing import Entrant, Setting, ask, make_lists
from polytaste_models.evaluation.protocol import Protocol
from tests.models.planted import (
    DAY,
    HOUR,
    SIZE,
    START,
    chains,
    groceries,
    group,
    listed,
    planted,
    quick,
    seen,
)

DATA, LATER = chains(), START + 101 * DAY


@pytest.fixture(scope="module")
def chained():
    return train(DATA)


@pytest.fixture(scope="module")
def grocer():
    return train(groceries())


def visit(*items, kind="view"):
    return [Event(str(item), kind, time=LATER + n * HOUR) for n, item in enumerate(items)]


def test_it_is_chosen_and_tuned_on_a_replay(chained):
    findings = chained.model.findings
    assert findings.sequence.gain > 1.2 and findings.recipe is None and not findings.sequence.repeats
    assert findings.validation.split == "replay" and findings.chosen.algorithm == "polytaste"


@pytest.mark.parametrize("at", [LATER + 3 * HOUR, None], ids=["at once", "years later"])
def test_the_last_event_decides_what_comes_next(chained, at):
    assert listed(chained, None, visit(30, 31, 32), n=1, at=at) == ["33"]
    assert listed(chained, None, visit(30, 31, 5), n=1, at=at) == ["6"]
    assert listed(chained, None, visit(5, 30, 31), n=1, at=at) == ["32"]


def test_times_that_say_nothing_give_a_blend_tuned_on_a_random_split():
    data = planted()
    times = START + np.random.default_rng(0).random(len(data.log.item)) * DAY
    log = data.log
    findings = train(
        Dataset.from_columns(log.owners, log.item, log.value, timestamp=times, items=data.items)
    ).model.findings
    assert findings.sequence is None and findings.recipe and findings.validation.split == "random"


def test_people_who_only_ever_repeat_one_item_can_be_trained_on():
    users, days = np.arange(100).repeat(10), np.tile(np.arange(10), 100)
    pipeline = train(Dataset.from_columns(users, users % 7, timestamp=START + days * DAY))
    assert listed(pipeline, "9", seen="only") == ["2"]


def test_it_can_be_switched_off():
    assert train(DATA, ModelConfig(params={"sequence": False, "seconds": 0.01})).model.sequence is None


def test_the_same_data_and_seed_give_the_same_files(chained, tmp_path):
    save(chained, tmp_path / "first")
    save(train(DATA), tmp_path / "second")
    assert (tmp_path / "first/manifest.json").read_bytes() == (tmp_path / "second/manifest.json").read_bytes()


@pytest.mark.parametrize(
    "query", [Query(lam=0), Query(20), Query(5, "subprofile", 0.5), Query(seen="include")]
)
def test_stored_precomputed_batched_and_fresh_lists_agree(chained, tmp_path, query):
    save(chained, tmp_path)
    users, fresh = list(map(str, range(40))), replace(chained, model=replace(chained.model, precomputed=None))
    expected = [fresh.recommend(fresh.profile(user), query).items.tolist() for user in users]
    for pipeline in (load(tmp_path), fresh):
        assert [
            each.items.tolist() for each in pipeline.recommend_many(map(pipeline.profile, users), query)
        ] == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_fills_the_list_with_unseen_items(chained, algorithm):
    items = listed(chained, "3", n=500, algorithm=algorithm, lam=0.5, explain=True)
    assert sorted(items) == sorted({item.item_id for item in DATA.items} - seen(DATA, 3))
    assert {
        group(item) for item in listed(chained, "3", algorithm=algorithm, lam=0.5, categories=["g0"])
    } == {0}


def test_a_new_item_is_listed_and_speaks_for_its_like(chained):
    grown = chained.with_items([Item("new", "word1 thing33", {"g1": 1})])
    assert "new" in listed(grown, None, visit(31, 32), lam=0)
    assert {group(item) for item in listed(grown, None, visit("new"), n=5, lam=0)} == {1}


def test_dislikes_and_ignored_impressions_count_after_the_ranker(chained):
    assert listed(chained, None, visit(31, 32) + visit(*[33] * 12, kind="impression"), n=1, lam=0) != ["33"]
    assert chained.recommend(chained.profile(None, visit(32, kind="dislike"))).source == "popular"


def test_a_live_trend_reaches_even_precomputed_users():
    random, rows = np.random.default_rng(0), []
    for day in range(40):
        # Most people take the day's hit, which nobody has had before.
        users = random.choice(300, 60, replace=False)
        rows += [
            (
                user,
                day if random.random() < 0.7 else random.integers(50, 200),
                START + (day + random.random()) * DAY,
            )
            for user in users
        ]
    user, item, time = zip(*rows, strict=True)
    pipeline = train(
        Dataset.from_columns(user, item, timestamp=time, items=[Item(str(n)) for n in range(200)])
    )
    at = START + 41 * DAY
    trends = pipeline.model.trends.added(
        Likes(np.full(25, 45, np.int32), np.full(25, at - HOUR), np.ones(25, np.float32))
    )
    assert "45" not in listed(pipeline, "7", at=at)
    assert listed(pipeline, "7", n=1, at=at, trends=trends) == ["45"]


def test_buy_again_leads_with_the_staple_and_holds_only_what_was_bought(grocer):
    assert grocer.model.findings.sequence.repeats
    for user in range(10):
        again = listed(grocer, str(user), n=100, seen="only")
        assert again[0] == str(user % SIZE) and set(again) == seen(groceries(), user)
        assert listed(grocer, str(user), n=1, seen="include") == again[:1]
        assert not set(listed(grocer, str(user), n=30)) & set(again)


@pytest.mark.parametrize("recommender", ["auto", "ease"])
def test_buy_again_leaves_out_what_was_viewed_returned_or_disliked(grocer, recommender):
    pipeline = grocer if recommender == "auto" else quick(groceries())
    events = [
        *visit(1, 2, 3, 3, 3, 4, kind="purchase"),
        Event("2", "return", time=LATER + DAY),
        Event("4", "dislike", time=LATER + DAY),
    ]
    assert listed(pipeline, None, events, seen="only") == ["3", "1"]
    assert listed(pipeline, "nobody", seen="only") == []
    viewer = pipeline.profile("0")
    viewer.recent = pipeline.model.meaning.encode(visit(5), np.array([5]))
    assert 5 not in pipeline.recommend(viewer, Query(100, seen="only")).items
    assert 5 in pipeline.recommend(viewer, Query(100)).items


def test_a_pool_is_evaluated_on_the_blend_that_it_would_be_served_with():
    trial, config = (
        Protocol("replay").trial(chains(150)),
        ModelConfig(params={"seconds": 0.01}, algorithm="none"),
    )
    pooled, own = Setting("subprofile", 0.5, "s"), Setting("subprofile", 0.5, "fold-in")
    lists = make_lists(Entrant("auto", config, [pooled, own]), trial, 5).lists
    served = train(trial.train, config.changed({}, pool="s"))
    np.testing.assert_array_equal(lists[pooled], ask(served, trial, [pooled], 5)[0][pooled])
    assert not np.array_equal(lists[pooled], lists[own])
