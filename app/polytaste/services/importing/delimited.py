"""CSV and its relatives: finding the header, loading the rows, and finding a row's line again."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from polytaste.errors import InvalidInput
from polytaste.services import spreadsheet
from polytaste.services.importing import headers
from polytaste.services.importing.files import MAX_COLUMNS, MAX_ROW_BYTES, Source, unpack
from polytaste.services.importing.workspace import Table, Workspace, excerpt, quote

_DELIMITERS = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
_HEADER_WITHIN_LINES = 50
_MAX_REJECTS = 100_000
_CAUSES = {
    "MISSING COLUMNS": "the row has fewer cells than the header's {width}",
    "TOO MANY COLUMNS": "the row has more cells than the header's {width}; put quotes round a cell that "
    "holds {delimiter!r}",
    "UNQUOTED VALUE": 'a quote is not closed, or text follows it; inside quotes, write a quote as ""',
    "LINE SIZE OVER MAXIMUM": f"the row is longer than {MAX_ROW_BYTES:,} bytes, or a quote is not closed",
}

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


class _Start(NamedTuple):
    header: Sequence[str]
    delimiter: str
    lines: int
    """How many lines come before the data."""
    above: int = 0
    """How many of those, apart from the header, are not blank."""


def load(space: Workspace, source: Source, kind: headers.Kind) -> tuple[Table, str]:
    """The table, and the name of its format."""
    start = _find_header(source, kind, space.request.columns)
    roles = headers.assign(source.label, start.header, kind, space.request.columns)
    if start.above:
        space.notes.append(f"{source.label}: what stands above the header on line {start.lines} was skipped.")
    exported = spreadsheet.MARK in start.header
    with source.text(keep_line_ends=exported) as stream:
        above = [stream.readline() for _ in range(start.lines)]
        # Left to guess, DuckDB takes the first line break that it meets, even one inside a cell.
        line_end = r"\r\n" if "".join(above).endswith("\r\n") else r"\n"
        copy = unpack(space, source, stream)

    def place(row: int) -> str:
        return f"line {start.lines + _line_of(copy, start, source.quoted, row)}"

    table = Table(
        space.new_name(), source.label, start.header, roles, place, start.delimiter, exported, kind.long_roles
    )
    _read_rows(space, table, copy, start, source.quoted, line_end)
    return table, _DELIMITERS.get(start.delimiter, f"text split by {start.delimiter}")


def _read_rows(
    space: Workspace, table: Table, copy: Path, start: _Start, quoted: bool, line_end: str
) -> None:
    clean = spreadsheet.UNESCAPE_SQL if table.exported else "tidy({})"
    used = sorted({index for found in table.roles.values() for index in found})
    cells = ", ".join(f"{table.shortened(index, clean.format(f'raw{index}'))} AS c{index}" for index in used)
    columns = ", ".join(f"raw{index}: 'VARCHAR'" for index in range(len(start.header)))
    mark = quote('"' if quoted else "")
    space.db.execute(
        f"""CREATE TABLE {table.name} AS SELECT {cells} FROM read_csv(
            {quote(str(copy))}, auto_detect = false, header = false, columns = {{{columns}}},
            delim = {quote(start.delimiter)}, quote = {mark}, escape = {mark}, new_line = '{line_end}',
            max_line_size = {MAX_ROW_BYTES}, store_rejects = true, rejects_limit = {_MAX_REJECTS},
            rejects_table = '{table.name}_rejects', rejects_scan = '{table.name}_scans')"""
    )
    # Files that were joined end to end repeat their header.
    if len(used) > 1 and not table.exported:
        blank = ", ".join(f"c{index} = NULL" for index in used)
        same = " AND ".join(
            f"c{index} = {table.shortened(index, quote(start.header[index]))}" for index in used
        )
        space.db.execute(f"UPDATE {table.name} SET {blank} WHERE {same}")
    # A row of nothing but blanks and separators is no fault, whatever its width.
    rejected = space.one(
        f"""SELECT line_byte_position, error_type, error_message, csv_line FROM {table.name}_rejects
            WHERE trim(csv_line, ?) != '' OR (SELECT count(*) FROM {table.name}_rejects) >= {_MAX_REJECTS}
            ORDER BY line_byte_position LIMIT 1""",
        " \t\n" + start.delimiter,
    )
    if rejected:
        offset, fault, message, text = rejected
        line = start.lines + _lines_before(copy, offset) + 1
        cause = (
            _CAUSES[fault].format(width=len(start.header), delimiter=start.delimiter)
            if fault in _CAUSES
            else message
        )
        raise InvalidInput(f"{table.label}, line {line}: {cause}. It reads {excerpt(text.strip())}.")


def _find_header(source: Source, kind: headers.Kind, chosen: Sequence[tuple[str, str]]) -> _Start:
    """The first row that names the required columns, under whichever separator makes it do so."""
    if source.header and source.delimiter:
        return _Start(source.header, source.delimiter, 0)
    with source.text() as stream:
        lines = io.StringIO(stream.read(MAX_ROW_BYTES)).readlines()[:_HEADER_WITHIN_LINES]
    if "\0" in "".join(lines[:1]):
        raise InvalidInput(
            f"{source.label} is not {source.encoding.upper()} text. "
            "If it is UTF-16, pass --encoding utf-16-le."
        )
    candidates = []
    for delimiter in [source.delimiter] if source.delimiter else _DELIMITERS:
        above = 0
        with suppress(csv.Error):
            for last_line, cells in _records(lines, delimiter, source.quoted):
                if len(cells) > MAX_COLUMNS:
                    raise InvalidInput(
                        f"{source.label}, line {last_line}: more than {MAX_COLUMNS:,} columns."
                    )
                if any(names := [cell.strip() for cell in cells]):
                    candidates.append(_Start(names, delimiter, last_line, above))
                    above += 1
    if not candidates:
        raise InvalidInput(f"{source.label} is empty.")

    def merit(start: _Start) -> tuple[int, bool, int, int]:
        # "Item list" above a table can look like a header of one column.
        named = sum(map(bool, start.header))
        whole = all(mark not in start.header[0] for mark in _DELIMITERS) or named > 1
        filled = headers.fills(start.header, kind, chosen) if whole else 0
        return filled, named > 1, -start.lines, named

    return max(candidates, key=merit)


def _records(lines: Iterable[str], delimiter: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line number and cells."""
    if quoted:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return ((reader.line_num, cells) for cells in reader)
    return ((number, line.rstrip("\n").split(delimiter)) for number, line in enumerate(lines, 1))


def _line_of(copy: Path, start: _Start, quoted: bool, row: int) -> int:
    """Where a loaded row begins. Blank lines and cells with line breaks make this differ from its number."""

    def beginnings(lines: Iterable[str]) -> Iterator[int]:
        previous = 0
        for last_line, cells in _records(lines, start.delimiter, quoted):
            if max(len(cells), 1) >= len(start.header):
                yield previous + 1
            previous = last_line

    with copy.open(encoding="utf-8", newline="") as lines:
        return next(islice(beginnings(lines), row, None), row + 1)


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
