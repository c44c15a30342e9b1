"""The settings that say what events mean."""

from math import inf
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from polytaste_models.data.events import ADDS, EVENT_TYPES, OWN_TYPE, RATES, usual_name
from polytaste_models.data.scales import Scale
from polytaste_models.errors import ModelError
from polytaste_models.options import Options

TOP = 5.0
"""Ratings are rescaled so that the top of their scale is this."""
ALL_TYPES = "all"


def _type_names(given: object) -> object:
    return (
        [name.strip().lower() for name in given.split(",") if name.strip()]
        if isinstance(given, str)
        else given
    )


class Feedback(Options):
    weights: dict[str, float] = {}
    """Per event type, over those in `EVENT_TYPES`. Other types weigh 1; a negative weight counts against."""
    excludes: Annotated[list[str] | None, BeforeValidator(_type_names)] = None
    """The types that keep their item out of the user's lists, or `all`. A dislike always does.

    By default all, except in data with purchases: there, purchases and ratings.
    """
    rating_scale: Scale | None = None
    low_is_dislike: bool = True
    like_from: float = Field(0.5, ge=0, le=1)
    """How far up its scale a rating must be to be a like. Lower ones are dislikes."""
    aversion: float = Field(1.5, ge=0, le=10)
    """How strongly dislikes count against their categories."""
    half_life_days: float | None = Field(None, gt=0)
    """Likes halve in strength with each such span before the user's latest event."""
    patience: int = Field(2, ge=0)
    """How many impressions an item gets before it starts to make way."""
    fatigue: float = Field(0.6, gt=0, le=1)
    """The factor on an item's score for each further impression."""

    @model_validator(mode="after")
    def _ordered_scale(self) -> Self:
        if self.rating_scale and self.rating_scale[0] >= self.rating_scale[1]:
            raise ModelError("the bottom of rating_scale must be below its top")
        return self

    @property
    def scale(self) -> Scale:
        """The rating scale, or five stars where the data had no ratings to tell it."""
        return self.rating_scale or (1.0, TOP)

    @property
    def lowest_like(self) -> float:
        low, high = self.scale
        return low + self.like_from * (high - low) if self.low_is_dislike else -inf

    def describe(self, name: str) -> tuple[int, float, bool, bool, bool]:
        """A type's role and weight, and whether it approves, is a purchase or its return, and excludes."""
        usual = usual_name(name) or name
        kind = EVENT_TYPES.get(usual, OWN_TYPE)
        if name in self.weights and usual != name and kind.role != ADDS:
            # Whoever gives it a weight means something else by it.
            usual, kind = name, OWN_TYPE
        weighed = kind.undoes or usual
        weight = self.weights.get(weighed, EVENT_TYPES.get(weighed, OWN_TYPE).weight)
        if self.excludes is None or ALL_TYPES in self.excludes:
            excludes = kind.role in (ADDS, RATES) or usual == "return"
        else:
            excludes = name in self.excludes or usual in self.excludes
        own = self.weights.get(name, weight) if kind.role == ADDS else weight
        return kind.role, own, kind.approves, weighed == "purchase", excludes
