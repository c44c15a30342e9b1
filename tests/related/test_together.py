"""Bought together learns from baskets, serves each item of one, and piles up no family."""

import numpy as np
import pytest

from polytaste_models import Dataset, Feedback, Item
from polytaste_models.related.baskets import find_baskets
from tests.related.worlds import World, audiences, group, shop, without_times


@pytest.fixture(scope="module", params=["orders", "moments", "orders without times"])
def world(request):
    data = shop(by_order=request.param != "moments")
    return World(without_times(data) if "without" in request.param else data)


def bags(item_ids):
    return sum(each.startswith("bag") for each in item_ids)


def test_it_finds_the_planted_partner(world):
    assert world.together(["stand"], n=1) == ["teapot"]
    assert "flask" in world.together(["bag0"], n=4)


def test_every_item_of_the_basket_is_served_and_no_family_piles_up(world):
    listed = world.together(["bag0", "stand"], n=30)
    assert "teapot" in listed[:4] and bags(listed[:4]) >= 1
    assert max(bags(listed[start : start + 10]) for start in range(20)) == 3


def test_the_order_and_repeats_of_the_basket_do_not_matter(world):
    assert world.together(["bag0", "stand"]) == world.together(["stand", "bag0", "stand"])


def test_a_customer_is_offered_what_they_often_take():
    world = World(shop(by_order=False))
    assert "thing7" in world.together(["stand"], "u7", n=2)
    assert "thing7" not in world.together(["stand"], n=2)


def test_a_new_item_borrows_the_partners_of_its_like(world):
    grown = world.with_items(Item("new", "tiered cake stand deluxe"), Item("blank"))
    assert grown.together(["new"], n=1) == ["teapot"]
    assert grown.together(["blank"]) is None
    assert grown.together(["blank", "stand"], n=1) == ["teapot"]


def test_hidden_items_do_not_use_up_their_family(world):
    best = [each for each in world.together(["bag0"]) if each.startswith("bag")]
    titles = world.pipeline.catalogue.titles
    hidden = [Item(each, titles[world.pipeline.catalogue.ids.position(each)], hidden=True) for each in best]
    listed = world.with_items(*hidden).together(["bag0"])
    assert bags(listed) == 3 and not set(listed) & set(best)


def test_of_two_partners_the_one_that_sells_now_leads():
    rows = [
        (n % 50, item, 1e9 + n)
        for n in range(2000)
        for item in ("tree", "old" if n < 1200 else "new", f"x{n % 97}")
    ]
    users, items, times = zip(*rows, strict=True)
    world = World(Dataset.from_columns(users, items, None, ["purchase"] * len(rows), times))
    assert world.together(["tree"], n=1) == ["new"]


@pytest.mark.parametrize("timed", [False, True])
def test_without_baskets_it_gives_what_is_like_each_item(timed):
    data = audiences(timed=timed)
    world = World(data)
    found = [group(each) for each in world.together(["3", "45"])]
    assert set(found) == {0, 2} and min(found.count(0), found.count(2)) >= 3
    seen = {data.items[item].item_id for item in data.preferences().likes.row(0)[0]}
    assert not seen & set(world.together(["3"], "0"))


def test_a_huge_basket_is_fitted_and_completed():
    size = 6_000
    world = World(
        Dataset.from_columns([0] * size, range(size), None, ["purchase"] * size, order_id=["a"] * size)
    )
    assert len(world.together([str(n) for n in range(1_000)])) == 10


def baskets_in(rows):
    users, items, types, times, orders = zip(*rows, strict=True)
    data = Dataset.from_columns(users, items, None, types, times, order_id=orders)
    found = find_baskets(
        data, data.meaning(Feedback()), data.preferences().likes, np.random.default_rng(0)
    ).items
    return [
        "".join(sorted(data.items[item].item_id for item in found.row(row)[0])) for row in range(found.count)
    ]


def test_a_basket_is_an_order_or_else_a_moment():
    assert baskets_in(
        [
            *(("ann", item, "purchase", time, "1") for item, time in zip("aab", (10, 11, 50), strict=True)),
            *(("ann", item, "purchase", 11, "2") for item in "cdr"),
            ("ann", "r", "return", 60, None),
            *(("bob", item, "purchase", 5, "1") for item in "ef"),
            *(("bob", item, "purchase", 70, None) for item in "gh"),
            ("bob", "v", "view", 70, None),
            *(("bob", item, "purchase", np.nan, None) for item in "xy"),
        ]
    ) == ["ef", "ab", "cd", "gh"]


def test_a_few_views_at_one_moment_are_no_baskets():
    assert (
        baskets_in(
            [("ann", item, "view", time, None) for item, time in zip("abcde", (1, 1, 2, 3, 4), strict=True)]
        )
        == []
    )
