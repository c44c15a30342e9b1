"""Each kernel against a slow, literal version of its formula."""

from itertools import pairwise, permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax

from polytaste_models import Rows
from polytaste_models.data.histories import EventLog
from polytaste_models.related.completion import complete, packed
from polytaste_models.related.habits import habits_of
from polytaste_models.related.likeness import likeness
from polytaste_models.related.nearby import nearest_by_vector
from polytaste_models.related.pairs import Runs, changes, pair_masses, pairs_at, strongest_pairs
from polytaste_models.related.softmax import Group, fit_softmax
from polytaste_models.related.spread import spread
from polytaste_models.related.trust import learn_trust


@pytest.fixture(params=range(5))
def random(request):
    return np.random.default_rng(request.param)


def sparse(random, *shape, share=0.4):
    return (random.random(shape) * (random.random(shape) < share)).astype(np.float32)


def test_pairs(random):
    width, size = 15, 80
    run, time = np.sort(random.integers(6, size=size)), np.sort(random.integers(30, size=size))
    items, weights = random.integers(width, size=size, dtype=np.int32), random.random(size)
    literal = np.zeros((width, width))
    for one, other in permutations(range(size), 2):
        if run[one] == run[other]:
            early, late = sorted(time[[one, other]])
            span = np.count_nonzero((run == run[one]) & (time >= early) & (time <= late))
            literal[items[one], items[other]] += weights[one] / (span + 4)
    runs = Runs.of(items, weights, changes(run), changes(time), width)
    assert_allclose(pair_masses(runs)[0], literal.sum(axis=1), rtol=1e-4)
    np.fill_diagonal(literal, 0)
    factors = random.random(width, np.float32)
    found = strongest_pairs(runs, np.arange(width, dtype=np.int32), factors, 4)
    for item in range(width):
        best = [other for other in np.argsort(-literal[item] * factors)[:4] if literal[item, other]]
        assert found.row(item)[0].tolist() == best
    assert_allclose(found.values, literal[found.owners, found.indices], rtol=1e-4)
    assert_allclose(pairs_at(runs, found), found.values, rtol=1e-6)


def test_softmax(random):
    groups = [
        Group(random.normal(size=(n, 3)), random.poisson(1, n) * 1.0, random.normal(size=n))
        for n in range(2, 30)
    ]
    usual, lowest = np.array([1, 0.5, -1]), [0.4, -np.inf, -np.inf]

    def loss(weights):
        fit = sum(each.taken @ log_softmax(each.features @ weights + each.offsets) for each in groups)
        return 2 / 2 * ((weights - usual) ** 2).sum() - fit

    best = minimize(loss, usual, bounds=[(each, None) for each in lowest]).x
    assert_allclose(fit_softmax(groups, usual, 2, lowest), best, atol=5e-3)
    assert_allclose(fit_softmax([], usual, 2, lowest), usual)


def test_trust(random):
    terms, pairs = sparse(random, 20, 6), 30 * sparse(random, 20, 20, share=0.2) * (1 - np.eye(20))
    literal = []
    for holders in map(np.flatnonzero, terms.T):
        total = says = 0
        for item in holders:
            others, given = holders[holders != item], pairs[item].sum()
            say, found = given / (given + 20), pairs[item, others].sum() / (given + 20)
            total += say * np.log((found + 0.005) / (say * pairs[:, others].sum() / pairs.sum() + 0.005))
            says += say
        literal.append(max(total / (says + 1), 0))
    assert_allclose(learn_trust(Rows.from_dense(terms), Rows.from_dense(pairs)), literal, atol=1e-5)


def test_likeness(random):
    count, words = 30, 3
    fields = [sparse(random, count, words, share=0.6) for _ in range(4)]
    fields = [each / np.linalg.norm(each, axis=1, keepdims=True).clip(min=1e-9) for each in fields]
    trust, pairs = random.random((4, words), np.float32), 9 * sparse(random, count, count)
    masses, vectors = 40 * random.random(count, np.float32), random.standard_normal((count, 4), np.float32)
    items, cosines = np.arange(count, dtype=np.int32), random.uniform(-1, 1, count).astype(np.float32)
    terms, none = Rows.from_dense(np.hstack(fields))[:], Rows.empty(0, 0)[:]
    found = likeness(
        0,
        items,
        Rows.from_dense(pairs)[:],
        masses,
        0.002,
        vectors,
        terms,
        items[:0],
        none,
        words,
        trust.ravel(),
        cosines,
    )
    for item in items:
        expected = 0.002 * masses[0] * masses[item]
        excess = max(pairs[0, item] - expected, 0)
        name, _, text, labels = (each[0] @ each[item] for each in fields)
        trusted = [each[0] * each[item] @ weights for each, weights in zip(fields, trust, strict=True)]
        held = max((fields[0][[0, item]][:, fields[0][0] * fields[0][item] > 0] ** 2).sum(axis=1))
        series = np.interp(held, (0.7, 0.95), (0, 1)) * np.interp(name, (0.35, 0.6), (0, 1))
        literal = [
            np.log(1 + excess / (expected + 1)),
            (excess**2 / (masses[0] * masses[item])) ** 0.25,
            max(vectors[0] @ vectors[item], 0) ** 2,
            np.interp(name, (0.6, 1), (0, 1)),
            trusted[0],
            series * (labels**0.5 if fields[3][0].any() else 1),
            *(trusted[1], text, trusted[2], labels, trusted[3]),
            max(cosines[item], 0) ** 2,
        ]
        assert_allclose(found[item], literal, rtol=1e-3, atol=1e-4)


def test_habits(random):
    items, types, times = (
        random.integers(12, size=60),
        random.integers(3, size=60),
        random.integers(15, size=60),
    )
    log, basket = EventLog.of(1, [0] * 60, items, types, np.ones(60), times), {1, 2, 3}
    likes = Rows.from_dense([np.arange(12) != 5])
    found = habits_of(log, likes, np.array([True, False]), np.array(sorted(basket), np.int32))
    trips = [set(items[(times == time) & (types == 0) & (items != 5)]) for time in range(15)]
    trips = [trip for trip in reversed(trips) if trip]
    recency = 0.9 ** np.arange(len(trips))
    alike = np.array([len(trip & basket) ** 2 / (len(trip) * len(basket)) for trip in trips])
    assert sorted(found.items) == sorted(set().union(*trips))
    for item, measures in zip(*found, strict=True):
        held = np.array([item in trip for trip in trips])
        shares = held @ recency / (recency.sum() + 1), held @ alike / (alike.sum() + 1 / len(trips))
        assert_allclose(measures, [held.sum(), *shares, held.argmax()], rtol=1e-5)


def test_completion(random):
    width, basket = 25, np.array([2, 7, 11], np.int32)
    chances = sparse(random, width, width, share=0.3)
    small, names = (random.integers(256, size=chances.shape) / 255 * (chances > 0) for _ in range(2))
    table, shares = Rows.from_dense(chances), 0.01 + random.random((width + 1, 4), np.float32)
    details = packed(small[chances > 0] ** 2, names[chances > 0])
    bought, measures = np.array([4, 7], np.int32), 1 + random.random((2, 4), np.float32)
    hidden, usual = np.arange(width) == 9, np.array([0, 9], np.int32)
    found = complete(
        basket, table[:], details, basket, Rows.empty(0, 0)[:], shares, usual, (bought, measures), hidden
    )
    assert set(found[0]) == {0, 4, *np.flatnonzero(chances[basket].any(axis=0))} - {9, *basket}
    for item, features, source in zip(*found, strict=True):
        own, (lasting, recent, latest, of_small) = chances[basket, item], shares[item]
        cosine = np.mean(own * own * shares[basket, 0] / lasting)
        soft = np.array(
            [own.mean(), own.max(), cosine, *(np.mean(each[basket, item] ** 2) for each in (small, names))]
        )
        times, share, beside, ago = measures[0]
        personal = np.array([1, *np.log([times, 1 + share / 0.02, 1 + beside / 0.02, 1 + ago])]) * (item == 4)
        literal = [
            np.log1p(own.mean() / lasting),
            *np.log1p(soft / 0.02),
            names[basket, item].max(),
            *np.log([lasting, of_small / lasting, recent / lasting, latest / recent]),
            *personal,
        ]
        assert_allclose(features, literal, rtol=1e-3, atol=1e-4)
        assert source == (own.argmax() if own.any() else -1)


@pytest.mark.parametrize("size", [1, 3, 8])
def test_spread(random, size):
    count = 60
    words = [set(random.choice(14, random.integers(7), replace=False)) for _ in range(count)]
    names = Rows.from_dense([[word in each for word in range(14)] for each in words])
    scores, sources = random.random(count, np.float32) ** 4, random.integers(-1, size, count, np.int32)
    dealt = spread(
        np.arange(count, dtype=np.int32), scores, sources, size, names[:], np.full(count, -1, np.int32)
    )
    picks = []

    def related(one, other):
        shared, (short, long) = len(one & other), sorted((len(one), len(other)))
        return shared > long / 2 or shared >= max(3, short / 2)

    def merit(item):
        novelty = [0.95 ** sum(sources[pick] == source for pick in picks) for source in range(size)]
        waiting = set(sources) - {-1, *sources[picks]} if size <= 5 else set()
        due = len(waiting) >= max(2 * size - len(picks), 1)
        kin = sum(related(words[item], words[pick]) for pick in picks[-9:])
        value = scores[item] * (novelty[sources[item]] if sources[item] >= 0 else np.mean(novelty))
        return kin < 3, not due or sources[item] in waiting, value

    for _ in range(40):
        picks.append(max(set(range(count)) - set(picks), key=merit))
    assert np.argsort(-dealt)[:40].tolist() == picks
    assert_allclose(np.sort(dealt), np.sort(scores), rtol=1e-4)


def test_tied_scores_do_not_undo_the_order():
    items, names = np.arange(200, dtype=np.int32), Rows.from_dense(np.eye(200))
    dealt = spread(items, np.ones(200, np.float32), items // 199, 2, names[:], items)
    best = np.argsort(-dealt, kind="stable")[:10]
    assert 199 in best[:4] and all(one > other for one, other in pairwise(dealt[best]))


@pytest.mark.parametrize(("count", "least"), [(300, 1.0), (4000, 0.9)])
def test_nearest_vectors(count, least):
    random = np.random.default_rng(0)
    vectors = (
        random.normal(size=(50, 16))[np.arange(count) % 50] + 0.4 * random.normal(size=(count, 16))
    ).astype(np.float32)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors[0] = unit[0] = 0
    cosines, found = unit @ unit.T - 9 * np.eye(count), nearest_by_vector(vectors, 0)
    assert not found.lengths[0] and 0 not in found.indices
    assert (
        np.mean([np.isin(np.argsort(-cosines[n])[:5], found.row(n)[0]).mean() for n in range(1, count, 9)])
        >= least
    )
