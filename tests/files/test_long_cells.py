"""Vectors and long texts arrive whole, and take little memory on the way."""

import errno
import io
import json
import tracemalloc

import duckdb
import numpy as np
import pytest

from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, preview, read_dataset, run
from polytaste.services.importing.files import Source
from polytaste.services.importing.headers import ITEMS
from polytaste.services.importing.long_cells import LongCells
from polytaste.services.importing.tables import load
from polytaste.services.importing.workspace import open_workspace
from polytaste.store import lookup, rows, snapshot
from tests.store.helpers import put, stored_items

FORMATS = ["csv", "jsonl", "json", "parquet"]
# As a list, a number takes a pointer and a float object.
LIST_BYTES = 32


def vectors(count, length):
    return np.random.default_rng(0).normal(size=(count, length))


def save(path, numbers):
    """One item to a row of `numbers`, named by its place, in the format of the path's suffix."""
    lines = path.with_name("source.jsonl")
    lines.write_text(
        "".join(json.dumps({"id": f"{n:05}", "vector": row}) + "\n" for n, row in enumerate(numbers.tolist()))
    )
    options = "(ARRAY true)" if path.suffix == ".json" else ""
    duckdb.execute(f"COPY (FROM read_json('{lines}')) TO '{path}' {options}")
    return path


def peak_of(action):
    """The result, and the most memory that Python held at once to get it."""
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", FORMATS)
def test_long_vectors_are_stored_exactly_and_duckdb_holds_none(database, tmp_path, form):
    numbers = vectors(200, 768)
    request = Request(items=save(tmp_path / f"items.{form}", numbers))
    assert run(database, request).changed_items == len(numbers)
    assert [list(item.vector) for item in stored_items(database).values()] == numbers.tolist()
    with open_workspace(request, None) as space:
        table = load(space, Source(request.items), ITEMS)
        assert space.one(f"SELECT max(length({table.cell('vector')})) FROM {table.name}")[0] < 100
        assert space.column("SELECT table_name FROM duckdb_tables() WHERE NOT temporary") == [table.name]


def test_vectors_are_never_all_held_as_lists(database, tmp_path):
    numbers = vectors(1_500, 768)
    path = save(tmp_path / "items.csv", numbers)
    as_lists = numbers.size * LIST_BYTES
    assert peak_of(lambda: run(database, Request(items=path)))[1] < as_lists / 2
    (stored, _), peak = peak_of(lambda: snapshot.read(database))
    assert peak < as_lists * 2 / 3
    for dataset in (stored, read_dataset(items=path)):
        held = np.array([item.vector for item in dataset.items])
        assert held.dtype == np.float32 and np.array_equal(held, numbers.astype(np.float32))


def test_a_page_of_the_longest_vectors_is_16_mb_at_most(database):
    put(database, *({"item_id": f"{n:03}", "vector": [0.5] * 4096} for n in range(520)))
    with database.read() as connection:
        pages = list(rows.item_pages(connection))
    assert [item.item_id for page in pages for item in page] == [f"{n:03}" for n in range(520)]
    assert all(sum(memoryview(item.vector).nbytes for item in page) <= 16e6 for page in pages)


def test_a_file_of_many_batches_may_change_the_length_of_all_vectors_but_not_of_some(database, tmp_path):
    run(database, Request(items=save(tmp_path / "old.csv", vectors(300, 2))))
    with pytest.raises(InvalidInput, match="has 768 and '00299' has 2 numbers"):
        run(database, Request(items=save(tmp_path / "some.csv", vectors(299, 768))))
    assert len(lookup.item(database, "00000").vector) == 2
    assert run(database, Request(items=save(tmp_path / "all.csv", vectors(300, 768)))).changed_items == 300


def test_long_texts_vote_and_join_like_short_ones(write):
    usual, rare, name = "é" * 300, "x" * 300, "n" * 200
    lines = [f"a,{name},{text},{rare}\n" for text in (usual, usual, rare)]
    path = write("id,name,plot,more\n" + "".join(lines) + "id,name,plot,more\n", "items.csv")
    columns = [("title", "name"), ("text", "name"), ("text", "plot"), ("text", "more")]
    [item] = read_dataset(items=path, columns=columns).items
    assert (item.title, item.text) == (name, f"{name} {usual} {rare}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{broken", "not one whole, valid JSON object"),
        (json.dumps({"id": "b", "vector": "one " * 100}), "'one one.*expected a list of numbers"),
    ],
    ids=["object", "cell"],
)
def test_a_fault_far_into_json_lines_gets_its_line(tmp_path, line, cause):
    path = save(tmp_path / "items.jsonl", vectors(300, 768))
    path.write_text(f"{path.read_text()}\n{line}\n")
    with pytest.raises(InvalidInput, match=f"line 302: .*{cause}"):
        preview(Request(items=path))


def test_a_full_disk_is_not_blamed_on_the_file():
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    with duckdb.connect() as db:
        cells = LongCells(db, Full())
        with pytest.raises(OSError, match="No space"), cells.collecting():
            db.execute("SELECT set_aside(repeat('x', 1000))").fetchall()
