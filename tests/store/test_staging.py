import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import nullcontext

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as budget
from hypothesis import strategies as st

from polytaste.errors import Unavailable
from polytaste.services import synthetic
from polytaste.store import attributes, events, lookup, replay, rows, snapshot, staging
from tests.files.helpers import whole_events
from tests.store.helpers import dataset_events, post, stored_events, stored_items


def views(*pairs, **more):
    user_ids, item_ids = zip(*pairs, strict=True)
    return {"user_id": user_ids, "item_id": item_ids, "type": ["view"] * len(pairs), **more}


def rows_in_sql(database):
    with database.read() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM events").scalar()


def test_staged_events_appear_at_once_and_hold_up_no_live_write(database):
    with staging.begin(database, 2, ["view"]) as stage:
        stage.add(views(("u", "a")))
        post(database, ("live", "b"))
        stage.add(views(("v", "a")))
        assert lookup.counts(database) == (1, 1, 1)
        assert snapshot.read(database)[0].user_ids == ["live"]
        stage.publish([], None)
    assert lookup.counts(database) == (3, 2, 3)
    assert [[stored.user_id for stored in c.events] for c in replay.since(database, 0)] == [
        ["live"],
        ["u", "v"],
    ]


def test_a_failed_import_leaves_nothing_and_costs_no_live_event(database):
    with pytest.raises(KeyboardInterrupt), staging.begin(database, 2, ["view"]) as stage:
        stage.add(views(("u", "a"), ("u", "b"), event_id=["e1", "e2"]))
        assert post(database, {"user_id": "u", "item_id": "a", "event_id": "e1"})
        raise KeyboardInterrupt
    assert [row[5] for row in stored_events(database)] == ["e1"]
    assert rows_in_sql(database) == lookup.counts(database).events == 1


def test_a_killed_import_counts_for_nothing_and_the_next_one_clears_it(settings, database):
    program = """
import os
from polytaste.settings import Settings
from polytaste.store import replay, staging
from polytaste.store.database import Database
with staging.begin(Database.open(Settings()), 9, ["view"]) as stage:
    stage.add({"user_id": ["u", "v"], "item_id": ["a", "a"], "type": ["view", "view"]})
    os._exit(9)
"""
    where = {"POLYTASTE_HOME": str(settings.home), "POLYTASTE_DATABASE_URL": settings.database_url or ""}
    assert subprocess.run([sys.executable, "-c", program], env=os.environ | where).returncode == 9
    assert (rows_in_sql(database), lookup.counts(database), stored_events(database)) == (2, (0, 0, 0), [])
    events.erase_user(database, "v")
    assert rows_in_sql(database) == 1
    with staging.begin(database, 1, ["view"]) as stage:
        stage.add(views(("u", "a")))
        stage.publish([], None)
    assert rows_in_sql(database) == len(stored_events(database)) == 1


def test_an_import_that_lost_its_lock_publishes_nothing(database, monkeypatch):
    monkeypatch.setattr(database, "exclusive", nullcontext)
    with pytest.raises(Unavailable, match="lost its turn"), staging.begin(database, 2, ["view"]) as first:
        first.add(views(("u", "a")))
        with staging.begin(database, 1, ["view"]) as second:
            second.add(views(("v", "a")))
            second.publish([], None)
        first.publish([], None)
    assert [row[0] for row in stored_events(database)] == ["v"]


files = st.lists(st.lists(st.tuples(st.sampled_from("uv"), st.sampled_from("ab")), max_size=9), max_size=3)


@budget(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(files, st.integers(1, 4))
def test_a_row_is_stored_as_often_as_the_file_with_most_copies_has_it(database, contents, chunk):
    for user_id in "uv":
        events.erase_user(database, user_id)
    expected = Counter()
    for pairs in contents:
        expected |= Counter(pairs)
        pairs = sorted(pairs, key=lambda pair: pair[0])
        with staging.begin(database, len(pairs), ["view"]) as stage:
            for start in range(0, len(pairs), chunk):
                stage.add(views(*pairs[start : start + chunk]))
            stage.publish([], None)
    assert Counter(row[:2] for row in stored_events(database)) == expected


def test_the_demo_shop_has_what_its_rules_and_lists_need(database):
    start = time.time()
    assert synthetic.store(database, users=40, items=120, shop=True) > 400
    assert synthetic.store(database, users=40, items=120, shop=True) == 0
    films = stored_items(database)
    with database.read() as connection:
        assert attributes.kinds(connection, "user") == {"country": "text"}
        assert attributes.kinds(connection, "item") == {
            "price": "number", "in_stock": "boolean", "studio": "text", "countries": "list",
            "released": "time",
        }  # fmt: skip
        assert rows.read_users(connection)[0][:2] == ("1", {"country": "FR"})
    lines = whole_events(database)
    assert start - 86_400 < max(line[4] for line in lines) <= time.time()
    assert all(line[4] >= films[line[1]].attributes["released"].timestamp() for line in lines)
    bought = [line for line in lines if line[2] == "purchase"]
    assert all(line[7] == films[line[1]].attributes["price"] for line in bought)
    assert max(Counter(line[6] for line in bought).values()) > 1
    assert max(Counter(line[:2] for line in bought).values()) > 2


def test_the_demo_data_is_stored_once_and_equals_its_dataset(database):
    assert synthetic.store(database, users=40, items=120) > 400
    assert synthetic.store(database, users=40, items=120) == 0
    stored, generated = snapshot.read(database)[0], synthetic.dataset(users=40, items=120)
    assert dataset_events(stored) == dataset_events(generated)
    assert stored.items == sorted(generated.items)
    assert len({item.title for item in stored.items}) == 120
