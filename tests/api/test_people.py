"""Users over HTTP: attributes, events, merging and paging."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.api.site import ids, refusal, running
from tests.faults.processes import until


def walk(ask, field, **options):
    found, cursor = [], None
    while True:
        page = ask(cursor=cursor, **options)
        assert getattr(page, field)
        found += getattr(page, field)
        if (cursor := page.next_cursor) is None:
            return found


def test_attributes_merge_by_key_reach_the_model_and_go_with_their_owner(shared):
    client, people = shared.client, shared.service.serving.model("default").view.people
    first = {"user_id": "eu/ann", "attributes": {"age": 30, "since": "2020-01-02"}, "interests": ["Drama"]}
    assert [client.put_users([first]).changed for _ in range(2)] == [1, 0]
    client.put_users([{"user_id": "eu/ann", "attributes": {"age": None, "vip": True}}])
    assert shared.http.get("/v1/users/eu%2Fann").json() == {
        "user_id": "eu/ann",
        "attributes": {"since": "2020-01-02T00:00:00Z", "vip": True},
        "interests": ["Drama"],
    }
    assert people.get("eu/ann").attributes == {"since": datetime(2020, 1, 2, tzinfo=UTC), "vip": True}
    assert people.kinds["since"] == "time"
    clash = [{"user_id": "half"}, {"user_id": "bob", "attributes": {"vip": "yes"}}]
    assert refusal(client.put_users, clash).errors[0].field == "attributes.vip"
    client.delete_user("eu/ann")
    assert people.get("eu/ann") is None
    assert [refusal(client.get_user, each).status for each in ("eu/ann", "half")] == [404, 404]


def test_events_come_newest_first_with_every_field(shared):
    client, times = shared.client, [5, 0, 9, 5, -3, 0, 5.000001]
    client.add_events({"user_id": "log", "item_id": n, "timestamp": time} for n, time in enumerate(times))
    line = {"item_id": "7", "type": "purchase", "value": 2, "event_id": "e", "order_id": "o", "price": 1.5}
    first = client.user_events("log", n=1)
    client.add_events([{"user_id": "log", "timestamp": "2024-05-06T07:08:09Z", **line}])
    assert client.user_events("log", 1, first.next_cursor).events[0].item_id == "6"
    for n in (1, 4):
        found = walk(client.user_events, "events", user_id="log", n=n)
        assert [each.item_id for each in found] == list("72630451")
    assert found[0].model_dump() == {"timestamp": datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC), **line}
    assert found[-1].timestamp is None
    assert client.user_events("nobody").model_dump() == {
        "user_id": "nobody",
        "events": [],
        "next_cursor": None,
    }


def test_a_merge_shows_at_once_and_on_other_servers(shared):
    client = shared.client
    before = client.tastes("3", n=500).tastes
    with running(shared.service.settings) as other:
        assert [client.merge_user("member", "3").moved > 0 for _ in range(2)] == [True, False]
        assert client.tastes("member", n=500).tastes == before
        until(lambda: other.client.tastes("member", n=500).tastes == before, 10)
    [top] = shared.top("member", n=1)
    client.add_events([{"user_id": "3", "item_id": top}])
    assert top not in shared.top("member", n=500) == shared.top("3", n=500)
    assert client.get_user("3").user_id == client.user_events("3").user_id == "member"
    assert client.merge_user("3", "member").model_dump() == {"user_id": "member", "moved": 0}
    problem = refusal(client.merge_user, "4", "3")
    assert (problem.status, problem.errors[0].field) == (409, "from") and "member" not in problem.detail
    assert refusal(client.merge_user, "..", "5").status == 422
    client.delete_user("3")
    assert client.tastes("member").tastes == client.tastes("3").tastes == []


def test_pages_hold_each_user_and_item_once_whatever_is_written_meanwhile(shared):
    client, names = shared.client, [f"page-{each}" for each in ("a", "b", "z", "é", "😀" * 251)]
    client.put_users({"user_id": name} for name in [*names, "page-😁"])
    client.put_items({"item_id": name} for name in names)
    assert walk(client.find_users, "user_ids", q="page-", n=1) == [*names, "page-😁"]
    assert [each.item_id for each in walk(client.find_items, "items", q="page", n=2)] == names
    assert walk(client.find_users, "user_ids", n=50) == client.find_users(n=1_000).user_ids
    assert walk(client.find_items, "items", n=50) == client.find_items(n=1_000).items
    cursor = client.find_users("page-", 2).next_cursor
    client.delete_user("page-a")
    client.delete_user("page-b")
    assert client.find_users("page-", 1, cursor).user_ids == ["page-z"]
    for wrong in (cursor, cursor[:-2], client.popular().next_cursor):
        assert refusal(client.find_items, cursor=wrong).errors[0].field == "cursor"
        assert refusal(client.user_events, "1", cursor=wrong).errors[0].field == "cursor"


def test_a_search_gives_the_best_matches_first(reader):
    client = reader.client
    best, *_, worse = ids(client.popular(n=60, algorithm="none"))
    titles = {"0a": "Zupper", worse: "Zup here", best: "Going zup", "z": "ZUP (2009)", "zup": "Other"}
    client.put_items({"item_id": item_id, "title": title} for item_id, title in titles.items())
    found = walk(client.find_items, "items", q="zup", n=1)
    assert [each.item_id for each in found] == ["zup", "z", best, worse, "0a"]


@pytest.mark.parametrize("path", ["/v1/users/1", "/v1/users/1/events"])
def test_personal_details_need_a_key_even_where_reads_are_open(reader, monkeypatch, path):
    monkeypatch.setattr(reader.service, "open_reads", True)
    keys = None, reader.service.keys.reveal("api")
    assert [reader.ask("GET", path, key).status_code for key in keys] == [401, 200]


def test_the_manuals_examples_run(reader):
    page = (Path(__file__).parents[2] / "docs" / "people.md").read_text()
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {"client": reader.client})
    assert reader.client.get_user("anon-7").user_id == "ada"
