"""Rewriting the scratch copy of a text file that DuckDB could not read. Every line keeps its number."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from polytaste.services.importing.bad_rows import Origin
from polytaste.services.importing.files import MAX_ROW_BYTES, Source
from polytaste.services.importing.header_line import Start
from polytaste.services.importing.workspace import Workspace

_CAUSES = {
    "MISSING COLUMNS": "the row has fewer cells than the header's {width}",
    "TOO MANY COLUMNS": "the row has more cells than the header's {width}; put quotes round a cell that "
    "holds {delimiter!r}",
    "UNQUOTED VALUE": 'a quote is not closed, or text follows it; inside quotes, write a quote as ""',
    "LINE SIZE OVER MAXIMUM": f"the row is longer than {MAX_ROW_BYTES:,} bytes, or a quote is not closed",
}


def cause(fault: str, start: Start) -> str:
    """One of DuckDB's types of error in words, if it is a usual one."""
    return _CAUSES.get(fault, "").format(width=len(start.header), delimiter=start.delimiter)


def double_quotes(copy: Path) -> None:
    """Turn the escapes that MySQL and Spark write into CSV's own."""
    with _rewriting(copy) as (lines, target):
        for line in lines:
            target.write("\\".join(part.replace('\\"', '""') for part in line.split("\\\\")))


def blank_bad_rows(space: Workspace, source: Source, copy: Path, start: Start) -> None:
    """Hand the rows that have not the header's shape to `space.bad_rows`, and leave their lines empty."""
    texts: dict[int, str] = {}

    def faults(lines: Iterator[str], target: IO[str]) -> Iterator[tuple[int, str]]:
        number = start.lines + 1
        for taken, fault in _rows(lines, start, source.quoted):
            text = "".join(taken)
            bare = text.rstrip("\r\n")
            target.write(text[len(bare) :] if fault else text)
            if fault and bare.strip(" \t" + start.delimiter):
                texts[number] = bare
                yield number, f"{cause(fault, start)}."
            number += len(taken)

    origin = Origin(source.label, lambda rows: ((f"line {row}", texts[row]) for row in rows))
    with _rewriting(copy) as (lines, target):
        space.bad_rows.add(origin, faults(lines, target))


def _rows(lines: Iterator[str], start: Start, quoted: bool) -> Iterator[tuple[list[str], str | None]]:
    """Each row's lines and its fault. A bad row is one line, so that an open quote swallows no others."""
    again: deque[str] = deque()

    def feed(taken: list[str]) -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            # DuckDB allows blanks after a closing quote.
            yield re.sub(rf'" +(?={re.escape(start.delimiter)}|\r?$)', '"', line) if '" ' in line else line

    while True:
        taken: list[str] = []
        try:
            if quoted and len(start.delimiter) == 1:
                cells = next(
                    csv.reader(
                        feed(taken),
                        delimiter=start.delimiter,
                        skipinitialspace=start.delimiter != " ",
                        strict=True,
                    )
                )
            else:
                cells = next(feed(taken)).rstrip("\r\n").split(start.delimiter)
            fault = _shape_fault(cells, taken, len(start.header))
        except StopIteration:
            return
        except csv.Error:
            fault = "UNQUOTED VALUE"
        if fault:
            again.extendleft(reversed(taken[1:]))
        yield taken[:1] if fault else taken, fault


def _shape_fault(cells: list[str], lines: list[str], width: int) -> str | None:
    if sum(len(line.encode()) for line in lines) >= MAX_ROW_BYTES:
        return "LINE SIZE OVER MAXIMUM"
    if len(cells) < width:
        return "MISSING COLUMNS"
    return "TOO MANY COLUMNS" if any(cells[width:]) else None


@contextmanager
def _rewriting(copy: Path) -> Iterator[tuple[IO[str], IO[str]]]:
    mended = copy.with_suffix(".mended")
    with (
        copy.open(encoding="utf-8", newline="") as lines,
        mended.open("w", encoding="utf-8", newline="") as to,
    ):
        yield lines, to
    mended.replace(copy)
