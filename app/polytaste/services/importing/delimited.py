"""CSV and its relatives: loading the rows, and finding a row's line again."""

import csv
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import tee
from pathlib import Path
from typing import NamedTuple

from polytaste.errors import InvalidInput
from polytaste.services import spreadsheet
from polytaste.services.importing import header_line, headers, layouts, mending
from polytaste.services.importing.bad_rows import HINT, Origin
from polytaste.services.importing.files import MAX_ROW_BYTES, Source, unpack
from polytaste.services.importing.header_line import Start
from polytaste.services.importing.workspace import Table, Workspace, excerpt, quote

_MAX_REJECTS = 100_000

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


class _Fault(NamedTuple):
    line: int
    cause: str
    has_backslashes: bool
    """Whether any rejected row has one before a quote."""


def load(space: Workspace, source: Source, kind: headers.Kind) -> Table:
    start = header_line.find(source, kind, space.request)
    sample = start.sample
    roles = layouts.roles(space, source.label, start.header, kind, sample)
    if start.above:
        space.notes.append(f"{source.label}: the title above the header on line {start.lines} was skipped.")
    exported = spreadsheet.MARK in start.header
    with source.text(keep_line_ends=exported) as stream:
        above = [stream.readline() for _ in range(start.lines)]
        # Left to guess, DuckDB takes the first line break that it meets, even one inside a cell.
        line_end = r"\r\n" if "".join(above).endswith("\r\n") else r"\n"
        copy = unpack(space, source, stream)
    table = Table(
        space.new_name(),
        Origin(source.label, partial(_locate, source, copy, start)),
        start.header,
        roles,
        header_line.DELIMITERS.get(start.delimiter, f"text split by {start.delimiter!r}"),
        sample,
        start.delimiter,
        exported,
        kind.long_roles,
    )
    read = partial(_read_rows, space, table, copy, start, source.quoted, line_end)
    fault = read()
    if fault and source.quoted and not exported and fault.has_backslashes:
        mending.double_quotes(copy)
        fault = read()
    if fault and space.bad_rows.skipping:
        mending.blank_bad_rows(space, source, copy, start)
        fault = read()
    if fault:
        raise InvalidInput(
            f"{source.label}, line {fault.line}: {fault.cause}{'' if space.bad_rows.skipping else HINT}"
        )
    # Files that were joined end to end repeat their header.
    if len(table.used) > 1 and start.lines and not exported:
        same = (f"c{index} = {table.shortened(index, quote(start.header[index]))}" for index in table.used)
        space.blank(table, " AND ".join(same))
    return table


def _read_rows(
    space: Workspace, table: Table, copy: Path, start: Start, quoted: bool, line_end: str
) -> _Fault | None:
    """Fill the table. Returns the first row that has not the header's shape."""
    clean = spreadsheet.UNESCAPE_SQL if table.exported else "tidy({})"
    cells = ", ".join(f"{table.shortened(n, clean.format(f'raw{n}'))} AS c{n}" for n in table.used)
    columns = ", ".join(f"raw{index}: 'VARCHAR'" for index in range(len(start.header)))
    mark, rejects = quote('"' if quoted else ""), space.new_name()
    space.db.execute(
        f"""CREATE OR REPLACE TABLE {table.name} AS SELECT {cells} FROM read_csv(
            {quote(str(copy))}, auto_detect = false, header = false, columns = {{{columns}}},
            delim = {quote(start.delimiter)}, quote = {mark}, escape = {mark}, new_line = '{line_end}',
            max_line_size = {MAX_ROW_BYTES}, store_rejects = true, rejects_limit = {_MAX_REJECTS},
            rejects_table = '{rejects}', rejects_scan = '{rejects}_scans')"""
    )
    # A row of nothing but blanks and separators is no fault, whatever its width.
    rejected = space.one(
        f"""SELECT line_byte_position, error_type, error_message, csv_line FROM {rejects}
            WHERE trim(csv_line, ?) != '' OR (SELECT count(*) FROM {rejects}) >= {_MAX_REJECTS}
            ORDER BY line_byte_position LIMIT 1""",
        " \t\n" + start.delimiter,
    )
    if not rejected:
        return None
    offset, fault, message, text = rejected
    cause = mending.cause(fault, start) or message
    return _Fault(
        start.lines + _lines_before(copy, offset) + 1,
        f"{cause}. It reads {excerpt(text.strip())}.",
        bool(space.one(f"FROM {rejects} WHERE contains(csv_line, ?) LIMIT 1", '\\"')),
    )


def _locate(source: Source, copy: Path, start: Start, rows: Sequence[int]) -> Iterator[tuple[str, str]]:
    """Where loaded rows begin. Blank lines and cells with line breaks make that differ from their numbers."""
    with copy.open(encoding="utf-8", newline="") as stream:
        found = enumerate(_loaded_rows(stream, start, source.quoted))
        for row in rows:
            line, text = next((each for number, each in found if number == row), (row + 1, ""))
            yield f"row {start.rows + row + 1}" if source.stands_for else f"line {start.lines + line}", text


def _loaded_rows(stream: Iterator[str], start: Start, quoted: bool) -> Iterator[tuple[int, str]]:
    parsed, raw = tee(stream)
    previous = 0
    for last_line, cells in header_line.records(parsed, start.delimiter, quoted):
        text = "".join(next(raw) for _ in range(last_line - previous))
        if max(len(cells), 1) >= len(start.header):
            yield previous + 1, text.rstrip("\r\n")
        previous = last_line


def _lines_before(copy: Path, offset: int) -> int:
    """The line breaks before the first text at or after a position, which DuckDB counts from 1."""
    with copy.open("rb") as stream:
        breaks = 0
        for line in stream:
            offset -= len(line)
            if offset <= 0 and line.strip():
                break
            breaks += 1
    return breaks
