"""One ranking of popular items: by the people who like each, live, up to a moment."""

import random
import time
from collections import Counter
from math import inf, nan

import numpy as np
import pytest

from polytaste.services.serving.popularity import Popularity
from polytaste.services.serving.tail import Tail
from polytaste.store.changes import Erased
from polytaste_models import Dataset, Event, Feedback, Item
from tests.api.site import ids
from tests.meaning import literal
from tests.meaning.conftest import JAZZ, ROCK, fans, open_shop
from tests.meaning.test_opinions import live_and_retrained, post
from tests.models.planted import quick

DAY = 86_400


def crowd(site, item, count, **fields):
    site.client.add_events({"user_id": f"{item}-{n}", "item_id": item, **fields} for n in range(count))


def test_people_count_and_not_their_events(empty):
    open_shop(empty, fans())
    post(empty, "obsessed", [JAZZ[0]] * 500)
    crowd(empty, JAZZ[1], 90, type="purchase")
    crowd(empty, JAZZ[1], 90, type="return")
    crowd(empty, JAZZ[2], 90, timestamp="2099-01-01")
    crowd(empty, ROCK[0], 40, timestamp=time.time() + 3)
    for _ in live_and_retrained(empty):
        first, second = empty.client.popular(algorithm="none", n=2).items
        assert first.item_id == ROCK[0] and second.score < 0.5 * first.score
        assert ids(empty.client.popular(algorithm="none", at="2099-01-02"))[0] == JAZZ[2]
        assert ROCK[0] != ids(empty.client.popular(algorithm="none", at=time.time() - DAY))[0]


def test_everybody_without_a_history_gets_the_same_live_ranking(empty):
    open_shop(empty, [*fans(), {"user_id": "shown", "item_id": JAZZ[0], "type": "impression"}])
    for count, item in ((40, ROCK[3]), (80, JAZZ[3])):
        crowd(empty, item, count)
        lists = [empty.client.recommend(user, lambda_=0) for user in ("nobody", "shown")]
        lists += [
            empty.client.recommend_for_visitor([], lambda_=0),
            *empty.client.recommend_batch(["nobody", "shown"], lambda_=0).results,
        ]
        popular = ids(empty.client.popular(lambda_=0))
        assert popular[0] == item and all(ids(each) == popular for each in lists)


def test_an_unknown_user_gets_what_is_popular_now(empty):
    open_shop(empty, fans())
    crowd(empty, ROCK[3], 60, timestamp=time.time() - 400 * DAY)
    crowd(empty, JAZZ[3], 15)
    crowd(empty, JAZZ[4], 15, type="purchase")
    crowd(empty, JAZZ[4], 15, type="return")
    post(empty, "obsessed", [JAZZ[5]] * 200)
    for _ in live_and_retrained(empty):
        assert ids(empty.client.popular(lambda_=0))[0] == ROCK[3]
        assert ids(empty.client.recommend("nobody", lambda_=0))[:2] == [JAZZ[3], ROCK[3]]
        assert ids(empty.client.recommend("nobody", lambda_=0, at=time.time() + 400 * DAY))[0] == ROCK[3]


def test_an_empty_window_says_what_it_fell_back_on(empty):
    open_shop(empty, fans())
    quiet = empty.http.get("/v1/popular?window=1h").json()
    assert quiet["fallback"] == "all_time"
    assert [item["item_id"] for item in quiet["items"]] == ids(empty.client.popular())
    crowd(empty, ROCK[0], 1)
    assert "fallback" not in empty.http.get("/v1/popular?window=1h").json()
    assert "fallback" not in empty.http.get("/v1/popular", params={"window": "1h", "at": 1.7e9 + 60}).json()


@pytest.mark.parametrize("seed", range(20))
def test_the_counts_are_those_of_a_literal_count(seed):
    pick, kinds = (
        random.Random(seed),
        ["view", "like", "purchase", "return", "dislike", "rating", "impression"],
    )

    def events(count, users):
        for _ in range(count):
            kind, moment = pick.choice(kinds), pick.choice([nan, *range(DAY, 9 * DAY, DAY)])
            value = pick.randint(1, 5) if kind == "rating" else nan
            yield f"u{pick.randrange(users)}", Event(str(pick.randrange(6)), kind, value, moment)

    known = [("u0", Event("0", "like")), *events(60, 8)]
    users, rest = zip(*known, strict=True)
    items, types, values, times = zip(*rest, strict=True)
    data = Dataset.from_columns(users, items, values, types, times, [Item(str(n)) for n in range(6)])
    pipeline = quick(data, "popular", feedback=Feedback(rating_scale=(1, 5)))
    tail = Tail(pipeline.histories.user_ids)
    popularity = Popularity(pipeline, tail)
    for step in range(12):
        users, new = zip(*events(pick.randint(1, 9), 12), strict=True)
        tail.add(users, pipeline.model.meaning.encode(new, np.array([int(each.item_id) for each in new])))
        known += zip(users, new, strict=True)
        if step == 6:
            for gone in ("u1", "u9"):
                tail.erase_user(*Erased.of(gone))
                known = [(user, event) for user, event in known if user != gone]
        window, at = pick.choice([(None, None), (None, 4.5 * DAY), (None, 7 * DAY), (3 * DAY, 6.5 * DAY)])
        counts = Counter()
        for user in {user for user, _ in known}:
            own = [event for owner, event in known if owner == user and not event.time > (at or inf)]
            for item, story in literal.by_item(own).items():
                acts = [
                    each for each in literal.in_time_order(story) if each.type not in ("impression", "return")
                ]
                counts[int(item)] += literal.strength(story) > 0 and (
                    not window or acts[-1].time >= at - window
                )
        scores = popularity.count(pipeline, window, at).profile.popularity
        if most := max(counts.values()):
            assert scores * most == pytest.approx([counts[item] for item in range(6)], abs=0.03)


def test_an_erased_user_no_longer_counts(empty):
    open_shop(empty, [*fans(), *({"user_id": f"gone{n}", "item_id": ROCK[7]} for n in range(12))])
    assert ids(empty.client.popular(algorithm="none"))[0] == ROCK[7]
    for n in range(12):
        empty.client.delete_user(f"gone{n}")
    live = empty.client.popular(algorithm="none", n=40)
    empty.train(recommender="item-knn")
    scores = [
        {item.item_id: item.score for item in each.items} for each in (live, empty.client.popular(n=40))
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
