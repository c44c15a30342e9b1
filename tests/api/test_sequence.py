"""A sequence model behind a real server: visits, live trends, `at` and buy again."""

import random

import numpy as np
import pytest

from polytaste.services.serving.tail import Tail
from polytaste.services.serving.trends import LiveTrends
from polytaste.store.changes import user_digest
from polytaste_models import Event
from polytaste_models.arrays.hashing import short_hash
from tests.api.site import running
from tests.models.planted import DAY, START, chains, quick


def ids(listed):
    return [item.item_id for item in listed.items]


def test_lists_follow_the_order_of_events(settings):
    data = chains()
    with running(settings) as site:
        client, log = site.client, data.log
        client.put_items(
            {"item_id": item.item_id, "title": item.title, "categories": item.categories}
            for item in data.items
        )
        rows = zip(log.owners.tolist(), log.item.tolist(), log.time.tolist(), strict=True)
        client.add_events({"user_id": user, "item_id": item, "timestamp": time} for user, item, time in rows)
        site.train(recommender="auto", validation=True)
        for visit, following in (([30, 31, 5], "6"), ([5, 30, 31], "32")):
            for at in ({}, {"at": START + 50 * DAY}):
                assert ids(
                    client.recommend_for_visitor([{"item_id": item} for item in visit], n=1, **at)
                ) == [following]
        client.add_events([{"user_id": "0", "item_id": "80"}])
        listed = client.recommend("0", explain=True)
        assert ids(listed)[0] == "81" and listed.items[0].reason.because[0].item_id == "80"
        assert set(ids(client.recommend("0", seen="only"))) == {"80", *map(str, log.item[:8])}
        assert ids(client.recommend("nobody", seen="only")) == []
        assert site.http.get("/v1/users/0/recommendations?seen=again").status_code == 422


@pytest.mark.parametrize("seed", range(10))
def test_live_trends_are_those_of_a_literal_count(seed):
    data, pick = chains(users=20), random.Random(seed)
    pipeline, log = quick(data, "popular"), data.log
    tail, events = (
        Tail(pipeline.histories.user_ids),
        list(zip(map(str, log.owners), log.item.tolist(), log.time.tolist(), strict=True)),
    )
    live = LiveTrends(pipeline, tail)
    for _ in range(30):
        if pick.random() < 0.15:
            user = str(pick.randrange(25))
            tail.erase_user(user_digest(user), short_hash(user))
            events = [each for each in events if each[0] != user]
        else:
            new = [
                (str(pick.randrange(25)), pick.randrange(5), START + pick.randrange(102, 110) * DAY)
                for _ in range(4)
            ]
            records = pipeline.model.meaning.encode(
                [Event("", time=time) for *_, time in new], np.array([item for _, item, _ in new])
            )
            tail.add([user for user, *_ in new], records)
            events += new
        at = pick.choice([None, START + pick.randrange(60, 112) * DAY])
        trends, expected = live.at_once(at) or live.count(at), np.zeros(100)
        for _, item, time in set(events):
            expected[item] += (at is None or time <= at) * 0.5 ** ((trends.time - time) / DAY / 30)
        np.testing.assert_allclose(
            np.pad(trends.counts[:, -1], (0, 100 - len(trends.counts))), expected, atol=1e-3
        )
