"""Query strings and bodies. Each parameter is defined once, for validation and for the OpenAPI document."""

from math import isnan
from typing import Annotated, Any

from fastapi import Path
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StringConstraints

from polytaste.api.schemas import limits
from polytaste.api.schemas.fields import Input, Lambda
from polytaste.api.schemas.rules import (
    RuleOptions,
    RulesInJson,
    Words,
    as_in,
    one_or_more,
    repeats,
)
from polytaste.store.limits import MAX_ID_LENGTH, MAX_INTERESTS, NAME_PATTERN, NO_CONTROL_CHARACTERS
from polytaste.store.records import (
    Categories,
    EventRecord,
    Id,
    ItemRecord,
    Number,
    Timestamp,
    Vector,
    VisitorEvent,
)
from polytaste_models.names import Algorithm, Aspects, Distance, Pool, Recommender, Seen

_NAME: dict[str, Any] = {"min_length": 1, "max_length": MAX_ID_LENGTH, "pattern": NO_CONTROL_CHARACTERS}
Name = Annotated[str, StringConstraints(**_NAME)]
PathId = Annotated[
    str, Path(description="Any id. In the URL it is percent-encoded, slashes too.", examples=["1"], **_NAME)
]
PathModel = Annotated[str, Path(description="The model's name.", examples=["default"], **_NAME)]
# JSON has one kind of number, so 10.0 is an integer.
WHOLE = BeforeValidator(lambda value: int(value) if type(value) is float and value.is_integer() else value)
Count = Annotated[int, Field(ge=1, le=limits.MAX_N, description="How many items."), WHOLE]

_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_EXCLUDE = "Items to leave out. `1,2` is two, unless an item has that id."


Window = Annotated[
    str,
    Field(
        pattern=r"^[1-9][0-9]{0,8}[smhdw]?$",
        description="Count only the likes of the last `90s`, `30m`, `24h`, `7d` or `2w`. Left out: all.",
        examples=["7d"],
    ),
]


def seconds_of(window: str | None) -> int | None:
    return int(window.rstrip("smhdw")) * _UNITS.get(window[-1], 1) if window else None


def _short_parts(names: str) -> str:
    if len(names) > MAX_ID_LENGTH and max(map(len, names.split(","))) > MAX_ID_LENGTH:
        raise ValueError(f"A name should have at most {MAX_ID_LENGTH} characters")
    return names


Names = Annotated[
    str, StringConstraints(min_length=1, pattern=NO_CONTROL_CHARACTERS), AfterValidator(_short_parts)
]
"""One name, or several with commas between them."""


def example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


def many(description: str) -> Any:
    return Field(default_factory=list, max_length=limits.MAX_FILTER_VALUES, description=description)


class ModelChoice(Input):
    model: Name = Field(default="default", description="Which named model answers.")


class ListOptions(RuleOptions, ModelChoice):
    n: Count = 10
    algorithm: Algorithm | None = Field(default=None, description="The re-ranker. Left out: the model's own.")
    lambda_: Lambda | None = Field(
        default=None,
        alias="lambda",
        description="0 is the order of relevance, 1 the most varied list; `auto` follows the breadth of the "
        "user's tastes. Left out: the model's own.",
    )
    category: list[Names] = many(
        "Only items in any of these categories. `a,b` is two, unless one has that name."
    )
    exclude: list[Names] = many(_EXCLUDE)
    explain: bool = Field(default=False, description="Add each item's reason and the list's diversity.")
    seen: Seen | None = Field(
        default=None,
        description="Whether seen items may appear, or `only` those: buy again. Left out: `exclude`.",
    )
    allow_seen: bool = Field(default=False, description="The same as `seen=include`.")
    distance: Distance | None = Field(
        default=None, description="What distance-based re-rankers compare. Left out: the model's own choice."
    )
    aspects: Aspects = Field(default="top", description="`xquad` covers the user's top categories, or all.")
    at: Annotated[Timestamp, AfterValidator(lambda moment: None if isnan(moment) else moment)] | None = Field(
        default=None,
        description="The moment to recommend for, from which recency and trends are measured. Left out: now.",
    )
    interests: list[Words] = repeats(
        MAX_INTERESTS, "Categories that stand in for a short history. Each gets a place.", "Drama"
    )


class PageQuery(ListOptions):
    cursor: str | None = Field(
        default=None,
        max_length=6 * limits.MAX_CURSOR_DEPTH,
        description="The `next_cursor` of the page before. No item of any earlier page appears again.",
    )


class SimilarQuery(PageQuery):
    user_id: Name | None = Field(
        default=None, description="Whose tastes tilt the list, and whose seen items stay out."
    )


class PopularQuery(PageQuery):
    window: Window | None = None


class TastesQuery(ModelChoice):
    n: Count = Field(default=10, description="How many history items to name for each taste.")


class InJson(RulesInJson, ListOptions):
    """In a body an id may be a number, and one value needs no list."""

    category: Annotated[
        list[Name], Field(max_length=limits.MAX_FILTER_VALUES), one_or_more(Name, limits.MAX_FILTER_VALUES)
    ] = as_in(ListOptions, "category")
    exclude: list[Id] = many(_EXCLUDE)
    interests: Annotated[list[Words], Field(max_length=MAX_INTERESTS), one_or_more(Words, MAX_INTERESTS)] = (
        as_in(ListOptions, "interests")
    )


class Visit(Input):
    events: list[VisitorEvent] = Field(
        default=[],
        max_length=limits.MAX_VISITOR_EVENTS,
        fail_fast=True,
        description="What the visitor did. Nothing is stored.",
    )


class VisitorBody(InJson, PageQuery, Visit):
    model_config = example(events=[{"item_id": "1"}, {"item_id": "2", "type": "purchase"}], n=10)

    user_id: Id | None = Field(default=None, description="Whose stored history these events follow.")


class BasketBody(InJson, PageQuery):
    model_config = example(item_ids=["1", "2"], n=10)

    item_ids: list[Id] = Field(
        min_length=1,
        max_length=limits.MAX_FILTER_VALUES,
        fail_fast=True,
        description="The basket. Unknown items are left out.",
    )
    user_id: Id | None = Field(
        default=None, description="Whose earlier purchases count too, and may be listed."
    )


class VisitorTastesBody(TastesQuery, Visit):
    model_config = example(events=[{"item_id": "1"}])


class BatchBody(InJson):
    model_config = example(user_ids=["1", "2"], n=10)

    user_ids: list[Id] = Field(max_length=limits.MAX_BATCH_USERS, fail_fast=True)


class Candidate(Input):
    item_id: Id
    score: float | None = Field(
        default=None,
        allow_inf_nan=False,
        description="Higher is better, on any scale. Give none for the order of `user_id`.",
    )
    categories: Categories | None = Field(default=None, description="Left out: those that the model knows.")
    vector: Vector | None = Field(default=None, description="Give one for every candidate, or for none.")


class RerankBody(RulesInJson):
    model_config = example(
        candidates=[
            {"item_id": "a", "score": 0.9, "categories": ["Drama"]},
            {"item_id": "b", "score": 0.8, "categories": ["Drama"]},
            {"item_id": "c", "score": 0.7, "categories": ["Comedy"]},
        ],
        n=2,
    )

    candidates: list[Candidate] = Field(max_length=limits.MAX_CANDIDATES, fail_fast=True)
    n: Count = Field(default=10, description="How many items. Left out where there are no scores: up to 500.")
    algorithm: Algorithm = Field(
        default="mmr", description="Left out where there are no scores: the model's own."
    )
    lambda_: float = Field(
        default=0.5, alias="lambda", ge=0, le=1, description="The weight of diversity. Likewise."
    )
    tastes: Categories | None = Field(default=None, description="The categories to cover, with weights.")
    user_id: Id | None = Field(
        default=None, description="Take `tastes` from this user's history or, without scores, the order."
    )
    model: Name | None = Field(
        default=None, description="Whose catalogue to consult. Left out: `default`, if it is trained."
    )


class EventsBody(Input):
    model_config = example(
        events=[
            {"user_id": "1", "item_id": "2", "value": 5},
            {"user_id": "1", "item_id": "3", "type": "purchase", "event_id": "order-1001"},
        ]
    )

    events: list[EventRecord] = Field(max_length=limits.MAX_WRITE_BATCH, fail_fast=True)


class ItemsBody(Input):
    model_config = example(items=[{"item_id": "sku-9", "title": "Blue teapot", "categories": ["Kitchen"]}])

    items: list[ItemRecord] = Field(max_length=limits.MAX_WRITE_BATCH, fail_fast=True)


class RatingScaleBody(Input):
    model_config = example(low=0, high=10)

    low: Number
    high: Number


class TrainBody(Input):
    model_config = example(name="default", recommender="plsa", pool="cs", params={"factors": 50})

    name: str = Field(default="default", pattern=NAME_PATTERN)
    recommender: Recommender | None = Field(default=None, description="Left out: as last trained, or `auto`.")
    pool: Pool | None = None
    params: dict[str, Any] | None = Field(
        default=None, max_length=1_000, description="What `polytaste train --set` takes."
    )


class JobsQuery(Input):
    n: int = Field(default=50, ge=1, le=limits.MAX_SEARCH_RESULTS, description="At most this many jobs.")


class ActivateBody(Input):
    model_config = example(version=2)

    version: Annotated[int, Field(ge=1), WHOLE]


class PruneBody(Input):
    model_config = example(keep=3)

    keep: Annotated[int, Field(ge=1, le=10_000), WHOLE] = Field(
        description="How many versions stay: the active one, then the newest."
    )


class DefaultsBody(Input):
    model_config = example(algorithm="subprofile", **{"lambda": 0.5})

    algorithm: Algorithm | None = Field(default=None, description="Left out: what training chose.")
    lambda_: Lambda | None = Field(default=None, alias="lambda", description="Left out: what training chose.")
