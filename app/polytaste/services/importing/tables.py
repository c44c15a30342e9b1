"""Loading a file of any supported format as a table of text cells."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

import duckdb

from polytaste.errors import InvalidInput
from polytaste.services import spreadsheet
from polytaste.services.importing import delimited, headers
from polytaste.services.importing.files import MAX_COLUMNS, Source, unpack
from polytaste.services.importing.request import FileSummary
from polytaste.services.importing.workspace import Table, Workspace, quote

_ID_ROLES = {"user", "item", "event_id"}
_UNSUPPORTED = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst", ".tar", ".tgz")
# DuckDB parses up to 2,048 objects of one file at once, in several times their size for each column.
_JSON_PART_BYTES = 2_000_000
# More than the longest object that DuckDB reads, so that no line that could be read is cut.
_JSON_LINE_BYTES = 64_000_000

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
            "Save it as CSV, TSV, JSON Lines or Parquet, plain or gzipped."
        )
    try:
        with space.long_cells.collecting() if kind.long_roles else nullcontext():
            table, form = _READERS.get(source.suffix, delimited.load)(space, source, kind)
    except (
        duckdb.InvalidInputException,
        duckdb.ConversionException,
        duckdb.NotImplementedException,
    ) as error:
        reason = str(error).partition("\n")[0].partition("Error: ")[2]
        reason = re.sub(re.escape(str(space.folder)) + r".t\d+", lambda _: source.label, reason)
        raise InvalidInput(f"{source.label} cannot be read: {reason}") from error
    used = {index for found in table.roles.values() for index in found}
    space.files.append(
        FileSummary(
            name=source.label,
            format=form,
            rows=space.one(f"SELECT count(*) FROM {table.name} WHERE {table.filled}")[0],
            columns={role: table.names(role) for role in headers.ROLES if role in table.roles},
            ignored=[n for i, n in enumerate(table.header) if n and i not in used and n != spreadsheet.MARK],
        )
    )
    return table


def _parquet(space: Workspace, source: Source, kind: headers.Kind) -> tuple[Table, str]:
    with source.bytes() as stream:
        rows = f"read_parquet({quote(str(unpack(space, source, stream)))}, binary_as_string = true)"
    names, types = zip(
        *(row[:2] for row in space.db.execute(f"DESCRIBE FROM {rows}").fetchall()), strict=True
    )

    def text(index: int, roles: set[str]) -> str:
        cell, is_id = f"#{index + 1}", bool(roles & _ID_ROLES)
        if types[index].endswith(("]", ")")) and not types[index].startswith(("DECIMAL", "ENUM")):
            if is_id:
                raise InvalidInput(
                    f"{source.label}: the column {names[index]!r} holds lists or maps, not ids."
                )
            if roles == {"vector"} and types[index] in ("FLOAT[]", "DOUBLE[]"):
                return f"set_aside_numbers({cell})"
            return f"to_json({cell})::VARCHAR"
        if is_id and types[index].startswith(("FLOAT", "DOUBLE", "DECIMAL")):
            return f"nullif(whole({cell}::VARCHAR), 'nan')"
        return f"nullif({cell}::VARCHAR, '')"

    return _select(space, source, kind, names, rows, text, lambda row: f"row {row + 1}"), "Parquet"


def _json(space: Workspace, source: Source, kind: headers.Kind) -> tuple[Table, str]:
    with source.text() as stream:
        copy = unpack(space, source, stream)
    with copy.open("rb") as start:
        opening = start.read(4096).lstrip()[:1]
    if not opening:
        raise InvalidInput(f"{source.label} is empty.")
    is_array = opening == b"["
    options = "format = 'array'" if is_array else "format = 'newline_delimited', ignore_errors = true"
    rows = space.new_name()
    # Long rows are read again by each query, because a table would keep them all in memory.
    holder, numbers = ("VIEW", "row_number() OVER () - 1 AS rowid,") if kind.long_roles else ("TABLE", "")
    parts = _split_lines(space, copy) if kind.long_roles and not is_array else [copy]
    files = ", ".join(quote(str(part)) for part in parts)
    space.db.execute(
        f"CREATE {holder} {rows} AS SELECT {numbers} json FROM read_json_objects([{files}], {options})"
    )

    def place(row: int) -> str:
        return f"record {row + 1}" if is_array else f"line {_nth_line(copy, row)}"

    def refuse(condition: str, cause: str) -> None:
        if (row := space.one(f"SELECT min(rowid) FROM {rows} WHERE {condition}")[0]) is not None:
            raise InvalidInput(f"{source.label}, {place(row)}: {cause}.")

    refuse("json IS NULL OR NOT prefix(json, '{')", "this is not one whole, valid JSON object")
    keys = f"SELECT DISTINCT unnest(json_keys(json)) FROM {rows} ORDER BY 1 LIMIT {MAX_COLUMNS + 1}"
    names = space.column(keys)

    def text(index: int, roles: set[str]) -> str:
        pointer = quote("/" + names[index].replace("~", "~0").replace("/", "~1"))
        cell, form = f"nullif(json ->> {pointer}, '')", f"json_type(json, {pointer})"
        if not roles & _ID_ROLES:
            return cell
        refuse(f"{form} IN ('OBJECT', 'ARRAY', 'BOOLEAN')", f"{names[index]!r} must be text or a number")
        return f"CASE WHEN {form} = 'DOUBLE' THEN whole({cell}) ELSE {cell} END"

    table = _select(space, source, kind, names, rows, text, place)
    space.db.execute(f"DROP {holder} {rows}")
    return table, "JSON" if is_array else "JSON Lines"


def _select(
    space: Workspace,
    source: Source,
    kind: headers.Kind,
    names: Sequence[str],
    rows: str,
    text: Callable[[int, set[str]], str],
    place: Callable[[int], str],
) -> Table:
    """Copy the columns that have a role out of `rows`. `text(position, roles)` is SQL for one of them."""
    if len(names) > MAX_COLUMNS:
        raise InvalidInput(f"{source.label} has more than {MAX_COLUMNS:,} columns.")
    roles = headers.assign(source.label, names, kind, space.request.columns)
    used = sorted({index for found in roles.values() for index in found})
    table = Table(space.new_name(), source.label, names, roles, place, long_roles=kind.long_roles)
    cells = ", ".join(
        f"{table.shortened(index, text(index, table.roles_of(index)))} AS c{index}" for index in used
    )
    space.db.execute(f"CREATE TABLE {table.name} AS SELECT {cells} FROM {rows}")
    return table


def _split_lines(space: Workspace, path: Path) -> Iterator[Path]:
    with path.open("rb") as stream:
        while block := stream.read(_JSON_PART_BYTES):
            part = space.folder / space.new_name()
            part.write_bytes(block + stream.readline(_JSON_LINE_BYTES))
            yield part


def _nth_line(path: Path, row: int) -> int:
    with path.open("rb") as lines:
        return next(
            islice((number for number, line in enumerate(lines, 1) if line.strip()), row, None), row + 1
        )


_READERS = {".parquet": _parquet, ".pq": _parquet, ".jsonl": _json, ".ndjson": _json, ".json": _json}
