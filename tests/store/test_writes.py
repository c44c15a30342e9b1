import struct
import time
from array import array
from concurrent.futures import ThreadPoolExecutor

import pytest

from polytaste.api.schemas.lists import ItemDetail
from polytaste.errors import InvalidInput
from polytaste.store import changes, events, items, limits, lookup, replay, snapshot, tables
from polytaste.store.database import Database
from polytaste_models import Item
from tests.store.helpers import post, put, stored_events, stored_items


def test_an_event_id_counts_once(database):
    first = {"user_id": "u", "item_id": "a", "event_id": "e1"}
    assert len(post(database, first, first).events) == 1
    assert post(database, {**first, "value": 2, "type": "view"}) is None
    assert [stored.event.item_id for stored in post(database, first, ("u", "b")).events] == ["b"]
    assert lookup.counts(database) == (1, 2, 2)


def test_events_without_an_id_all_count(database):
    post(database, ("u", "a"), ("u", "a"))
    assert lookup.counts(database).events == 2


def test_the_latest_rating_wins_however_often_a_batch_is_sent(database):
    rate = {"user_id": "u", "item_id": "a"}
    batch = [
        {**rate, "value": 1, "timestamp": "2026-01-01T11:00"},
        {**rate, "value": 5, "timestamp": "2026-01-01T10:00"},
    ]
    post(database, *batch)
    post(database, *batch)
    assert snapshot.read(database)[0].preferences().rating.tolist() == [1]


def test_a_live_event_without_a_time_happens_now(database):
    before = time.time()
    change = post(database, ("u", "a"))
    assert before - 1e-6 <= stored_events(database)[0][4] == change.events[0].event.time <= time.time()


def test_ids_come_back_as_written(database):
    ids = [
        "007",
        "7",
        "1e3",
        "NA",
        "eu/42",
        "é",
        "e\u0301",
        "É",
        "\\N",
        "a'; DROP TABLE events; --",
        "%s?",
        "🎬",
    ]
    post(database, *({"user_id": name, "item_id": name, "event_id": name} for name in ids))
    dataset, _ = snapshot.read(database)
    assert list(dataset.user_ids) == ids
    assert [item.item_id for item in dataset.items] == lookup.find_users(database) == sorted(ids)


def test_a_batch_with_too_many_types_is_refused_whole(database):
    batch = [{"user_id": "u", "item_id": "a", "type": str(n)} for n in range(limits.MAX_EVENT_TYPES + 1)]
    with pytest.raises(InvalidInput, match="event types"):
        post(database, *batch)
    assert lookup.counts(database) == (0, 0, 0)


def test_omitted_item_fields_keep_their_value_and_null_clears(database):
    put(database, {"item_id": "a", "title": "A", "categories": ["x"], "text": "t", "vector": [0.1, 2]})
    change = put(database, {"item_id": "a", "hidden": True}, {"item_id": "a", "text": None})
    assert (
        change.items
        == [lookup.item(database, "a")]
        == [Item("a", "A", {"x": 1}, None, array("d", [0.1, 2]), True)]
    )
    assert put(database, {"item_id": "a", "title": "A"}) is None


def test_vectors_share_one_length(database):
    put(database, {"item_id": "a", "vector": [1, 2]})
    with pytest.raises(InvalidInput, match="one length"):
        put(database, {"item_id": "b", "title": "B"}, {"item_id": "c", "vector": [1, 2, 3]})
    assert list(stored_items(database)) == ["a"]
    assert put(database, {"item_id": "a", "vector": [1, 2, 3]})


def test_vectors_of_another_length_are_found_behind_later_writes(database):
    put(database, {"item_id": "a", "vector": [1, 2]}, {"item_id": "b", "vector": [3, 4]})
    put(database, {"item_id": "plain"})
    assert put(database, {"item_id": "a", "hidden": True})
    for item_id in ("a", "plain", "new"):
        with pytest.raises(InvalidInput, match=f"'{item_id}' has 3 and '[ab]' has 2 numbers"):
            put(database, {"item_id": item_id, "vector": [1, 2, 3]})
    assert put(database, {"item_id": "a", "vector": [1, 2, 3]}, {"item_id": "b", "vector": None})


def test_a_vector_is_stored_as_little_endian_doubles_and_answered_as_sent(database):
    put(database, {"item_id": "a", "vector": [0.1, -2]})
    with database.read() as connection:
        assert connection.exec_driver_sql("SELECT vector FROM items").scalar() == struct.pack("<2d", 0.1, -2)
    assert ItemDetail.model_validate(lookup.item(database, "a")).vector == [0.1, -2]


def test_erased_data_is_gone_from_every_table_and_file(settings, database):
    post(database, {"user_id": "secret-user", "item_id": "a", "event_id": "secret-event"}, ("other", "a"))
    put(database, {"item_id": "b", "title": "secret-title", "categories": ["secret-tag"]})
    post(database, ("other", "b"))
    assert events.erase_user(database, "secret-user").subject.startswith(changes.user_digest("secret-user"))
    assert items.delete(database, "b").subject == "b"
    assert [row[:2] for row in stored_events(database)] == [("other", "a")]
    assert lookup.counts(database) == (1, 1, 1)
    with database.read() as connection:
        assert "secret" not in str(
            [connection.execute(t.select()).all() for t in tables.metadata.sorted_tables]
        )
    assert not any(b"secret" in path.read_bytes() for path in settings.home.glob("*"))
    assert events.erase_user(database, "secret-user") is items.delete(database, "b") is None


def test_a_deleted_item_stays_down_until_it_is_written_again(database):
    put(database, {"item_id": "a", "title": "A"})
    items.delete(database, "a")
    post(database, ("u", "a"))
    assert snapshot.read(database)[0].items == [Item("a", hidden=True)]
    assert lookup.deleted_items(database) == ["a"]
    assert put(database, {"item_id": "a"}).items == [Item("a")]


def test_searches_take_wildcards_literally(database):
    put(database, {"item_id": "1", "title": "100% Wool"}, {"item_id": "wool", "title": "1000 Threads"})
    post(database, ("a_1", "1"), ("ab1", "1"))
    assert [item.item_id for item in lookup.find_items(database, "wool")] == ["wool", "1"]
    assert [item.item_id for item in lookup.find_items(database, "0% WOOL")] == ["1"]
    assert lookup.find_users(database, "a_") == ["a_1"]
    assert lookup.find_users(database, "\0") == lookup.find_items(database, "\0") == []


def test_eight_writers_lose_nothing_while_snapshots_are_read(settings, database):
    def write(writer):
        with Database.open(settings) as own:
            for batch in range(10):
                shared = {"user_id": "all", "item_id": "x", "event_id": f"shared {batch}"}
                post(own, shared, *((f"u{(writer + n) % 9}", f"i{(batch - n) % 7}") for n in range(20)))

    followed, position = [], 0
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, writer) for writer in range(8)]
        while position < 80 and not any(writer.done() and writer.exception() for writer in writers):
            dataset, at = snapshot.read(database)
            for change in replay.since(database, position):
                position += 1
                assert change.position == position
                followed.append(len(change.events))
            assert len(dataset.log.item) == sum(followed[:at])
            time.sleep(0.01)
        for writer in writers:
            writer.result()
    assert sum(followed) == lookup.counts(database).events == 8 * 10 * 20 + 10
