"""Imports into a store, through the service and through the command."""

import json
import time

import pytest

from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, read_dataset, run
from polytaste.store import changes, events, items, lookup, snapshot, staging
from polytaste_models import Item
from tests.store.helpers import dataset_events, post, put, stored_events, stored_items

ORDERS = "user,item,quantity,date,title\n" + "u,a,1,2024-03-05,Mug\n" * 3 + "v,b,-1,,Jug\n"


def test_identical_lines_all_count_but_a_file_counts_once(database, write, monkeypatch):
    monkeypatch.setattr(staging, "CHUNK", 2)
    path = write(ORDERS)
    assert run(database, Request(events=path)).new_events == 4
    position = changes.head(database)
    again = run(database, Request(events=write(ORDERS.replace(",", ";"), "resaved.csv")))
    assert (again.new_events, again.changed_items, changes.head(database)) == (0, 0, position)
    stored, direct = snapshot.read(database)[0], read_dataset(events=path)
    assert (dataset_events(stored), stored.items) == (dataset_events(direct), direct.items)
    assert run(database, Request(events=write(ORDERS + "u,a,1,2024-03-05,Mug\n"))).new_events == 1


def test_event_ids_are_shared_with_live_writes(database, write):
    post(database, {"user_id": "u", "item_id": "a", "event_id": "1"})
    assert (
        run(database, Request(events=write("user,item,event_id\nu,a,1\nu,a,2\nu,a,2\nu,a,\n"))).new_events
        == 2
    )
    assert post(database, {"user_id": "u", "item_id": "a", "event_id": "2"}) is None


def test_the_last_of_two_untimed_ratings_wins(database, write):
    run(database, Request(events=write("user,item,rating\nu,a,5\nv,a,4\nu,a,2\n")))
    assert snapshot.read(database)[0].preferences().rating.tolist() == [2, 4]


def test_a_fault_in_either_file_stores_nothing(database, write):
    put(database, {"item_id": "old", "vector": [1, 2]})
    for content in ("id,hidden\na,perhaps\n", "id,vector\na,1 2 3\n"):
        with pytest.raises(InvalidInput):
            run(database, Request(events=write(ORDERS), items=write(content, "items.csv")))
    run(database, Request(events=write(ORDERS), dry_run=True))
    assert (lookup.counts(database), stored_events(database), changes.head(database)) == ((0, 1, 0), [], 1)


def test_files_leave_alone_what_they_do_not_say(database, write):
    put(database, {"item_id": "a", "title": "Blue mug", "hidden": True}, {"item_id": "b"})
    items.delete(database, "b")
    run(database, Request(events=write(ORDERS), items=write("id,title,tags,hidden\na,,x,\n", "items.csv")))
    assert stored_items(database) == {"a": Item("a", "Blue mug", {"x": 1}, hidden=True)}


def test_a_declared_scale_is_kept_and_enforced(database, write):
    path = write("user,item,rating\nu,a,3\nu,b,4\n")
    assert run(database, Request(events=path, rating_scale=(0, 10))).rating_scale == (0, 10)
    assert snapshot.read(database)[0].rating_scale == (0, 10)
    with pytest.raises(InvalidInput, match="0 to 10"):
        post(database, ("u", "c"), {"user_id": "u", "item_id": "a", "value": 11})
    with pytest.raises(InvalidInput, match="line 2"):
        run(database, Request(events=write("user,item,rating\nu,a,11\n")))
    with pytest.raises(InvalidInput, match="holds ratings from 3 to 4"):
        run(database, Request(events=write("user,item,rating\nu,a,1\n"), rating_scale=(0, 1)))
    assert lookup.counts(database).events == 2


def test_a_few_ratings_leave_the_scale_open_and_ten_settle_it(database, write):
    assert run(database, Request(events=write("user,item,rating\nu,a,3\nu,b,4\n"))).rating_scale == (1, 5)
    wider = "user,item,rating\n" + "".join(f"v,{n},{n}\n" for n in range(3, 11))
    assert run(database, Request(events=write(wider))).rating_scale == (1, 10)
    path = write("user,item,rating\nw,a,9\nw,b,249.99\n")
    with pytest.raises(InvalidInput, match=r"line 3: .*249.99 is outside the scale 1 to 10.*--event-type"):
        run(database, Request(events=path))
    summary = run(database, Request(events=path, skip_bad_rows=True))
    assert (summary.new_events, summary.bad_rows, summary.rating_scale) == (1, 1, (1, 10))


def test_one_rating_does_not_change_what_a_file_of_ones_means(database, write):
    run(database, Request(events=write("user,item,rating\n" + "".join(f"u,{n},1\n" for n in range(24)))))
    with pytest.raises(InvalidInput, match=r"line 2: .*outside the scale 0 to 1.*--rating-scale"):
        run(database, Request(events=write("user,item,rating\nv,a,2\n")))
    assert lookup.counts(database).events == 24


def test_stars_do_not_become_the_low_half_of_a_scale_of_ten(database, write):
    def ratings(user, top):
        return write("user,item,rating\n" + "".join(f"{user},{n},{n % top + 1}\n" for n in range(30)))

    run(database, Request(events=ratings("u", 10)))
    with pytest.raises(InvalidInput, match=r"none is a like. Pass --rating-scale=1:10"):
        run(database, Request(events=ratings("v", 5)))
    assert run(database, Request(events=ratings("v", 5), rating_scale=(1, 10))).new_events == 30


def test_the_lines_of_an_order_may_share_an_event_id(database, write):
    lines = "u,a,1,o1,2\nu,b,1,o1,2\nu,b,3,o1,2\nu,b,3,o1,5\n"
    path = write("user,item,quantity,event_id,price\n" + lines * 2)
    summary = run(database, Request(events=path))
    assert (summary.new_events, summary.repeated_event_ids) == (4, 4)
    assert run(database, Request(events=path)).new_events == 0


def test_equal_rows_are_further_events_in_another_order_or_on_request(database, write):
    assert run(database, Request(events=write("user,item,qty\nu,a,1\n"))).new_events == 1
    orders = "user,item,qty,order_id\nu,a,1,o1\nu,b,1,o1\n"
    assert run(database, Request(events=write(orders))).new_events == 1
    assert run(database, Request(events=write(orders))).new_events == 0
    assert run(database, Request(events=write("user,item,qty,order_id\nu,b,1,o2\n"))).new_events == 1
    assert run(database, Request(events=write("user,item,qty\nu,b,1\n"))).new_events == 0
    assert run(database, Request(events=write("user,item,qty\nu,b,1\n"), append=True)).new_events == 1


def test_an_item_that_a_file_only_names_is_not_written(database, write):
    summary = run(database, Request(events=write("user,item,title\nu,a,Mug\nu,undefined,\n")))
    assert (summary.items, summary.changed_items) == (2, 1)


def test_an_old_file_does_not_bring_an_erased_user_back(database, write):
    old = "user,item,date\nu,a,2024-03-05\nu,b,\nv,a,2024-03-05\n"
    run(database, Request(events=write(old)))
    events.erase_user(database, "u")
    summary = run(database, Request(events=write(old + "w,a,\n")))
    assert (summary.new_events, summary.erased_rows, lookup.find_users(database)) == (1, 2, ["v", "w"])
    run(database, Request(events=write(old + f"u,c,{time.time() + 1}\n")))
    assert [row[1] for row in stored_events(database) if row[0] == "u"] == ["c"]
    assert run(database, Request(events=write(old), restore_erased=True)).new_events == 2


def test_the_command_reports_and_exports(polytaste, write, tmp_path):
    path = write(ORDERS.replace("user,", "who,") + ",a,1,,\n")
    code, out, _ = polytaste("import", "--events", path, "--column", "user=who", "--event-type", "purchase")
    assert code == 0
    assert all(
        part in out for part in ("3 purchase, 1 return", "1 rows without a user", "Stored 4 new events")
    )
    assert polytaste("export", tmp_path / "copy")[:2] == (
        0,
        f"Exported 4 events and 2 items to {tmp_path / 'copy'}.\n",
    )
    assert json.loads(polytaste("import", tmp_path / "copy", "--json")[1])["new_events"] == 0


def test_a_dry_run_makes_no_store_and_prints_text_as_text(polytaste, write, tmp_path):
    code, out, _ = polytaste("import", "--items", write("id,title\na,\x1b[31m[bold]Mug\n"), "--dry-run")
    assert (code, (tmp_path / "home").exists()) == (0, False)
    assert "title=\\x1b[31m[bold]Mug" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "--events"),
        (("--events", "absent.csv"), "No such file"),
        (("--events", "."), "Is a directory"),
        (("x", "--column", "user"), "ROLE=NAME"),
        (("x", "--rating-scale", "five"), "LOW:HIGH"),
        (("x", "--rating-scale", "5:1"), "low to high"),
        (("x", "--demo"), "no files"),
    ],
)
def test_a_failure_is_a_plain_message(polytaste, arguments, cause):
    code, _, error = polytaste("import", *arguments)
    assert code == 1
    assert cause in error.splitlines()[-1]


def test_a_bad_setting_is_a_plain_message(polytaste, monkeypatch):
    monkeypatch.setenv("POLYTASTE_KEEP_VERSIONS", "many")
    code, _, error = polytaste("import", "--demo")
    assert (code, error.split(":")[:2]) == (1, ["Error", " POLYTASTE_KEEP_VERSIONS"])
