"""Imports into a store, through the service and through the command."""

import json
import sys

import pytest

from polytaste.cli.main import main
from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, read_dataset, run
from polytaste.store import changes, items, lookup, snapshot, staging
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


def test_ratings_that_widen_the_usual_scale_are_pointed_out(database, write):
    assert run(database, Request(events=write("user,item,rating\nu,a,3\nu,b,4\n"))).rating_scale == (1, 5)
    summary = run(database, Request(events=write("user,item,rating\nv,a,9\n")))
    assert summary.rating_scale == (1, 10)
    assert "1 to 5" in summary.notes[0]


@pytest.fixture
def polytaste(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("POLYTASTE_HOME", str(tmp_path / "home"))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["polytaste", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return call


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
