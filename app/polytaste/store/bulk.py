"""Moving many rows at once, by the quickest road that each database has."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

import orjson
from sqlalchemy import ARRAY, Column, Connection, Executable, Select, Table, Text, func, literal, select, true
from sqlalchemy.dialects import postgresql, sqlite

_ROWS_PER_INSERT = 250


def listed(connection: Connection, values: Collection[str]) -> Select[Any]:
    """The strings as a one-column query. They travel as one parameter, however many there are."""
    if connection.dialect.name == "sqlite":
        each = func.json_each(orjson.dumps(list(values)).decode()).table_valued("value")
        # SQLite needs a WHERE to tell a following ON CONFLICT from a join.
        return select(each.c.value).where(true())
    return select(func.unnest(literal(list(values), ARRAY(Text))))


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has the `on_conflict_*` methods."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def add_missing(connection: Connection, key: Column[str], values: Collection[str]) -> None:
    """Give each value a row in the key's table, unless it has one."""
    insert = upsert(connection, key.table).from_select([key], listed(connection, values))
    connection.execute(insert.on_conflict_do_nothing())


def fetch(connection: Connection, query: Executable) -> list[tuple[Any, ...]]:
    """The driver's own tuples, with no type conversion: for text and number columns only."""
    with connection.execute(query) as result:
        return list(result.cursor.fetchall())


def append(connection: Connection, table: Table, columns: Mapping[str, Sequence[Any]]) -> None:
    """Insert equally long columns of strings, numbers and None."""
    target = f"{table.name} ({', '.join(columns)})"
    cursor = cast(Any, connection.connection.cursor())
    try:
        if connection.dialect.name == "sqlite":
            _insert(cursor, target, list(columns.values()))
        else:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in zip(*columns.values(), strict=True):
                    copy.write_row(row)
    finally:
        cursor.close()


def _insert(cursor: Any, target: str, columns: list[Sequence[Any]]) -> None:
    """Many rows to a statement, which is about twice as fast as `executemany`."""
    width = len(columns)
    cells: list[Any] = [None] * (width * len(columns[0]))
    for offset, column in enumerate(columns):
        cells[offset::width] = column
    row = f"({','.join('?' * width)})"
    step = _ROWS_PER_INSERT * width
    for start in range(0, len(cells), step):
        part = cells[start : start + step]
        # OR FAIL spares SQLite a journal per statement; any failure undoes the whole transaction anyway.
        cursor.execute(f"INSERT OR FAIL INTO {target} VALUES {','.join([row] * (len(part) // width))}", part)
