import csv
import io
import json
from datetime import UTC, datetime

import duckdb
import pytest

from polytaste.errors import InvalidInput
from polytaste.services.exporting import export
from polytaste.services.importing import Request, preview, read_dataset, run, undo
from polytaste.store import changes, items, snapshot
from polytaste.store.database import Database
from tests.conftest import fresh_settings
from tests.files.helpers import whole_events, workbook, written_items
from tests.store.helpers import put, stored_items

MARCH_5, MARCH_25 = datetime(2024, 3, 5, tzinfo=UTC), datetime(2024, 3, 25, tzinfo=UTC)


def table(columns, delimiter=","):
    """A file whose items are numbered from 0."""
    text = io.StringIO()
    lines = ((number, *cells) for number, cells in enumerate(zip(*columns.values(), strict=True)))
    csv.writer(text, delimiter=delimiter).writerows([("item_id", *columns), *lines])
    return text.getvalue()


def read(path, **options):
    return [dict(item.attributes) for item in read_dataset(items=path, **options).items]


def stored(database):
    return {name: item.attributes for name, item in stored_items(database).items()}


COLUMNS = {
    "price": (["4.50", "1,299.00", "n/a"], [4.5, 1299, None]),
    "preis": (["4,5 €", "1.299,00\u00a0€", "-"], [4.5, 1299, None]),
    "margin": (["０．５", "#DIV/0!", "2"], [0.5, None, 2]),
    "cost": (["$5", "-$0.25", "1e-05"], [5, -0.25, 1e-5]),
    "grams": (["0,125", "1,250", ""], [0.125, 1.25, None]),
    "in_stock": (["1", "1", "1.0"], [True, True, True]),
    "vegan": (["1", "0", ""], [True, False, None]),
    "organic": (["Yes", "FALSE", "y"], [True, False, True]),
    "stock": (["1", "0", "1"], [1, 0, 1]),
    "on_hand": (["1", "0", "5"], [1, 0, 5]),
    "lamps": (["1", "1", "1"], [1, 1, 1]),
    "country": (["NO", "NO", "NULL"], ["NO", "NO", None]),
    "region": (["NA", "EU", "none"], ["NA", "EU", "none"]),
    "zip": (["01234", "99999", ""], ["01234", "99999", None]),
    "part": (["12E3", "7", "8"], ["12E3", "7", "8"]),
    "serial": (["12345678901234567890", "1", "2"], ["12345678901234567890", "1", "2"]),
    "version": (["1.2.10", "1.3.11", "2.1.12"], ["1.2.10", "1.3.11", "2.1.12"]),
    "sold": (["05/03/2024", "25/03/2024", "NULL"], [MARCH_5, MARCH_25, None]),
    "first": (["2024-03-05T01:00+01:00", "Mar 25, 2024", ""], [MARCH_5, MARCH_25, None]),
    "created_at": (["1709596800", "20240325", "0"], [MARCH_5, MARCH_25, None]),
    "released": (["1999", "2024", ""], [1999, 2024, None]),
    "ean": (["4006381333931", "1709596800", ""], [4006381333931, 1709596800, None]),
    "countries": (["FR", "FR| DE", ""], [["FR"], ["FR", "DE"], None]),
    "sizes": (["[38, 39]", "['S']", "[]"], [["38", "39"], ["S"], []]),
    "note": (["=1+1", 'it\'s "x"); --', "[new]"], ["=1+1", 'it\'s "x"); --', "[new]"]),
}


@pytest.mark.parametrize("delimiter", ",;")
def test_a_column_is_typed_as_a_whole(write, delimiter):
    found = read(write(table({name: cells for name, (cells, _) in COLUMNS.items()}, delimiter), "items.csv"))
    for name, (_, expected) in COLUMNS.items():
        assert repr([each.get(name) for each in found]) == repr(expected), name


def test_every_format_gives_the_same(write, tmp_path):
    expected = [{"price": 4.5, "in_stock": True, "zip": "01", "since": MARCH_5, "countries": ["FR", "DE"]}]
    row = duckdb.sql(
        """SELECT 'a' AS sku, 4.5 AS price, true AS in_stock, '01' AS zip, DATE '2024-03-05' AS since,
            ['FR', 'DE'] AS countries"""
    )
    row.write_parquet(str(tmp_path / "items.parquet"))
    fields = json.loads(row.query("item", "SELECT to_json(item) FROM item").fetchall()[0][0])
    cells = ["a", 4.5, "TRUE", "01", ("date", 45356), "FR|DE"]
    sheet = {
        f"{letter}{n}": cell
        for n, line in ((1, fields), (2, cells))
        for letter, cell in zip("ABCDEF", line, strict=True)
    }
    for path in (
        tmp_path / "items.parquet",
        write(json.dumps(fields), "items.jsonl"),
        write(json.dumps({"item_id": fields.pop("sku"), "attributes": fields}), "nested.jsonl"),
        workbook(tmp_path / "items.xlsx", shop=sheet),
    ):
        assert read(path) == expected, path.name


def test_a_column_of_bytes_does_not_stop_a_file(tmp_path):
    path = tmp_path / "items.parquet"
    duckdb.sql(r"SELECT 1 AS id, '\xFF'::BLOB AS picture, [0.5] AS shape, 2 AS price").write_parquet(
        str(path)
    )
    summary = preview(Request(items=path))
    assert (summary.item_attributes, len(summary.notes)) == ({"price": "number"}, 2)


def test_headers_become_names_that_need_no_quotes(write):
    headers = ["Unit Price", "inStock", "WEIGHT (KG)", "Größe", "3D", "Case", "", "Unnamed: 0"]
    [found] = read(write(table({header: ["x"] for header in headers}), "items.csv"))
    assert list(found) == ["unit_price", "in_stock", "weight_kg", "größe", "_3d", "case_"]


def test_attributes_are_no_tastes_and_can_be_picked(write):
    path = write("sku,category,Brand,colour,price\na,Mugs,Acme,red,4\n,,,,total\n", "items.csv")
    [item] = read_dataset(items=path).items
    assert (item.categories, item.attributes) == ({"Mugs": 1}, {"brand": "Acme", "colour": "red", "price": 4})
    assert read(path, columns=[("attributes", "category"), ("attributes", "brand")]) == [
        {"category": "Mugs", "brand": "Acme"}
    ]
    assert read(path, columns=[("attributes", "")]) == [{}]
    [item] = read_dataset(items=path, columns=[("categories", "brand")]).items
    assert (item.categories, item.attributes["brand"]) == ({"Acme": 1}, "Acme")
    with pytest.raises(InvalidInput, match="No column 'size' can be the attributes"):
        read(path, columns=[("attributes", "size")])


def test_a_small_file_changes_only_what_it_says(database, write):
    own = {"inStock": True, "size": "M", "lands": ["FR", "DE"], "sale": 3}
    put(database, *({"item_id": name, "title": "Mug", "attributes": own} for name in "ab"))
    path = write("item_id,in_stock,size,lands,sale\na,0,38,FR,[]\nb,,,,\n", "items.csv")
    summary = run(database, Request(items=path))
    assert summary.changed_items == 1 and "'size' was not read as a number" in summary.notes[0]
    assert stored(database) == {"a": {"inStock": False, "size": "38", "lands": ["FR"]}, "b": own}
    assert stored_items(database)["a"].title == "Mug"
    assert run(database, Request(items=path)).import_id is None


UNFIT = {
    "price": ("call us", "line 3: the stored item attribute 'price' is a number, and 'call us' is not"),
    "brand": ("A|B", "line 3: the stored item attribute 'brand' is text"),
    "body": ("x" * 2049, "line 3: .*up to 2,048 characters"),
    "links": ('[{"to": 1}]', "line 3: .*cannot be the attribute 'links'"),
    "when": ("03/05/2024", "line 3: .*--date-format day-first"),
    "grams": ("1,200", "line 3: .*--decimal"),
    "n" * 65: ("1", "1 to 64 characters"),
    "Title!": ("x", "field of its own"),
}


@pytest.mark.parametrize("header", UNFIT, ids=lambda header: header[:9])
def test_an_unfit_column_is_left_out_unless_it_was_named(database, write, header):
    put(database, {"item_id": "z", "attributes": {"price": 1, "brand": "A"}})
    cell, cause = UNFIT[header]
    path = write(table({"name": ["A", "B"], "colour": ["red", "red"], header: ["", cell]}), "items.csv")
    title, position = [("title", "name")], changes.head(database)
    with pytest.raises(InvalidInput, match=cause):
        run(database, Request(items=path, columns=[*title, ("attributes", header)]))
    [note] = run(database, Request(items=path, columns=title, dry_run=True)).notes
    assert changes.head(database) == position
    summary = run(database, Request(items=path, columns=title))
    assert (summary.notes, summary.files[0].ignored) == ([note], [header])
    assert "left out" in note and stored(database)["1"] == {"colour": "red"}


def test_options_settle_what_a_column_cannot(write):
    path = write(table({"sold": ["03/05/2024"], "grams": ["1,200"], "since": ["2024-03-25"]}), "items.csv")
    assert read(path, date_format="%m/%d/%Y", decimal=",") == [
        {"sold": MARCH_5, "grams": 1.2, "since": MARCH_25}
    ]


@pytest.mark.parametrize("rows", ["a;4.5;1,500;1\nb;2;3;1\nTotal;6.5;1,503;2", "a;4,5;1.500;1\nb;2;3;1"])
def test_other_columns_show_the_decimal_mark_and_totals_are_no_item(write, rows):
    found = read(write(f"sku;price;stock;in_stock\n{rows}\n", "items.csv"))
    assert repr(found) == repr(
        [{"price": 4.5, "stock": 1500, "in_stock": True}, {"price": 2, "stock": 3, "in_stock": True}]
    )


def test_a_stray_cell_and_too_many_columns_are_pointed_out(write):
    summary = preview(Request(items=write(table({"price": ["1", "2", "ask"]}), "items.csv")))
    assert summary.item_attributes == {"price": "text"}
    assert summary.notes == ["items.csv, line 4: 'ask' is not a number, so the column 'price' is text."]
    summary = preview(Request(items=write(table({f"e{n}": ["0.5"] for n in range(201)}), "items.csv")))
    assert (summary.items, summary.item_attributes) == (1, {})
    assert "--column attributes=NAME" in summary.notes[0]


def test_the_summary_shows_each_type(polytaste, write):
    path = write("sku,Unit Price,In Stock\na,4.5,yes\n", "items.csv")
    for options in (["--dry-run"], []):
        assert "unit_price (number), in_stock (boolean)" in polytaste("import", "--items", path, *options)[1]


ORDERS = """user,item,type,price,time
u,a,purchase,3,2024-01-02
u,a,purchase,2,2024-01-01
u,a,return,9,2024-01-03
u,a,purchase,0,2024-01-04
u,a,view,8,2024-01-05
u,own,purchase,7,2024-01-01
u,gone,purchase,7,2024-01-01
u,named,view,5,2024-01-01
u,free,purchase,-1,2024-01-01
"""


def test_the_latest_price_paid_fills_an_empty_price_and_writes_no_item(database, write, tmp_path):
    put(database, {"item_id": "a"}, {"item_id": "own", "attributes": {"price": 1}}, {"item_id": "gone"})
    items.delete(database, "gone")
    summary = run(database, Request(events=write(ORDERS), new_items=True))
    expected = {"a": {"price": 3}, "own": {"price": 1}, "named": {"price": 5}, "free": {}}
    assert (summary.changed_items, stored(database), written_items(database)) == (1, expected, ["a", "own"])
    assert snapshot.read(database)[0].unwritten.sum() == 2
    assert export(database, tmp_path / "files").items == 2
    with fresh_settings("sqlite", tmp_path / "other") as settings, Database.open(settings) as other:
        run(other, Request(tmp_path / "files"))
        assert (stored(other), written_items(other)) == (expected, ["a", "own"])
        assert put(other, {"item_id": "named", "title": "Mug"}).items[0].attributes == {"price": 5}
    undo(database, summary.import_id)
    assert stored(database).keys() == {"a", "own"}


def test_a_price_of_another_type_is_not_filled(database, write):
    catalogue = write("item_id,price\na,low\n", "items.csv")
    summary = run(database, Request(events=write("user,item,price\nu,a,1\nu,b,2\n"), items=catalogue))
    assert stored(database) == {"a": {"price": "low"}, "b": {}}
    assert "it is text" in summary.notes[0]


def test_a_lines_total_is_divided_by_its_quantity(database, write):
    path = write("user,item,quantity,paid\nu,a,3,$3.30\nu,a,-2,-4\nu,b,0,1\n")
    run(database, Request(events=path, columns=[("line_total", "paid")]))
    assert [line[7] for line in whole_events(database)] == [1.1, 2, None]
