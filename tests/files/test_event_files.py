"""An event file gives the clean file's result, or a message with the line and the cause."""

import gzip
import json

import duckdb
import pytest

from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, preview, read_dataset
from tests.store.helpers import dataset_events

HEADER = "user_id,item_id,type,value,timestamp\n"
ROWS = "ann,007,rating,4.5,2024-03-05T10:15:00Z\n42,7,purchase,2,2024-03-25T22:00:00Z\n"
CLEAN = HEADER + ROWS
MARCH_5, MARCH_25 = 1_709_633_700.0, 1_711_404_000.0
EXPECTED = [("42", "7", "purchase", 2.0, MARCH_25), ("ann", "007", "rating", 4.5, MARCH_5)]
OBJECTS = [
    {"user_id": "ann", "item_id": "007", "type": "rating", "value": 4.5, "timestamp": MARCH_5},
    {"timestamp": "2024-03-25T22:00:00Z", "user_id": 42.0, "item_id": 7, "type": "Purchase", "value": "2"},
]


def read(path, **options):
    return dataset_events(read_dataset(events=path, **options))


SAVED = {
    "clean.csv": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends [1].csv": CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 1).rstrip(),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "european.csv": "sep=;\n" + CLEAN.replace(",", ";").replace("4.5", "4,5"),
    "padded.csv": CLEAN.replace(",", " , "),
    "quoted.csv": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "shouted.csv": "User ID,ProductId,EVENT-TYPE,Value,Created At\n" + ROWS.replace("rating", "RATING"),
    "titled.csv": "Orders, March\nUser,ann\n\n" + CLEAN,
    "gaps.csv": CLEAN.replace("Z\n", "Z\n\n   \n,,,,\n,\n"),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "joined.csv": CLEAN.replace("\n42", f"\n{HEADER}42"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "packed.ndjson.gz": gzip.compress("\r\n".join(map(json.dumps, OBJECTS)).encode()),
    "array.json": json.dumps(OBJECTS, indent=2),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(write, name):
    assert read(write(SAVED[name], name)) == EXPECTED


def test_parquet_with_typed_columns(tmp_path, write):
    path = tmp_path / "events.parquet"
    duckdb.sql(
        """SELECT 42::DOUBLE AS user_id, 7 AS item_id, 'purchase' AS type, 2::DECIMAL(4, 1) AS value,
            TIMESTAMPTZ '2024-03-26 07:00:00+09' AS timestamp"""
    ).write_parquet(str(path))
    assert read(path) == read(write(gzip.compress(path.read_bytes()), "events.parquet.gz")) == EXPECTED[:1]


@pytest.mark.parametrize(
    ("first", "second", "form"),
    [
        ("2024-03-05T19:15+09:00", "2024-03-25 22:00:00", None),
        ("2024-03-05 05:15:00 -0500", "2024/03/25 22:00:00 UTC", None),
        ("5 Mar 2024 3:45 PM GMT+05:30", "2024-03-25 22:00:00", None),
        ("1709633700000", "1711404000.0", None),
        ("05/03/2024 10:15", "25/03/2024 22:00", None),
        ("3/5/24 10:15 AM", "3/25/24 10:00 PM", None),
        ("5.3.2024 10:15:00", "25.03.2024 22:00:00.000", None),
        ("Mar 5, 2024 10:15", "Mon, 25 Mar 2024 22:00:00 GMT", None),
        ("05-Mar-24 10:15", "25 March 2024 22:00", None),
        ("20240305101500", "20240325220000", None),
        ("03/05/2024 10:15", "2024-03-25T22:00Z", "month-first"),
        ("45356.4270833", "45376.9166667", "excel"),
        ("10h15 5/3/2024", "22h00 25/3/2024", "%Hh%M %d/%m/%Y"),
    ],
)
def test_date_spellings(write, first, second, form):
    path = write(f'user,item,date\na,x,"{first}"\nb,x,"{second}"\n')
    assert [row[4] for row in read(path, date_format=form)] == [MARCH_5, MARCH_25]


def test_a_date_and_a_time_in_two_columns(write):
    assert read(write("user,item,time,date\na,x,10:15,2024-03-05\n"))[0][4] == MARCH_5


def test_an_empty_or_zero_time_is_unknown(write):
    assert [row[4] for row in read(write("user,item,timestamp\na,x,\nb,x,0\n"))] == [None, None]


def test_ids_are_text(write):
    dataset = read_dataset(events=write("user_id,item_id\nu,007\nu,7\nu,1e3\nu,NA\nu,'=x\n"))
    assert [item.item_id for item in dataset.items] == ["'=x", "007", "1e3", "7", "NA"]


@pytest.mark.parametrize(
    ("column", "options", "kinds"),
    [
        ("rating", {"rating_scale": (-5, 5)}, [("rating", -1), ("rating", 3)]),
        ("Quantity", {}, [("purchase", 3), ("return", 1)]),
        ("n", {"columns": [("value", "n")], "event_type": "Cart"}, [("cart", 3), ("remove_from_cart", 1)]),
        ("rating", {"columns": [("value", "")]}, [("view", None), ("view", None)]),
    ],
)
def test_what_a_value_means(write, column, options, kinds):
    assert [row[2:4] for row in read(write(f"user,item,{column}\nu,a,3\nu,a,-1\n"), **options)] == kinds


@pytest.mark.parametrize(("written", "mark"), [("1,200.5", "."), ("1.200,5", ","), ("1\u00a0200,5", ",")])
def test_grouped_digits(write, written, mark):
    path = write(f"user;item;plays\nu;a;{written}\n")
    assert read(path, decimal=mark)[0][3] == read(path)[0][3] == 1200.5


def test_another_encoding_is_named(write):
    path = write("user,item\nu,a\nJosé,a\n".encode("cp1252"))
    with pytest.raises(InvalidInput, match=r"line 3: this is not UTF-8.*--encoding"):
        read(path)
    assert read(path, encoding="cp1252")[0][0] == "José"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("u,a,,five,", "'five' is not a number"),
        ("u,a,,inf,", "'inf' is not a number"),
        ("u,a,,,2024", "--date-format %Y "),
        ("u,a,,,20240230", "is not a time"),
        ('u,a,play,"1,200",', "--decimal"),
        ("u,a,rating,,", "a rating needs a value"),
        ("u,a,rating,6,", "outside the scale 1 to 5"),
        ("u,,,,", "the item id.* is empty"),
        ("u,..,,,", "no URL can hold"),
        (f"{'u' * 257},a,,,", "at most 256"),
        ('u,"a\tb",,,', "control character"),
        (f"u,a,{'t' * 65},,", "event type"),
        ("u,a,,,yesterday", "'yesterday' is not a time"),
        ("u,a,,,2024-02-30", "is not a time"),
        ("u,a,,,2024-03-05 10:15:00 BST", "is not a time"),
        ("u,a,,,03/05/2024", "--date-format day-first"),
        ("u,a,,,45356.5", "--date-format excel"),
        ("u,a", "fewer cells"),
        ("u,a,view,1,,note,extra", "more cells"),
        ('u,"a,,,', "quote is not closed"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_row_gets_its_line_and_cause(write, row, cause):
    above = "Report\n" + HEADER.replace("\n", ",note\n") + 'u,a,,,,"two\nlines"\n\n  \n,,,,,\n'
    with pytest.raises(InvalidInput, match=f"events.csv, line 8: .*{cause}"):
        read(write(f"{above}{row},\nu,b,,,,\n"), rating_scale=(1, 5))


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("e.csv", "", {}, "is empty"),
        ("e.csv", "1,10,5\n2,10,4\n", {}, "no user column.*'1', '10', '5'"),
        ("e.csv", "user,item,rating,quantity\n", {}, "more than one column.*--column value="),
        ("e.csv", "user,item,item\n", {}, "more than one column"),
        ("e.csv", "user,item\n,a\n", {}, "no row has a user"),
        ("e.csv", CLEAN, {"columns": [("value", "Stars")]}, "No column 'Stars'"),
        ("e.csv", CLEAN, {"columns": [("person", "user_id")]}, "not a role"),
        ("e.csv", CLEAN, {"date_format": "%Q"}, "date format"),
        ("e.csv", CLEAN, {"encoding": "zlib"}, "not a text encoding"),
        ("e.csv", CLEAN.encode("utf-16"), {}, "utf-16"),
        ("e.csv", CLEAN.encode("utf-16-le"), {}, "utf-16"),
        ("e.csv", "user,item" + ",x" * 5000, {}, "more than 5,000 columns"),
        ("e.csv", CLEAN + "u" * 2_100_000 + ",a,,,\n", {}, "line 4: the row is longer"),
        ("e.csv.gz", gzip.compress(CLEAN.encode())[:-12], {}, "cut short"),
        ("e.csv.gz", gzip.compress((CLEAN + ROWS * 99).encode()), {"max_bytes": 999}, "more than 999 bytes"),
        ("e.xlsx", b"PK", {}, "cannot be read as a workbook"),
        ("e.numbers", b"PK", {}, "Save it as CSV"),
        ("e.parquet", CLEAN, {}, "e.parquet cannot be read"),
        ("e.jsonl", '{"user": 1, "item": 2}\n\n{"user": 1,\n', {}, "line 3: .*JSON object"),
        ("e.jsonl", '{"user": 1, "item": [2]}', {}, "line 1: 'item' must be text or a number"),
        (
            "e.jsonl",
            '{"user": 1, "item": 2, "value": ' + "[" * 99_999 + "]" * 99_999 + "}",
            {},
            "not a number",
        ),
        ("e.json", '[{"user": 1, "item": 2}, {"user"', {}, "e.json cannot be read"),
    ],
    ids=lambda part: part[:20] if isinstance(part, str) else "",
)
def test_a_bad_file_gets_its_cause(write, name, content, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(write(content, name), **options)


def test_the_preview_counts_what_is_left_out(write):
    path = write("customer,sku,type,event_id,colour\n,a,cart,,red\nu,a,saved,1,red\nu,a,saved,1,red\n")
    summary = preview(Request(events=path))
    assert (summary.events, summary.rows_without_user, summary.repeated_event_ids) == (1, 1, 1)
    assert summary.files[0].ignored == ["colour"]
    assert "'saved'" in summary.notes[0]
    assert json.loads(summary.model_dump_json())["sample_events"][0]["item_id"] == "a"


@pytest.mark.parametrize("word", ["n/a", "NaN", "NULL", "\\N", "#N/A", "NA", "-"])
def test_a_word_for_nothing_is_an_empty_value_or_time(write, word):
    path = write(f"user,item,rating,timestamp\nu,a,{word},{word}\nu,b,4,2024-03-05T10:15:00Z\n")
    assert read(path) == [("u", "a", "view", None, None), ("u", "b", "rating", 4, MARCH_5)]


@pytest.mark.parametrize("mark", [",", "\t", "::", " ", ";"])
def test_a_file_without_a_header(write, mark):
    path = write("u,a,4\nv,a,2\n".replace(",", mark), "u.data")
    columns = [("user", "1"), ("item", "2"), ("value", "3")]
    assert [row[:4] for row in read(path, no_header=True, columns=columns)] == [
        ("u", "a", "rating", 4),
        ("v", "a", "rating", 2),
    ]
    with pytest.raises(InvalidInput, match=r"'3'.* looks like ratings"):
        read(path, no_header=True, columns=columns[:2])
