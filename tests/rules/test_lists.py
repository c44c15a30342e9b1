"""Every rule, alone and with the others, against a literal version, for every kind of list and algorithm."""

import random
from collections import Counter

import numpy as np
import pytest

from polytaste_models import ALGORITHMS, Event, Item, Query, Rules, load, save, train
from tests.models.planted import SIZE, groceries, group, planted, quick
from tests.rules.shop import with_attributes

DATA = {"blend": with_attributes(planted(), 0.15), "sequence": with_attributes(groceries(), 0.15)}
FILTERS = {
    "in_stock": lambda own: own.get("in_stock", False),
    "NOT price >= 8": lambda own: not own.get("price", 0) >= 8,
    "price < 1": lambda own: own.get("price", 1) < 1,
    "'FR' IN countries": lambda own: "FR" in own.get("countries", ()),
}
BOOSTS = {
    "CASE WHEN brand = 'b2' THEN 1.5 ELSE 1 END": lambda own: 1.5 if own.get("brand") == "b2" else 1,
    "CASE WHEN size = 3 THEN 5000 ELSE 1 END": lambda own: 5000 if own.get("size") == 3 else 1,
    "price": lambda own: own.get("price", 1),
}
HIDDEN = {3, 30, 60}


@pytest.fixture(scope="module")
def pipelines():
    # With few candidates, rules soon use them up.
    trained = {"blend": quick(DATA["blend"], candidates=20), "sequence": train(DATA["sequence"])}
    assert trained["sequence"].model.sequence
    return {
        name: pipeline.with_items(DATA[name].items[at]._replace(hidden=True) for at in HIDDEN)
        for name, pipeline in trained.items()
    }


def values(item, name):
    own = list(item.categories) if name == "categories" else item.attributes.get(name, [])
    return own if isinstance(own, list) else [own]


def fits(items, caps):
    return all(
        max(Counter(value for item in items for value in values(item, name)).values(), default=0) <= most
        for name, most in caps
    )


def random_rules(rng):
    def some(choices, most):
        return rng.sample(choices, rng.randint(0, most))

    return Rules(
        filters=some(list(FILTERS), 2),
        boost=rng.choice([None, *BOOSTS]),
        pins=[(rng.randrange(100), rng.randint(1, 14)) for _ in range(rng.choice([0, 0, 1, 4]))],
        caps=[
            (name, rng.randint(1, 4))
            for name in some(["brand", "size", "countries", "categories", "in_stock"], 2)
        ],
    )


def subject(pipeline, dataset, rng):
    """A profile, what `seen` is asked as, the items that it can never list, and those that only a pin can."""
    user, item = rng.randrange(150), rng.randrange(100)
    own = set(dataset.preferences().strength.row(user)[0].tolist())
    known = pipeline.profile(str(user))
    return rng.choice(
        [
            (known, "exclude", set(), own),
            (known, "exclude", set(), own),
            (known, "include", set(), set()),
            (known, "only", set(), set(range(100)) - own),
            (pipeline.profile(str(user), [Event(str(item))]), "exclude", set(), own | {item}),
            (pipeline.profile(None, [Event(str(item))]), "exclude", set(), {item}),
            (pipeline.popular(), "exclude", set(), set()),
            (pipeline.similar(str(item)), "exclude", {item}, set()),
            (pipeline.similar(str(item), known), "exclude", {item}, own),
            (pipeline.bought_together([str(item)]), "exclude", {item}, set()),
        ]
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("model", DATA)
def test_nothing_breaks_a_rule_and_no_list_is_short(pipelines, model, algorithm):
    pipeline, items, rng = pipelines[model], DATA[model].items, random.Random(model + algorithm)
    for _ in range(80):
        profile, seen, never, unless_pinned = subject(pipeline, DATA[model], rng)
        rules, n, exclude = (
            random_rules(rng),
            rng.choice([1, 5, 10, 40]),
            rng.sample(range(100), rng.choice([0, 30])),
        )
        rules = rules._replace(interests=rng.choice([[], [], [], ["g0", "g3"]]))
        query = Query(n, algorithm, rng.choice([0.3, 1, "auto"]), exclude=exclude, seen=seen, rules=rules)
        listed = pipeline.recommend(profile, query._replace(explain=rng.random() < 0.1)).items.tolist()
        allowed = {
            at
            for at, item in enumerate(items)
            if all(FILTERS[each](item.attributes) for each in rules.filters)
        }
        allowed -= HIDDEN | never | set(exclude)
        eligible = allowed - (unless_pinned - {item for item, _ in rules.pins})
        assert len(set(listed)) == len(listed) <= n and set(listed) <= eligible, query
        assert fits([items[at] for at in listed], rules.caps), query
        for other in allowed - unless_pinned - set(listed) if len(listed) < n else ():
            assert not fits([items[at] for at in [*listed, other]], rules.caps), query


def literally(items, scores, rules, n):
    """By boosted score, with pins counted first and put in their places."""
    floor = max(scores.values()) / 1000
    boosts = {at: BOOSTS[rules.boost](items[at].attributes) if rules.boost else 1 for at in scores}
    boosted = {at: max(score, floor if boosts[at] > 1 else 0) * boosts[at] for at, score in scores.items()}
    allowed = {
        at for at, item in enumerate(items) if all(FILTERS[each](item.attributes) for each in rules.filters)
    }
    pinned, others = {}, []
    for item, place in rules.pins:
        if item in allowed - HIDDEN and fits([items[at] for at in [*pinned.values(), item]], rules.caps):
            pinned[place] = item
    for at in sorted(allowed & scores.keys() - set(pinned.values()), key=lambda at: -boosted[at]):
        if len(others) + len(pinned) < n and fits(
            [items[each] for each in [*pinned.values(), *others, at]], rules.caps
        ):
            others.append(at)
    return pinned, [boosted[at] for at in others]


@pytest.mark.parametrize("seed", range(4))
def test_without_diversity_the_list_is_the_literal_one(pipelines, seed):
    pipeline, items, rng = pipelines["blend"], DATA["blend"].items, random.Random(seed)
    for _ in range(60):
        user, rules, n = str(rng.randrange(200)), random_rules(rng), rng.choice([4, 8])
        # The floor of a boost goes by the best candidate, which a filter can take away.
        rules = rules._replace(
            pins=list(zip(rng.sample(range(100), 2), sorted(rng.sample(range(1, n + 1), 2)), strict=True))[
                : rng.randrange(3)
            ]
        )
        whole = pipeline.recommend(pipeline.profile(user), Query(100, "none"))
        scores = dict(zip(whole.items.tolist(), whole.scores.tolist(), strict=True))
        pinned, expected = literally(items, scores, rules, n)
        listed = pipeline.recommend(pipeline.profile(user), Query(n, "none", rules=rules))
        others = [
            score for at, score in zip(listed.items, listed.scores, strict=True) if at not in pinned.values()
        ]
        assert len(others) == len(expected)
        telling = [(got, want) for got, want in zip(others, expected, strict=True) if want in scores.values()]
        assert all(got == pytest.approx(want, rel=1e-4, abs=1e-6) for got, want in telling), rules
        if not (rules.filters or rules.caps or rules.pins):
            assert others == pytest.approx(expected, rel=1e-4)
        if len(listed.items) == n:
            assert {place: listed.items[place - 1] for place in pinned} == pinned


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("model", DATA)
def test_a_rule_that_binds_nothing_changes_nothing(pipelines, model, algorithm):
    pipeline, idle = pipelines[model], Rules(["TRUE"], caps=[("brand", 10)])
    for user in map(str, range(5)):
        plain = pipeline.recommend(pipeline.profile(user), Query(8, algorithm, 0.5, at=2e9))
        ruled = pipeline.recommend(pipeline.profile(user), Query(8, algorithm, 0.5, at=2e9, rules=idle))
        assert ruled.items.tolist() == plain.items.tolist()


@pytest.mark.parametrize("algorithm", ["none", "polytaste", "subprofile", "mmr"])
@pytest.mark.parametrize("model", DATA)
def test_a_boost_lifts_what_retrieval_would_miss(pipelines, model, algorithm):
    pipeline = pipelines[model].with_items([Item("new", "Unheard of")])
    for profile in pipeline.profile("0"), pipeline.profile(None, [Event("1")]), pipeline.similar("1"):
        last = pipeline.catalogue.ids[int(pipeline.recommend(profile, Query(200, "none")).items[-2])]
        for item_id in last, "new":
            rules = Rules(boost=f"CASE WHEN item_id = '{item_id}' THEN 1e7 ELSE 1 END")
            listed = pipeline.recommend(profile, Query(5, algorithm, 0.3, rules=rules))
            assert item_id in pipeline.catalogue.ids.take(listed.items)


def test_a_list_is_varied_among_what_is_allowed(pipelines):
    pipeline, rules = pipelines["blend"], Rules(["in_stock"], caps=[("brand", 3)])

    def groups(lam):
        lists = (
            pipeline.recommend(pipeline.profile(str(user)), Query(5, "mmr", lam, rules=rules))
            for user in range(40)
        )
        return np.mean([len(set(map(group, each.items))) for each in lists])

    assert groups(1) > groups(0) + 0.5


def test_pins_give_way_to_each_other_and_wait_for_their_page(pipelines):
    pipeline = pipelines["blend"]
    best = pipeline.recommend(pipeline.profile("0"), Query(4, "none")).items.tolist()
    pins = [(90, 2), (91, 2), (90, 4), (best[0], 9), (3, 1)]
    listed = pipeline.recommend(pipeline.profile("0"), Query(5, "none", rules=Rules(pins=pins)))
    assert listed.items.tolist() == [best[1], 90, 91, best[2], best[3]]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_interest_is_served_and_a_history_takes_over(pipelines, algorithm):
    pipeline, query = pipelines["blend"], Query(9, algorithm, 0.3, rules=Rules(interests=["g1", "g2", "g3"]))

    def served(likes):
        visitor = pipeline.profile(None, [Event(str(item)) for item in range(SIZE - likes, SIZE)])
        return Counter(map(group, pipeline.recommend(visitor, query).items))

    assert served(0) == {1: 3, 2: 3, 3: 3}
    assert served(12).keys() == {0, 1, 2, 3} and served(12)[0] >= 3


def test_attributes_are_stored_with_a_model_and_are_no_tastes(pipelines, tmp_path):
    save(pipelines["blend"], tmp_path)
    catalogue = load(tmp_path).catalogue
    for name, column in catalogue.attributes.items():
        assert column.take(np.arange(100)) == [item.attributes.get(name) for item in DATA["blend"].items]
    assert len(catalogue.attributes) == 7 and sorted(catalogue.labels.names) == ["g0", "g1", "g2", "g3"]
