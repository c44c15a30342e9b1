import csv
import json

import duckdb
import pytest

from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, preview
from tests.store.helpers import stored_events, stored_items

ROWS = [
    "u,a,4,2024-03-05",
    "u,,4,2024-03-05",
    'u,"open,4,',
    'u,b,3,"2024-03-05"',
    "u,short",
    "",
    "=u,c,five,",
    "u,..,4,",
    "u,d,4,yesterday",
    "u,e,4,,extra",
    "u,f,249.99,",
    "u,g,5,",
]


def test_skipped_rows_are_counted_and_written_out(command, database, write, tmp_path):
    path = write("Report\nuser,item,rating,date\n" + "\n".join(ROWS))
    code, _, error = command("import", "--events", path)
    assert (code, "--skip-bad-rows" in error) == (1, True)
    for _ in range(2):
        code, out, _ = command("import", "--events", path, "--skip-bad-rows")
        assert (code, "8 bad rows, written to polytaste-skipped.csv" in out) == (0, True)
    assert [row[1] for row in stored_events(database)] == ["a", "b", "g"]
    with (tmp_path / "polytaste-skipped.csv").open(newline="") as file:
        written = {row["place"]: row["row"] for row in csv.DictReader(file)}
    expected = {f"line {n + 3}": ROWS[n] for n in (1, 2, 4, 7, 8, 9, 10)}
    assert written == expected | {"line 9": "'=u,c,five,"}


def test_the_report_overwrites_no_other_file(polytaste, write):
    path = write("user,item\nu,a\nu,\n")
    assert "--skipped-to" in polytaste("import", "--events", path, "--skip-bad-rows", "--skipped-to", path)[2]
    assert path.read_text() == "user,item\nu,a\nu,\n"


def test_bad_items(command, database, write):
    path = write("id,vector,hidden\na,1 2,\nb,1 2 3,\n,1 2,\nc,,perhaps\nd,3 4,\n")
    summary = json.loads(command("import", "--items", path, "--skip-bad-rows", "--json")[1])
    assert [row["place"] for row in summary["first_bad_rows"]] == ["line 3", "line 4", "line 5"]
    assert (summary["items"], list(stored_items(database))) == (2, ["a", "d"])


def test_bad_rows_in_other_formats(write, tmp_path):
    good, bad = '{"user": 1, "item": 2}', '{"user": 1, "item": null}'
    duckdb.sql("FROM (VALUES (1, 2), (1, NULL)) AS t(user, item)").write_parquet(str(tmp_path / "e.parquet"))
    for path, places in {
        write(f'{good}\n\n{{"user"\n{bad}\n{{"user": 1, "item": [2]}}', "e.jsonl"): [
            "line 3",
            "line 4",
            "line 5",
        ],
        write(f"[{good}, {bad}]", "e.json"): ["record 2"],
        tmp_path / "e.parquet": ["row 2"],
    }.items():
        summary = preview(Request(events=path, skip_bad_rows=True))
        assert (summary.events, [row.place for row in summary.first_bad_rows]) == (1, places)
        assert all(row.row.startswith('{"user"') for row in summary.first_bad_rows)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("u,a,x\n", "1 of 1 rows are bad"),
        ("u,a,1\n" + "u,a,x\n" * 200, "200 of 201 rows are bad"),
        ('u,a,1\nu,b,"1,200"\n', "--decimal"),
    ],
    ids=["all", "most", "ambiguous"],
)
def test_a_misread_file_is_not_skipped_away(write, rows, cause):
    with pytest.raises(InvalidInput, match=cause):
        preview(Request(events=write("user,item,plays\n" + rows), skip_bad_rows=True))
