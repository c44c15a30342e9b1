"""Every user's list in one file, a row for each item. The file appears once it is whole."""

import csv
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson

from polytaste.api import lists
from polytaste.api.asking import Asked, field_names
from polytaste.api.fast_path import JSON_OPTIONS
from polytaste.errors import InvalidInput, Unavailable
from polytaste.services import scratch, spreadsheet
from polytaste.store import lookup
from polytaste.store.database import Database

Columns = dict[str, str]
"""Each name, and its type in DuckDB."""

_USERS_AT_ONCE, _USERS_A_REPORT = 1_000, 100
_COLUMNS = {
    "user_id": "TEXT",
    "rank": "INT",
    "item_id": "TEXT",
    "title": "TEXT",
    "score": "FLOAT",
    "source": "TEXT",
}
_REASONS = {"taste": "TEXT", "because": "TEXT[]"}
_TYPES = {"number": "DOUBLE", "text": "TEXT", "boolean": "BOOLEAN", "time": "TIMESTAMPTZ", "list": "TEXT[]"}


def write(
    asked: Asked, database: Database, only: str | None, path: Path, progress: Callable[[float, str], None]
) -> tuple[int, int]:
    """For `only` that user, or for all. Gives the numbers of users and of rows."""
    if (writer := _WRITERS.get(path.suffix.lower())) is None:
        raise InvalidInput(f"--output: The name must end in {' or '.join(_WRITERS)}.")
    catalogue, explain = asked.view.pipeline.catalogue, asked.options.explain
    fields = field_names(asked.steering, catalogue) if asked.steering else []
    columns = _COLUMNS | (_REASONS if explain else {})
    for name in fields:
        taken = name.lower() in map(str.lower, columns)
        columns[f"attributes.{name}" if taken else name] = _TYPES[catalogue.attributes[name].kind]
    total, users, rows = 1 if only else lookup.counts(database).users, 0, 0

    def all_rows() -> Iterator[list[Any]]:
        nonlocal users, rows
        for user_ids in [[only]] if only else _user_pages(database):
            for answer in lists.many(asked, user_ids):
                for rank, item in enumerate(answer["items"], 1):
                    row = [
                        answer["user_id"],
                        rank,
                        item["item_id"],
                        item["title"],
                        item["score"],
                        answer["source"],
                    ]
                    if explain:
                        row += (
                            item["reason"]["taste"],
                            [each["item_id"] for each in item["reason"]["because"]],
                        )
                    yield row + [item["attributes"].get(name) for name in fields]
                users, rows = users + 1, rows + len(answer["items"])
                if users % _USERS_A_REPORT == 0:
                    progress(min(users / total, 1), "making lists")

    try:
        with scratch.folder(scratch.EXPORT, path.parent) as folder:
            writer(folder / "lists", columns, all_rows())
            (folder / "lists").replace(path)
    except OSError as error:
        raise Unavailable(f"Cannot write to {path}: {error.strerror}.") from error
    return users, rows


def _user_pages(database: Database) -> Iterator[list[str]]:
    after = None
    while page := lookup.find_users(database, "", _USERS_AT_ONCE, after):
        yield page
        after = page[-1]


def _write_csv(path: Path, columns: Columns, rows: Iterable[list[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet.escape, columns))
        writer.writerows([_CELLS.get(type(value), _same)(value) for value in row] for row in rows)


def _write_parquet(path: Path, columns: Columns, rows: Iterable[list[Any]]) -> None:
    import duckdb

    lines = path.with_suffix(".jsonl")
    with lines.open("wb") as file:
        options = JSON_OPTIONS | orjson.OPT_APPEND_NEWLINE
        file.writelines(orjson.dumps(dict(zip(columns, row, strict=True)), option=options) for row in rows)
    try:
        with duckdb.connect() as connection:
            connection.read_json(str(lines), columns=columns, format="newline_delimited").write_parquet(
                str(path)
            )
    except duckdb.IOException as error:
        raise OSError(0, str(error)) from error


def _same(value: Any) -> Any:
    return value


_CELLS: dict[type, Callable[[Any], Any]] = {
    str: spreadsheet.escape,
    bool: lambda flag: "true" if flag else "false",
    datetime: lambda moment: moment.isoformat().replace("+00:00", "Z"),
    list: lambda texts: spreadsheet.escape(orjson.dumps(texts).decode()),
}
_WRITERS: dict[str, Callable[[Path, Columns, Iterable[list[Any]]], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}
