"""Finding the separator and the header of a text file. Titles may stand above a header, but no data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from polytaste.errors import InvalidInput
from polytaste.services import spreadsheet
from polytaste.services.importing import headers
from polytaste.services.importing.files import MAX_COLUMNS, MAX_ROW_BYTES, Source
from polytaste.services.importing.request import Request
from polytaste.services.importing.workspace import SAMPLE_ROWS, Sample, excerpt

DELIMITERS = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
_WITHOUT_HEADER = ("\t", "::", ";", ",", "|", " ")
"""Those that a cell is least likely to hold come first."""
_HEADER_WITHIN_ROWS = 50
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d\s.,:/TZ+-]*")


class Start(NamedTuple):
    header: Sequence[str]
    delimiter: str
    lines: int = 0
    """How many lines come before the data."""
    rows: int = 0
    """The same in rows, whose cells may hold line breaks."""
    above: Sequence[Sequence[str]] = ()
    """The rows above the header that are not blank."""
    below: Sequence[Sequence[str]] = ()

    @property
    def sample(self) -> Sample:
        whole = [row for row in self.below if len(row) == len(self.header) and row != self.header]
        return [[row[index] for row in whole if row[index]] for index in range(len(self.header))]


def records(lines: Iterable[str], delimiter: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line number and cells."""
    if quoted and len(delimiter) == 1:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
        return ((reader.line_num, cells) for cells in reader)
    return ((number, line.rstrip("\n").split(delimiter)) for number, line in enumerate(lines, 1))


def find(source: Source, kind: headers.Kind, request: Request) -> Start:
    """The first row that names the required columns, under whichever separator makes it do so."""
    if source.header and source.delimiter:
        return Start(source.header, source.delimiter)
    lines = _first_lines(source, request.header_line or 0)
    if request.no_header:
        return _numbered(source, lines)
    found = [start for mark in _marks(source, DELIMITERS) for start in _starts(source, lines, mark, request)]
    if not found:
        raise InvalidInput(
            f"{source.label} is empty{f' at line {request.header_line}' if request.header_line else ''}."
        )

    def merit(start: Start) -> tuple[int, bool, int, int]:
        # "Item list" above a table can look like a header of one column.
        named = sum(map(bool, start.header))
        whole = all(mark not in start.header[0] for mark in DELIMITERS) or named > 1
        filled = headers.recognised(start.header, kind, request.columns) if whole else set()
        return len(filled.intersection(kind.required)), named > 1, -start.lines, named

    ranked = sorted(found, key=merit, reverse=True)
    if request.header_line or spreadsheet.MARK in ranked[0].header:
        return ranked[0]
    best = next(start for start in ranked if not _is_inside_a_table(start, kind, request.columns))
    if merit(best)[0] == len(kind.required):
        _require_header(source, best, kind, request.columns)
    return best


def _first_lines(source: Source, skipped: int) -> list[str]:
    with source.text() as stream:
        lines = io.StringIO(stream.read(MAX_ROW_BYTES)).readlines()[: skipped + SAMPLE_ROWS]
    if "\0" in "".join(lines[:1]):
        raise InvalidInput(
            f"{source.label} is not {source.encoding.upper()} text. "
            "If it is UTF-16, pass --encoding utf-16-le."
        )
    return lines


def _marks(source: Source, usual: Iterable[str]) -> Iterable[str]:
    return [source.delimiter] if source.delimiter else usual


def _rows(source: Source, lines: list[str], delimiter: str) -> list[tuple[int, int, list[str]]]:
    """The last line, the number and the cells of each row that is not blank."""
    rows = []
    with suppress(csv.Error):
        for number, (last_line, cells) in enumerate(records(lines, delimiter, source.quoted), 1):
            if any(names := [cell.strip() for cell in cells]):
                rows.append((last_line, number, names))
    return rows


def _starts(source: Source, lines: list[str], delimiter: str, request: Request) -> Iterator[Start]:
    rows = _rows(source, lines, delimiter)
    cells = [row for _, _, row in rows]
    for index, (last_line, number, names) in enumerate(rows):
        place = number if source.stands_for else last_line
        if place == request.header_line if request.header_line else index < _HEADER_WITHIN_ROWS:
            _require_narrow(source, last_line, names)
            yield Start(names, delimiter, last_line, number, cells[:index], cells[index + 1 :])


def _numbered(source: Source, lines: list[str]) -> Start:
    options = []
    for delimiter in _marks(source, _WITHOUT_HEADER):
        if rows := [cells for _, _, cells in _rows(source, lines, delimiter)]:
            [(width, count)] = Counter(map(len, rows)).most_common(1)
            start = Start([str(number + 1) for number in range(width)], delimiter, below=rows)
            options.append(((width > 1 and 2 * count > len(rows), width == 1), start))
    if not options:
        raise InvalidInput(f"{source.label} is empty.")
    start = max(options, key=lambda option: option[0])[1]
    _require_narrow(source, 1, start.header)
    return start


def _require_narrow(source: Source, line: int, cells: Sequence[str]) -> None:
    if len(cells) > MAX_COLUMNS:
        raise InvalidInput(f"{source.label}, line {line}: more than {MAX_COLUMNS:,} columns.")


def _full_rows_above(start: Start) -> list[Sequence[str]]:
    """Those that have the table's shape, as a title has not."""
    named = sum(map(bool, start.header))
    return [row for row in start.above if 2 * sum(map(bool, row)) > max(named, 2)]


def _is_inside_a_table(start: Start, kind: headers.Kind, chosen: headers.Chosen) -> bool:
    """Whether a row above this one is as likely to be the header."""
    rivals = [row for row in _full_rows_above(start) if len(row) >= len(start.header)]
    if not rivals:
        return False
    names = _names(start)
    strongest = max(len(headers.recognised(row, kind, chosen)) for row in rivals)
    return not _is_sure(names, kind, chosen) or len(headers.recognised(names, kind, chosen)) <= strongest


def _names(start: Start) -> list[str]:
    """The row's cells, without those that look like the data below them."""
    if list(start.header) == [str(number) for number in range(len(start.header))]:
        # What pandas writes for columns without names.
        return list(start.header)

    def is_data(cell: str, column: Sequence[str]) -> bool:
        if _NUMBER_OR_DATE.fullmatch(cell) or cell in column:
            return True
        return bool(re.search(r"[\d@]", cell)) and _shape(cell) in map(_shape, column)

    return [
        cell for cell, column in zip(start.header, start.sample, strict=True) if not is_data(cell, column)
    ]


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r".+@.+", "@", cell))


def _is_sure(names: Sequence[str], kind: headers.Kind, chosen: headers.Chosen) -> bool:
    """A cell of data may say "Movie". It does not say "movie_id", and seldom do two cells name two roles."""
    return len(headers.recognised(names, kind, chosen)) > 1 or _names_an_id(names, kind, chosen)


def _names_an_id(names: Sequence[str], kind: headers.Kind, chosen: headers.Chosen) -> bool:
    ids = [name for name in names if headers.spelling(name).endswith(("id", "sku", "code", "asin", "isbn"))]
    return bool(headers.recognised(ids, kind, chosen))


def _require_header(source: Source, start: Start, kind: headers.Kind, chosen: headers.Chosen) -> None:
    names, line = _names(start), start.rows if source.stands_for else start.lines
    # Options that name a cell of data were copied from a message about this very row.
    trusted = () if any(name in start.header and name not in names for _, name in chosen) else chosen
    # With nothing else to go by, a header begins with the name of a role, or has one that was asked for.
    is_unlikely = not headers.recognised(start.header[:1], kind, chosen) and not any(
        name in start.header for _, name in chosen
    )
    if (len(names) < len(start.header) or is_unlikely) and not _is_sure(names, kind, trusted):
        raise InvalidInput(
            f"{source.label}, line {line}: {excerpt(start.delimiter.join(start.header))} looks like data, "
            "and not like a header. Pass --no-header and number the columns, as in --column item=1. "
            f"If it is the header, pass --header-line {line}."
        )
    # Two cells may be a caption and its value.
    for row in start.above if len(start.header) > 2 else ():
        is_whole = len(row) == len(start.header) and all(row)
        if is_whole and (any(map(_NUMBER_OR_DATE.fullmatch, row)) or not _names_an_id(names, kind, chosen)):
            raise InvalidInput(
                f"{source.label}: line {line} could be the header, but {excerpt(start.delimiter.join(row))} "
                f"above it looks like a part of the table. Pass --header-line {line} to leave that out, or "
                "name the columns of the first row with --column ROLE=NAME."
            )
