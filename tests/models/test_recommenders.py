"""The contract that every recommender keeps, in every pool."""

import numpy as np
import pytest

from polytaste_models import POOLS, RECOMMENDERS, Dataset, Event, ModelError, Query, load, save
from polytaste_models.recommenders import METHODS
from polytaste_models.recommenders.base import Context
from tests.models.planted import group, listed, planted, quick, seen

DATA = planted()
# ListRank learns only from differences between a user's ratings, and the planted ones are noise.
PERSONAL = [name for name in RECOMMENDERS if name not in ("popular", "listrank")]


@pytest.mark.parametrize("name", PERSONAL)
def test_recovers_the_planted_groups_for_trained_and_new_histories(name):
    pipeline = quick(DATA, name)
    for user in range(8):
        assert {group(item) for item in listed(pipeline, str(user), n=5, algorithm="none")} == {user % 4}
    visit = [Event(item) for item in ("50", "51", "52", "53")]
    assert {group(item) for item in listed(pipeline, None, visit, n=5, algorithm="none")} == {2}


def test_listrank_recovers_which_half_each_user_rates_higher():
    random = np.random.default_rng(0)
    pairs = [(user, item) for user in range(200) for item in random.choice(40, 20, replace=False)]
    ratings = [5 if item // 20 == user % 2 else 2 for user, item in pairs]
    data = Dataset.from_columns(*zip(*pairs, strict=True), ratings)
    pipeline = quick(data, "listrank", params={"rate": 3, "l2": 0.001, "passes": 200})
    for user in range(6):
        assert {int(item) // 20 for item in listed(pipeline, str(user), n=4, algorithm="none")} == {user % 2}


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("name", RECOMMENDERS)
def test_is_repeatable_and_survives_saving(name, pool, tmp_path):
    pipeline = quick(DATA, name, pool=pool)
    save(pipeline, tmp_path)
    same = [quick(DATA, name, pool=pool), load(tmp_path)]
    for user in (0, 9, 19):
        items = listed(pipeline, str(user), n=20, algorithm="subprofile", lam=0.8)
        assert len(set(items)) == 20
        assert not set(items) & seen(DATA, user)
        assert all(listed(other, str(user), n=20, algorithm="subprofile", lam=0.8) == items for other in same)


@pytest.mark.parametrize("pool", POOLS)
def test_precomputed_lists_equal_live_ones(pool):
    kept, live = (quick(DATA, "item-knn", pool=pool, precompute_mb=size) for size in (10, 0))
    assert kept.model.precomputed is not None
    assert live.model.precomputed is None
    for user in map(str, range(30)):
        assert listed(kept, user, algorithm="subprofile") == listed(live, user, algorithm="subprofile")


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_an_empty_history_gets_a_popular_list(name):
    pipeline = quick(DATA, name)
    ranking = pipeline.recommend(pipeline.profile("stranger"), Query(n=7, algorithm="none"))
    assert ranking.source == "popular"
    counts = DATA.preferences().likes.column_counts()
    assert counts[ranking.items].tolist() == sorted(counts, reverse=True)[:7]


@pytest.mark.parametrize("name", METHODS)
def test_scoring_some_items_agrees_with_scoring_all(name):
    likes = DATA.preferences().likes
    scorer = METHODS[name]().fit(likes, Context(quick(DATA).catalogue.trained.descriptions))
    rows, wanted = likes.block(0, 6), likes.block(6, 12)
    expected = scorer.score(rows)[wanted.owners, wanted.indices]
    np.testing.assert_allclose(scorer.score_at(rows, wanted), expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", ["als", "plsa", "mf", "listrank", "ease"])
def test_more_factors_than_data_and_no_penalty_stay_finite(name):
    data = Dataset.from_columns("aabbcc", "wxxyyz", [5, 4, 3, 5, 4, 2])
    params = {key: value for key, value in (("factors", 64), ("l2", 0)) if key in METHODS[name].model_fields}
    pipeline = quick(data, name, params=params)
    ranking = pipeline.recommend(pipeline.profile("a"))
    assert len(ranking.items) == 2
    assert np.isfinite(ranking.scores).all()


def test_a_diverged_model_is_refused():
    with pytest.raises(ModelError, match="not finite"):
        quick(DATA, "mf", params={"rate": 1, "l2": 10})


def test_a_method_too_large_for_memory_names_one_that_fits():
    with pytest.raises(ModelError, match="use als or item-knn"):
        METHODS["ease"]().fit(DATA.preferences().likes, Context(memory=1000))


@pytest.mark.parametrize(
    ("events", "cause"),
    [(([], [], []), "import some"), ((["u"], ["i"], None, ["dislike"]), "none of them is a like")],
)
def test_training_without_likes_says_why(events, cause):
    with pytest.raises(ModelError, match=cause):
        quick(Dataset.from_columns(*events))
