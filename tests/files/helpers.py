"""Looks at a store, and a workbook that needs no library to write."""

import csv
import re
import zipfile
from xml.sax.saxutils import escape

from sqlalchemy import select

from polytaste.store import tables


def whole_events(database):
    """(user_id, item_id, type, value, time, event_id, order_id, price) by user, then in order of arrival."""
    events = tables.events.c
    with database.read() as connection:
        found = connection.execute(select(tables.events).order_by(events.user_id, events.id))
        return [tuple(row)[1:9] for row in found]


def written_items(database):
    items = tables.items.c
    with database.read() as connection:
        return sorted(connection.scalars(select(items.item_id).where(items.position > 0, ~items.deleted)))


def assert_no_formula(path):
    for delimiter in ",;\t":
        with path.open(encoding="utf-8", newline="") as file:
            for cell in (cell for row in csv.reader(file, delimiter=delimiter) for cell in row):
                if delimiter == "," or "," not in cell:
                    assert not re.match(r"\s*[=+\-@]", cell) or re.fullmatch(r"-[\d.e+-]+", cell), cell


def workbook(path, merged=(), **sheets):
    """An .xlsx of sheets given as maps from a cell's name to text, a number, or ("date", day number)."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    package = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'

    def cell(name, value):
        if isinstance(value, str):
            return f'<c r="{name}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        style, number = (1, value[1]) if isinstance(value, tuple) else (0, value)
        return f'<c r="{name}" s="{style}"><v>{number}</v></c>'

    def link(number, kind, target):
        return f'<Relationship Id="r{number}" Type="{links}/{kind}" Target="{target}"/>'

    merges = "".join(f'<mergeCells><mergeCell ref="{span}"/></mergeCells>' for span in merged)
    listed = "".join(f'<sheet name="{name}" sheetId="{n + 1}" r:id="r{n}"/>' for n, name in enumerate(sheets))
    targets = "".join(link(n, "worksheet", f"worksheets/s{n}.xml") for n in range(len(sheets)))
    root = link(0, "officeDocument", "xl/workbook.xml")
    styles = '<cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs>'
    parts = {
        "_rels/.rels": f"<Relationships {package}>{root}</Relationships>",
        "xl/workbook.xml": f'<workbook {main} xmlns:r="{links}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships {package}>{targets}</Relationships>",
        "xl/styles.xml": f"<styleSheet {main}>{styles}</styleSheet>",
    }
    for n, cells in enumerate(sheets.values()):
        rows = "".join(f"<row>{cell(*each)}</row>" for each in cells.items())
        parts[f"xl/worksheets/s{n}.xml"] = (
            f"<worksheet {main}><sheetData>{rows}</sheetData>{merges}</worksheet>"
        )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path
