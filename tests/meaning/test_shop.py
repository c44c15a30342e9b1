"""A shop's events: what keeps an item out of a list, orders, and ids that are no items."""

import pytest

from tests.api.site import ids
from tests.meaning.conftest import JAZZ, ROCK, fans, open_shop
from tests.meaning.test_opinions import liked, live_and_retrained, post


@pytest.fixture(scope="module")
def shop(stores):
    return stores(fans(type="purchase"))


def everything(site, user, **options):
    return set(site.top(user, n=100, **options))


def test_only_buying_rating_or_disliking_excludes_an_item(shop):
    kept, gone = ["view", "cart", "Product Viewed", "add_to_cart"], ["purchase", "Order Completed", "dislike"]
    for item, kind in zip(JAZZ, [*kept, *gone], strict=False):
        post(shop, "browser", [item], type=kind)
    post(shop, "browser", [ROCK[0]], value=5)
    for _ in live_and_retrained(shop):
        assert {*JAZZ, *ROCK} - everything(shop, "browser") == {*JAZZ[4:7], ROCK[0]}
    shop.train("strict", "item-knn", validation=False, excludes="purchase, cart")
    assert {*JAZZ, *ROCK} - everything(shop, "browser", model="strict") == {JAZZ[1], *JAZZ[3:7]}


def test_items_named_in_the_request_never_come_back(shop):
    visit = [{"item_id": JAZZ[0]}, {"item_id": JAZZ[1], "type": "cart"}]
    assert {*JAZZ, *ROCK} - set(ids(shop.client.recommend_for_visitor(visit, n=100))) == set(JAZZ[:2])


def test_a_viewed_item_that_keeps_being_ignored_makes_way(shop):
    post(shop, "bored", JAZZ[:6], type="view")
    first = shop.top("bored", algorithm="none")[0]
    post(shop, "bored", [first], type="view")
    post(shop, "bored", [first] * 12, type="impression")
    assert first not in shop.top("bored", algorithm="none", n=5)


def test_one_purchase_does_not_make_a_shop(empty):
    open_shop(empty, [*fans(), {"user_id": "buyer", "item_id": JAZZ[0], "type": "purchase"}])
    post(empty, "reader", JAZZ[:1])
    assert JAZZ[0] not in everything(empty, "reader")


def test_the_usual_shop_events_have_their_usual_meanings(shop):
    stories = {
        JAZZ[0]: ["view_item", "purchase", "refund"],
        JAZZ[1]: ["add_to_cart", "remove_from_cart"],
        JAZZ[2]: ["view_item_list"],
        JAZZ[3]: ["Product List Viewed", "Product Removed"],
        JAZZ[4]: ["Order Completed", "Order Refunded"],
        ROCK[0]: ["Product Added"],
        ROCK[1]: ["zoomed"],
    }
    shop.client.add_events(
        {"user_id": "ga", "item_id": item, "type": kind} for item in stories for kind in stories[item]
    )
    for _ in live_and_retrained(shop):
        assert liked(shop, "ga") == set(ROCK[:2])
        assert {*JAZZ, *ROCK} - everything(shop, "ga") == {JAZZ[0], JAZZ[4]}
    types = shop.client.stats().event_types
    assert (types["refund"], types["product added"], types["zoomed"]) == ("return", "cart", None)


def test_the_lines_of_an_order_may_share_an_event_id(shop):
    line = {"user_id": "ada", "type": "purchase", "event_id": "order-1001"}
    order = [line | {"item_id": item} for item in JAZZ[:3]] + [
        line | {"item_id": JAZZ[0], "value": 2, "price": 1.5}
    ]
    assert [shop.client.add_events(batch).changed for batch in (order, order, order[1:2])] == [4, 0, 0]
    assert shop.client.add_events([line | {"item_id": ROCK[0]}, order[0] | {"type": "return"}]).changed == 2


def test_an_id_that_is_not_in_a_full_catalogue_is_not_listed_until_it_is_written(empty):
    open_shop(empty, fans())
    empty.client.add_events(
        {"user_id": f"fan{n % 60}" if n % 2 else f"lost{n}", "item_id": "undefined"} for n in range(80)
    )
    for _ in live_and_retrained(empty):
        assert "undefined" not in {
            *everything(empty, "fan0"),
            *everything(empty, "nobody"),
            *ids(empty.client.popular(n=100)),
        }
        reasons = [item.reason for item in empty.client.recommend("fan1", explain=True).items]
        assert "undefined" not in {each.item_id for reason in reasons for each in reason.because}
        assert ids(empty.client.rerank([{"item_id": "undefined", "score": 1}])) == ["undefined"]
    empty.client.put_items([{"item_id": "undefined"}])
    assert ids(empty.client.popular(algorithm="none"))[0] == "undefined"


def test_a_store_without_a_full_catalogue_lists_every_item(empty):
    open_shop(empty, fans(), items=JAZZ)
    post(empty, "first", ["new"])
    assert everything(empty, "nobody") == {*JAZZ, *ROCK, "new"}


def test_a_deleted_items_events_stay_gone_when_it_is_written_again(empty):
    open_shop(empty, fans())
    item = min(liked(empty, "fan0"))
    post(empty, "fan3", [item])
    empty.client.delete_item(item)
    empty.client.put_items([{"item_id": item, "categories": ["jazz"]}])
    for _ in live_and_retrained(empty):
        for user in ("fan0", "fan3"):
            assert item not in liked(empty, user) and item in everything(empty, user)
        assert ids(empty.client.popular(algorithm="none", n=100))[-1] == item


def test_accents_typed_in_either_way_are_one_category(shop):
    shop.client.put_items(
        [{"item_id": JAZZ[n], "categories": ["jazz", name]} for n, name in enumerate(("Café", "Cafe\u0301"))]
    )
    assert shop.client.get_item(JAZZ[1]).categories.keys() == {"jazz", "Café"}
    for name in ("Café", "Cafe\u0301"):
        assert everything(shop, "nobody", category=name) == set(JAZZ[:2])


def test_all_vectors_may_get_a_new_length_at_any_size(empty):
    def vectors(length):
        return [
            {"item_id": item, "vector": [float(n % 3 == axis) for axis in range(length)]}
            for n, item in enumerate(items)
        ]

    items = [*JAZZ, *ROCK, *(f"more{n}" for n in range(2_100))]
    empty.client.put_items(vectors(3))
    open_shop(empty, fans())
    before = empty.top("fan0", algorithm="mmr", distance="vector", lambda_=0.9)
    assert before != empty.top("fan0", algorithm="none")
    assert empty.client.put_items(vectors(6)).changed == len(items)
    assert empty.top("fan0", algorithm="mmr", distance="vector", lambda_=0.9) == before
    empty.train(recommender="item-knn")
    assert empty.top("fan0", algorithm="mmr", distance="vector", lambda_=0.9) != empty.top(
        "fan0", algorithm="none"
    )
