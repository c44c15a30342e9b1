"""Each training kernel against a slow, literal version of its formula."""

import numpy as np
import pytest

from polytaste_models import Dataset, Item, ModelConfig, Rows
from polytaste_models.arrays.rows import product, sparse_product, transpose
from polytaste_models.arrays.spans import Spans
from polytaste_models.arrays.top_k import top_k
from polytaste_models.catalogue.text import describe
from polytaste_models.evaluation.ratings import rating_errors
from polytaste_models.evaluation.splits import random_split
from polytaste_models.recommenders import ALS, EASE, Content, ItemKNN, UserKNN
from polytaste_models.recommenders.base import Context
from polytaste_models.recommenders.factors import solve_afresh, whitening
from polytaste_models.recommenders.listrank import descend, softmax
from polytaste_models.recommenders.mf import sgd_pass
from polytaste_models.recommenders.plsa import em_passes
from polytaste_models.retrieval.subprofiles import split, tastes_of
from tests.models.planted import planted

SEEDS = pytest.mark.parametrize("seed", range(5))


def ratings(random, users=30, items=12):
    matrix = random.integers(1, 6, (users, items)) * (random.random((users, items)) < 0.4)
    matrix[np.arange(users), np.arange(users) % items] = 3
    matrix[np.arange(items) % users, np.arange(items)] = 4
    return matrix.astype(float)


def dense(rows):
    return rows.to_scipy().toarray()


def close(found, expected, tolerance=1e-4):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@SEEDS
def test_sparse_algebra(seed):
    random = np.random.default_rng(seed)
    left, right = ratings(random), ratings(random, 12, 7)
    close(dense(transpose(Rows.from_dense(left))), left.T)
    close(product(Rows.from_dense(left), Rows.from_dense(right)), left @ right)
    close(dense(sparse_product(Rows.from_dense(left), Rows.from_dense(right))), left @ right)


@pytest.mark.parametrize("width", [1, 7, 100, 1000, 5000])
@pytest.mark.parametrize("k", [1, 5, 100])
def test_top_k_is_a_stable_sort_without_blocked_items(width, k):
    random = np.random.default_rng(width + k)
    scores = np.concatenate([random.integers(-3, 30, (8, width)), random.normal(size=(8, width))]).astype(
        np.float32
    )
    scores[random.random(scores.shape) < np.linspace(0, 1, 16)[:, None]] = -np.inf
    best = top_k(scores, k)
    for row, values in enumerate(scores):
        expected = [i for i in np.argsort(-values, kind="stable") if values[i] > -np.inf][:k]
        assert best.row(row)[0].tolist() == expected


@SEEDS
def test_tastes_and_subprofiles_follow_equations_4_6_and_7(seed):
    random = np.random.default_rng(seed)
    r, w = ratings(random), random.random((12, 6)) * (random.random((12, 6)) < 0.4)
    tastes = tastes_of(Rows.from_dense(r), Spans.of(Rows.from_dense(w)), 3)
    subprofiles = dense(split(Rows.from_dense(r), Spans.of(Rows.from_dense(w)), tastes))
    for u in range(len(r)):
        mass = np.array([sum(r[u, i] * w[i, c] for i in range(12)) for c in range(6)])
        top = [c for c in np.argsort(-mass)[:3] if mass[c] > 0]
        assert tastes.row(u)[0].tolist() == top
        close(tastes.row(u)[1], mass[top] / mass[top].sum())
        for slot, c in enumerate(top):
            close(subprofiles[tastes.indptr[u] + slot], w[:, c] * r[u])


@SEEDS
def test_plsa_pass_is_one_em_step(seed):
    random = np.random.default_rng(seed)
    r = ratings(random)
    topics, items = random.dirichlet(np.ones(4), 30), random.dirichlet(np.ones(12), 4).T
    posterior = topics[:, None, :] * items[None]
    weighted = r[:, :, None] * posterior / posterior.sum(axis=2, keepdims=True)
    found, gains = topics.astype(np.float32), np.zeros((12, 4), np.float32)
    em_passes(Rows.from_dense(r), found, np.ascontiguousarray(items, np.float32), gains, 1)
    close(found, weighted.sum(axis=1) / r.sum(axis=1, keepdims=True))
    close(gains * items, weighted.sum(axis=0))


@SEEDS
def test_listrank_follows_the_gradient_of_its_loss(seed):
    random = np.random.default_rng(seed)
    r, users, items = ratings(random, 4, 6), random.normal(size=(4, 3)), random.normal(size=(6, 3))

    def loss(p, q):
        total = 0.05 * (p**2).sum()
        for u in range(4):
            wanted, given = np.exp(r[u, r[u] > 0]), np.exp(1 / (1 + np.exp(-q[r[u] > 0] @ p[u])))
            total -= (wanted / wanted.sum()) @ np.log(given / given.sum())
        return total

    def slope(function, at):
        steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
        return np.reshape([(function(at + step) - function(at - step)) / 2e-6 for step in steps], at.shape)

    found, gradient = users.astype(np.float32), np.zeros((6, 3), np.float32)
    descend(softmax(Rows.from_dense(r)), found, items.astype(np.float32), gradient, 0.5, 0.1, 1)
    close(found, users - 0.5 * slope(lambda p: loss(p, items), users))
    close(gradient, slope(lambda q: loss(users, q), items))


def test_sgd_step():
    p, q = np.array([0.5, -1.0]), np.array([2.0, 0.25])
    users, items, zero = p[None].astype(np.float32), q[None].astype(np.float32), np.zeros(1, np.int32)
    sgd_pass(zero, zero, np.float32([3]), np.empty((1, 0), np.int32), users, items, 0.1, 0.2)
    error = 3 - p @ q
    close([users[0], items[0]], [p + 0.1 * (error * q - 0.2 * p), q + 0.1 * (error * p - 0.2 * q)])


@SEEDS
def test_whitened_solver_gives_the_als_normal_equations(seed):
    random = np.random.default_rng(seed)
    extra, q = ratings(random), random.normal(size=(12, 5)).astype(np.float32)
    rows, basis = Rows.from_dense(extra), whitening(q, 1.0, 2.0)[0]
    found = solve_afresh(rows, rows.values + 1, q @ basis) @ basis.T
    for c, p in zip(extra, found, strict=True):
        close(p, np.linalg.solve(q.T @ np.diag(1 + c) @ q + 2 * np.eye(5), q.T @ ((1 + c) * (c > 0))), 2e-2)


def test_als_fits_better_with_more_passes():
    likes = planted().preferences().likes
    errors = [
        (
            (ALS(factors=4, passes=n, alpha=0).fit(likes, Context()).score(likes) - (dense(likes) > 0)) ** 2
        ).sum()
        for n in (1, 10)
    ]
    assert errors[1] < errors[0]


@SEEDS
@pytest.mark.parametrize("shape", [(30, 12), (5, 40)])
def test_ease_is_the_closed_form(seed, shape):
    r = ratings(np.random.default_rng(seed), *shape)
    x = r / r[r > 0].mean()
    inverse = np.linalg.inv(x.T @ x + np.diag(3 + 0.5 * (x**2).sum(axis=0)))
    rows = Rows.from_dense(r)
    close(
        EASE(l2=3, dropout=0.5).fit(rows, Context()).score(rows),
        x @ (np.eye(shape[1]) - inverse / np.diag(inverse)),
        1e-3,
    )


def similarities(vectors, measure):
    if measure == "jaccard":
        sets = [set(np.flatnonzero(v)) for v in vectors]
        return np.array([[len(a & b) / len(a | b) for b in sets] for a in sets])
    if measure == "pearson":
        vectors = np.array([(v - v[v > 0].mean()) * (v > 0) for v in vectors])
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
    return (unit @ unit.T).clip(min=0)


@SEEDS
@pytest.mark.parametrize("measure", ["cosine", "jaccard", "pearson"])
def test_neighbour_scores(seed, measure):
    r = ratings(np.random.default_rng(seed))
    rows, between_items = Rows.from_dense(r), similarities(r.T, measure) * (1 - np.eye(12))
    close(ItemKNN(similarity=measure).fit(rows, Context()).score(rows), r / r[r > 0].mean() @ between_items)
    close(UserKNN(similarity=measure).fit(rows, Context()).score(rows), similarities(r, measure) @ r, 1e-3)


def test_item_knn_matches_the_tutorials_worked_example():
    table = ["1.3..5..5.4.", "..54..4..213", "24.12.3.435.", ".24.5..4..2.", "..4342....25", "1.3.3..2..4."]
    r = Rows.from_dense([[int(row[user].replace(".", "0")) for row in table] for user in range(12)])
    method = ItemKNN(similarity="pearson", neighbours=2)
    neighbours, weights = method.similar(r, Context()).row(0)
    assert neighbours.tolist() == [5, 2]
    close(weights, [0.59, 0.41], 0.005)
    close(method.predictor(r, Context())(r.block(4, 5), np.int32([0])), [2.59], 0.002)


@pytest.mark.parametrize("centred", [False, True])
def test_content_is_the_cosine_with_the_weighted_profile(centred):
    random = np.random.default_rng(0)
    vectors, r = random.normal(size=(12, 4)), np.array([[5, 0, 2, 0, 4, 0, 0, 0, 0, 0, 0, 1.0]])
    _, described = describe([Item(str(n), vector=vector) for n, vector in enumerate(vectors)])
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    profile = ((r - 3 * centred) * (r > 0)) @ unit
    scorer = Content(centred=centred).fit(Rows.from_dense(r), Context(described))
    close(scorer.score(Rows.from_dense(r)), profile @ unit.T / np.linalg.norm(profile))


@pytest.mark.parametrize("name", ["mf", "user-knn", "item-knn"])
def test_rating_predictions_beat_the_mean(name):
    random = np.random.default_rng(0)
    truth = np.where(np.add.outer(np.arange(200), np.arange(40)) % 2, 5, 2)
    known = random.random(truth.shape) < 0.6
    data = Dataset.from_columns(*known.nonzero(), truth[known], items=[Item(str(n)) for n in range(40)])
    config = ModelConfig(recommender=name, params={} if name == "mf" else {"similarity": "pearson"})
    errors = rating_errors(config, random_split(data), np.arange(20))
    # Every rating is 1.5 from the mean.
    assert len(errors) > 50
    assert np.abs(errors).mean() < 0.75
