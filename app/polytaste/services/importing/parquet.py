"""A Parquet file, or a folder of them as Spark, Hive and Dask write."""

import re
import urllib.parse
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import duckdb

from polytaste.errors import InvalidInput
from polytaste.services.importing import headers, objects
from polytaste.services.importing.bad_rows import Origin
from polytaste.services.importing.files import File, Source, unpack
from polytaste.services.importing.workspace import SAMPLE_ROWS, Table, Workspace, quote

SUFFIXES = (".parquet", ".pq")
MAX_PARTS = 100_000

_MAX_DEPTH = 8
_TABLE_LOGS = ("_delta_log", ".hoodie", "metadata")
"""Delta Lake, Hudi and Iceberg keep files of replaced rows, which only their log tells from the rest."""
_NO_ROOM = re.compile("No space left|Could not write|disk quota", re.IGNORECASE)


def load(space: Workspace, source: Source, kind: headers.Kind) -> Table:
    files = list(_unpacked(space, source))
    listed = ", ".join(quote(str(file)) for file in files)
    partitioned = any("=" in str(file.relative_to(space.folder)) for file in files)
    read, as_stored = (
        f"""read_parquet([{listed}], binary_as_string = {as_text}, union_by_name = {len(files) > 1},
            hive_partitioning = {partitioned}, hive_types_autocast = false)"""
        for as_text in (True, False)
    )
    try:
        return _read(space, source.label, kind, read, as_stored)
    # What a damaged page raises depends on where the damage lies, and its message may quote raw bytes.
    except (duckdb.Error, UnicodeDecodeError) as error:
        if isinstance(error, duckdb.OutOfMemoryException) or _NO_ROOM.search(str(error)):
            raise
        reason = re.sub(re.escape(str(space.folder)) + r"[^'\"\s]*", "", str(error).partition("\n")[0])
        raise InvalidInput(
            f"{source.label} cannot be read: it is damaged, cut short or not Parquet. Write or copy it "
            f"again. The reader says {reason[:200]!a}."
        ) from error


def parts(folder: File, depth: int = 0) -> Iterator[tuple[tuple[str, ...], File]]:
    """Each Parquet file under a folder, after the names of the `key=value` folders that it lies in."""
    entries: list[File] = list(folder.iterdir())
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.name.startswith(("_", ".")):
            continue
        if not entry.is_dir():
            if Source(entry).suffix in SUFFIXES:
                yield (), entry
        elif "=" in entry.name and depth < _MAX_DEPTH:
            yield from (((entry.name, *keys), file) for keys, file in parts(entry, depth + 1))
        elif next(parts(entry, _MAX_DEPTH), None) if depth < _MAX_DEPTH else False:
            raise InvalidInput(
                f"{folder.name} has Parquet files in {entry.name}, which is no partition of it."
            )


def _unpacked(space: Workspace, source: Source) -> Iterator[Path]:
    folder = source.file
    if not folder.is_dir():
        with source.bytes() as stream:
            yield unpack(space, source, stream)
        return
    if any((folder / name).is_dir() for name in _TABLE_LOGS):
        raise InvalidInput(
            f"{source.label} is a Delta, Hudi or Iceberg table, whose files hold deleted rows too. "
            "Write its current rows as plain Parquet."
        )
    found = list(islice(parts(folder), MAX_PARTS + 1))
    if not 0 < len(found) <= MAX_PARTS:
        raise InvalidInput(
            f"Cannot read {folder}: Is a directory, and not one of 1 to {MAX_PARTS:,} Parquet files."
        )
    size = 0
    for keys, file in found:
        with Source(file).bytes() as stream:
            copy = unpack(space, Source(file), stream)
        if (size := size + copy.stat().st_size) > space.request.max_bytes:
            raise InvalidInput(f"{source.label} unpacks to more than {space.request.max_bytes:,} bytes.")
        home = space.folder.joinpath(*(urllib.parse.quote(key, safe="=%") for key in keys))
        home.mkdir(parents=True, exist_ok=True)
        yield copy.replace(home / copy.name)


def _read(space: Workspace, label: str, kind: headers.Kind, read: str, as_stored: str) -> Table:
    """`read` takes bytes for text, as older writers mean them. `as_stored` does not."""
    names, types = zip(
        *(row[:2] for row in space.db.execute(f"DESCRIBE FROM {read}").fetchall()), strict=True
    )
    origin = Origin(label, partial(objects.find_again, space, as_stored, "to_json(found)", "row"))
    first = f"SELECT to_json(found) FROM (FROM {read} LIMIT {SAMPLE_ROWS}) AS found"
    table, paths = objects.plan(
        space, origin, kind, names, [] if kind.long_roles else space.column(first), "Parquet"
    )
    if "attributes" in table.roles:
        _leave_out_bytes(space, table, as_stored)
    # DuckDB 1.4 can fail to bind a column that is given by its position, as `#1`.
    renamed = f"{read} AS file({', '.join(f'raw{index}' for index in range(len(names)))})"
    if table.used[-1] >= len(names):
        wanted = {paths[index][0] for index in table.used}
        fields = ", ".join(f"{quote(name)}: raw{n}" for n, name in enumerate(names) if name in wanted)
        rows = space.new_name()
        space.db.execute(f"CREATE TABLE {rows} AS SELECT to_json({{{fields}}}) AS json FROM {renamed}")
        objects.fill(space, table, paths, rows)
        space.db.execute(f"DROP TABLE {rows}")
        return table
    cells = (f"{table.shortened(n, _text(table, n, types[n]))} AS c{n}" for n in table.used)
    space.db.execute(f"CREATE TABLE {table.name} AS SELECT {', '.join(cells)} FROM {renamed}")
    return table


def _leave_out_bytes(space: Workspace, table: Table, as_stored: str) -> None:
    """A column of pictures is no text, and reading it as such would fail."""
    named = headers.named(table.header, "attributes", space.request.columns)
    for index, (name, form, *_) in enumerate(space.db.execute(f"DESCRIBE FROM {as_stored}").fetchall()):
        if "BLOB" in form and table.roles_of(index) == {"attributes"} and index not in named:
            table.roles["attributes"].remove(index)
            space.notes.append(
                f"{table.label}: the column {name!r} holds bytes, and was left out. If they are text, "
                "name it with --column attributes=NAME."
            )


def _text(table: Table, index: int, form: str) -> str:
    """SQL for a column of this DuckDB type as text."""
    cell, roles = f"raw{index}", table.roles_of(index)
    if form.endswith(("]", ")")) and not form.startswith(("DECIMAL", "ENUM")):
        if roles & objects.ID_ROLES:
            raise InvalidInput(
                f"{table.label}: the column {table.header[index]!r} holds lists or maps, not ids. "
                "Name a field inside it as COLUMN.FIELD."
            )
        if roles == {"vector"} and form in ("FLOAT[]", "DOUBLE[]"):
            return f"set_aside_numbers({cell})"
        return f"to_json({cell})::VARCHAR"
    if roles & {*objects.ID_ROLES, "order"} and form.startswith(("FLOAT", "DOUBLE", "DECIMAL")):
        return f"nullif(whole({cell}::VARCHAR), 'nan')"
    return f"nullif({cell}::VARCHAR, '')"
