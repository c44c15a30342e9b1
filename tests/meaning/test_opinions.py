"""Ratings, dislikes and changes of mind, live and after a retrain."""

import pytest

from tests.api.site import ids, refusal
from tests.meaning.conftest import JAZZ, ROCK, fans, open_shop


@pytest.fixture(scope="module")
def rated(stores):
    return stores([*fans(value=4.5), {"user_id": "fan0", "item_id": ROCK[0], "value": 0.5}])


def live_and_retrained(site):
    yield
    site.train(recommender="item-knn")
    yield


def post(site, user, items, **fields):
    site.client.add_events({"user_id": user, "item_id": item, **fields} for item in items)


def liked(site, user):
    return {item.item_id for taste in site.client.tastes(user, n=50).tastes for item in taste.items}


def jazz(items):
    return sum(item in JAZZ for item in items)


@pytest.mark.parametrize("stars", [1, 2.5])
def test_a_low_rating_alone_gives_popular_items(rated, stars):
    visit = [{"item_id": JAZZ[0], "value": stars}]
    assert rated.client.recommend_for_visitor(visit).source == "popular"
    assert rated.client.visitor_tastes(visit).tastes == []
    assert rated.client.recommend_for_visitor([{"item_id": JAZZ[0], "value": 3}]).source == "personal"


def test_a_low_rating_is_no_taste_and_no_reason(rated):
    post(rated, "critic", JAZZ[:2] * 2, value=2)
    post(rated, "critic", ROCK[:1], value=5)
    for _ in live_and_retrained(rated):
        listed = rated.client.recommend("critic", n=40, explain=True, allow_seen=True)
        assert {each.item_id for item in listed.items for each in item.reason.because} == {ROCK[0]}
        assert liked(rated, "critic") == {ROCK[0]} and not set(JAZZ[:2]) & set(ids(listed))


@pytest.mark.parametrize("opinion", [{"type": "dislike"}, {"value": 1}, {"type": "like", "value": -1}])
def test_dislikes_count_against_their_category(rated, opinion):
    user, likes = f"weary{opinion}", [*JAZZ[:3], *ROCK[:3]]
    for each in (user, "content"):
        post(rated, each, likes, value=5)
    post(rated, user, JAZZ[10:], **opinion)
    for _ in live_and_retrained(rated):
        for options in ({}, {"algorithm": "none"}):
            assert jazz(rated.top(user, **options)) < jazz(rated.top("content", exclude=JAZZ[10:], **options))
        tastes = {taste.name: taste.weight for taste in rated.client.tastes(user).tastes}
        assert tastes["jazz"] < 0.8 * tastes["rock"]


def test_the_later_opinion_wins(rated):
    history = [("dislike", "like"), ("dislike", "purchase"), ("dislike", "view"), ("like", "dislike")]
    for item, kinds in zip(JAZZ, history, strict=False):
        for month, kind in reversed(list(enumerate(kinds, 1))):
            post(rated, "fickle", [item], type=kind, timestamp=f"2024-0{month}-01")
    post(rated, "fickle", [ROCK[0]], value=1, timestamp="2024-01-01")
    post(rated, "fickle", [ROCK[0]], type="purchase", timestamp="2024-01-01")
    for _ in live_and_retrained(rated):
        assert liked(rated, "fickle") == set(JAZZ[:2])


@pytest.mark.parametrize("kind", ["like", "star", "view"])
def test_a_value_of_zero_is_no_value(rated, kind):
    with_zero, without = (
        rated.client.recommend_for_visitor([{"item_id": JAZZ[0], "type": kind, **value}])
        for value in ({"value": 0}, {})
    )
    assert with_zero == without and without.source == "personal"


@pytest.mark.parametrize("value", [249.99, 7, -3])
def test_a_value_off_the_settled_scale_is_refused(rated, value):
    before = rated.client.stats().events
    events = [{"user_id": "u", "item_id": JAZZ[0], "value": each} for each in (4, value)]
    problem = refusal(rated.client.add_events, events)
    assert (problem.status, problem.errors[0].field) == (422, "events.1.value")
    assert f"{value}" in problem.detail and "0.5 to 5" in problem.detail
    assert rated.client.stats().events == before


def test_one_rating_does_not_change_what_a_store_of_ones_means(empty):
    open_shop(empty, fans(value=1))
    before = empty.top("fan0")
    assert (
        "0 to 1"
        in refusal(empty.client.add_events, [{"user_id": "u", "item_id": JAZZ[0], "value": 2}]).detail
    )
    empty.train(recommender="item-knn")
    assert empty.client.recommend("fan0").source == "personal" and empty.top("fan0") == before


def test_a_model_without_ratings_follows_the_scale_that_they_settle_on(empty):
    open_shop(empty, fans())
    post(empty, "mild", JAZZ[:1], value=4)
    assert liked(empty, "mild") == {JAZZ[0]}
    post(empty, "keen", ROCK[:12], value=9)
    for _ in live_and_retrained(empty):
        assert liked(empty, "mild") == set() and empty.client.stats().rating_scale == (1, 10)


def test_a_scale_can_be_set(empty):
    rating = [{"user_id": "u", "item_id": "joke", "value": -7.5}]
    assert "polytaste rating-scale" in refusal(empty.client.add_events, rating).detail
    empty.client.set_rating_scale(-10, 10)
    assert empty.client.add_events(rating).changed == 1
    assert "-7.5" in refusal(empty.client.set_rating_scale, 0, 10).detail
    assert refusal(empty.client.set_rating_scale, 10, -10).status == 422
