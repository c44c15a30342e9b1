"""The settings that say what events mean."""

from typing import Self

from pydantic import Field, model_validator

from polytaste_models.data.events import ADDS, EVENT_TYPES, OWN_TYPE
from polytaste_models.errors import ModelError
from polytaste_models.options import Options

TOP = 5.0
"""Ratings are rescaled so that the top of their scale is this."""

USUAL_SCALES = ((1, 5), (0.5, 5), (0, 5), (1, 10), (0, 10), (1, 100), (0, 100))

Scale = tuple[float, float]


def usual_scale(low: float, high: float) -> Scale:
    """The narrowest usual rating scale that holds these values."""
    if low < high <= 1 and low >= -1:
        return (-1.0 if low < 0 else 0.0, 1.0)
    fitting = (scale for scale in USUAL_SCALES if scale[0] <= low and high <= scale[1])
    bottom, top = next(fitting, (min(low, 0), max(high, 1)))
    return float(bottom), float(top)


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
        role, weight, undoes = EVENT_TYPES.get(type_name, OWN_TYPE)
        if undoes:
            return role, -self.role_and_weight(undoes)[1]
        return role, self.weights.get(type_name, weight) if role == ADDS else weight
