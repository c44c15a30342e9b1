"""Parquet folders, workbooks and queries."""

import shutil
import sqlite3
from contextlib import closing

import duckdb
import pytest
from sqlalchemy import make_url

from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, preview, read_dataset
from tests.conftest import fresh_settings
from tests.files.helpers import workbook
from tests.store.helpers import dataset_events

MARCH_5 = 1_709_633_700.0


def read(*path, **options):
    return dataset_events(read_dataset(*path, **options))


@pytest.mark.parametrize("name", ["parts.parquet", "out"])
def test_a_folder_of_parquet_parts(write, tmp_path, name):
    folder = write("", f"{name}/_SUCCESS").parent
    write("checksum", f"{name}/.part-0.parquet.crc")
    duckdb.sql("SELECT 'u' AS user_id, 'a' AS item_id").write_parquet(str(folder / "part-0.snappy.parquet"))
    duckdb.sql("SELECT 'b' AS item_id, 'v' AS user_id").write_parquet(str(folder / "part-1.snappy.parquet"))
    archive = tmp_path / shutil.make_archive(tmp_path / "parts", "zip", tmp_path, name)
    for found in (read(folder), read(events=folder), read(archive)):
        assert [row[:2] for row in found] == [("u", "a"), ("v", "b")]
    (folder / "_delta_log").mkdir()
    with pytest.raises(InvalidInput, match="deleted rows too"):
        read(folder)


def test_partitions_are_columns_and_stay_text(tmp_path):
    rows = "FROM (VALUES ('007', 'a', 'like'), ('a/b', 'a', 'dislike')) AS t(user_id, item_id, type)"
    duckdb.execute(f"COPY ({rows}) TO '{tmp_path / 'log'}' (FORMAT parquet, PARTITION_BY (type, user_id))")
    assert [row[:3] for row in read(tmp_path / "log")] == [("007", "a", "like"), ("a/b", "a", "dislike")]


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip"])
@pytest.mark.parametrize("start", [4, 30])
def test_a_damaged_page_is_named(tmp_path, codec, start):
    path = tmp_path / "events.parquet"
    rows = duckdb.sql("SELECT 'u' || range AS user_id, 'i' || range AS item_id FROM range(5000)")
    rows.write_parquet(str(path), compression=codec)
    content = path.read_bytes()
    path.write_bytes(content[:start] + b"\xff" * 200 + content[start + 200 :])
    with pytest.raises(InvalidInput, match=r"events.parquet cannot be read: it is damaged"):
        read(events=path)


ORDERS = {
    **{"B2": "Orders, March", "B4": "Customer ID", "C4": "SKU", "D4": "Rating", "E4": "Date"},
    **{"B5": 17850, "C5": "007", "D5": 4.5, "E5": ("date", 45356.427083333336), "C6": 7, "D6": 1},
}


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbook(tmp_path, decimal):
    path = workbook(tmp_path / "orders.xlsx", ["B5:B6"], Empty={}, March=ORDERS)
    assert read(events=path, decimal=decimal) == [
        ("17850", "007", "rating", 4.5, MARCH_5),
        ("17850", "7", "rating", 1, None),
    ]


def test_a_workbook_with_two_sheets_or_a_bad_row(tmp_path):
    path = workbook(tmp_path / "o.xlsx", March=ORDERS, April=ORDERS | {"B2": "Two\nlines", "B9": 1, "D9": 3})
    with pytest.raises(InvalidInput, match=r"'March', 'April'. Choose one with --sheet"):
        read(events=path)
    assert len(read(events=path, sheet="March")) == 1
    with pytest.raises(InvalidInput, match=r"o.xlsx, row 9: the item id"):
        read(events=path, sheet="April")


def test_a_small_workbook_cannot_take_all_the_memory_or_disk(tmp_path):
    with pytest.raises(InvalidInput, match="cannot be read"):
        read(events=workbook(tmp_path / "far.xlsx", One={"A1": "user", "XFD1048576": "item"}))
    with pytest.raises(InvalidInput, match="more than 50,000 bytes"):
        read(events=workbook(tmp_path / "long.xlsx", One={"A1": "x" * 60_000}), max_bytes=50_000)


SHOP = """CREATE TABLE lines (customer_id NUMERIC(9, 2), sku TEXT, quantity INT, created_at TIMESTAMP);
    INSERT INTO lines VALUES (42, '007', 2, '2024-03-05 10:15:00'), (NULL, 'b', 1, NULL)"""


@pytest.fixture(params=["sqlite", "postgresql"])
def shop(request, tmp_path):
    """The URL of a database that is not a store."""
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
            connection.executescript(SHOP)
        yield f"sqlite:///{tmp_path / 'shop.db'}"
        return
    import psycopg

    with fresh_settings("postgresql", tmp_path) as settings:
        url = make_url(settings.database_url).set(drivername="postgresql")
        text = url.set(password=url.password or "hunter2").render_as_string(hide_password=False)
        with psycopg.connect(text) as connection:
            connection.execute(SHOP)
        yield text


def test_a_query(shop):
    titles = "SELECT sku, 'Mug: 100%' AS title FROM lines WHERE sku LIKE '0%';"
    dataset = read_dataset(source_url=shop, events_query="SELECT * FROM lines", items_query=titles)
    assert dataset_events(dataset) == [("42", "007", "purchase", 2, MARCH_5)]
    assert dataset.items[0].title == "Mug: 100%"


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM lines RETURNING *",
        "SELECT * FROM lines; COMMIT; DELETE FROM lines",
        "WITH gone AS (DELETE FROM lines RETURNING *) SELECT * FROM gone",
        "VACUUM INTO 'copy.db'",
        "SELECT sku, sku FROM lines",
        "SELECT * FROM lines WHERE 1 = 0",
    ],
)
def test_a_query_changes_nothing(shop, tmp_path, monkeypatch, query):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInput, match="the events query"):
        preview(Request(source_url=shop, events_query=query))
    assert preview(Request(source_url=shop, events_query="SELECT * FROM lines")).files[0].rows == 2
    assert not (tmp_path / "copy.db").exists()


def test_a_password_is_shown_nowhere(polytaste, shop, tmp_path):
    password = make_url(shop).password or "hunter2"
    said = polytaste("import", "--source", shop, "--events-query", "SELECT * FROM lines")
    assert said[0] == 0
    said += polytaste("imports", "list")
    for url in (shop + "-absent", f"postgresql://ann:x@{password}@/shop", f"mysql://ann:{password}@/shop"):
        failed = polytaste("import", "--source", url, "--events-query", "SELECT 1")
        assert failed[0] == 1
        said += failed
    assert "the events query on" in said[4]
    assert "hunter2" not in repr((said, Request(source_url=shop, events_query="")))
