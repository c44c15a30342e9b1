"""Loading a file of any supported format as a table of text cells."""

import re
from collections.abc import Callable
from contextlib import nullcontext

import duckdb

from polytaste.errors import InvalidInput
from polytaste.services import spreadsheet
from polytaste.services.importing import delimited, headers, layouts, objects, parquet, workbooks
from polytaste.services.importing.files import Source
from polytaste.services.importing.request import FileSummary
from polytaste.services.importing.workspace import Table, Workspace, strings

_UNSUPPORTED = (".numbers", ".zip", ".bz2", ".xz", ".zst", ".tar", ".tgz")
_READERS: dict[str, Callable[[Workspace, Source, headers.Kind], Table]] = {
    **dict.fromkeys(parquet.SUFFIXES, parquet.load),
    **dict.fromkeys(workbooks.SUFFIXES, workbooks.load),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), objects.load),
}

# `trim` is slow, and few cells need it. Tools that store ids as floats turn 42 into 42.0.
_MACROS = r"""
    CREATE OR REPLACE MACRO tidy(cell) AS CASE
        WHEN cell >= '!' AND cell < '~' AND NOT suffix(cell, ' ') AND strlen(cell) = length(cell) THEN cell
        ELSE nullif(trim(cell, ' ' || chr(9) || chr(160) || chr(65279)), '') END;
    CREATE OR REPLACE MACRO whole(cell) AS regexp_replace(cell, '\.0+$', '');
"""


def load(space: Workspace, source: Source, kind: headers.Kind) -> Table:
    space.progress(f"Reading {source.label}", 0, None)
    space.db.execute(_MACROS)
    if source.suffix in _UNSUPPORTED:
        raise InvalidInput(
            f"{source.label}: {source.suffix} files cannot be read as a table. "
            "Save it as CSV, TSV, JSON Lines, Parquet or a workbook, plain or gzipped."
        )
    reader = parquet.load if source.file.is_dir() else _READERS.get(source.suffix, delimited.load)
    try:
        with space.long_cells.collecting() if kind.long_roles else nullcontext():
            table = reader(space, source, kind)
    except (
        duckdb.InvalidInputException,
        duckdb.ConversionException,
        duckdb.NotImplementedException,
    ) as error:
        reason = str(error).partition("\n")[0].partition("Error: ")[2]
        reason = re.sub(re.escape(str(space.folder)) + r".t\d+", lambda _: source.label, reason)
        raise InvalidInput(f"{source.label} cannot be read: {reason}") from error
    table.rows = space.one(f"SELECT count(*) FROM {table.name} WHERE {table.filled}")[0]
    _apply_options(space, table)
    layouts.complete_orders(space, table)
    space.tables.append(table)
    return table


def describe(table: Table) -> FileSummary:
    used = [table.header[index] for index in table.used]
    shown = [role for role in headers.ROLES if role != "price" or "line_total" not in table.roles]
    return FileSummary(
        name=table.label,
        format=table.format,
        rows=table.rows,
        columns={role: table.names(role) for role in shown if role in table.roles},
        ignored=[
            name
            for name in table.header
            if name not in ("", spreadsheet.MARK, *used) and not any(n.startswith(f"{name}.") for n in used)
        ],
    )


def _apply_options(space: Workspace, table: Table) -> None:
    request = space.request
    for cell in table.all_cells() if request.missing else ():
        space.db.execute(f"UPDATE {table.name} SET {cell} = NULL WHERE {cell} IN {strings(request.missing)}")
    for cell in {*table.cells("user"), *table.cells("item")} if request.ids == "tidy" else ():
        tidied = rf"regexp_replace(nfc_normalize({cell}), '^(\d+)\.0+$', '\1')"
        space.db.execute(f"UPDATE {table.name} SET {cell} = {tidied} WHERE {cell} != {tidied}")
