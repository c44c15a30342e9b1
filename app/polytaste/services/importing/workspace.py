"""The scratch space of one import: a folder, and a DuckDB that spills into it beyond a fixed memory."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import duckdb
import orjson
from pydantic import ValidationError

from polytaste.errors import InvalidInput, Unavailable
from polytaste.services import scratch
from polytaste.services.importing.bad_rows import BadRows, Origin
from polytaste.services.importing.headers import JOINED, Roles, spelling
from polytaste.services.importing.long_cells import LongCells
from polytaste.services.importing.request import Progress, Request
from polytaste_models.arrays import machine

MAX_MEMORY = 10**9
_MAX_THREADS = 4
_MEMORY_PER_THREAD = 125 * 10**6
"""Each thread needs its own buffers within the memory limit."""
_SHARE_OF_MEMORY = 0.5
"""Of what is free. The distinct ids and the chunk that is being stored need the rest."""

SAMPLE_ROWS = 1_000
"""Enough to tell what a column holds."""
Sample = Sequence[Sequence[str]]
"""Some cells of each column, none of them empty."""


@dataclass
class Workspace:
    db: duckdb.DuckDBPyConnection
    folder: Path
    request: Request
    progress: Progress
    long_cells: LongCells
    bad_rows: BadRows
    memory: int
    notes: list[str] = field(default_factory=list)
    tables: list["Table"] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=count)

    def new_name(self) -> str:
        return f"t{next(self._numbers)}"

    def one(self, query: str, *parameters: object) -> tuple[Any, ...]:
        """The first row, or an empty tuple."""
        return self.db.execute(query, parameters).fetchone() or ()

    def column(self, query: str) -> list[Any]:
        return [cell for (cell,) in self.db.execute(query).fetchall()]

    def pages(self, query: str, size: int) -> Iterator[list[tuple[Any, ...]]]:
        with self.db.cursor() as cursor:
            cursor.execute(query)
            while page := cursor.fetchmany(size):
                yield page

    def rows(self, query: str) -> Iterator[tuple[Any, ...]]:
        for page in self.pages(query, SAMPLE_ROWS):
            yield from page

    def chose(self, table: "Table", role: str) -> bool:
        """Whether the user named this table's column for the role, or said that it has none."""
        names = ("", *map(spelling, table.names(role)))
        return any(each == role and spelling(name) in names for each, name in self.request.columns)

    def blank(self, table: "Table", condition: str) -> int:
        """Empty the matching rows, which keeps the others' numbers. Returns how many held anything."""
        cells = ", ".join(f"{cell} = NULL" for cell in table.all_cells())
        return int(self.one(f"UPDATE {table.name} SET {cells} WHERE {table.filled} AND ({condition})")[0])

    def reject(self, table: "Table", faults: Iterable[tuple[int, str]]) -> list[int]:
        """Stop at the first of these (row, cause) pairs; or, if bad rows are skipped, blank them all."""
        rows = self.bad_rows.add(table.origin, faults)
        if rows:
            self.blank(table, f"rowid IN {numbers(rows)}")
        return rows


@dataclass
class Table:
    """A file in DuckDB. The column at position n of `header`, if it has a role, is the text column `cn`."""

    name: str
    origin: Origin
    header: Sequence[str]
    roles: Roles
    format: str
    sample: Sample = ()
    delimiter: str | None = None
    exported: bool = False
    long_roles: Sequence[str] = ()
    rows: int = 0

    @property
    def label(self) -> str:
        return self.origin.label

    @property
    def used(self) -> list[int]:
        return sorted({index for found in self.roles.values() for index in found})

    def cells(self, role: str) -> list[str]:
        return [f"c{index}" for index in self.roles.get(role, ())]

    def roles_of(self, index: int) -> set[str]:
        return {role for role, found in self.roles.items() if index in found}

    def shortened(self, index: int, text: str) -> str:
        """SQL for what a column keeps of `text`: a token for a long cell, if only Python reads the column."""
        return f"set_aside({text})" if self.roles_of(index) <= set(self.long_roles) else text

    def all_cells(self) -> list[str]:
        return [f"c{index}" for index in self.used]

    @property
    def filled(self) -> str:
        """SQL that is true of a row that is not blank. A row of totals under attributes is blank."""
        cells = (f"c{index}" for index in self.used if self.roles_of(index) != {"attributes"})
        return f"coalesce({', '.join(cells)}) IS NOT NULL"

    def cell(self, role: str) -> str:
        """SQL for the role's text, from several columns joined by spaces or from the first that is filled."""
        cells = self.cells(role) or ["NULL::VARCHAR"]
        if len(cells) == 1:
            return cells[0]
        listed = ", ".join(cells)
        return f"nullif(concat_ws(' ', {listed}), '')" if role in JOINED else f"coalesce({listed})"

    def names(self, role: str) -> list[str]:
        return [self.header[index] for index in self.roles.get(role, ())]

    def error(self, row: int, cause: str) -> InvalidInput:
        return self.origin.error(row, cause)


def quote(text: str) -> str:
    """`text` as an SQL string."""
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def listed(texts: Iterable[str]) -> str:
    """A few strings, for `IN`."""
    return f"({', '.join(map(quote, texts))})"


def pointer(path: Iterable[str]) -> str:
    """SQL for the path to a field of a JSON object."""
    return quote("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))


def strings(texts: Iterable[str]) -> str:
    """A subquery of any number of strings, for `IN`."""
    return f"(SELECT unnest(from_json({quote(orjson.dumps(list(texts)).decode())}, '[\"VARCHAR\"]')))"


def numbers(rows: Iterable[int]) -> str:
    """A subquery of any number of integers, at least one, for `IN`."""
    return f"(SELECT unnest(string_split('{','.join(map(str, rows))}', ','))::BIGINT)"


def excerpt(text: str) -> str:
    """A cell, short and safe enough to show in a message."""
    return repr(text if len(text) <= 60 else text[:60] + "…")


def explain(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "string_pattern_mismatch":
        return "it holds a line break, a tab or another control character"
    return first["msg"].removeprefix("Value error, ")


@contextmanager
def open_workspace(request: Request, progress: Progress | None) -> Iterator[Workspace]:
    try:
        with scratch.folder(scratch.IMPORT) as folder:
            memory, threads = _limits()
            config: dict[str, Any] = {
                "memory_limit": f"{memory}B",
                "threads": threads,
                "temp_directory": str(folder / "spill"),
                "autoinstall_known_extensions": False,
            }
            with duckdb.connect(config=config) as db, (folder / "cells").open("w+b") as cells:
                db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
                report = progress or (lambda *_: None)
                bad_rows = BadRows(request.skip_bad_rows)
                yield Workspace(db, folder, request, report, LongCells(db, cells), bad_rows, memory)
    except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        reason = str(error).partition("\n")[0]
        raise Unavailable(
            f"The import ran out of room in memory or under {tempfile.gettempdir()}: {reason}"
        ) from error


def _limits() -> tuple[int, int]:
    """DuckDB's bytes of memory and its threads, within what the machine or the container has left."""
    memory = min(MAX_MEMORY, max(_MEMORY_PER_THREAD, int(machine.free_memory() * _SHARE_OF_MEMORY)))
    return memory, min(_MAX_THREADS, machine.cores(), memory // _MEMORY_PER_THREAD)
