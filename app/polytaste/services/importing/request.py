"""What an import is asked to do, and what it reports."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from polytaste.errors import InvalidInput
from polytaste.services.importing.headers import ROLES

Progress = Callable[[str, int, int | None], None]
"""Called with the name of a step, how much of it is done, and its size if that is known."""


@dataclass(frozen=True)
class Request:
    """Either `path`, or one or both of `events` and `items`. A file's name tells its format."""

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

    def __post_init__(self) -> None:
        if (self.path is None) == (self.events is None and self.items is None):
            raise InvalidInput("Name either a data set's folder or zip, or files with --events and --items.")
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


def parse_columns(options: Iterable[str]) -> list[tuple[str, str]]:
    """`ROLE=NAME` options as pairs."""
    pairs = []
    for option in options:
        role, equals, name = option.partition("=")
        if not equals:
            raise InvalidInput(f"Write {option!r} as ROLE=NAME, such as user=CustomerID.", field="column")
        pairs.append((role.strip().lower(), name.strip()))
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


class Summary(BaseModel):
    """How the files were understood. Counts are of the files, except for those that say otherwise."""

    dry_run: bool = True
    source: str
    files: list[FileSummary] = []
    events: int = 0
    users: int = 0
    items: int = 0
    categories: int = 0
    event_types: dict[str, int] = {}
    rows_without_user: int = 0
    repeated_event_ids: int = 0
    events_without_time: int = 0
    first_time: datetime | None = None
    last_time: datetime | None = None
    rating_scale: tuple[float, float] | None = None
    new_events: int = 0
    """Events that were not in the store before; 0 in a dry run."""
    changed_items: int = 0
    notes: list[str] = []
    sample_events: list[dict[str, Any]] = []
    sample_items: list[dict[str, Any]] = []
