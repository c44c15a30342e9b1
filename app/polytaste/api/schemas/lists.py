"""Responses of the routes that read and write users and items."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from polytaste.api.schemas.fields import Output
from polytaste_models.names import Algorithm

Attributes = Annotated[
    dict[str, bool | int | float | str | datetime | list[str]],
    Field(description="A time is ISO 8601 text, in UTC.", examples=[{"price": 4.5, "in_stock": True}]),
]
ShelfKind = Literal["for-you", "buy-again", "popular", "similar", "bought-together", "tastes"]


class NamedItem(Output):
    item_id: str = Field(examples=["318"])
    title: str | None = Field(examples=["The Lighthouse Keeper"])


class Reason(Output):
    taste: str | None = Field(description="The taste that the item serves.", examples=["Drama"])
    because: list[NamedItem] = Field(description="The history items that count most towards it.")
    base_rank: int = Field(description="Its place in the list before re-ranking.")


class ScoredItem(NamedItem):
    score: float = Field(description="Relevance. The order of a list is the re-ranker's.", examples=[0.83])
    attributes: Attributes | None = Field(default=None, description="Those of `fields` that the item has.")
    reason: Reason | None = Field(default=None, description="Present with `explain`.")


class Explanation(Output):
    ild: float = Field(description="Intra-list distance: the mean distance between two of the items.")
    taste_coverage: float = Field(description="The share of the user's tastes that the list serves.")
    list_mix: dict[str, float] = Field(description="Each taste's share of the list.")
    user_mix: dict[str, float] = Field(description="Each taste's share of the history.")


class Ranked(Output):
    algorithm: Algorithm = Field(examples=["subprofile"])
    lambda_: float = Field(alias="lambda", description="The λ that was used.", examples=[0.5])
    items: list[ScoredItem]


class ItemList(Ranked):
    user_id: str | None = Field(description="Null where the list is not for a user.", examples=["1"])
    model: str = Field(examples=["default"])
    version: int = Field(examples=[3])
    source: str = Field(
        description="`personal`, `similar`, `bought-together`, or `popular` where nothing is known.",
        examples=["personal"],
    )
    next_cursor: str | None = Field(description="Null when the catalogue or the cursor's depth has run out.")
    explanation: Explanation | None = Field(default=None, description="Present with `explain`.")


class PopularList(ItemList):
    fallback: Literal["all_time"] | None = Field(
        default=None,
        description="Present if nobody liked anything in the `window`: what ranks the list instead.",
    )


class Shelf(PopularList):
    kind: ShelfKind
    title: str = Field(examples=["More Drama"])
    taste: str | None = Field(default=None, description="Of a shelf of the kind `tastes`.")


class Page(Output):
    user_id: str | None
    shelves: list[Shelf] = Field(description="In the order asked, with no item twice.")


class Scenario(Output):
    name: str = Field(examples=["home"])
    params: dict[str, Any] = Field(examples=[{"n": 8, "filter": "in_stock"}])


class Scenarios(Output):
    scenarios: list[Scenario]


class Batch(Output):
    results: list[ItemList] = Field(description="One list for each id, in the order asked.")


class Taste(Output):
    name: str = Field(examples=["Drama"])
    weight: float = Field(examples=[0.4])
    size: int = Field(description="How many history items belong to it.")
    items: list[NamedItem] = Field(description="The strongest of them first.")


class Tastes(Output):
    user_id: str | None
    model: str
    version: int
    tastes: list[Taste] = Field(description="Heaviest first. Empty where there is no usable history.")


class Written(Output):
    accepted: int = Field(description="How many records the batch held.", examples=[2])
    changed: int = Field(description="How many were news: the rest were stored already.", examples=[2])


class ItemSummary(NamedItem):
    categories: dict[str, float] = Field(examples=[{"Drama": 1.0}])
    hidden: bool
    attributes: Attributes


class ItemDetail(ItemSummary):
    text: str | None
    vector: list[float] | None


class ServedModel(Output):
    name: str = Field(examples=["default"])
    version: int
    algorithm: Algorithm = Field(description="What a request gets when it names none.")
    lambda_: float | Literal["auto"] = Field(alias="lambda")
    tradeoff: list[dict[str, str | float | None]] = Field(
        description="Accuracy and diversity on held-out data, for each algorithm and λ that was tried."
    )


class ServedModels(Output):
    models: list[ServedModel]
    algorithms: list[Algorithm]


class Health(Output):
    status: Literal["ok"] = "ok"
