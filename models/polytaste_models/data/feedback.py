"""The settings that say what events mean."""

from typing import Self

from pydantic import Field, model_validator

from polytaste_models.data.events import ADDS, EVENT_TYPES, OWN_TYPE
from polytaste_models.data.scales import Scale
from polytaste_models.errors import ModelError
from polytaste_models.options import Options

TOP = 5.0
"""Ratings are rescaled so that the top of their scale is this."""


class Feedback(Options):
    weights: dict[str, float] = {}
    """Per event type, over those in `EVENT_TYPES`. Other types weigh 1; a negative weight counts against."""
    rating_scale: Scale | None = None
    low_is_dislike: bool = True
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

    def role_and_weight(self, type_name: str) -> tuple[int, float]:
        role, weight, _, undoes, _ = EVENT_TYPES.get(type_name, OWN_TYPE)
        if undoes:
            return ADDS, -self.role_and_weight(undoes)[1]
        return role, self.weights.get(type_name, weight) if role == ADDS else weight
