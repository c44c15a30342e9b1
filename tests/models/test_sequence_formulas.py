"""The sequence model's kernels, each against a slow, literal version, on random histories."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

from polytaste_models import Dataset, Feedback, Item, Rows, Runner
from polytaste_models.catalogue.text import describe
from polytaste_models.data.trends import Likes, Trends, coarse
from polytaste_models.ranking.inputs import (
    OWN,
    OWN_SCALES,
    OWN_WIDTH,
    RETRIEVED,
    WIDTH,
    Inputs,
    Moment,
    read_inputs,
    to_bytes,
    width,
)
from polytaste_models.ranking.network import NO_FLOOR, Network, Networks
from polytaste_models.sequence import likeness
from polytaste_models.sequence.habits import HABIT, habits
from polytaste_models.sequence.linear import Linear, linear_scores
from polytaste_models.sequence.links import Links, towards
from polytaste_models.sequence.steps import Recent, Steps
from polytaste_models.training.network import Example, fit_network

USERS, ITEMS, DAY = 12, 20, 86_400


@pytest.fixture(params=range(3))
def world(request):
    """Views on a few days, with ties and repeats, and impressions that count for nothing."""
    random, size = np.random.default_rng(request.param), 200
    user, item = np.arange(size) % USERS, random.integers(ITEMS, size=size)
    time, kind = (
        random.integers(1, 9, size) * DAY,
        random.choice(["view", "impression"], size, p=[0.85, 0.15]),
    )
    items = [Item(str(n), " ".join(random.choice(["aa", "bb", "cc", "dd", "ee"], 2))) for n in range(ITEMS)]
    data = Dataset.from_columns(user, item, type=kind, timestamp=time, items=items)
    meaning, descriptions = data.meaning(Feedback()), describe(items)[1]
    history = meaning.history(data.log, ITEMS)
    views = [
        sorted(
            ((t, i) for v, i, t, k in zip(user, item, time, kind, strict=True) if v == u and k == "view"),
            key=lambda view: view[0],
        )
        for u in range(USERS)
    ]
    recent, everything = Recent.of(history, meaning), Rows.from_dense(np.ones((USERS, ITEMS)))
    return SimpleNamespace(**locals())


def faded(world):
    """[users, items, fades]"""
    weights = np.zeros((USERS, ITEMS, 4))
    for user, views in enumerate(world.views):
        latest = {item: time for time, item in views}
        strength = {item: np.log2(1 + sum(item == other for _, other in views)) for item in latest}
        for item, time in latest.items():
            age = len({other for other in latest.values() if other > time})
            own = min(strength[item] / np.mean(list(strength.values())), 2)
            weights[user, item] = own * 0.5 ** (age / np.array([np.inf, 10, 2.5, 0.3]))
    return weights


def linked(world):
    """[from, to, kinds]"""
    counts, likes = np.zeros((ITEMS, ITEMS, 4)), np.zeros(ITEMS)
    for views in world.views:
        times = [time for time, _ in views]
        for time, item in views:
            likes[item] += 1
            for other_time, other in views:
                gap = sorted(set(times)).index(other_time) - sorted(set(times)).index(time)
                weight = (times.count(time) * times.count(other_time)) ** -0.25 * 0.5 ** (
                    max(abs(gap) - 1, 0) / 2
                )
                counts[item, other] += (
                    weight * (gap > 0),
                    weight * (gap < 0),
                    weight * (gap == 0),
                    len(views) ** -0.5,
                )
    return counts * (np.outer((likes + 2) ** -0.5, (likes + 2) ** -0.35) * (1 - np.eye(ITEMS)))[..., None]


def test_likes_fade_by_steps(world):
    found = np.zeros((USERS, ITEMS, 4))
    found[world.recent.likes.owners, world.recent.likes.indices] = world.recent.weights
    np.testing.assert_allclose(found, faded(world), atol=1e-5)


def test_links_from_a_faded_history(world):
    links = Links.of(
        Steps.of(world.data.log, world.meaning, world.history.likes), world.descriptions, Runner()
    )
    weights = faded(world)
    expected = np.einsum(
        "uif,ijk->ujkf", weights / np.sqrt(weights.sum(axis=1, keepdims=True)), linked(world)
    )
    np.testing.assert_allclose(
        towards(links.mixed, links.counts, links.unit, world.everything, world.recent),
        expected.reshape(-1, 16),
        atol=1e-3,
    )


def test_the_linear_models_are_ease_and_a_ridge_regression_on_the_next_step(world):
    likes = world.history.likes
    linear = Linear.of(Steps.of(world.data.log, world.meaning, likes), likes)
    before, during = [], []
    for views in world.views:
        times = sorted({time for time, _ in views})
        taken = np.array(
            [np.bincount([item for time, item in views if time == each], minlength=ITEMS) for each in times]
        )
        for step in range(1, len(times)):
            history = 0.5 ** (np.arange(step)[::-1] / 3) @ taken[:step]
            before.append(history / np.linalg.norm(history))
            during.append(taken[step] / np.sqrt(taken[step].sum()))
    gram = np.transpose(before) @ before
    ridge = np.linalg.solve(gram + np.diag(15 + 0.5 * gram.diagonal()), np.transpose(before) @ during)
    liked = likes.to_scipy().toarray() > 0
    activity = liked * liked.sum(axis=1, keepdims=True) ** -0.3
    gram = activity.T @ liked / activity[liked].mean()
    inverse = np.linalg.inv(gram + np.diag(150 + gram.diagonal()))
    models, weights = np.array([-inverse / inverse.diagonal(), ridge]) * (1 - np.eye(ITEMS)), faded(world)
    expected = np.einsum("uif,mij->ujmf", weights / np.sqrt(weights.sum(axis=1, keepdims=True)), models)
    found = linear_scores(linear.weights, linear.units, linear.slots, world.everything, world.recent)
    np.testing.assert_allclose(found, expected.reshape(-1, 8), atol=2e-3)


def test_likeness_is_the_cosine_with_the_faded_sum(world):
    words = world.descriptions.words
    dense = words.to_scipy().toarray()
    sums = np.einsum("uif,id->ufd", faded(world), dense)
    expected = np.einsum("ufd,id->uif", sums / np.linalg.norm(sums, axis=2, keepdims=True), dense).reshape(
        -1, 4
    )
    np.testing.assert_allclose(likeness.by_words(words, world.recent, world.everything), expected, atol=1e-4)
    summed = likeness.sums_of(3 * dense, np.ones(ITEMS, np.float32), world.recent)
    np.testing.assert_allclose(likeness.by_vectors(3 * dense, summed, world.everything), expected, atol=1e-4)


def test_habits(world):
    likes = world.history.likes
    for user, item, habit in zip(
        likes.owners, likes.indices, habits(world.history, world.meaning), strict=True
    ):
        steps = sorted({time for time, _ in world.views[user]}, reverse=True)
        taken = sorted({time for time, other in world.views[user] if other == item}, reverse=True)
        back, days = np.array([steps.index(time) for time in taken]), (steps[0] - np.array(taken)) / DAY
        np.testing.assert_allclose(
            habit["by_steps"], (0.5 ** (back[:, None] / [np.inf, 20, 3])).sum(axis=0), rtol=1e-4
        )
        np.testing.assert_allclose(
            habit["by_days"], (0.5 ** (days[:, None] / [120, 30, 7])).sum(axis=0), rtol=1e-4
        )
        assert (habit["steps_since"], habit["days_since"]) == (back[0], days[0])
        assert habit["interval"] == pytest.approx(np.diff(days).mean() if len(days) > 1 else 0)
        assert habit["regularity"] == pytest.approx(len(taken) / (back[-1] + 2))


def test_a_habit_is_in_the_order_of_the_inputs():
    assert list(HABIT.names) == [*OWN, "days_since"]


def test_trends_count_a_person_once_a_day_in_whatever_order_likes_come(world):
    likes, expected = Likes.of(world.data.log, world.meaning), np.zeros((ITEMS, 4))
    for views in world.views:
        for time, item in set(views):
            expected[item] += (time <= 6 * DAY) * 0.5 ** ((6 - time / DAY) / np.array([0.25, 1, 7, 30]))
    likes = likes.where(likes.times <= 6 * DAY)
    half = world.random.random(len(likes.items)) < 0.5
    whole = Trends.of(Likes.of(world.data.log, world.meaning), 6 * DAY)
    for trends in (
        whole,
        Trends.of(likes.where(half), 6 * DAY).added(likes.where(~half)),
        whole.added(likes).added(likes, -1),
    ):
        np.testing.assert_allclose(trends.counts, expected[: len(trends.counts)], atol=1e-5)


def test_time_passes_in_coarse_steps():
    assert [coarse(seconds) for seconds in (-5, 899, 900, 1200, 1800, 3599)] == pytest.approx(
        [0, 0, 900, 900, 1800, 1800 * 2**0.5]
    )


def test_inputs_are_close_to_logarithms_over_their_range():
    given = np.array([-1, 0, 0.001, 0.05, 0.3, 1, 7, 250, 1e9])
    found = to_bytes(given[:, None].repeat(width(OWN), axis=1).astype(np.float32), OWN_SCALES)
    for column, (low, high, _) in enumerate(each for each in OWN.values() for _ in range(each.columns)):
        expected = np.log1p(given.clip(0, high) / low) / np.log1p(high / low)
        np.testing.assert_allclose(found[:, column] / 255, expected, atol=0.09)


def outputs(network, inputs):
    bias, floor, output = network.units
    return np.maximum(inputs.clip(*network.bounds) @ network.weights + bias, floor) @ output


@pytest.mark.parametrize("seed", range(3))
def test_chances_are_shares_beside_an_outside_place_times_the_factors(seed):
    random, size, own = np.random.default_rng(seed), 300, 20

    def network(columns):
        units = np.array([random.normal(size=32), [NO_FLOOR, *[0] * 31], random.normal(size=32)], np.float32)
        bounds = np.array([[20] * columns, [230] * columns], np.uint8)
        return Network(bounds, random.normal(0, 0.002, (columns, 32)).astype(np.float32), units)

    def some(*shape):
        return random.random(shape, np.float32)

    retrieved, of_own = (
        (255 * some(rows, width(named))).astype(np.uint8) for rows, named in ((size, RETRIEVED), (own, OWN))
    )
    kept = Inputs(
        retrieved, some(size), np.zeros(size, bool), np.zeros(1), np.array([0, own]), of_own, some(own)
    )
    items, moment = np.arange(size, dtype=np.int32), Moment(some(250, 4), some(280), some(2, 4), 5e4)
    networks, (shared, owned) = (
        Networks(network(WIDTH), network(OWN_WIDTH)),
        read_inputs(kept[:], items, 0, 0, moment[:]),
    )
    parts = outputs(networks.new, shared[:-own]), outputs(networks.own, owned)
    expected = np.concatenate([softmax([*part, 0])[:-1] for part in parts]) * kept.factors
    np.testing.assert_allclose(networks.chances(kept, items, 0, 0, moment), expected, rtol=1e-3, atol=1e-9)


def test_a_network_learns_what_no_linear_one_could():
    random, examples = np.random.default_rng(0), []
    for user in range(700):
        inputs = random.integers(256, size=(20, 3), dtype=np.uint8)
        nearest = np.abs(inputs[:, 0].astype(int) - inputs[:, 1]).argmin()
        examples.append(Example(inputs, np.eye(20, dtype=np.float32)[nearest] * 0.4, 1.0, user))
    network = fit_network(examples[:500], 0)
    found = [outputs(network, each.inputs) for each in examples[500:]]
    assert (
        np.mean(
            [each.shares[output.argmax()] > 0 for each, output in zip(examples[500:], found, strict=True)]
        )
        > 0.6
    )
    assert np.mean([softmax([*output, 0])[:-1].sum() for output in found]) == pytest.approx(0.4, abs=0.06)
