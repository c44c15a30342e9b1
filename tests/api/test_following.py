"""Servers follow the store: each other's writes, new versions, rollbacks, and its absence."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from polytaste.errors import Unavailable
from polytaste.services import synthetic
from polytaste.services.serving import live, load_active
from polytaste.store import changes, events, replay
from polytaste.store.database import Database
from polytaste.store.records import EventRecord
from tests.api.site import ITEMS, USERS, refusal, running, stock, train
from tests.faults.processes import until


def damage(settings, version):
    path = max((settings.home / "models" / version.folder).iterdir(), key=lambda file: file.stat().st_size)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.unlink()
    path.write_bytes(content)


def test_a_server_is_ready_once_a_model_is_trained(empty):
    assert [empty.ask("GET", path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    problem = refusal(empty.client.recommend, "1")
    assert problem.status == 503
    assert "polytaste train" in problem.detail
    synthetic.store(empty.service.database, USERS, ITEMS)
    train(empty.service.settings)
    until(lambda: empty.ask("GET", "/readyz").status_code == 200)
    assert len(empty.top("1")) == 10


def test_item_changes_hold_on_every_server_and_after_a_rollback(site):
    hidden, deleted, moved = site.top("1", algorithm="none", n=3)
    was_in = list(site.client.get_item(moved).categories)

    def honoured(server):
        return (
            server.top("1", category="Moved") == [moved]
            and moved not in server.top("1", category=was_in, n=500)
            and not {hidden, deleted} & set(server.top("1", n=500))
            and server.http.get(f"/v1/items/{deleted}/similar").status_code == 404
        )

    with running(site.service.settings) as other:
        site.client.put_items(
            [{"item_id": hidden, "hidden": True}, {"item_id": moved, "categories": ["Moved"]}]
        )
        site.client.delete_item(deleted)
        assert honoured(site)
        until(lambda: honoured(other), 10)
        site.train()
        assert honoured(site)
        until(lambda: other.client.recommend("1").version == 2, 10)
        assert site.client.activate("default", 1).active_version == site.client.recommend("1").version == 1
        until(lambda: other.client.recommend("1").version == 1, 10)
        assert honoured(site) and honoured(other)
        other.client.put_items([{"item_id": deleted, "title": "Back"}])
        assert deleted in other.top("1", n=500)
        assert len(other.client.similar(deleted).items) == 10


def test_an_erased_user_stays_erased_after_a_rollback(site):
    def history():
        return {item.item_id for taste in site.client.tastes("1", n=500).tastes for item in taste.items}

    site.client.add_events([{"user_id": "1", "item_id": site.top("1")[0]}])
    assert len(history()) > 1
    site.client.delete_user("1")
    for step in (lambda: None, site.train, lambda: site.client.activate("default", 1)):
        step()
        assert history() == set()
        assert site.top("1", n=500) == site.top("nobody", n=500)
        assert site.client.recommend_batch(["1"]).results[0].source == "popular"
    assert refusal(site.client.delete_user, "1").status == 404
    site.client.add_events([{"user_id": "1", "item_id": "5"}])
    assert history() == {"5"}


def test_lists_go_on_and_writes_fail_while_the_database_is_down(site, monkeypatch):
    site.client.add_events([{"user_id": "1", "item_id": site.top("1")[0]}])
    before = site.top("1")

    @contextmanager
    def down():
        raise Unavailable("The database is unavailable: it is switched off.")
        yield

    with monkeypatch.context() as patch:
        patch.setattr(site.service.database, "_connect", down)
        until(lambda: "polytaste_database_up 0.0" in site.ask("GET", "/metrics").text, 10)
        assert site.top("1") == before
        assert site.client.popular("1d").items and site.client.similar("1").items
        assert site.client.recommend_batch(["1"]).results and site.client.tastes("1").tastes
        assert site.ask("GET", "/readyz").status_code == 200
        response = site.http.post("/v1/events", json={"events": [{"user_id": "1", "item_id": "2"}]})
        assert (response.status_code, response.headers["retry-after"]) == (503, "1")
        with Database.open(site.service.settings) as elsewhere:
            events.add(elsewhere, [EventRecord(user_id="1", item_id=before[0])])
    until(lambda: before[0] not in site.top("1"), 10)


def test_writes_that_wait_for_the_database_hold_up_no_list(reader, monkeypatch):
    waiting, release = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(events, "add", lambda *_: waiting.release() or (release.wait() and None))
    # Starlette's pool has 40 threads.
    with ThreadPoolExecutor(45) as pool:
        try:
            writes = pool.map(reader.client.add_events, [[]] * 45)
            assert all(waiting.acquire(timeout=30) for _ in range(40))
            assert reader.client.popular().items and reader.client.recommend_batch(["1"]).results
        finally:
            release.set()
        assert len(list(writes)) == 45


def test_a_damaged_version_is_never_served(site):
    settings = site.service.settings
    with site.service.serving._loading:
        damage(settings, train(settings))
    site.service.serving.refresh()
    assert site.client.recommend("1").version == 1
    assert refusal(site.client.activate, "default", 2).status == 409
    with running(settings) as restarted:
        assert restarted.client.recommend("1").version == 1


def test_a_replay_that_is_cut_short_resumes_without_counting_twice(settings, database, monkeypatch):
    model = load_active(stock(settings), database, "default")
    events.add(database, [EventRecord(user_id=f"u{number}", item_id="hit") for number in range(2_000)])
    since = replay.since

    def cut_short(*arguments):
        for number, change in enumerate(since(*arguments)):
            if number == 3:
                raise Unavailable("The connection is lost.")
            yield change

    monkeypatch.setattr(replay, "CHUNK", 300)
    monkeypatch.setattr(live, "_RECORDS_PER_STEP", 500)
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(replay, "since", cut_short)
        model.catch_up()
    assert len(model._tail.events) == 600
    model.catch_up()
    assert len(model._tail.events) == 2_000
    assert model.position == changes.head(database)


def test_a_changed_user_is_folded_in_once_for_each_change(settings, database):
    model = load_active(stock(settings), database, "default")
    profiles = []
    for item in ("1", "2"):
        model.take(events.add(database, [EventRecord(user_id="new", item_id=item)]))
        profiles.append(model.view.profile("new"))
        assert model.view.profile("new") is profiles[-1]
    assert profiles[0] is not profiles[1]
