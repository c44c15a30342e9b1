"""What the client's methods take. The server checks the values."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, Required, TypedDict

from polytaste.api.schemas.lists import ShelfKind
from polytaste_models.names import Algorithm, Aspects, Distance, Seen

Id = str | int
Lambda = float | Literal["auto"]
Categories = Sequence[str] | Mapping[str, float]
Attributes = Mapping[str, bool | float | str | datetime | Sequence[str] | None]


class VisitorEvent(TypedDict, total=False):
    item_id: Required[Id]
    type: str
    value: float
    timestamp: datetime | str | float


class Event(VisitorEvent, total=False):
    user_id: Required[Id]
    event_id: Id
    order_id: Id
    price: float


class Item(TypedDict, total=False):
    item_id: Required[Id]
    title: str | None
    categories: Categories | None
    text: str | None
    vector: Sequence[float] | None
    hidden: bool
    attributes: Attributes | None


class Candidate(TypedDict, total=False):
    item_id: Required[Id]
    score: float
    categories: Categories
    vector: Sequence[float]


class RuleOptions(TypedDict, total=False):
    filter: str | None
    boost: str | None
    pin: str | list[str]
    cap: str | list[str]
    fields: str | list[str]
    scenario: str | None


class ListOptions(RuleOptions, total=False):
    n: int
    model: str
    algorithm: Algorithm | None
    lambda_: Lambda | None
    category: str | list[str]
    exclude: list[str] | list[int]
    explain: bool
    seen: Seen
    allow_seen: bool
    distance: Distance | None
    aspects: Aspects
    at: datetime | str | float
    interests: str | list[str]


class PageOptions(ListOptions, total=False):
    cursor: str | None


class Shelf(PageOptions, total=False):
    kind: Required[ShelfKind]
    title: str
    item_id: Id
    item_ids: Sequence[Id]
    count: int
    window: str


class ScenarioParams(ListOptions, total=False):
    window: str


class RerankOptions(RuleOptions, total=False):
    n: int
    algorithm: Algorithm
    lambda_: float
    tastes: Categories
    user_id: Id
    model: str


class UploadOptions(TypedDict, total=False):
    dry_run: bool
    column: list[str]
    event_type: str
    rating_scale: str
    date_format: str
    decimal: Literal[".", ","]
    category_separator: str
    encoding: str
    no_header: bool
    header_line: int
    sheet: str
    type_as: list[str]
    unrated: list[float]
    missing: list[str]
    ids: Literal["as-written", "tidy"]
    new_items: bool
    append: bool
    restore_erased: bool
    skip_bad_rows: bool
