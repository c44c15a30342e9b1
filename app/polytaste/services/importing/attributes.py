"""The columns of a file that become attributes: their names, and whether the store can take them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from polytaste.errors import InvalidInput
from polytaste.services.importing.column_types import REMOVE, Reading, TypedColumn, decimal_mark
from polytaste.services.importing.headers import spelling
from polytaste.services.importing.workspace import Table, Workspace, excerpt, explain, pointer
from polytaste.store import attributes as stored
from polytaste.store import forms, limits
from polytaste.store.attributes import Owner
from polytaste.store.database import Database
from polytaste.store.records import OWN_FIELDS, AttributeName, AttributeValue, Verbatim, as_time
from polytaste_models.data.attributes import IN_WORDS, Kind, Value, kind_of

Given = Mapping[str, Value | None]

_NAME = TypeAdapter[str](AttributeName)
_VALUE = TypeAdapter[Any](AttributeValue)
_CACHED_CELLS = 1_024
"""Of each column. Most items share their brand or their price with many others."""
_KEYWORDS = "and between case else end escape false ilike in is like not now null or then true when"
"""A rule would need quotes round these names."""


def name_of(header: str) -> str:
    """In lower case, with an underscore between words: a name that a rule can use without quotes."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    name = "_".join(re.findall(r"[^\W_]+", spaced.replace("İ", "i").lower()))
    return f"_{name}" if name[:1].isdigit() else f"{name}_" if name in _KEYWORDS.split() else name


def commonest(votes: Counter[str]) -> str:
    """Among equals the later row wins, as a later write would."""
    return max(reversed(votes), key=votes.__getitem__)


@dataclass
class Names:
    """The attributes of items, or those of users, that the store and this import hold between them."""

    database: Database | None
    owner: Owner
    imported: dict[str, Kind] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._declared: dict[str, Kind] = {}
        if self.database is not None:
            with self.database.read() as connection:
                self._declared = stored.kinds(connection, self.owner)
        self._is_held = lru_cache(None)(self._ask_if_held)

    def match(self, name: str) -> str:
        """The stored name that differs from this one only by case and punctuation, or else this one."""
        if self.kind(name):
            return name
        return next((n for n in self._declared if spelling(n) == spelling(name) and self.kind(n)), name)

    def kind(self, name: str) -> Kind | None:
        return self.imported.get(name) or (self._declared[name] if self._is_held(name) else None)

    def has_room(self, name: str) -> bool:
        if len({name, *self.imported, *self._declared}) <= limits.MAX_ATTRIBUTES:
            return True
        return len({name, *self.imported, *filter(self._is_held, self._declared)}) <= limits.MAX_ATTRIBUTES

    def refusal(self, name: str) -> str | None:
        """Why no attribute can have this name, if none can."""
        if name.lower() in OWN_FIELDS[self.owner]:
            return f"{name!r} is a field of its own"
        try:
            _NAME.validate_python(name)
        except ValidationError:
            return f"a name has 1 to {limits.MAX_ATTRIBUTE_NAME_LENGTH} characters, and no quotes"
        if not self.has_room(name):
            return f"a store holds at most {limits.MAX_ATTRIBUTES} names of {self.owner} attributes"
        return None

    def _ask_if_held(self, name: str) -> bool:
        if self.database is None or name not in self._declared:
            return False
        with self.database.read() as connection:
            return stored.is_held(connection, self.owner, name)


class Attributes:
    """A column that cannot be an attribute is left out with a note, unless --column has named it."""

    def __init__(self, space: Workspace, table: Table, names: Names) -> None:
        self._space = space
        self._table = table
        self._names = names
        self._owned = f"{table.cell(names.owner)} IS NOT NULL"
        self._readers: list[Callable[[str], Given]] = []
        self.cells: list[str] = []
        """SQL for the texts that `of_rows` takes."""
        if not table.exported:
            _spread_maps(space, table)
            _leave_out_totals(space, table, names.owner)
        self._decimal = decimal_mark(space, table)
        taken = [index for index in table.roles.get("attributes", ()) if self._take(index)]
        table.roles.pop("attributes", None)
        if taken:
            table.roles["attributes"] = taken

    def of_rows(self, rows: Sequence[Sequence[Any]], copies: Iterable[int]) -> tuple[Given, bool]:
        """One owner's attributes from the `cells` of its rows, and whether those disagree."""
        texts, disputed = rows[0], False
        if len(rows) > 1:
            votes = [Counter[str]() for _ in texts]
            for row, count in zip(rows, copies, strict=True):
                for counted, text in zip(votes, row, strict=True):
                    if text is not None:
                        counted[text] += count
            texts = [commonest(counted) if counted else None for counted in votes]
            disputed = any(len(counted) > 1 for counted in votes)
        given: dict[str, Value | None] = {}
        for read, text in zip(self._readers, texts, strict=True):
            if text is not None:
                given.update(read(text))
        return given, disputed

    def _take(self, index: int) -> bool:
        space, table = self._space, self._table
        header = table.header[index]
        if table.exported and header == "attributes":
            self._take_exported(f"c{index}")
            return True
        is_named = spelling(header) in (
            spelling(n) for role, n in space.request.columns if role == "attributes"
        )
        try:
            return self._take_column(index, is_named)
        except InvalidInput as error:
            if is_named:
                raise
            space.notes.append(f"{error} The column {header!r} was left out.")
            return False

    def _take_column(self, index: int, is_named: bool) -> bool:
        space, table, names = self._space, self._table, self._names
        header = table.header[index]
        name = names.match(name_of(header.removeprefix("attributes.")))
        column, kind = TypedColumn(space, table, index, self._owned, self._decimal), names.kind(name)
        if not column.first(f"c{index} IS NOT NULL"):
            return False
        if cause := names.refusal(name) or (name in names.imported and f"another column gives {name!r}"):
            raise InvalidInput(f"{table.label}: {header!r} cannot be an attribute: {cause}.", field="column")
        reading = column.read_as(kind) if kind else column.infer()
        if reading is None:
            return False
        read = lru_cache(_CACHED_CELLS)(partial(_read, name, reading))
        faults = self._faults(column, reading, name, read, is_stored=kind is not None)
        if is_named:
            space.reject(table, faults)
        elif fault := next(faults, None):
            raise table.error(*fault)
        if kind == "text" and (better := column.better_than_text()):
            space.notes.append(
                f"{table.label}: {self._stored_as(name, kind)}, so {header!r} was not read as "
                f"{IN_WORDS[better]}. To change the type, first remove it from every {names.owner}, with "
                f"cells of {REMOVE}."
            )
        names.imported[name] = reading.kind
        self.cells.append(reading.sql)
        self._readers.append(read)
        return True

    def _faults(
        self,
        column: TypedColumn,
        reading: Reading,
        name: str,
        read: Callable[[str], Given],
        *,
        is_stored: bool,
    ) -> Iterator[tuple[int, str]]:
        for row, text in column.rows(reading.misfit) if is_stored else ():
            what = f"the list {excerpt(text)}" if reading.kind == "text" else excerpt(text)
            yield row, f"{self._stored_as(name, reading.kind)}, and {what} is not."
        if reading.kind not in ("text", "list"):
            return
        # Any other text is within the limits as it is.
        doubtful = f"length({reading.sql}) > {limits.MAX_ATTRIBUTE_LENGTH} OR contains({reading.sql}, chr(0))"
        doubtful += f" OR prefix({reading.sql}, '{{')" if reading.kind == "text" else ""
        for row, text in column.rows(doubtful if reading.kind == "text" else f"{reading.sql} IS NOT NULL"):
            try:
                read(text)
            except ValueError as error:
                yield row, f"{excerpt(text)} cannot be the attribute {name!r}: {error}."

    def _stored_as(self, name: str, kind: Kind) -> str:
        return f"the stored {self._names.owner} attribute {name!r} is {IN_WORDS[kind]}"

    def _take_exported(self, cell: str) -> None:
        """An export has them all in one cell, with their types."""
        table, names = self._table, self._names

        def faults() -> Iterator[tuple[int, str]]:
            query = f"SELECT rowid, {cell} FROM {table.name} WHERE {self._owned} AND {cell} IS NOT NULL"
            for row, text in self._space.rows(query):
                try:
                    given = _read_exported(text)
                except ValueError as error:
                    yield row, f"the attributes {excerpt(text)} cannot be read: {error}."
                    continue
                for name, value in given.items():
                    if value is not None and names.imported.get(name) != (kind := kind_of(value)):
                        if cause := names.refusal(name):
                            raise table.error(row, f"{excerpt(name)} cannot be an attribute: {cause}.")
                        if (held := names.kind(name) or kind) != kind:
                            cause = f"{self._stored_as(name, held)}, and here it is {IN_WORDS[kind]}."
                            raise table.error(row, cause)
                        names.imported[name] = kind

        self._space.reject(table, faults())
        self.cells.append(cell)
        self._readers.append(_read_exported)


def _leave_out_totals(space: Workspace, table: Table, owner: Owner) -> None:
    """A spreadsheet's last row of sums would turn a column of flags into numbers."""
    if not table.cells("attributes"):
        return
    described = [f"c{index}" for index in table.used if not table.roles_of(index) & {owner, "attributes"}]
    if space.blank(
        table,
        f"""rowid = (SELECT max(rowid) FROM {table.name} WHERE {table.filled})
            AND regexp_full_match({table.cell(owner)}, '(Grand )?(Total|TOTAL|total)s?:?')
            AND coalesce({", ".join(["NULL", *described])}) IS NULL""",
    ):
        space.notes.append(f"{table.label}: the last row holds totals, and was left out.")


def _spread_maps(space: Workspace, table: Table) -> None:
    """Give each key of a column of JSON objects a column of its own, named `COLUMN.KEY`."""
    for index in list(table.roles.get("attributes", ())):
        cell, header = f"c{index}", table.header[index]
        is_map = f"CASE WHEN prefix({cell}, '{{') THEN json_valid({cell}) ELSE false END"
        if table.roles_of(index) != {"attributes"} or space.one(
            f"FROM {table.name} WHERE {cell} IS NOT NULL AND NOT {is_map} LIMIT 1"
        ):
            continue
        every = f"SELECT DISTINCT unnest(json_keys({cell})) FROM {table.name} ORDER BY 1"
        keys = space.column(f"{every} LIMIT {limits.MAX_ATTRIBUTES + 1}")
        if not 0 < len(keys) <= limits.MAX_ATTRIBUTES:
            continue
        table.roles["attributes"].remove(index)
        for key in keys:
            added = f"c{len(table.header)}"
            table.roles["attributes"].append(len(table.header))
            table.header = [*table.header, f"{header}.{key}"]
            space.db.execute(
                f"""ALTER TABLE {table.name} ADD COLUMN {added} VARCHAR;
                    UPDATE {table.name} SET {added} = nullif({cell} ->> {pointer((key,))}, '')"""
            )


def _read(name: str, reading: Reading, text: str) -> Given:
    if reading.kind == "text" and re.match(r"""\{\s*["']""", text):
        raise ValueError("it is a map")
    return {name: _checked(reading.parse(text))}


def _read_exported(text: str) -> Given:
    return {name: _checked(value) for name, value in forms.ATTRIBUTES.from_cell(text).items()}


def _checked(value: Any) -> Value | None:
    if isinstance(value, datetime):
        return as_time(value)
    try:
        checked: Value | None = None if value is None else _VALUE.validate_python(value)
    except ValidationError as error:
        raise ValueError(explain(error).replace("Input should be", "an attribute is")) from None
    if isinstance(checked, list) and (cause := stored.oversize({"": checked})):
        raise ValueError(cause)
    return Verbatim(checked) if isinstance(checked, str) and as_time(checked) else checked
