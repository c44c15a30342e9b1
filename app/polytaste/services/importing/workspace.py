"""The scratch space of one import: a folder, and a DuckDB that spills into it beyond a fixed memory."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import duckdb
from pydantic import ValidationError

from polytaste.errors import InvalidInput, Unavailable
from polytaste.services.importing.headers import Roles
from polytaste.services.importing.long_cells import LongCells
from polytaste.services.importing.request import FileSummary, Progress, Request

MEMORY_LIMIT = "1GB"


@dataclass
class Workspace:
    db: duckdb.DuckDBPyConnection
    folder: Path
    request: Request
    progress: Progress
    long_cells: LongCells
    notes: list[str] = field(default_factory=list)
    files: list[FileSummary] = field(default_factory=list)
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


@dataclass
class Table:
    """A file in DuckDB. The column at position n of `header`, if it has a role, is the text column `cn`."""

    name: str
    label: str
    header: Sequence[str]
    roles: Roles
    place: Callable[[int], str]
    """Where the row with this rowid stands in the file, such as "line 12"."""
    delimiter: str | None = None
    exported: bool = False
    long_roles: Sequence[str] = ()

    def cells(self, role: str) -> list[str]:
        return [f"c{index}" for index in self.roles.get(role, ())]

    def roles_of(self, index: int) -> set[str]:
        return {role for role, found in self.roles.items() if index in found}

    def shortened(self, index: int, text: str) -> str:
        """SQL for what a column keeps of `text`: a token for a long cell, if only Python reads the column."""
        return f"set_aside({text})" if self.roles_of(index) <= set(self.long_roles) else text

    def all_cells(self) -> list[str]:
        return sorted({cell for role in self.roles for cell in self.cells(role)})

    @property
    def filled(self) -> str:
        """SQL that is true of a row that is not blank."""
        return f"coalesce({', '.join(self.all_cells())}) IS NOT NULL"

    def cell(self, role: str) -> str:
        """SQL for the role's text, with several columns joined by spaces."""
        cells = self.cells(role) or ["NULL::VARCHAR"]
        return cells[0] if len(cells) == 1 else f"nullif(concat_ws(' ', {', '.join(cells)}), '')"

    def names(self, role: str) -> list[str]:
        return [self.header[index] for index in self.roles.get(role, ())]

    def error(self, row: int, cause: str) -> InvalidInput:
        return InvalidInput(f"{self.label}, {self.place(row)}: {cause}")


def quote(text: str) -> str:
    """`text` as an SQL string."""
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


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
        with tempfile.TemporaryDirectory(prefix="polytaste-import-") as folder:
            config: dict[str, Any] = {
                "memory_limit": MEMORY_LIMIT,
                "temp_directory": str(Path(folder, "spill")),
                # Each thread needs its own buffers within the memory limit.
                "threads": min(4, os.cpu_count() or 1),
                "autoinstall_known_extensions": False,
            }
            with duckdb.connect(config=config) as db, Path(folder, "cells").open("w+b") as cells:
                db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
                yield Workspace(
                    db, Path(folder), request, progress or (lambda *_: None), LongCells(db, cells)
                )
    except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        reason = str(error).partition("\n")[0]
        raise Unavailable(
            f"The import ran out of room in memory or under {tempfile.gettempdir()}: {reason}"
        ) from error
