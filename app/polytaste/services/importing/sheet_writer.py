"""A program that writes one sheet of a workbook as CSV within a limit of memory, and prints its name.

It imports nothing of Polytaste, so that it starts at once and the limit is all the sheet's.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

REFUSED = 3
"""The exit status once a cause has been printed."""


class Refusal(Exception):
    """The rest of a sentence that begins with the file's name."""


def _choose(book: CalamineWorkbook, wanted: str) -> CalamineSheet:
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted in names:
        return book.get_sheet_by_name(wanted)
    if wanted:
        raise Refusal(f"has no sheet {wanted!r}. Its sheets: {', '.join(map(repr, names))}.")
    shown = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    filled = [name for name in names if name in shown]
    if len(filled) > 1:
        filled = [name for name in filled if book.get_sheet_by_name(name).start is not None]
    if len(filled) > 1:
        raise Refusal(f"has the sheets {', '.join(map(repr, filled))}. Choose one with --sheet NAME.")
    if not filled:
        raise Refusal("is empty.")
    return book.get_sheet_by_name(filled[0])


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", decimal)
    return str(cell)


def _rows(sheet: CalamineSheet, decimal: str) -> Iterator[list[str]]:
    """From the sheet's first row on. A cell that is merged downwards counts for each of its rows."""
    assert sheet.start is not None
    merged = defaultdict(list)
    with suppress(CalamineError):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            merged[top].append((left - sheet.start[1], bottom))
    running: dict[int, tuple[int, str]] = {}
    for number, cells in enumerate(sheet.iter_rows()):
        row = [_text(cell, decimal) for cell in cells]
        running = {column: held for column, held in running.items() if held[0] >= number}
        running |= {
            column: (last, row[column]) for column, last in merged.pop(number, ()) if 0 <= column < len(row)
        }
        for column, (_, text) in running.items():
            row[column] = text
        yield row


def write(workbook: str, target: str, wanted: str, decimal: str, max_bytes: int, max_columns: int) -> str:
    sheet = _choose(CalamineWorkbook.from_path(workbook), wanted)
    if sheet.start is None:
        raise Refusal("is empty.")
    if sheet.width > max_columns:
        raise Refusal(f"has more than {max_columns:,} columns.")
    size = 0
    with Path(target).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for row in _rows(sheet, decimal):
            if (size := size + writer.writerow(row)) > max_bytes:
                raise Refusal(f"unpacks to more than {max_bytes:,} bytes. Save the sheet as CSV.")
    return sheet.name


def main(workbook: str, target: str, wanted: str, decimal: str, *limits: str) -> int:
    memory, max_bytes, max_columns = map(int, limits)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # A lower limit that is already in force cannot be raised.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    try:
        print(write(workbook, target, wanted, decimal, max_bytes, max_columns))
    except Refusal as refusal:
        print(refusal)
    except (CalamineError, OSError) as error:
        print(f"cannot be read as a workbook: {str(error)[:200]}.")
    else:
        return 0
    return REFUSED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
