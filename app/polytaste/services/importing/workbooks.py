"""Excel and OpenDocument workbooks, which are read as the CSV file of one sheet."""

import subprocess
import sys
import zipfile
from contextlib import suppress
from dataclasses import replace

from polytaste.errors import InvalidInput
from polytaste.services.importing import delimited, headers, sheet_writer
from polytaste.services.importing.files import MAX_COLUMNS, Source, unpack
from polytaste.services.importing.workspace import Table, Workspace

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_UNPACKED_BYTES = 10**9
"""A full sheet of a million rows and 20 columns takes about this much."""
MAX_SECONDS = 300


def load(space: Workspace, source: Source, kind: headers.Kind) -> Table:
    request = space.request
    with source.bytes() as stream:
        copy = unpack(space, source, stream)
    copy = copy.replace(copy.with_suffix(source.suffix))
    most = min(request.max_bytes, MAX_UNPACKED_BYTES)
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(copy) as archive:
        if sum(member.file_size for member in archive.infolist()) > most:
            raise InvalidInput(f"{source.label} unpacks to more than {most:,} bytes. Save the sheet as CSV.")
    target = copy.with_suffix(".csv")
    arguments = (
        copy,
        target,
        request.sheet or "",
        request.decimal or ".",
        2 * space.memory,
        most,
        MAX_COLUMNS,
    )
    # The reader holds the whole rectangle of a sheet, and ends its process if that is too large for memory.
    command = [
        sys.executable,
        "-P",
        "-X",
        "utf8",
        sheet_writer.__file__,
        *(str(a).replace("\0", "") for a in arguments),
    ]
    try:
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", errors="replace", timeout=MAX_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise InvalidInput(
            f"{source.label} takes over {MAX_SECONDS} s to read. Save the sheet as CSV."
        ) from None
    if done.returncode == sheet_writer.REFUSED:
        raise InvalidInput(f"{source.label} {done.stdout.strip()}")
    if done.returncode:
        raise InvalidInput(
            f"{source.label} cannot be read: it is damaged, or a sheet's cells span more than "
            "fits in memory. "
            "Save the sheet as CSV."
        )
    table = delimited.load(space, Source(target, delimiter=",", stands_for=source.label), kind)
    return replace(table, format=f"workbook, sheet {done.stdout.strip()!r}")
