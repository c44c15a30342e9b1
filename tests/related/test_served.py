"""The two lists through a pipeline, its files and HTTP."""

import pytest

from polytaste_models import Event, Item, Query, load, save
from tests.api.site import running
from tests.models.planted import quick
from tests.related.worlds import audiences, shop


@pytest.fixture(scope="module")
def pipeline():
    return quick(shop(by_order=False))


def ask(pipeline, profile, **query):
    listed = pipeline.recommend(profile, Query(**query))
    return listed.source, listed.algorithm, pipeline.catalogue.ids.take(listed.items)


def test_each_list_is_in_its_own_order_unless_the_request_names_another(pipeline):
    assert ask(pipeline, pipeline.bought_together(["stand", "unknown"]), n=1) == (
        "bought-together",
        "none",
        ["teapot"],
    )
    source, algorithm, items = ask(pipeline, pipeline.similar("bag0"), n=9)
    assert (source, algorithm, set(items)) == ("similar", "none", {f"bag{n}" for n in range(1, 10)})
    assert ask(pipeline, pipeline.similar("bag0"), algorithm="mmr", lam=0.9, explain=True)[:2] == (
        "similar",
        "mmr",
    )


def test_lists_fill_and_never_hold_what_was_asked_about(pipeline):
    grown = pipeline.with_items([Item("blank")])
    for asked, source in (("stand", "bought-together"), ("blank", "popular")):
        found, _, items = ask(grown, grown.bought_together([asked]), n=500, seen="include")
        assert (found, set(items)) == (source, set(grown.catalogue.ids) - {asked})
    assert ask(grown, grown.similar("blank"))[0] == "popular"


def test_earlier_purchases_are_listed_and_dislikes_are_not(pipeline):
    user = pipeline.profile("u7", [Event("teapot", "dislike", time=2e9)])
    items = ask(pipeline, pipeline.bought_together(["stand"], user), n=500)[2]
    assert items[0] == "thing7" and "teapot" not in items


def test_a_saved_model_gives_the_same_lists(pipeline, tmp_path):
    save(pipeline, tmp_path)
    one, other = (
        (
            ask(each, each.similar("stand"), n=40),
            ask(each, each.bought_together(["bag0", "stand"], each.profile("u1")), n=40),
        )
        for each in (pipeline, load(tmp_path))
    )
    assert one == other


def test_tastes_and_explanations_agree_on_names():
    mined = quick(audiences())
    visitor = mined.profile(None, [Event("3"), Event("45")])
    mix = mined.recommend(visitor, Query(explain=True)).explanation.user_mix
    assert {taste.name for taste in mined.tastes(visitor)} == set(mix) == {"like 3", "like 45"}


def test_over_http(settings):
    with running(settings) as site:
        pairs = [(n % 9, item, n) for n in range(60) for item in (f"a{n % 6}", f"b{n % 6}")]
        events = [
            {"user_id": user, "item_id": item, "type": "purchase", "order_id": f"o{n}"}
            for user, item, n in pairs
        ]
        site.http.post("/v1/events", json={"events": events}).raise_for_status()
        site.train("default", "item-knn")
        for user in (None, "4", "nobody"):
            listed = site.client.bought_together(["a1", "a2"], user, n=4)
            assert listed.source == "bought-together" and {"b1", "b2"} <= {
                each.item_id for each in listed.items
            }
        first = site.client.bought_together(["a1"], n=6)
        rest = site.client.bought_together(["a1"], n=6, cursor=first.next_cursor)
        assert len({each.item_id for each in first.items + rest.items}) == 11
        assert site.client.bought_together(["unknown"]).source == "popular"
        assert site.client.similar("a1").source == "similar"
        assert site.http.post("/v1/bought-together", json={"item_ids": []}).status_code == 422
