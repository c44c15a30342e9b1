"""Events and items as callers send them, checked and put in the form that is stored."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)

from polytaste.store import forms, limits
from polytaste_models import Event
from polytaste_models.data.events import settle_event


def _as_id(value: object) -> object:
    if type(value) is str:
        if value in limits.UNREACHABLE_IDS:
            raise ValueError("'.' and '..' cannot be ids, because no URL can hold them")
    elif type(value) is int or (type(value) is float and value.is_integer() and abs(value) <= 2**53):
        return str(int(value))
    return value


def _unix_seconds(value: object) -> float:
    """Seconds since 1970, to the microsecond, from ISO 8601 text (UTC unless it says) or a Unix time."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value) if re.fullmatch(r"\d{9,}(\.\d+)?", value) else datetime.fromisoformat(value)
    if isinstance(value, datetime):
        seconds = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e20:
        seconds = float(value)
        while seconds >= limits.FINER_UNIT_FROM:
            seconds /= 1000
    else:
        raise ValueError("expected a time such as 2026-01-31T12:00:00Z, or Unix seconds")
    if not limits.EARLIEST_TIME <= seconds < limits.LATEST_TIME:
        raise ValueError("the time must lie between the years 1900 and 2200")
    return round(seconds * 1e6) / 1e6


def _list_as_weights(value: object) -> object:
    if not isinstance(value, list | tuple):
        return value
    if not all(isinstance(name, str) for name in value):
        raise ValueError("expected a list of names, or a map from names to weights")
    return dict.fromkeys(value, 1.0)


def _tidy_categories(weights: dict[str, float]) -> dict[str, float]:
    return {name.strip(): weight for name, weight in weights.items() if name.strip() and weight > 0}


def _line(longest: int, shortest: int = 0) -> StringConstraints:
    return StringConstraints(min_length=shortest, max_length=longest, pattern=limits.NO_CONTROL_CHARACTERS)


def _prose(longest: int) -> StringConstraints:
    # PostgreSQL cannot store a NUL.
    return StringConstraints(max_length=longest, pattern=r"^[^\x00]*$")


_ID_TEXT = {
    "type": "string",
    "minLength": 1,
    "maxLength": limits.MAX_ID_LENGTH,
    "pattern": limits.NO_CONTROL_CHARACTERS,
}
Id = Annotated[
    str,
    _line(limits.MAX_ID_LENGTH, 1),
    BeforeValidator(_as_id),
    WithJsonSchema({"anyOf": [_ID_TEXT, {"type": "integer"}]}, mode="validation"),
]
Number = Annotated[
    float, Field(strict=True, allow_inf_nan=False, ge=-limits.MAX_MAGNITUDE, le=limits.MAX_MAGNITUDE)
]
EventType = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True), _line(limits.MAX_TYPE_LENGTH, 1)
]
Timestamp = Annotated[
    float,
    BeforeValidator(_unix_seconds),
    WithJsonSchema({"anyOf": [{"type": "string", "examples": ["2026-01-31T12:00:00Z"]}, {"type": "number"}]}),
]
CategoryName = Annotated[str, _line(limits.MAX_CATEGORY_LENGTH)]
Weight = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=0, le=limits.MAX_MAGNITUDE)]
Categories = Annotated[
    dict[CategoryName, Weight],
    Field(max_length=limits.MAX_CATEGORIES),
    BeforeValidator(_list_as_weights, json_schema_input_type=list[CategoryName] | dict[str, Weight]),
    AfterValidator(_tidy_categories),
]
Title = Annotated[str, _prose(limits.MAX_TITLE_LENGTH)]
Prose = Annotated[str, _prose(limits.MAX_TEXT_LENGTH)]
Vector = Annotated[list[Number], Field(min_length=1, max_length=limits.MAX_VECTOR_LENGTH)]


class VisitorEvent(BaseModel):
    """Something that happened to an item."""

    model_config = ConfigDict(extra="forbid")

    item_id: Id
    type: EventType | None = Field(
        default=None, description="Left out: `rating` if there is a value, otherwise `view`."
    )
    value: Number | None = Field(
        default=None, description="A rating or a quantity. A negative quantity makes the event a `return`."
    )
    timestamp: Timestamp | None = Field(
        default=None, description="ISO 8601 (UTC unless it names a zone) or Unix time. Left out: now."
    )

    @model_validator(mode="after")
    def _settle_type(self) -> Self:
        # Pydantic's own way to set a field takes longer than all of the validation.
        fields = self.__dict__
        fields["type"], fields["value"] = settle_event(self.type, self.value)
        return self

    def to_event(self, now: float) -> Event:
        value = math.nan if self.value is None else self.value
        return Event(self.item_id, str(self.type), value, now if self.timestamp is None else self.timestamp)


class EventRecord(VisitorEvent):
    """Something that a user did with an item."""

    user_id: Id
    event_id: Annotated[Id | None, forms.ID] = Field(
        default=None, description="An event whose id is already stored is skipped."
    )


class ItemRecord(BaseModel):
    """A new item, or changes to one. An omitted field keeps its value, and null clears it."""

    model_config = ConfigDict(extra="forbid")

    item_id: Id
    title: Annotated[Title | None, forms.TEXT] = None
    categories: Annotated[Categories | None, forms.WEIGHTS] = Field(
        default=None, description="Names, or a map from names to weights."
    )
    text: Annotated[Prose | None, forms.TEXT] = None
    vector: Annotated[Vector | None, forms.NUMBERS] = Field(
        default=None, description="An embedding, of one length for all items."
    )
    hidden: Annotated[StrictBool | None, forms.FLAG] = Field(
        default=None, description="A hidden item is never recommended."
    )


ITEM_FIELDS = forms.declared_on(ItemRecord)
"""An item's fields besides its id. The library's `Item` has the same names."""

EVENT_DETAILS = forms.declared_on(EventRecord)
"""The fields of an event that are stored and exported as given, after the five that models learn from."""
