"""Rules, scenarios and pages over HTTP, and everybody's lists from the command line."""

import csv
from collections import Counter

import duckdb
import pytest
from typer.testing import CliRunner

from polytaste.cli.main import app
from polytaste_models import ALGORITHMS
from tests.api.site import USERS, ids, refusal, running
from tests.faults.processes import until

CHEAP = "in_stock AND price < 8"


@pytest.fixture(scope="module")
def stored(shop):
    return {item.item_id: item for item in shop.client.find_items(n=1000).items}


def cheap(stored):
    return {
        name for name, item in stored.items() if item.attributes["in_stock"] and item.attributes["price"] < 8
    }


def every_list(client):
    candidates = [{"item_id": number} for number in range(1, 100)]
    scored = [each | {"score": -each["item_id"]} for each in candidates]
    return {
        "user": lambda **options: client.recommend("1", **options),
        "unknown user": lambda **options: client.recommend("nobody", **options),
        "visitor": lambda **options: client.recommend_for_visitor([{"item_id": "1"}], **options),
        "similar": lambda **options: client.similar("1", **options),
        "similar for a user": lambda **options: client.similar("1", "2", **options),
        "bought together": lambda **options: client.bought_together(["1"], "2", **options),
        "popular": lambda **options: client.popular(**options),
        "batch": lambda **options: client.recommend_batch(["1"], **options).results[0],
        "shelf": lambda **options: client.page([{"kind": "for-you", **options}], "1").shelves[0],
        "category page": lambda **options: client.rerank(candidates, user_id="1", **options),
        "scored": lambda **options: client.rerank(scored, **options),
    }


def test_every_list_takes_every_rule(shop, stored):
    pinned, unfit = (
        sorted(cheap(stored) & set(map(str, range(2, 100))))[0],
        min(stored.keys() - cheap(stored)),
    )
    rules = {"filter": CHEAP, "boost": "1 / price", "cap": "studio:2", "fields": ["price", "studio"], "n": 6}
    for name, ask in every_list(shop.client).items():
        answer = ask(**rules, pin=[f"{unfit}@1", f"{pinned}@3", "gone@2"])
        assert len(answer.items) == 6 and set(ids(answer)) <= cheap(stored) and ids(answer)[2] == pinned, name
        assert max(Counter(item.attributes["studio"] for item in answer.items).values()) <= 2, name
        for item in answer.items:
            assert item.attributes == {
                key: stored[item.item_id].attributes[key] for key in ("price", "studio")
            }
        for field, value in {
            "filter": "prise < 5",
            "boost": "in_stock",
            "cap": "brnd:1",
            "fields": "x",
        }.items():
            problem = refusal(ask, **{field: value})
            assert (problem.status, problem.errors[0].field) == (422, field), name


@pytest.mark.parametrize(
    "rule", ["pin=7", "pin=7@0", "pin=@1", "cap=studio", "cap=studio:-1", "cap=studio:٣"]
)
def test_a_misspelt_pin_or_cap_is_told_its_form(shop, rule):
    answer = shop.http.get(f"/v1/popular?{rule}")
    assert answer.status_code == 422 and "Write this as" in answer.json()["detail"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_pages_of_a_cursor_hold_each_allowed_item_once_and_a_pin_in_its_place(shop, stored, algorithm):
    options = {"filter": CHEAP, "seen": "include", "algorithm": algorithm, "lambda_": 0.5, "n": 7}
    allowed = shop.top("1", **options | {"n": 200})
    listed, cursor = [], None
    while cursor or not listed:
        page = shop.client.recommend("1", **options, pin=f"{allowed[0]}@9", cursor=cursor)
        listed, cursor = listed + ids(page), page.next_cursor
    assert sorted(listed) == sorted(allowed) and listed[8] == allowed[0] and set(allowed) <= cheap(stored)


def test_rules_read_the_user_the_anchor_and_the_moment(shop, stored):
    shop.client.put_users([{"user_id": "traveller", "attributes": {"country": "FR"}}])
    sold = {name for name, item in stored.items() if "FR" in item.attributes["countries"]}
    assert set(shop.top("traveller", n=200, filter="user.country IN countries")) == sold != stored.keys()
    assert shop.top("stateless", filter="user.country IN countries") == []
    cheaper = {
        name for name, item in stored.items() if item.attributes["price"] < stored["1"].attributes["price"]
    }
    assert set(ids(shop.client.similar("1", n=200, filter="price < anchor.price"))) == cheaper
    moment = sorted(item.attributes["released"] for item in stored.values())[60]
    out = {name for name, item in stored.items() if item.attributes["released"] <= moment}
    assert set(ids(shop.client.popular(n=200, at=moment, filter="released <= now"))) == out


def test_attributes_and_scenarios_reach_another_server(shop):
    best = shop.top("3", filter="in_stock")[0]
    with running(shop.service.settings) as other:
        shop.client.put_items([{"item_id": best, "attributes": {"in_stock": False}}])
        shop.client.put_scenario("stocked", filter="in_stock", n=3)
        assert best not in shop.top("3", scenario="stocked")
        until(lambda: other.http.get("/v1/popular?scenario=stocked").is_success)
        until(lambda: best not in other.top("3", scenario="stocked"))
        shop.client.delete_scenario("stocked")
        until(lambda: other.http.get("/v1/popular?scenario=stocked").status_code == 404)
    shop.client.put_items([{"item_id": best, "attributes": {"in_stock": True}}])


def test_a_request_overrides_its_scenario_but_filters_and_caps_all_apply(shop, stored):
    params = {"n": 4, "lambda": 0.2, "filter": "in_stock", "cap": ["studio:1"], "seen": "include"}
    assert shop.http.put("/v1/admin/scenarios/home", json={"params": params}).json()["params"] == params
    assert shop.client.get_scenario("home") in shop.client.list_scenarios().scenarios
    for name, ask in every_list(shop.client).items():
        answer = ask(scenario="home", n=3, filter="price < 8", cap="studio:5")
        assert (len(answer.items), answer.lambda_) == (3, 0.2) and set(ids(answer)) <= cheap(stored), name
        assert len({stored[item].attributes["studio"] for item in ids(answer)}) == 3, name
    assert len(shop.top("1", scenario="home")) == 4
    assert refusal(shop.client.recommend, "1", scenario="hom").status == 404


def test_a_scenario_is_checked_when_saved_and_then_outlives_its_attribute(shop):
    for params in (
        {"filter": "recalled"},
        {"filter": "price <"},
        {"cap": "x:1"},
        {"n": 0},
        {"scenario": "home"},
    ):
        assert refusal(shop.client.put_scenario, "safe", **params).status == 422
    assert refusal(shop.client.get_scenario, "safe").status == 404
    best = shop.top("4")[0]
    shop.client.put_items([{"item_id": best, "attributes": {"recalled": True}}])
    shop.client.put_scenario("safe", filter="NOT recalled", cap="recalled:1", fields="recalled")
    assert best not in shop.top("4", scenario="safe")
    shop.client.put_items([{"item_id": best, "attributes": {"recalled": None}}])
    assert shop.top("4", scenario="safe")[0] == best


def test_a_page_holds_no_item_twice_and_a_shelf_for_each_taste(shop, stored):
    pinned = next(item for item in shop.top("1", filter="in_stock") if item not in ("5", "6"))
    shelves = [
        {"kind": "for-you", "n": 4},
        {"kind": "tastes", "count": 2, "n": 1},
        {"kind": "buy-again", "n": 2},
        {"kind": "similar", "item_id": "5", "n": 4},
        {"kind": "bought-together", "item_ids": ["6"], "n": 4, "title": "With your {basket}"},
        {"kind": "popular", "n": 4, "pin": f"{pinned}@1"},
    ]
    page = shop.client.page(shelves, "1", filter="in_stock").shelves
    listed, tastes = [item for shelf in page for item in ids(shelf)], shop.client.tastes("1").tastes
    assert [len(shelf.items) for shelf in page] == [4, 1, 1, 2, 4, 4, 4] and ids(page[-1])[0] == pinned
    assert len(set(listed)) == len(listed) and not {"5", "6"} & set(listed)
    assert all(stored[item].attributes["in_stock"] for item in listed)
    for shelf, taste in zip(page[1:3], tastes, strict=False):
        assert (shelf.kind, shelf.taste, shelf.title) == ("tastes", taste.name, f"More {taste.name}")
        assert all(taste.name in stored[item].categories for item in ids(shelf))
    own = {event.item_id for event in shop.client.user_events("1", n=1000).events if event.type != "view"}
    assert set(ids(page[3])) <= own and not own & set(ids(page[0]) + ids(page[-1])[1:])
    assert [shelf.title for shelf in page[4:6]] == [f"More like {stored['5'].title}", "With your {basket}"]


def test_a_strangers_page_is_honest_about_what_it_knows(shop):
    page = shop.client.page([{"kind": kind} for kind in ("for-you", "tastes", "buy-again")], "stranger")
    assert [(shelf.title, len(shelf.items)) for shelf in page.shelves] == [
        ("Popular now", 10),
        ("Buy it again", 0),
    ]
    for shelf in (
        {"kind": "similar"},
        {"kind": "popular", "count": 2},
        {"kind": "best"},
        {"kind": "tastes", "count": 5, "n": 500},
    ):
        assert refusal(shop.client.page, [shelf]).status == 422


def test_a_newcomers_every_interest_is_served_until_a_history_speaks(shop, stored):
    counts = Counter(name for item in stored.values() for name in item.categories)
    interests = [name for name, count in counts.most_common() if count >= 4][-3:]
    shop.client.put_users(
        [{"user_id": user, "interests": [*interests, "Unheard of"]} for user in ("fresh", "regular")]
    )
    for answer in (
        shop.client.recommend("fresh", n=3),
        shop.client.recommend("nobody", n=3, interests=interests),
    ):
        assert answer.source == "personal"
        assert all(name in stored[item].categories for name, item in zip(interests, ids(answer), strict=True))
    assert [
        shelf.taste for shelf in shop.client.page([{"kind": "tastes", "n": 1}], "fresh").shelves
    ] == interests
    history = [{"item_id": number} for number in range(1, 41)]
    shop.client.add_events([each | {"user_id": user} for each in history for user in ("regular", "twin")])
    assert shop.top("regular") == shop.top("twin")


def test_a_cart_follows_the_stored_history(shop):
    best = shop.top("7")[0]
    with_cart = shop.client.recommend_for_visitor([{"item_id": best, "type": "cart"}], "7", n=200)
    assert with_cart.user_id == "7" and set(ids(with_cart)) == set(shop.top("7", n=200)) - {best}
    assert shop.top("7")[0] == best


def test_a_category_page_comes_whole_and_in_the_users_order(shop):
    shop.client.add_events([{"user_id": "8", "item_id": "20", "type": "dislike"}])
    wanted = ["unknown", *map(str, range(20, 50))]
    answer = shop.client.rerank([{"item_id": item} for item in wanted], user_id="8", algorithm="none")
    own = [item for item in shop.top("8", n=200, seen="include", algorithm="none") if item in wanted]
    assert ids(answer) == own + [item for item in wanted if item not in own] and "20" not in own
    assert refusal(shop.client.rerank, [{"item_id": "1"}]).status == 422


def test_everybodys_lists_are_those_of_the_server_and_stay_text(shop, tmp_path, monkeypatch):
    settings, formula = shop.service.settings, '=HYPERLINK("x")'
    monkeypatch.setenv("POLYTASTE_HOME", str(settings.home))
    if settings.database_url:
        monkeypatch.setenv("POLYTASTE_DATABASE_URL", settings.database_url)
    shop.client.put_items([{"item_id": "9", "attributes": {"note": formula, "in_stock": True}}])
    shop.client.put_scenario("mail", filter="in_stock", n=3, pin="9@1", fields="note,released")

    def run(*words):
        return CliRunner().invoke(app, ["recommend", "--scenario", "mail", *map(str, words)])

    for name in "lists.csv", "lists.parquet":
        assert run("--all", "--cap", "studio:1", "--output", tmp_path / name).exit_code == 0
    rows = list(csv.DictReader((tmp_path / "lists.csv").read_text().splitlines()))
    typed = duckdb.read_parquet(str(tmp_path / "lists.parquet")).select("user_id, item_id, note").fetchall()
    assert len(rows) >= 3 * USERS and [row[:2] for row in typed] == [
        (row["user_id"], row["item_id"]) for row in rows
    ]
    assert (rows[0]["note"], typed[0][2]) == ("'" + formula, formula)
    for user in "1", "42":
        assert [row["item_id"] for row in rows if row["user_id"] == user] == shop.top(
            user, scenario="mail", cap="studio:1"
        )
    assert run("--all", "--filter", "prise < 1", "--output", tmp_path / "bad.csv").exit_code == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lists.csv", "lists.parquet"]
