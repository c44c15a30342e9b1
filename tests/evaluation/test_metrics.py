"""Each metric against an outside library, or against its formula written out slowly."""

from itertools import combinations
from math import log2
from statistics import fmean
from types import SimpleNamespace

import numpy as np
import pyndeval
import pytest
from scipy.spatial.distance import cosine
from scipy.stats import entropy
from sklearn.metrics import ndcg_score

from polytaste_models import Dataset, Item, ModelError
from polytaste_models.evaluation.metrics import METRICS, Judge
from polytaste_models.evaluation.relevance import category_rows, judged_users, most_diverse_users
from polytaste_models.evaluation.significance import wilcoxon
from polytaste_models.evaluation.splits import Split, random_split

USERS, ITEMS, K = 25, 60, 20


@pytest.fixture(params=[(0, True), (1, True), (2, False)], ids=["ratings", "more ratings", "implicit"])
def world(request):
    """Random data and lists of every length, with the same facts as plain dictionaries."""
    seed, explicit = request.param
    random = np.random.default_rng(seed)
    tags = [
        {f"c{c}": random.uniform(0.1, 1) for c in random.choice(9, random.integers(4), replace=False)}
        for _ in range(ITEMS)
    ]
    user, item = (random.random((USERS, ITEMS)) < np.linspace(0.2, 0.9, USERS)[:, None]).nonzero()
    value = random.integers(1, 6, len(user)) if explicit else np.ones(len(user))
    items = [Item(str(position), categories=tags[position]) for position in range(ITEMS)]
    split = random_split(
        Dataset.from_columns(user, item, value if explicit else None, items=items), 0.5, seed
    )
    given = dict(zip(zip(user.tolist(), item.tolist(), strict=True), value.tolist(), strict=True))
    test = [{i: given[u, i] for i in split.test.strength.row(u)[0].tolist()} for u in range(USERS)]
    train = [{i: r for (v, i), r in given.items() if v == u and i not in test[u]} for u in range(USERS)]
    ranked = [random.permutation(ITEMS)[: min(u, K)].tolist() for u in range(USERS)]
    lists = np.array([row + [-1] * (K - len(row)) for row in ranked], np.int32)
    aspects = category_rows(items)
    judge = Judge(split, range(USERS), aspects, K)
    top = 5 if explicit else 1
    return SimpleNamespace(**locals(), scores=judge.per_user(lists))


def shares(world, user):
    mass = {}
    for item, rating in world.train[user].items():
        for name, weight in world.tags[item].items():
            mass[name] = mass.get(name, 0) + rating * weight
    return {name: value / sum(mass.values()) for name, value in mass.items()}


def topics(world, items):
    return {name for item in items for name in world.tags[item]}


def test_alpha_ndcg_agrees_with_ndeval(world):
    # ndeval gives ties in its ideal list to the greatest name, and we to the lowest position.
    names = [f"{ITEMS - item:03}" for item in range(ITEMS)]
    truth = [(str(u), c, names[i], 1) for u in range(USERS) for i in world.test[u] for c in world.tags[i]]
    run = [(str(u), names[i], float(-rank)) for u in range(USERS) for rank, i in enumerate(world.ranked[u])]
    expected = pyndeval.ndeval(truth, run, ["alpha-nDCG@20"])
    assert len(expected) == USERS - 1
    for user, scores in expected.items():
        assert world.scores["alpha_ndcg"][int(user)] == pytest.approx(scores["alpha-nDCG@20"], abs=1e-9)


def test_ndcg_agrees_with_scikit_learn(world):
    for user in range(K, USERS):
        gains = [2 ** world.test[user].get(item, 0) - 1 for item in range(ITEMS)]
        predicted = np.zeros(ITEMS)
        predicted[world.ranked[user]] = np.arange(K, 0, -1)
        assert world.scores["ndcg"][user] == pytest.approx(ndcg_score([gains], [predicted], k=K))


def test_err_ia_follows_its_formula(world):
    for user, ranked in enumerate(world.ranked):
        expected = 0
        for name, share in shares(world, user).items():
            reached = 1
            for rank, item in enumerate(ranked, 1):
                stop = (2 ** world.test[user].get(item, 0) - 1) / 2**world.top * (name in world.tags[item])
                expected += share * reached * stop / rank
                reached *= 1 - stop
        assert world.scores["err_ia"][user] == pytest.approx(expected, abs=1e-6)


def test_counting_metrics_follow_their_formulas(world):
    audience = [max(sum(item in history for history in world.train), 1) for item in range(ITEMS)]
    for user, ranked in enumerate(world.ranked):
        hits = len(set(ranked) & set(world.test[user]))
        own = topics(world, world.train[user])
        expected = {
            "precision": hits / K,
            "recall": hits / len(world.test[user]),
            "s_recall": len(topics(world, ranked)) / len(topics(world, range(ITEMS))),
            "topic_coverage": len(topics(world, ranked) & own) / len(own),
            "novelty": fmean([-log2(audience[item] / USERS) for item in ranked] or [0]),
        }
        assert {name: world.scores[name][user] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("by_vector", [False, True])
def test_ild_and_dispersion_follow_their_formulas(world, by_vector):
    vectors = world.random.normal(size=(ITEMS, 4)).astype(np.float32)

    def distance(a, b):
        if by_vector:
            return cosine(vectors[a], vectors[b])
        union = topics(world, [a, b])
        return 1 - len(world.tags[a].keys() & world.tags[b].keys()) / len(union) if union else 0

    judge = Judge(world.split, range(USERS), world.aspects, K, vectors if by_vector else None)
    scores = judge.per_user(world.lists, ["ild", "dispersion"])
    for user, ranked in enumerate(world.ranked):
        distances = [distance(a, b) for a, b in combinations(ranked, 2)] or [0]
        assert scores["ild"][user] == pytest.approx(fmean(distances), abs=1e-5)
        assert scores["dispersion"][user] == pytest.approx(min(distances), abs=1e-5)


def test_catalogue_coverage_and_gini_follow_their_formulas(world):
    shown = [sum(item in ranked[:3] for ranked in world.ranked) for item in range(ITEMS)]
    gini = sum(abs(a - b) for a in shown for b in shown) / (2 * ITEMS * sum(shown))
    means = Judge(world.split, range(USERS), world.aspects, 3).means(
        world.lists, ["gini", "catalogue_coverage"]
    )
    assert means == pytest.approx({"gini": gini, "catalogue_coverage": fmean(n > 0 for n in shown)})


def test_an_empty_list_scores_zero_and_is_counted(world):
    assert world.ranked[0] == []
    assert {values[0] for values in world.scores.values()} == {0}
    assert world.judge.means(world.lists)["ndcg"] == pytest.approx(world.scores["ndcg"][1:].sum() / USERS)
    assert world.judge.means(np.full((USERS, K), -1, np.int32)) == dict.fromkeys(METRICS, 0)


def test_min_rating_narrows_ratings_but_not_implicit_likes(world):
    judge = Judge(world.split, range(USERS), world.aspects, K, min_rating=4)
    least = 4 if world.explicit else 1
    hits = [sum(world.test[u].get(i, 0) >= least for i in world.ranked[u]) for u in range(USERS)]
    assert judge.per_user(world.lists, ["precision"])["precision"] * K == pytest.approx(hits)


def test_the_most_diverse_users_have_the_highest_entropy(world):
    expected = sorted(range(USERS), key=lambda user: -entropy(list(shares(world, user).values())))[:7]
    chosen = most_diverse_users(world.split.train, judged_users(world.split), world.aspects, 7)
    assert chosen.tolist() == sorted(expected)


def test_ratings_are_rescaled_and_rejections_are_not_relevant():
    kinds = ["view", "rating", "rating", "dislike", "impression", "purchase", "return"]
    data = Dataset.from_columns("u" * 7, "abcdeff", [1, 10, 4, 1, 1, 1, 1], kinds)
    first = np.arange(7) == 0
    judge = Judge(
        Split(data.subset(first), data.subset(~first).preferences()), [0], category_rows(data.items)
    )
    means = judge.means(np.array([[2, 1, 3, 4, 5]], np.int32))
    assert means["ndcg"] == pytest.approx((3 + 31 / log2(3)) / (31 + 3 / log2(3)))
    assert (means["precision"], means["alpha_ndcg"], means["s_recall"], means["ild"]) == (2 / 20, 0, 0, 0)


def test_unknown_metrics_and_foreign_lists_are_refused(world):
    with pytest.raises(ModelError, match="unknown metric 'map'"):
        world.judge.means(world.lists, ["map"])
    with pytest.raises(ModelError, match="within the catalogue"):
        world.judge.means(world.lists + ITEMS)


def test_wilcoxon_finds_a_steady_gain_and_no_gain_between_equals():
    scores = np.arange(10.0)
    assert wilcoxon(scores + np.arange(1, 11) / 100, scores) == pytest.approx(2 / 2**10)
    assert wilcoxon(scores + np.tile([0.5, -0.5], 5), scores) == pytest.approx(1)
    assert wilcoxon(scores, scores) == 1


def test_look_alikes_and_categories_per_item_are_of_the_first_ten(world):
    for user, ranked in enumerate(world.ranked):
        sets = [set(world.tags[item]) for item in ranked[:10]]
        alike = [
            any(one and 3 * len(one & other) >= 2 * len(one | other) for other in sets[:at])
            for at, one in enumerate(sets)
        ]
        assert world.scores["look_alikes"][user] == pytest.approx(fmean(alike) if sets else 0)
        assert world.scores["categories_per_item"][user] == pytest.approx(
            fmean(map(len, sets)) if sets else 0
        )


def test_a_family_is_four_titles_that_share_half_their_words():
    titles = [
        "Red lunch bag",
        "LUNCH BAG, blue",
        "Spotty lunch bag",
        "Lunch bag with 3 owls",
        "Tea bag holder",
        None,
        None,
    ]
    data = Dataset.from_columns("abc", "000", items=[Item(str(n), title) for n, title in enumerate(titles)])
    judge = Judge(Split(data, data.preferences()), range(3), category_rows(data.items), 5)
    lists = np.array([[0, 4, 1, 2, 3], [0, 1, 2, 4, -1], [5, 6, 0, -1, -1]], np.int32)
    assert judge.per_user(lists, ["families"])["families"].tolist() == [1, 0, 0]
