"""Items' attributes in the next-step ranker: what is used, what is not, and the formula."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.stats import rankdata

from polytaste_models import Dataset, Event, Item, ModelConfig, Query, Rows, load, save, train
from polytaste_models.catalogue.attributes import write_attributes
from polytaste_models.findings import Leaning
from polytaste_models.sequence.steps import Recent
from polytaste_models.sequence.traits import Traits
from polytaste_models.training.leanings import Offer, Offers, fit_leanings
from tests.models.planted import DAY, HOUR, START, listed

ITEMS, MAKERS = 600, 5


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def columns(records):
    return write_attributes({}, len(records), np.arange(len(records), dtype=np.int32), records)


def loyal(users=250, steps=8):
    """Items lie in rows of five, one from each maker. User u walks down the rows, mostly with maker u % 5."""
    random, rows = np.random.default_rng(0), []
    for user in range(users):
        first, began = random.integers(ITEMS // MAKERS), START + random.integers(100 * DAY)
        makers = np.where(random.random(steps) < 0.8, user % MAKERS, random.integers(MAKERS, size=steps))
        rows += [(user, ((first + k) * MAKERS + makers[k]) % ITEMS, began + k * HOUR) for k in range(steps)]
    user, item, time = zip(*rows, strict=True)
    sold, last = (
        np.bincount(item, minlength=ITEMS),
        {each: at for _, each, at in sorted(rows, key=lambda r: r[2])},
    )
    first = {each: at for _, each, at in sorted(rows, key=lambda r: -r[2])}
    attributes = [
        {"a": f"maker{n % MAKERS}", "stock": int(random.integers(9)), "sold": int(sold[n])}
        | (
            {"last_sold": moment(last[n]), "idle": -last[n], "first_sold": moment(first[n])}
            if n in last
            else {}
        )
        for n in range(ITEMS)
    ]
    items = [
        Item(str(n), categories={f"row{n // MAKERS}": 1}, attributes=attributes[n]) for n in range(ITEMS)
    ]
    return Dataset.from_columns(user, item, timestamp=time, items=items)


DATA = loyal()


@pytest.fixture(scope="module")
def pipeline():
    return train(DATA, ModelConfig(algorithm="none"))


def by_the_usual_maker(pipeline):
    firsts = [int(listed(pipeline, str(user), n=1)[0]) for user in range(250)]
    return np.mean(np.array(firsts) % MAKERS == np.arange(250) % MAKERS)


def test_the_maker_is_used_and_what_tells_the_future_is_not(pipeline):
    model = pipeline.model
    assert {each.name for each in model.findings.sequence.attributes} == {"a"}
    blind = replace(model.sequence, sources=replace(model.sequence.sources, traits=None))
    without = replace(pipeline, model=replace(model, sequence=blind, precomputed=None))
    assert by_the_usual_maker(pipeline) > by_the_usual_maker(without) + 0.1


def test_stored_precomputed_and_fresh_scores_agree(pipeline, tmp_path):
    save(pipeline, tmp_path)
    stored = load(tmp_path)
    fresh = replace(stored, model=replace(stored.model, precomputed=None))
    for user in map(str, range(20)):
        np.testing.assert_equal(*(each.recommend(each.profile(user))[:2] for each in (pipeline, fresh)))


def test_writing_or_removing_attributes_keeps_candidates_and_lists(pipeline):
    changed = pipeline.with_items(item._replace(attributes={"stock": 0}) for item in DATA.items)
    visitor, query = pipeline.profile(None, [Event("5"), Event("10")]), Query()
    before, cached = pipeline.recommend(visitor, query), visitor.cached.lists
    np.testing.assert_equal(changed.recommend(visitor, query)[:2], before[:2])
    assert visitor.cached.lists is cached
    np.testing.assert_equal(changed.recommend(replace(visitor, cached=None), query)[:2], before[:2])
    user = changed.profile("3")
    assert changed.recommend(user).items.tolist() == pipeline.recommend(pipeline.profile("3")).items.tolist()
    assert user.cached is None
    grown = changed.with_items([Item("new", categories={"row2": 1}, attributes={"a": 3})])
    assert "new" in listed(grown, None, [Event("5")], n=30) and listed(grown, None, [Event("new")])


def factors(traits, candidates, recent, own=0):
    found = np.full(len(candidates.indices), 2, np.float32)
    traits.scale(found, candidates, np.array([0, own]), recent)
    return found / 2


def recent_of(items, weights, width):
    likes = Rows.of([0, len(items)], items, weights[:, 0], width)
    return Recent(likes, weights, weights.sum(axis=0)[None], np.ones((1, 2), np.float32))


@pytest.mark.parametrize("seed", range(5))
def test_factors_follow_the_formula(seed):
    random, size = np.random.default_rng(seed), 40
    given = {
        "text": random.choice(["x", "y", "z"], size).tolist(),
        "list": [random.choice(["p", "q", "r"], random.integers(1, 3), False).tolist() for _ in range(size)],
        "number": random.integers(12, size=size).tolist(),
        "time": [moment(START + days * DAY) for days in random.integers(-900, 99, size).tolist()],
    }
    held = {name: random.random(size) < 0.8 for name in given}
    records = [{name: given[name][n] for name in given if held[name][n]} for n in range(size)]
    likes, liked = random.integers(9, size=size).astype(np.float32), random.permutation(size + 2)[:15]
    faded, ranks = random.random((15, 4), np.float32), np.zeros(size)
    ranks[held["number"]] = (rankdata(np.array(given["number"])[held["number"]]) - 0.5) / held["number"].sum()
    parts = {
        "text": np.array([[own == each for each in "xyz"] for own in given["text"]]),
        "list": np.array([[(each in own) / len(own) for each in "pqr"] for own in given["list"]]),
        "number": (1 - np.abs(7 * ranks[:, None] - np.arange(8))).clip(min=0),
    }
    ages = np.array([START - each.timestamp() for each in given["time"]]) / (30 * DAY)
    known, logs = held["time"] & (ages >= 0), np.log1p(ages.clip(min=0))
    expected = np.exp(0.4 - 0.3 * known * (logs - np.average(logs, weights=likes * known)))
    leanings = [Leaning(name="time", by="age", weight=-0.3, level=0.1)]
    for name, by, fade, weight in (
        ("text", "history", 0, 0.5),
        ("list", "visit", 2, 1),
        ("number", "visit", 2, 2),
    ):
        values = parts[name] * held[name][:, None]
        taken = faded[liked < size, fade] @ values[liked[liked < size]]
        usual = likes @ values / (likes @ values).sum() * taken.sum()
        expected *= ((values @ taken + 1) / (values @ usual + 1)) ** weight
        leanings.append(Leaning(name=name, by=by, weight=weight, level=0.1))
    candidates = Rows.from_dense(np.ones((1, size + 2)))
    traits, recent = Traits.of(leanings, columns(records), likes, START), recent_of(liked, faded, size + 2)
    found = factors(traits, candidates, recent)
    np.testing.assert_allclose(found, [*expected, 1, 1], rtol=1e-4)
    np.testing.assert_allclose(factors(traits, candidates, recent, 5), [*found[:-5], *[1] * 5])


def test_known_weights_are_found_and_an_item_s_own_future_is_ignored():
    """Choices follow the nearness of a price, the age of a release, and an item's luck, which `sold` is."""
    random, size, steps = np.random.default_rng(0), 200, []
    luck, prices, ages = (
        random.normal(size=size),
        random.random(size),
        random.integers(1, 2_000, size).tolist(),
    )
    attributes = columns(
        [
            {"price": prices[n], "sold": luck[n], "released": moment(START - ages[n] * DAY)}
            | {"touched": moment(START - DAY * np.exp(-luck[n])), "same": True, "id": str(n)}
            for n in range(size)
        ]
    )
    true = [
        Leaning(name="price", by="history", weight=1, level=0),
        Leaning(name="released", by="age", weight=-0.5, level=0),
    ]
    likes, weights = np.ones(size, np.float32), np.ones((10, 4), np.float32) * np.float32([1, 0, 0, 0])
    traits, luck = Traits.of(true, attributes, likes, START), np.exp(luck / 2)
    for user in range(1_500):
        recent = recent_of(np.argsort(np.abs(prices - random.random()))[:10], weights, size)
        offered = Rows.of([0, 30], random.permutation(size)[:30], np.ones(30), size)
        odds = factors(traits, offered, recent) * luck[offered.indices]
        steps.append(Offer(user, offered.indices, random.multinomial(1, odds / odds.sum()), recent))
    log = Dataset.from_columns(range(size), range(size), timestamp=START - np.array(ages) * DAY + 1).log
    offers = Offers(steps, [np.full(30, 1 / 30, np.float32)] * len(steps), likes, START)
    found = {(each.name, each.by): each.weight for each in fit_leanings([offers], attributes, log)}
    assert found == pytest.approx({("price", "history"): 1, ("released", "age"): -0.5}, abs=0.15)
