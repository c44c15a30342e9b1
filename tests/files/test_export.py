import csv
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, example, given
from hypothesis import settings as budget
from hypothesis import strategies as st

from polytaste.errors import Conflict
from polytaste.services import spreadsheet
from polytaste.services.exporting import export
from polytaste.services.importing import Request, run
from polytaste.store import items, limits, lookup, snapshot
from polytaste.store.database import Database
from polytaste_models import Item
from tests.conftest import fresh_settings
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


def assert_no_formula(path):
    for delimiter in ",;\t":
        with path.open(encoding="utf-8", newline="") as file:
            for cell in (cell for row in csv.reader(file, delimiter=delimiter) for cell in row):
                if delimiter == "," or "," not in cell:
                    assert not re.match(r"\s*[=+\-@]", cell) or re.fullmatch(r"-[\d.e+-]+", cell), cell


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
        post(source, *some_events)
        put(source, *some_items)
        export(source, folder / "files")
        run(target, Request(folder / "files"))
        assert (stored_events(target), stored_items(target)) == (stored_events(source), stored_items(source))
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
        for look in (stored_events, stored_items, lookup.counts, lookup.rating_scale):
            assert look(other) == look(database)
    assert run(database, Request(tmp_path / "files")).new_events == 0


def test_a_deleted_item_is_exported_only_to_keep_it_hidden(database, tmp_path):
    put(database, {"item_id": "gone"}, {"item_id": "named"})
    for item_id in ("gone", "named"):
        items.delete(database, item_id)
    post(database, ("u", "named"))
    export(database, tmp_path / "files")
    with fresh_settings("sqlite", tmp_path / "other") as settings, Database.open(settings) as other:
        run(other, Request(tmp_path / "files"))
        assert snapshot.read(other)[0].items == [Item("named", hidden=True)]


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
