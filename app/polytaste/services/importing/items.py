"""From a table of text, with one or many rows to an item, to item records."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from pydantic import TypeAdapter, ValidationError

from polytaste.services.importing import cells
from polytaste.services.importing.attributes import Attributes, commonest
from polytaste.services.importing.headers import matches
from polytaste.services.importing.workspace import Table, Workspace, excerpt, explain, strings
from polytaste.store import limits
from polytaste.store.records import ITEM_FIELDS, Categories, ItemRecord

BATCH = 2_000
SAMPLE = 5
"""Records that a summary shows."""
# A batch also ends at this much text, or at the numbers that it spells, which take a few times the memory.
_BATCH_CHARACTERS = 2_000_000

# An item's rows vote on each of these. Its categories add up instead.
_FIELDS = [name for name in ITEM_FIELDS if name not in ("categories", "attributes")]
_NO_CATEGORY = "(no genres listed)"
_CATEGORIES = TypeAdapter[dict[str, float]](Categories)

_CACHED_CELLS = 1_024
"""Most items share their cell of categories with many others."""
_LIST_SHARE = 0.2
"""If so many categories hold a comma, the cells are lists."""
_ONE_NAME = re.compile(r"[^;]*,[^,;]*(&| and )[^,;]*")
"""As in "Health, Beauty & Care"."""
_DOUBTFUL_NAMES = "title description tags category"
"""In an events file, such a column may be about the event."""
_REVIEW_COLUMNS = r"text body comments? content summary review(text|body|content|id)? helpful\w* verified\w*"
_HALF, _NEARLY_ALL = 0.5, 0.9
"""An order line's odd remark in place of a title lowers `_agreement` little, and headlines lower it much."""


class _Fault(Exception):
    """Its arguments are a row and a cause."""


def in_events(space: Workspace, table: Table) -> "Items | None":
    """The titles and categories that an events file gives, without the columns that are the events' own."""
    has_reviews = any(matches(_REVIEW_COLUMNS, name) for name in table.header)
    for role in ("title", "categories"):
        names = table.names(role)
        if len(names) != 1 or not matches(_DOUBTFUL_NAMES, names[0]) or space.chose(table, role):
            continue
        share = _agreement(space, table, table.cell(role))
        # Beside a review, a title is its headline unless the rows show otherwise.
        is_headline = has_reviews and role == "title" and (share or 0) < _NEARLY_ALL
        if is_headline or (share is not None and share <= _HALF):
            del table.roles[role]
            space.notes.append(
                f"{table.label}: {names[0]!r} seems to be about each event, and not about its item. "
                f"To use it, pass --column {role}=NAME."
            )
    described = table.roles.keys() & {"title", "categories", "text"}
    return Items(space, table, None) if described else None


def _agreement(space: Workspace, table: Table, cell: str) -> float | None:
    """Among items with several rows, the share of rows that have their item's commonest cell."""
    [share] = space.one(
        f"""SELECT sum(most) / sum(every) FROM (SELECT max(n) AS most, sum(n) AS every FROM (
                SELECT {table.cell("item")} AS id, {cell}, count(*) AS n FROM {table.name}
                WHERE {cell} IS NOT NULL GROUP BY ALL) GROUP BY id HAVING every > 1)"""
    )
    return None if share is None else float(share)


class Items:
    """The items that a file describes. An empty cell says nothing, so the stored field keeps its value."""

    def __init__(self, space: Workspace, table: Table, attributes: Attributes | None) -> None:
        """An events file has no `attributes`."""
        self.from_events = attributes is None
        self._attributes = attributes
        self._space = space
        self._table = table
        self._separator = "|" if table.exported else space.request.category_separator or "|"
        names = table.names("categories")
        # One field at two depths, as in an order and in its lines, is no pair of facets.
        are_facets = len({name.rpartition(".")[2] for name in names}) > 1 or not any("." in n for n in names)
        self._facets = [f"{name}:" if are_facets and len(names) > 1 else "" for name in names]
        self._disputed = 0
        self._has_lists = False
        self._faults: set[str] = set()
        self._categories = lru_cache(_CACHED_CELLS)(self._read_categories)
        self.name = space.new_name()
        self._group_rows()
        self.categories: set[str] = set()
        self.sample: list[ItemRecord] = []
        self._check()

    def batches(self) -> Iterator[list[ItemRecord]]:
        batch: list[ItemRecord] = []
        characters = 0
        for _, size, record in self._records():
            batch.append(record)
            characters += size
            if len(batch) == BATCH or characters >= _BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
        if batch:
            yield batch

    def _group_rows(self) -> None:
        """Fold identical rows, so that millions of order lines cost no more than their few titles."""
        space, table = self._space, self._table
        item, weight = table.cell("item"), cells.number(space, table, "weight")
        described = [*(table.cell(role) for role in _FIELDS), *table.cells("categories")]
        described += self._attributes.cells if self._attributes else ()
        kept = table.filled
        if self.from_events:
            # An item that events only name is not written.
            kept = f"{table.cell('user')} IS NOT NULL AND coalesce({', '.join(described)}) IS NOT NULL"
        written = table.cell("weight")
        unreadable = f"{written} IS NOT NULL AND NOT coalesce(abs({weight}) <= {limits.MAX_MAGNITUDE}, false)"
        found = space.rows(
            f"""SELECT rowid, {item}, {written} FROM {table.name}
                WHERE {kept} AND ({item} IS NULL OR {unreadable}) ORDER BY 1"""
        )
        space.reject(
            table,
            (
                (row, "the item id is empty." if item_id is None else cells.number_fault("weight", text))
                for row, item_id, text in found
            ),
        )
        # A file of tags with a user column holds one vote to a row.
        votes = "count(*)" if "user" in table.roles and not self.from_events else "NULL"
        space.db.execute(
            f"""CREATE TABLE {self.name} AS SELECT {item} AS item_id, min(rowid) AS line, count(*) AS copies,
                coalesce(sum({weight}), {votes}) AS weight,
                {", ".join(f"{cell} AS f{n}" for n, cell in enumerate(described))}
                FROM {table.name} WHERE {kept} GROUP BY ALL"""
        )

    def _check(self) -> None:
        """Build every record once, so that a fault is found before anything is stored."""
        space, table = self._space, self._table
        total = space.one(f"SELECT count(DISTINCT item_id) FROM {self.name}")[0]
        length = None
        for done, (row, _, record) in enumerate(self._records()):
            if done % BATCH == 0:
                space.progress(f"Checking the items in {table.label}", done, total)
            if done < SAMPLE:
                self.sample.append(record)
            self.categories.update(record.categories or ())
            if record.vector and (length := length or len(record.vector)) != len(record.vector):
                cause = f"this vector has {len(record.vector)} numbers, and others have {length}."
                self._reject(record.item_id, row, cause)
        if self._faults:
            space.db.execute(f"DELETE FROM {self.name} WHERE item_id IN {strings(self._faults)}")
        if self._disputed:
            space.notes.append(
                f"{table.label}: {self._disputed:,} items have rows that disagree; the commonest won."
            )
        if space.request.category_separator is None and not table.exported and not self._has_lists:
            self._ask_about_lists()

    def _ask_about_lists(self) -> None:
        def parts(name: str) -> list[str]:
            return [part.strip() for part in re.split("[,;]", name)]

        uses = Counter(part for name in self.categories for part in parts(name))
        lists = [
            name
            for name in self.categories
            if len(parts(name)) > 1
            and (not _ONE_NAME.fullmatch(name) or min(map(uses.__getitem__, parts(name))) > 1)
        ]
        if len(lists) > _LIST_SHARE * len(self.categories):
            raise cells.one_or_many(self._table.label, min(lists))

    def _reject(self, item_id: str, row: int, cause: str) -> None:
        self._space.bad_rows.add(self._table.origin, [(row, cause)])
        self._faults.add(item_id)

    def _records(self) -> Iterator[tuple[int, int, ItemRecord]]:
        """Each item's first row, the length of the cells that it was read from, and its record."""
        self._disputed = 0
        rows = chain.from_iterable(self._space.pages(f"FROM {self.name} ORDER BY item_id, line", BATCH))
        for item_id, group in groupby(rows, itemgetter(0)):
            own = list(group)
            try:
                fields, size = self._fields(own)
                given = fields.pop("attributes", None)
                record = ItemRecord.model_validate({"item_id": item_id, **fields})
            except _Fault as fault:
                self._reject(item_id, *fault.args)
            except ValidationError as error:
                field = error.errors()[0]["loc"][0]
                self._reject(
                    item_id, own[0][1], f"the {field} of {excerpt(item_id)} is wrong: {explain(error)}."
                )
            else:
                # Attributes have been checked by the column.
                yield own[0][1], size, record.model_copy(update={"attributes": given}) if given else record

    def _fields(self, rows: Sequence[tuple[Any, ...]]) -> tuple[dict[str, Any], int]:
        size = 0
        votes: dict[str, Counter[str]] = {}
        places: dict[str, int] = {}
        fields: dict[str, Any] = {}
        for _, row, copies, weight, *described in rows:
            for name, text in zip(_FIELDS, described, strict=False):
                if text is not None:
                    votes.setdefault(name, Counter())[text] += copies
                    places.setdefault(text, row)
            for facet, text in zip(self._facets, described[len(_FIELDS) :], strict=False):
                if text is not None:
                    size += len(text)
                    weights = fields.setdefault("categories", {})
                    for name, own in self._parse(row, "categories", text).items():
                        summed = own if weight is None else weights.get(facet + name, 0) + own * weight
                        weights[facet + name] = summed
        disputed = False
        if self._attributes and (count := len(self._attributes.cells)):
            texts = [row[-count:] for row in rows]
            fields["attributes"], disputed = self._attributes.of_rows(texts, map(itemgetter(2), rows))
            size += sum(map(len, filter(None, texts[0])))
        self._disputed += disputed or any(len(counted) > 1 for counted in votes.values())
        for name, counted in votes.items():
            cell = commonest(counted)
            text = self._space.long_cells.restore(cell)
            size += len(text)
            fields[name] = self._parse(places[cell], name, text)
        return fields, size

    def _parse(self, row: int, role: str, text: str) -> Any:
        try:
            if role == "categories":
                return self._categories(text)
            return ITEM_FIELDS[role].from_cell(text)
        except ValueError as error:
            why = explain(error) if isinstance(error, ValidationError) else error
            raise _Fault(row, f"the {role} cell {excerpt(text)} cannot be read: {why}.") from None

    def _read_categories(self, text: str) -> dict[str, float]:
        return _CATEGORIES.validate_python(self._category_names(text))

    def _category_names(self, text: str) -> object:
        if re.match(r"""[\[{]\s*(["'{\[\]}]|\d+\s*(,|\]$))""", text):
            self._has_lists = True
            return cells.collection(text)
        self._has_lists |= self._separator in text
        return [
            name.strip()
            for name in text.split(self._separator)
            if name != _NO_CATEGORY or self._table.exported
        ]
