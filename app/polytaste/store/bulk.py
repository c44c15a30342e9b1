"""Moving many rows at once, by the quickest road that each database has."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any, cast

import orjson
from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Connection,
    Executable,
    Select,
    Table,
    Text,
    any_,
    func,
    literal,
    select,
    true,
)
from sqlalchemy.dialects import postgresql, sqlite

_ROWS_PER_INSERT = 250


def among(connection: Connection, column: Column[str], values: Collection[str]) -> ColumnElement[bool]:
    """`column IN values`, for any number of values."""
    if len(values) == 1:
        return column == next(iter(values))
    listed = _listed(connection, values)
    if connection.dialect.name == "sqlite":
        return column.in_(listed)
    # As a join, this could be planned from stale statistics as a scan of the whole index.
    return column == any_(func.array(listed.scalar_subquery()))


def _listed(connection: Connection, values: Collection[str]) -> Select[Any]:
    """The strings as a one-column query. They travel as a single JSON parameter."""
    packed = orjson.dumps(list(values)).decode()
    if connection.dialect.name == "sqlite":
        # SQLite needs a WHERE to tell a following ON CONFLICT from a join.
        return select(func.json_each(packed).table_valued("value").c.value).where(true())
    return select(func.json_array_elements_text(literal(packed, Text).cast(JSON)))


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has the `on_conflict_*` methods."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


@cache
def replacing(dialect: str, table: Table) -> Executable:
    """An INSERT of whole rows that overwrites. Building it takes longer than running it."""
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    fields = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=fields)


def add_missing(connection: Connection, key: Column[str], values: Collection[str]) -> None:
    """Give each value a row in the key's table, unless it has one."""
    insert = upsert(connection, key.table).from_select([key], _listed(connection, values))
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
