import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, example, given
from hypothesis import settings as budget
from hypothesis import strategies as st

from polytaste.errors import Conflict, InvalidInput
from polytaste.services import spreadsheet
from polytaste.services.exporting import export
from polytaste.services.importing import Request, run
from polytaste.store import events, items, limits, lookup, ratings, snapshot
from polytaste.store.database import Database
from tests.conftest import fresh_settings
from tests.files.helpers import assert_no_formula, whole_events, written_items
from tests.store.helpers import post, put, stored_events, stored_items

AWKWARD = [
    "=1+1",
    "+a",
    "-2",
    "@A1",
    "'",
    "'=x",
    " x ",
    "a;=1",
    '"',
    ",",
    "|",
    "[1]",
    "{}",
    "NA",
    "\\N",
    "İ",
    "\ufeff",
]
name = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=3).map("".join)
prose = st.lists(st.sampled_from([*AWKWARD, "\r", "\n", "\r\n", "\t"]), max_size=4).map("".join)
number = st.floats(-limits.MAX_MAGNITUDE, limits.MAX_MAGNITUDE)
event = st.fixed_dictionaries(
    {"user_id": name, "item_id": name},
    optional={
        "type": name,
        "value": number,
        "timestamp": st.floats(limits.EARLIEST_TIME, limits.LATEST_TIME - 1),
        "event_id": name,
        "order_id": name,
        "price": number,
    },
)
item = st.fixed_dictionaries(
    {"item_id": name},
    optional={
        "title": prose,
        "text": prose,
        "categories": st.lists(name) | st.dictionaries(name, st.floats(0, 1e6)),
        "vector": st.tuples(number, number).map(list),
        "hidden": st.booleans(),
    },
)


def other_backend(database):
    return "postgresql" if database.is_sqlite else "sqlite"


@budget(
    max_examples=15,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(event, max_size=12), st.lists(item, max_size=12))
@example(
    [
        {"user_id": "user_id", "item_id": "item_id", "timestamp": 0},
        *({"user_id": n, "item_id": n} for n in AWKWARD),
    ],
    [{"item_id": "item_id", "title": "", "text": "a\r\n=b\r", "categories": ["(no genres listed)"]}],
)
@example([{"user_id": "\ufeff", "item_id": "\ufeff"}], [{"item_id": "\ufeff", "title": "a\rb"}])
def test_any_store_survives_export_and_import(tmp_path, some_events, some_items):
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    with (
        fresh_settings("sqlite", folder / "from") as first,
        fresh_settings("sqlite", folder / "to") as second,
        Database.open(first) as source,
        Database.open(second) as target,
    ):
        ratings.declare(source, (-limits.MAX_MAGNITUDE, limits.MAX_MAGNITUDE))
        post(source, *some_events)
        put(source, *some_items)
        export(source, folder / "files")
        run(target, Request(folder / "files"))
        for look in (whole_events, stored_items, written_items):
            assert look(target) == look(source)
    for path in (folder / "files").glob("*.csv"):
        assert_no_formula(path)


def test_everything_moves_to_the_other_database(database, write, tmp_path):
    run(database, Request(events=write("user,item,rating\nu,a,3\nu,a,3\nu,a,-2\n"), rating_scale=(-5, 5)))
    post(
        database, {"user_id": "=v", "item_id": "b", "type": "play", "value": 0.1, "event_id": "e"}, ("w", "c")
    )
    put(database, {"item_id": "b", "title": "-", "categories": {"x": 0.3}, "vector": [1e-9], "hidden": True})
    export(database, tmp_path / "files")
    with (
        fresh_settings(other_backend(database), tmp_path / "other") as settings,
        Database.open(settings) as other,
    ):
        run(other, Request(events=tmp_path / "files/events.csv", items=tmp_path / "files/items.csv"))
        for look in (stored_events, stored_items, lookup.counts, ratings.scale):
            assert look(other) == look(database)
    assert run(database, Request(tmp_path / "files")).new_events == 0


@pytest.fixture
def other(tmp_path):
    with fresh_settings("sqlite", tmp_path / "other") as settings, Database.open(settings) as opened:
        yield opened


@pytest.mark.parametrize("backwards", [False, True])
def test_a_deleted_item_stays_deleted_and_a_named_one_unwritten(database, other, tmp_path, backwards):
    source, target = (other, database) if backwards else (database, other)
    put(source, {"item_id": "gone"}, {"item_id": "late"}, {"item_id": "bare"})
    for item_id in ("gone", "late"):
        items.delete(source, item_id)
    post(source, ("u", "late"), ("u", "named"), ("u", "bare"))
    assert export(source, tmp_path / "files").items == 1
    run(target, Request(tmp_path / "files"))
    post(target, ("v", "gone"))
    assert (sorted(lookup.deleted_items(target)), written_items(target)) == (["gone", "late"], ["bare"])
    assert [item.item_id for item in snapshot.read(target)[0].items if not item.hidden] == ["bare", "named"]
    again = run(target, Request(tmp_path / "files"))
    assert (again.new_events, again.changed_items) == (0, 0)


def test_an_export_from_before_a_deletion_does_not_undo_it(database, tmp_path):
    put(database, {"item_id": "a", "title": "Mug"})
    post(database, ("u", "a"), ("u", "b"))
    export(database, tmp_path / "files")
    items.delete(database, "a")
    assert run(database, Request(tmp_path / "files")).new_events == 0
    assert lookup.deleted_items(database) == ["a"]
    assert run(database, Request(tmp_path / "files", restore_erased=True)).new_events == 1
    assert lookup.item(database, "a").title == "Mug"


@pytest.mark.parametrize(
    ("values", "bounds"), [([1, 2, 3, 4, 5] * 4 + [249.99], (1, 5)), ([-10, 0, 0, 0, 10] * 4, (-10, 10))]
)
def test_an_export_of_the_first_release_arrives_whole_with_its_scale(
    database, other, write, tmp_path, values, bounds
):
    rows = "".join(f"NULL,{n}.0,rating,{value},,,\r\n" for n, value in enumerate(values))
    write("user_id,item_id,type,value,timestamp,event_id,polytaste_export\r\n" + rows, "old/events.csv")
    header = "item_id,title,categories,text,vector,hidden,polytaste_export\r\n"
    write(header + "0.0,,,,,false,\r\n1.0,Mug,,,,false,\r\n", "old/items.csv")
    write(
        json.dumps({"format": 1, "events": len(values), "items": 2, "rating_scale": None}),
        "old/polytaste.json",
    )
    assert run(database, Request(tmp_path / "old")).new_events == len(values)
    assert (ratings.scale(database), written_items(database)) == ((bounds, False, None), ["1.0"])
    export(database, tmp_path / "new")
    assert run(other, Request(tmp_path / "new")).new_events == len(values)
    assert ratings.scale(other) == (bounds, False, None)


def test_an_export_keeps_a_scale_that_its_ratings_do_not_show_and_changes_no_other(database, other, tmp_path):
    post(database, *({"user_id": "u", "item_id": n, "value": n + 1} for n in range(10)))
    post(database, *({"user_id": "v", "item_id": n, "value": 4} for n in range(10)))
    events.erase_user(database, "u")
    export(database, tmp_path / "files")
    assert run(other, Request(tmp_path / "files")).rating_scale == (1, 10)
    ratings.declare(other, (1, 5))
    with pytest.raises(InvalidInput, match="from 1 to 10, and this store's from 1 to 5"):
        run(other, Request(tmp_path / "files"))


def test_an_export_replaces_an_export_but_no_other_file(database, write, tmp_path):
    export(database, tmp_path / "files")
    post(database, ("u", "a"))
    assert export(database, tmp_path / "files").events == 1
    own = write("mine")
    with pytest.raises(Conflict, match="not part of an export"):
        export(database, tmp_path)
    assert own.read_text() == "mine"


def test_ordinary_text_is_not_escaped():
    for text in ("Amélie (2001)", "Sci-Fi", "a@b.example", "Children's", "one; two"):
        assert spreadsheet.escape(text) == text
