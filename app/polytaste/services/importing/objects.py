"""JSON objects, one a line or in one array. A field inside another is a column with a dotted name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import orjson

from polytaste.errors import InvalidInput
from polytaste.services.importing import headers, layouts
from polytaste.services.importing.bad_rows import Origin
from polytaste.services.importing.files import MAX_COLUMNS, Source, unpack
from polytaste.services.importing.workspace import (
    SAMPLE_ROWS,
    Sample,
    Table,
    Workspace,
    numbers,
    pointer,
    quote,
)

ID_ROLES = {"user", "item", "event_id"}
MAX_DEPTH = 8

# DuckDB parses up to 2,048 objects of one file at once, in several times their size for each column.
_PART_BYTES = 2_000_000
# More than the longest object that DuckDB reads, so that no line that could be read is cut.
_LINE_BYTES = 64_000_000

Keys = tuple[str, ...]


def load(space: Workspace, source: Source, kind: headers.Kind) -> Table:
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
    holder, counted = ("VIEW", "row_number() OVER () - 1 AS rowid,") if kind.long_roles else ("TABLE", "")
    parts = _split_lines(space, copy) if kind.long_roles and not is_array else [copy]
    read = f"read_json_objects([{', '.join(quote(str(part)) for part in parts)}], {options})"
    space.db.execute(f"CREATE {holder} {rows} AS SELECT {counted} json FROM {read}")

    def locate(wanted: Sequence[int]) -> Iterable[tuple[str, str]]:
        if is_array:
            return find_again(space, read, "found.json", "record", wanted)
        return _find_lines(copy, "row" if source.stands_for else "line", wanted)

    origin = Origin(source.label, locate)
    broken = space.rows(f"SELECT rowid FROM {rows} WHERE json IS NULL OR NOT prefix(json, '{{') ORDER BY 1")
    space.bad_rows.add(origin, ((row, "this is not one whole, valid JSON object.") for (row,) in broken))
    names = space.column(
        f"SELECT DISTINCT unnest(json_keys(json)) FROM {rows} ORDER BY 1 LIMIT {MAX_COLUMNS + 1}"
    )
    if not names:
        space.bad_rows.require_few(source.label, 0)
    examples = (
        [] if kind.long_roles else space.column(f"SELECT json FROM {rows} WHERE {_spread(space, rows)}")
    )
    form = "SQL" if source.stands_for else "JSON" if is_array else "JSON Lines"
    table, paths = plan(space, origin, kind, names, examples, form)
    fill(space, table, paths, rows)
    space.db.execute(f"DROP {holder} {rows}")
    return table


def _spread(space: Workspace, rows: str) -> str:
    """SQL that picks the first rows, and as many from all over the rest."""
    step = space.one(f"SELECT count(*) FROM {rows}")[0] // SAMPLE_ROWS + 1
    return f"rowid < {SAMPLE_ROWS} OR rowid % {step} = 0"


def plan(
    space: Workspace,
    origin: Origin,
    kind: headers.Kind,
    names: Sequence[str],
    examples: Iterable[str | None],
    form: str,
) -> tuple[Table, list[Keys]]:
    """An unfilled table for objects with these keys, and the path to each of its columns."""
    if len(names) > MAX_COLUMNS:
        raise InvalidInput(f"{origin.label} has more than {MAX_COLUMNS:,} columns.")
    cells = _cells_by_path(examples)
    paths: dict[str, Keys] = {name: (name,) for name in names}
    # A field that is asked for by name may be too rare to be among the examples.
    asked = [tuple(name.split(".")) for _, name in space.request.columns if name.split(".")[0] in paths]
    for path in [*sorted(cells), *asked][:MAX_COLUMNS]:
        for depth in range(2, min(len(path), MAX_DEPTH) + 1):
            paths.setdefault(".".join(path[:depth]), path[:depth])
    sample: Sample = [cells.get(path, []) for path in paths.values()]
    nested = range(len(names), len(paths))
    roles = layouts.roles(space, origin.label, list(paths), kind, sample, nested)
    table = Table(space.new_name(), origin, list(paths), roles, form, sample, long_roles=kind.long_roles)
    return table, list(paths.values())


def fill(space: Workspace, table: Table, paths: Sequence[Keys], rows: str) -> None:
    """Copy the columns that have a role out of `rows`, which has `rowid` and `json`."""
    listed = _list_among(space, table, [paths[index] for index in table.used], rows)
    if listed:
        rows = _one_row_per_element(space, table, rows, listed)
    cells, faults = [], []
    for index in table.used:
        path, roles = paths[index], table.roles_of(index)
        inside = bool(listed) and path[: len(listed)] == listed and path != listed
        holder, place = ("element", pointer(path[len(listed) :])) if inside else ("json", pointer(path))
        cell, form = f"nullif({holder} ->> {place}, '')", f"json_type({holder}, {place})"
        if roles & {*ID_ROLES, "order"}:
            cell = f"CASE WHEN {form} = 'DOUBLE' THEN nullif(whole({cell}), 'NaN') ELSE {cell} END"
        if roles & ID_ROLES:
            cause = quote(f"{table.header[index]!r} must be text or a number.")
            faults.append(f"WHEN {form} IN ('OBJECT', 'ARRAY', 'BOOLEAN') THEN {cause}")
        cells.append(f"{table.shortened(index, cell)} AS c{index}")
    space.db.execute(f"CREATE TABLE {table.name} AS SELECT {', '.join(cells)} FROM {rows}")
    wrong = (
        f"SELECT rowid, CASE {' '.join(faults)} END AS cause FROM {rows} WHERE cause IS NOT NULL ORDER BY 1"
    )
    space.reject(table, space.rows(wrong))
    for index in (index for index in table.used if len(paths[index]) > 1 and not table.sample[index]):
        if not space.one(f"FROM {table.name} WHERE c{index} IS NOT NULL LIMIT 1"):
            seen = [name for name, cells in zip(table.header, table.sample, strict=True) if cells]
            if any(name == table.header[index] for _, name in space.request.columns):
                raise InvalidInput(
                    f"{table.label}: no row has the field {table.header[index]!r}."
                    + (f" Some that they have: {', '.join(map(repr, seen[:30]))}." if seen else ""),
                    field="column",
                )
    if listed:
        space.db.execute(f"DROP TABLE {rows}")


def find_again(
    space: Workspace, read: str, text: str, unit: str, wanted: Sequence[int]
) -> Iterator[tuple[str, str]]:
    """The place and the text of these rows of a file that DuckDB reads."""
    query = f"""SELECT n, {text} FROM (SELECT row_number() OVER () - 1 AS n, found FROM {read} AS found)
        WHERE n IN {numbers(wanted)} ORDER BY n"""
    return ((f"{unit} {row + 1}", str(cell)) for row, cell in space.rows(query))


def _cells_by_path(examples: Iterable[str | None]) -> Mapping[Keys, list[str]]:
    cells: defaultdict[Keys, list[str]] = defaultdict(list)

    def walk(value: object, path: Keys) -> None:
        if isinstance(value, dict):
            for key, inner in value.items() if len(path) < MAX_DEPTH else ():
                walk(inner, (*path, key))
        elif isinstance(value, list):
            for inner in value[:SAMPLE_ROWS] if path else ():
                if isinstance(inner, dict):
                    walk(inner, path)
        elif value not in (None, ""):
            cells[path].append(str(value))

    for example in examples:
        # Python's own `json` writes NaN, which this parser refuses.
        with suppress(orjson.JSONDecodeError):
            walk(orjson.loads((example or "").replace(": NaN", ": null").replace(":NaN", ":null")), ())
    return cells


def _list_among(space: Workspace, table: Table, paths: Sequence[Keys], rows: str) -> Keys:
    """The one list that some of these fields lie in, such as an order's products; or an empty path."""
    holders = sorted({path[:depth] for path in paths for depth in range(1, len(path))})
    if not holders:
        return ()
    tests = ", ".join(f"bool_or(json_type(json, {pointer(path)}) = 'ARRAY')" for path in holders)
    found = space.one(f"SELECT {tests} FROM {rows}")
    lists = [path for path, is_list in zip(holders, found, strict=True) if is_list]
    if len(lists) > 1:
        raise InvalidInput(
            f"{table.label}: the columns come from two lists, {'.'.join(lists[0])!r} and "
            f"{'.'.join(lists[1])!r}. Use --column to take them from one.",
            field="column",
        )
    return lists[0] if lists else ()


def _one_row_per_element(space: Workspace, table: Table, rows: str, listed: Keys) -> str:
    """A table like `rows` that also has `element`. From now on the table's origin follows its numbers."""
    name, parents, origin = space.new_name(), space.new_name(), table.origin
    found = f"json -> {pointer(listed)}"
    space.db.execute(
        f"""CREATE TABLE {name} AS SELECT parent, json, unnest(elements) AS element,
                generate_subscripts(elements, 1) AS place
            FROM (SELECT rowid AS parent, json,
                      CASE WHEN json_array_length({found}) > 0 THEN json_extract({found}, '$[*]')
                      ELSE [{found}] END AS elements FROM {rows})
            ORDER BY parent, place;
            CREATE TABLE {parents} AS SELECT parent FROM {name}"""
    )

    def locate(wanted: Sequence[int]) -> list[tuple[str, str]]:
        own = space.column(f"SELECT parent FROM {parents} WHERE rowid IN {numbers(wanted)} ORDER BY rowid")
        distinct = sorted(set(own))
        places = dict(zip(distinct, origin.locate(distinct), strict=True))
        return [places[parent] for parent in own]

    table.origin = Origin(origin.label, locate)
    return name


def _split_lines(space: Workspace, path: Path) -> Iterator[Path]:
    with path.open("rb") as stream:
        while block := stream.read(_PART_BYTES):
            part = space.folder / space.new_name()
            part.write_bytes(block + stream.readline(_LINE_BYTES))
            yield part


def _find_lines(path: Path, unit: str, wanted: Sequence[int]) -> Iterator[tuple[str, str]]:
    with path.open("rb") as lines:
        found = enumerate((number, line) for number, line in enumerate(lines, 1) if line.strip())
        for row in wanted:
            number, line = next((each for index, each in found if index == row), (row + 1, b""))
            yield f"{unit} {number}", line.decode().strip()
