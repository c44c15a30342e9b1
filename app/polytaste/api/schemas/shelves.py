"""The bodies of pages and scenarios, which are both made of list parameters."""

from typing import Annotated, Self

from fastapi import Path
from pydantic import Field, StringConstraints, model_validator

from polytaste.api.schemas import limits
from polytaste.api.schemas.fields import Input
from polytaste.api.schemas.lists import ShelfKind
from polytaste.api.schemas.requests import WHOLE, InJson, PopularQuery, Visit, Window, example
from polytaste.store.limits import MAX_TITLE_LENGTH, NAME_PATTERN
from polytaste.store.records import Id

PathScenario = Annotated[
    str, Path(description="The scenario's name.", examples=["home"], pattern=NAME_PATTERN)
]

_OWN = {"item_id": "similar", "item_ids": "bought-together", "count": "tastes", "window": "popular"}
"""The fields that only one kind of shelf has."""


class ShelfOptions(InJson, PopularQuery):
    kind: ShelfKind
    title: Annotated[str, StringConstraints(max_length=MAX_TITLE_LENGTH)] | None = Field(
        default=None, description="In place of the usual one. `{taste}` and `{item}` stand for their names."
    )
    item_id: Id | None = Field(default=None, description="Of `similar`.")
    item_ids: list[Id] | None = Field(
        default=None, min_length=1, max_length=limits.MAX_FILTER_VALUES, description="Of `bought-together`."
    )
    count: Annotated[int, Field(ge=1, le=limits.MAX_TASTE_SHELVES), WHOLE] = Field(
        default=3, description="Of `tastes`: how many shelves."
    )

    @model_validator(mode="after")
    def _fit_the_kind(self) -> Self:
        for name, kind in _OWN.items():
            if kind == self.kind and name.startswith("item") and getattr(self, name) is None:
                raise ValueError(f"A shelf of the kind {kind} needs `{name}`")
            if kind != self.kind and name in self.model_fields_set and getattr(self, name) is not None:
                raise ValueError(f"Only a shelf of the kind {kind} takes `{name}`")
        return self

    @property
    def lists(self) -> int:
        return self.count if self.kind == "tastes" else 1


class PageBody(InJson, Visit):
    model_config = example(user_id="1", shelves=[{"kind": "for-you", "n": 8}, {"kind": "tastes", "count": 2}])

    user_id: Id | None = None
    shelves: list[ShelfOptions] = Field(min_length=1, max_length=limits.MAX_SHELVES, fail_fast=True)


class ScenarioParams(InJson):
    window: Window | None = None
    scenario: None = Field(default=None, description="A scenario names no other.")


class ScenarioBody(Input):
    model_config = example(params={"n": 8, "lambda": 0.3})

    params: ScenarioParams = Field(
        default=ScenarioParams(),
        description="A request overrides these, except that filters and caps all apply.",
    )
