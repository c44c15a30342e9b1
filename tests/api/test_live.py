"""Writes change lists at once, without a retrain."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from polytaste.store import snapshot
from polytaste_models.names import ALGORITHMS
from tests.api.site import ids, refusal, running

ODD_IDS = ["eu/42", "sku:9/a", "100%", "a%2Fb", "x/tastes", "x/similar", "É ?#&+=;", "a/../b", "/", "ß" * 256]


@pytest.mark.parametrize("odd", ODD_IDS, ids=lambda odd: ascii(odd[:10]))
def test_every_accepted_id_is_reachable_on_every_route(shared, odd):
    client = shared.client
    client.put_items([{"item_id": odd, "title": "Odd", "categories": [odd]}])
    client.add_events([{"user_id": odd, "item_id": "1"}])
    answer = client.recommend(odd, category=odd)
    assert (answer.user_id, answer.source, ids(answer)) == (odd, "personal", [odd])
    assert shared.top(odd, category=odd, exclude=[odd]) == []
    assert client.tastes(odd).tastes[0].items[0].item_id == "1"
    assert client.get_item(odd).title == "Odd"
    assert len(client.similar(odd).items) == 10
    assert odd in client.find_users(odd).user_ids
    assert client.find_items(odd).items[0].item_id == odd
    client.delete_user(odd)
    client.delete_item(odd)
    assert client.recommend(odd).source == "popular"
    assert refusal(client.get_item, odd).status == refusal(client.similar, odd).status == 404


def test_ids_that_look_alike_stay_apart(shared):
    alike = ["007", "0007", "1e3", "NA", "na", "é", "e\u0301"]
    shared.client.put_items({"item_id": each, "categories": ["alike"]} for each in alike)
    assert sorted(shared.top("1", category="alike")) == sorted(alike)


def test_a_numeric_id_is_the_same_as_its_digits(shared):
    shared.client.add_events([{"user_id": 4242, "item_id": 7}])
    answer = shared.client.recommend("4242", n=500)
    assert answer.source == "personal"
    assert "7" not in ids(answer)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_event_takes_its_item_off_the_list(shared, algorithm):
    first = shared.top("10", algorithm=algorithm)[0]
    shared.client.add_events([{"user_id": "10", "item_id": first}])
    assert first not in shared.top("10", algorithm=algorithm, n=500)


def test_impressions_make_way_without_marking_the_item_seen(shared):
    first = shared.top("11", algorithm="none")[0]
    shared.client.add_events([{"user_id": "11", "item_id": first, "type": "impression"}] * 8)
    assert shared.top("11", algorithm="none", n=500).index(first) > 0


def test_a_user_with_only_dislikes_gets_popular_items(shared):
    first = shared.top("nobody")[0]
    shared.client.add_events([{"user_id": "grumpy", "item_id": first, "type": "dislike"}])
    answer = shared.client.recommend("grumpy")
    assert answer.source == "popular"
    assert first not in ids(answer)


def test_the_latest_rating_wins_when_a_batch_is_sent_twice(shared):
    batch = [
        {"user_id": "fickle", "item_id": "3", "value": 1, "timestamp": "2026-01-01T11:00:00Z"},
        {"user_id": "fickle", "item_id": "3", "value": 5, "timestamp": "2026-01-01T10:00:00Z"},
    ]
    for _ in range(2):
        assert shared.client.add_events(batch).accepted == 2
        assert shared.client.recommend("fickle").source == "popular"


def test_an_event_id_counts_once(shared):
    event = {"user_id": "careful", "item_id": "3", "event_id": "order-1"}
    assert [shared.client.add_events([event, event]).changed for _ in range(2)] == [1, 0]


def test_a_batch_with_one_bad_event_stores_nothing(shared):
    problem = refusal(shared.client.add_events, [{"user_id": "half", "item_id": "3"}, {"user_id": "half"}])
    assert (problem.status, problem.errors[0].field) == (422, "events.1.item_id")
    assert shared.client.find_users("half").user_ids == []


def test_events_count_as_seen_whatever_their_timestamps(shared):
    ahead = datetime.now(UTC) + timedelta(seconds=3)
    times = ["2026-01-01T12:00+09:00", "2026-01-01T04:00Z", "2026-01-01T05:00", None, ahead]
    events = [{"user_id": "clocks", "item_id": at, "timestamp": when} for at, when in enumerate(times, 1)]
    shared.client.add_events(events)
    assert not {"1", "2", "3", "4", "5"} & set(shared.top("clocks", n=500))


def test_a_new_item_is_recommended_from_its_categories_and_text(shared):
    liked = shared.client.get_item(shared.top("nobody", category="Horror")[0])
    shared.client.add_events([{"user_id": "fan", "item_id": liked.item_id}])
    shared.client.put_items([{"item_id": "sequel", "title": liked.title, "categories": liked.categories}])
    assert "sequel" in shared.top("fan", n=20)


def test_an_event_may_come_before_its_item(shared):
    shared.client.add_events([{"user_id": "early", "item_id": "unheard-of"}])
    shared.client.put_items([{"item_id": "unheard-of", "categories": ["Western"]}])
    assert [taste.name for taste in shared.client.tastes("early").tastes] == ["Western"]
    answer = shared.client.recommend("early", n=500)
    assert answer.source == "personal"
    assert "unheard-of" not in ids(answer)


def test_item_vectors_may_arrive_after_training_and_change_length(shared):
    for vector in ([1, 2], [1, 2, 3], None):
        shared.client.put_items([{"item_id": "embedded", "categories": ["Embedded"], "vector": vector}])
        assert shared.top("1", category="Embedded", algorithm="mmr", distance="vector") == ["embedded"]


def test_omitted_item_fields_keep_their_value(shared):
    shared.client.put_items(
        [{"item_id": "lamp", "title": "Lamp", "categories": {"Light": 2}, "hidden": True}]
    )
    assert shared.top("1", category="Light") == []
    shared.client.put_items([{"item_id": "lamp", "hidden": False}])
    assert [item.title for item in shared.client.recommend("1", category="Light").items] == ["Lamp"]


def test_a_deleted_item_leaves_tastes_and_explanations(shared):
    def named():
        return {item.item_id for taste in shared.client.tastes("12", n=500).tastes for item in taste.items}

    def because():
        items = shared.client.recommend("12", explain=True).items
        return {each.item_id for item in items for each in item.reason.because}

    gone = max(because(), key=int)
    assert gone in named()
    shared.client.delete_item(gone)
    shared.client.add_events([{"user_id": "late", "item_id": gone}])
    assert gone not in {*named(), *because(), *shared.top("nobody", n=500)}
    assert refusal(shared.client.delete_item, gone).status == 404


def test_trending_counts_live_events_within_the_window(site):
    def first(window):
        return ids(site.client.popular(window, algorithm="none"))[0]

    def fans(item, count, **fields):
        site.client.put_items([{"item_id": item}])
        site.client.add_events({"user_id": f"{item}-{n}", "item_id": item, **fields} for n in range(count))

    fans("yesterday", 500, timestamp=time.time() - 86_400)
    fans("hated", 900, type="dislike")
    fans("panned", 900, value=1)
    fans("shown", 900, type="impression")
    fans("today", 2)
    assert [first("1h"), first("2d"), first(None)] == ["today", "yesterday", "yesterday"]
    fans("now", 3)
    assert first("3600") == "now"
    for number in range(2):
        site.client.delete_user(f"now-{number}")
    assert first("1h") == "today"
    site.train()
    assert [first("1h"), first("2d"), first(None)] == ["today", "yesterday", "yesterday"]


def test_short_lists_are_never_padded(empty):
    empty.client.add_events({"user_id": "a", "item_id": item} for item in "123")
    empty.client.add_events({"user_id": "b", "item_id": item} for item in "345")
    empty.train(recommender="auto")
    for algorithm in ALGORITHMS:
        assert sorted(empty.top("a", algorithm=algorithm)) == ["4", "5"]
    empty.client.put_items({"item_id": item} for item in range(6, 21))
    for algorithm in ALGORITHMS:
        assert len(set(empty.top("a", algorithm=algorithm, n=3, exclude=["4", "5"])) - set("12345")) == 3


@pytest.mark.parametrize("labels", [[[], [""], ["rock", "rock"]], [["rock"]]], ids=["blank", "all alike"])
def test_items_stay_recommendable_whatever_their_categories(empty, labels):
    empty.client.put_items({"item_id": item, "categories": labels[item % len(labels)]} for item in range(9))
    empty.client.add_events(
        {"user_id": user, "item_id": item} for user in range(9) for item in range(user + 1)
    )
    empty.train(recommender="item-knn")
    base = empty.top("1", algorithm="none")
    assert len(base) == 7
    for algorithm in ALGORITHMS:
        found = empty.top("1", algorithm=algorithm, lambda_=0.8, distance="category")
        assert found == base if len(labels) == 1 else sorted(found) == sorted(base), algorithm


def test_eight_writers_lose_nothing_while_retrains_save(site):
    before = site.client.stats().events

    def write(writer):
        for item in range(1, 16):
            site.client.add_events([{"user_id": f"writer-{writer}", "item_id": item}])
            assert str(item) not in site.top(f"writer-{writer}", n=500)

    with ThreadPoolExecutor(8) as pool:
        writing = pool.map(write, range(8))
        site.train()
        site.train()
        list(writing)
    assert len(snapshot.read(site.service.database)[0].log.item) == before + 8 * 15
    with running(site.service.settings) as restarted:
        for writer in range(8):
            assert min(map(int, restarted.top(f"writer-{writer}", n=500))) == 16
