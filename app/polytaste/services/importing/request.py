"""What an import is asked to do, and what it reports."""

import io
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from polytaste.errors import InvalidInput
from polytaste.services.importing.headers import ROLES
from polytaste_models.data.attributes import Kind

Progress = Callable[[str, int, int | None], None]
"""Called with the name of a step, how much of it is done, and its size if that is known."""


@dataclass(frozen=True)
class Request:
    """Either `path`, or any of events, items and users, each as a file or a query."""

    path: Path | None = None
    events: Path | None = None
    items: Path | None = None
    columns: Sequence[tuple[str, str]] = ()
    """(role, column name) pairs. An empty name leaves the role unfilled."""
    event_type: str | None = None
    rating_scale: tuple[float, float] | None = None
    date_format: str | None = None
    decimal: str | None = None
    category_separator: str | None = None
    encoding: str = "utf-8"
    dry_run: bool = False
    max_bytes: int = 100 * 10**9
    """The largest size of one file once it is unpacked."""
    no_header: bool = False
    """The columns are then named 1, 2, 3 and so on."""
    header_line: int | None = None
    sheet: str | None = None
    type_as: Sequence[tuple[str, str]] = ()
    """(type in the file, type to store) pairs."""
    unrated: Sequence[float] = ()
    """Ratings that stand for "seen, not rated"."""
    missing: Sequence[str] = ()
    """Words that stand for an empty cell."""
    ids: str | None = None
    new_items: bool = False
    """Whether it is right that the ids do not match those of the catalogue."""
    append: bool = False
    """Whether rows that equal stored events are further events."""
    restore_erased: bool = False
    skip_bad_rows: bool = False
    skipped_to: Path | None = None
    """Where skipped rows are written. The summary holds the first ones in any case."""
    source_url: str | None = field(default=None, repr=False)
    """The database that the queries read."""
    events_query: str | None = None
    items_query: str | None = None
    users: Path | None = None
    users_query: str | None = None

    def __post_init__(self) -> None:
        self._check_sources()
        if self.ids not in (None, "as-written", "tidy"):
            raise InvalidInput("Ids are read either as-written or tidy.", field="ids")
        if not all(map(math.isfinite, self.unrated)):
            raise InvalidInput("The value that means no rating must be a number.", field="unrated")
        if self.header_line is not None and (self.no_header or self.header_line < 1):
            raise InvalidInput("Pass either --no-header or a --header-line from 1.", field="header_line")
        for role, _ in self.columns:
            if role not in ROLES:
                raise InvalidInput(f"{role!r} is not a role. The roles: {', '.join(ROLES)}.", field="column")
        if self.rating_scale and not -math.inf < self.rating_scale[0] < self.rating_scale[1] < math.inf:
            raise InvalidInput("A rating scale goes from low to high, such as 1:5.", field="rating_scale")
        if self.decimal not in (None, ".", ","):
            raise InvalidInput("The decimal mark is either . or ,", field="decimal")
        if self.category_separator == "":
            raise InvalidInput("The category separator cannot be empty.", field="category_separator")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except (LookupError, ValueError):
            raise InvalidInput(f"{self.encoding!r} is not a text encoding.", field="encoding") from None

    def _check_sources(self) -> None:
        tables = [
            (self.events, self.events_query),
            (self.items, self.items_query),
            (self.users, self.users_query),
        ]
        given = [sum(each is not None for each in sources) for sources in tables]
        if (self.path is None) != any(given):
            raise InvalidInput(
                "Name either a data set's folder or zip, or files with --events, --items or --users."
            )
        if max(given) > 1:
            raise InvalidInput("Events, items or users come either from a file or from a query.")
        if self.source_url is None and any(query is not None for _, query in tables):
            raise InvalidInput("A query needs its database: pass --source URL.", field="source_url")
        if self.no_header and sum(file is not None for file, _ in tables) > 1:
            raise InvalidInput("Import files that have no header one at a time.", field="no_header")


def parse_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Fields of a `Request` from options as the command line and a query string have them."""
    options = {name: value for name, value in given.items() if value is not None}
    columns = parse_columns(options.pop("column", ()))
    return options | {
        "columns": columns,
        "type_as": _pairs(options.get("type_as", ()), "NAME=TYPE, such as skip=dislike", "type_as"),
        "rating_scale": parse_scale(options.get("rating_scale")),
    }


def parse_columns(options: Iterable[str]) -> list[tuple[str, str]]:
    """`ROLE=NAME` options as pairs."""
    return _pairs(options, "ROLE=NAME, such as user=CustomerID", "column")


def _pairs(options: Iterable[str], form: str, field: str) -> list[tuple[str, str]]:
    pairs = []
    for option in options:
        left, equals, right = option.partition("=")
        if not equals:
            raise InvalidInput(f"Write {option!r} as {form}.", field=field)
        pairs.append((left.strip().lower(), right.strip()))
    return pairs


def parse_scale(option: str | None) -> tuple[float, float] | None:
    """`LOW:HIGH` as numbers."""
    if option is None:
        return None
    try:
        low, high = map(float, option.split(":"))
    except ValueError:
        raise InvalidInput(
            f"Write the scale {option!r} as LOW:HIGH, such as 1:5.", field="rating_scale"
        ) from None
    return low, high


class FileSummary(BaseModel):
    name: str
    format: str
    rows: int
    columns: dict[str, list[str]]
    """The column names that were read, by role."""
    ignored: list[str]


class SkippedRow(BaseModel):
    file: str
    place: str
    cause: str
    row: str


class Summary(BaseModel):
    """How the files were understood. Counts are of the files, except for those that say otherwise."""

    dry_run: bool = True
    import_id: int | None = None
    """What `polytaste imports undo` takes. None if nothing was stored."""
    source: str
    files: list[FileSummary] = []
    events: int = 0
    users: int = 0
    items: int = 0
    categories: int = 0
    item_attributes: dict[str, Kind] = {}
    """The type of each."""
    user_attributes: dict[str, Kind] = {}
    event_types: dict[str, int] = {}
    rows_without_user: int = 0
    rows_about_no_item: int = 0
    """Page views, sign-ins and other kinds of event that never name an item."""
    cancelled_rows: int = 0
    """Lines of orders that were cancelled or refunded."""
    erased_rows: int = 0
    """Rows that would bring back what was erased from the store."""
    bad_rows: int = 0
    first_bad_rows: list[SkippedRow] = []
    repeated_event_ids: int = 0
    events_without_time: int = 0
    first_time: datetime | None = None
    last_time: datetime | None = None
    rating_scale: tuple[float, float] | None = None
    new_events: int = 0
    """Events that were not in the store before; 0 in a dry run."""
    changed_items: int = 0
    changed_users: int = 0
    merged_visitors: int = 0
    """Those of an export that the store had not merged."""
    scenarios: int = 0
    notes: list[str] = []
    sample_events: list[dict[str, Any]] = []
    sample_items: list[dict[str, Any]] = []
    sample_users: list[dict[str, Any]] = []
