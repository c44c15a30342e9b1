"""Writing the store out as files that `polytaste import` reads back without loss."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any, Literal

import numpy as np
import orjson
from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, Row, select

from polytaste.errors import Conflict, Unavailable
from polytaste.services import scratch, spreadsheet
from polytaste.store import aliases, ratings, rows, scenarios, snapshot, tables
from polytaste.store.database import Database
from polytaste.store.forms import Form
from polytaste.store.records import EVENT_DETAILS, ITEM_FIELDS, USER_FIELDS

EVENTS, ITEMS, MANIFEST = "events.csv", "items.csv", "polytaste.json"
USERS, ALIASES, SCENARIOS = "users.csv", "aliases.csv", "scenarios.json"
_FILES = (SCENARIOS, ALIASES, USERS, ITEMS, EVENTS)
_USER_PAGE = 2_000

_UNWRITTEN_WITH_A_PRICE = (tables.items.c.position == 0) & tables.items.c.attributes.is_not(None)


class Manifest(BaseModel):
    format: Literal[1] = 1
    events: int
    items: int
    users: int | None = None
    """Those that were written. This count and the following are None in an export that has no such files."""
    aliases: int | None = None
    scenarios: int | None = None
    rating_scale: tuple[float, float] | None
    """The declared one."""
    inferred_scale: tuple[float, float] | None = None
    early_ratings: tuple[float, ...] | None = None

    @property
    def scale(self) -> ratings.StoreScale | None:
        """None where release 0.1.0 had no declared scale: it did not write the one that it inferred."""
        if self.rating_scale is not None:
            return ratings.StoreScale(self.rating_scale, True, None)
        return self.inferred_scale and ratings.StoreScale(self.inferred_scale, False, self.early_ratings)


def export(database: Database, folder: Path) -> Manifest:
    """Write the store as of one moment. An earlier export in `folder` is replaced once this one is whole."""
    try:
        for name in reversed(_FILES):
            if (folder / name).exists() and name not in _earlier_files(folder):
                raise Conflict(f"{folder / name} exists and is not part of an export. Choose another folder.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with scratch.folder(scratch.EXPORT, folder) as draft:
            with database.read() as connection:
                manifest = _write_all(connection, draft)
            for name in (MANIFEST, *_FILES):
                (draft / name).replace(folder / name)
    except OSError as error:
        raise Unavailable(f"Cannot write to {folder}: {error.strerror}.") from error
    return manifest


def _earlier_files(folder: Path) -> Sequence[str]:
    """Those of an export that the folder holds. Release 0.1.0 wrote only events and items."""
    if not (folder / MANIFEST).exists():
        return ()
    with suppress(ValidationError):
        if Manifest.model_validate_json((folder / MANIFEST).read_bytes()).users is not None:
            return _FILES
    return EVENTS, ITEMS


def _write_all(connection: Connection, folder: Path) -> Manifest:
    current = connection.execute(select(tables.state)).one()
    scale = ratings.scale_in(current)
    event_header = ("user_id", "item_id", "type", "value", "timestamp", *EVENT_DETAILS)
    item_header = ("item_id", *ITEM_FIELDS, "deleted", "unwritten")
    gone = set(connection.scalars(select(tables.items.c.item_id).where(tables.items.c.deleted)))
    priced = set(connection.scalars(select(tables.items.c.item_id).where(_UNWRITTEN_WITH_A_PRICE)))
    merged = [(*map(spreadsheet.escape, pair), None) for pair in aliases.pairs(connection)]
    saved = scenarios.read(connection)
    (folder / SCENARIOS).write_bytes(orjson.dumps(saved, option=orjson.OPT_INDENT_2))
    manifest = Manifest(
        events=_write(folder / EVENTS, event_header, _event_rows(connection, current)),
        items=_write(folder / ITEMS, item_header, _item_rows(connection, gone, priced)) - len(gone | priced),
        users=_write(folder / USERS, ("user_id", *USER_FIELDS), _user_rows(connection)),
        aliases=_write(folder / ALIASES, ("alias", "user_id"), [merged]),
        scenarios=len(saved),
        rating_scale=scale.bounds if scale.declared else None,
        inferred_scale=None if scale.declared else scale.bounds,
        early_ratings=scale.early,
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return manifest


def _write(path: Path, header: Sequence[str], pages: Iterable[Sequence[Sequence[object]]]) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        # CSV's own line end makes the writer quote every cell that holds either half of it.
        writer = csv.writer(file, lineterminator="\r\n")
        writer.writerow([*header, spreadsheet.MARK])
        for page in pages:
            writer.writerows(page)
            count += len(page)
    return count


def _event_rows(connection: Connection, current: Row[Any]) -> Iterator[list[tuple[Any, ...]]]:
    escape = lru_cache(maxsize=200_000)(spreadsheet.escape)
    fields = (*rows.EVENT_FIELDS, *(tables.events.c[name] for name in EVENT_DETAILS))
    for page in snapshot.event_pages(connection, current, fields):
        micros = (np.array([row[4] or 0 for row in page], np.float64) * 1e6).round().astype("datetime64[us]")
        times = np.datetime_as_string(micros, timezone="UTC").tolist()
        details = (
            _cells(form, map(itemgetter(place), page))
            for place, form in enumerate(EVENT_DETAILS.values(), len(rows.EVENT_FIELDS))
        )
        yield [
            (escape(row[0]), escape(row[1]), escape(row[2]), row[3], None if row[4] is None else time, *rest)
            for row, time, rest in zip(page, times, zip(*details, repeat(None)), strict=True)
        ]


def _item_rows(connection: Connection, gone: set[str], priced: set[str]) -> Iterator[list[tuple[Any, ...]]]:
    """The items that were written or deleted. One that only events have named must arrive as such."""
    for page in rows.item_pages(connection, (tables.items.c.position != 0) | _UNWRITTEN_WITH_A_PRICE):
        columns = (
            (spreadsheet.escape(item.item_id) for item in page),
            *(_cells(form, map(attrgetter(name), page)) for name, form in ITEM_FIELDS.items()),
            *(["true" if item.item_id in marked else None for item in page] for marked in (gone, priced)),
            [None] * len(page),
        )
        yield list(zip(*columns, strict=True))


def _user_rows(connection: Connection) -> Iterator[list[tuple[Any, ...]]]:
    """The users that were written. The others arrive with their events."""
    users = tables.users.c
    query = select(users.user_id, *(users[name] for name in USER_FIELDS)).where(users.position.is_not(None))
    with connection.execute(query.order_by(users.user_id).execution_options(yield_per=_USER_PAGE)) as result:
        for page in result.partitions():
            columns = (
                (spreadsheet.escape(user.user_id) for user in page),
                *(_cells(form, map(attrgetter(name), page)) for name, form in USER_FIELDS.items()),
                [None] * len(page),
            )
            yield list(zip(*columns, strict=True))


def _cells(form: Form, values: Iterable[Any]) -> list[str | None]:
    cells = [None if value is None else form.to_cell(value) for value in values]
    if not form.holds_words:
        return cells
    return [None if cell is None else spreadsheet.escape(cell) for cell in cells]
