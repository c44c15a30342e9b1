"""Events, items and users as callers send them, checked and put in the form that is stored."""

import math
import re
import unicodedata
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
from polytaste.unions import one_error
from polytaste_models import Event
from polytaste_models.data.events import settle_event

_DATED = re.compile(r"\d{4}-\d\d-\d\d($|[T ])")


def _as_id(value: object) -> object:
    if type(value) is str:
        if value in limits.UNREACHABLE_IDS:
            raise ValueError("'.' and '..' cannot be ids, because no URL can hold them")
    elif type(value) is int or (type(value) is float and value.is_integer() and abs(value) <= 2**53):
        return str(int(value))
    return value


def _unix_seconds(value: object) -> float:
    """Seconds since 1970, to the microsecond, from ISO 8601 text (UTC unless it says) or a number.

    The start of 1970 is what programs write for no time, and gives NaN.
    """
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value) if re.fullmatch(r"-?\d+(\.\d+)?", value) else datetime.fromisoformat(value)
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e20:
        value = _compact_date(value) or value
        while not isinstance(value, datetime) and value >= limits.FINER_UNIT_FROM:
            value /= 1000
    elif not isinstance(value, datetime):
        raise ValueError("expected a time such as 2026-01-31T12:00:00Z, or Unix seconds")
    if isinstance(value, datetime):
        value = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    if not limits.EARLIEST_TIME <= value < limits.LATEST_TIME:
        raise ValueError("the time must lie between the years 1900 and 2200")
    return round(value * 1e6) / 1e6 or math.nan


class Verbatim(str):
    """Text that looks like a time, and is known not to be one."""


def as_time(value: object) -> datetime | None:
    """An attribute as a time, if it can be one: ISO 8601 text from its date on, or a number."""
    with suppress(ValueError, OverflowError):
        if type(value) is str and _DATED.match(value):
            value = datetime.fromisoformat(value)
        if isinstance(value, datetime):
            value = (value if value.tzinfo else value.replace(tzinfo=UTC)).astimezone(UTC)
            # Further off, Unix seconds do not hold microseconds, and the end of 9999 would round to no date.
            is_near = limits.EARLIEST_TIME <= value.timestamp() < limits.LATEST_TIME
            return value if is_near else value.replace(microsecond=0)
        if not isinstance(value, str):
            return datetime.fromtimestamp(_unix_seconds(value), UTC)
    return None


def _compact_date(number: float) -> datetime | None:
    """20240305 or 20240305221500. As Unix times, all such numbers would fall in 1970 or after 2500."""
    for digits, pattern in limits.COMPACT_DATES.items():
        if number // 10 ** (digits - 4) in limits.COMPACT_YEARS and number % 1 == 0:
            with suppress(ValueError):
                return datetime.strptime(str(int(number)), pattern)
    return None


def composed(text: str) -> str:
    """Accents can be typed in two ways that look the same. Names and titles are kept in one of them."""
    return unicodedata.normalize("NFC", text)


def _list_as_weights(value: object) -> object:
    if not isinstance(value, list | tuple):
        return value
    if not all(isinstance(name, str) for name in value):
        raise ValueError("expected a list of names, or a map from names to weights")
    return dict.fromkeys(value, 1.0)


def _tidy_categories(weights: dict[str, float]) -> dict[str, float]:
    named = ((composed(name.strip()), weight) for name, weight in weights.items())
    return {name: weight for name, weight in named if name and weight > 0}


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
    str,
    StringConstraints(strip_whitespace=True, to_lower=True),
    _line(limits.MAX_TYPE_LENGTH, 1),
    AfterValidator(composed),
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
Title = Annotated[str, _prose(limits.MAX_TITLE_LENGTH), AfterValidator(composed)]
Prose = Annotated[str, _prose(limits.MAX_TEXT_LENGTH), AfterValidator(composed)]
Vector = Annotated[list[Number], Field(min_length=1, max_length=limits.MAX_VECTOR_LENGTH)]
AttributeName = Annotated[
    str,
    # Quotes and backslashes would need escaping in expressions, and in the databases' JSON paths.
    StringConstraints(
        min_length=1, max_length=limits.MAX_ATTRIBUTE_NAME_LENGTH, pattern=r'^[^\x00-\x1f\x7f"\\]*$'
    ),
    AfterValidator(composed),
]
_AttributeText = Annotated[str, _prose(limits.MAX_ATTRIBUTE_LENGTH), AfterValidator(composed)]
_EXACT = Field(strict=True, ge=-limits.MAX_ATTRIBUTE_NUMBER, le=limits.MAX_ATTRIBUTE_NUMBER)
AttributeValue = Annotated[
    StrictBool
    | Annotated[int, _EXACT]
    | Annotated[float, _EXACT]
    | _AttributeText
    | Annotated[list[_AttributeText], Field(max_length=limits.MAX_ATTRIBUTE_ENTRIES)],
    one_error(
        f"Input should be true, false, a number within ±2^53, text of up to {limits.MAX_ATTRIBUTE_LENGTH:,} "
        f"characters without a NUL, or a list of up to {limits.MAX_ATTRIBUTE_ENTRIES:,} such texts"
    ),
]
Interests = Annotated[
    list[Annotated[CategoryName, AfterValidator(lambda name: composed(name.strip()))]],
    Field(max_length=limits.MAX_INTERESTS),
    AfterValidator(lambda names: list(dict.fromkeys(filter(None, names)))),
]
_Attributes = Annotated[dict[AttributeName, AttributeValue | None], Field(max_length=limits.MAX_ATTRIBUTES)]
_MERGES = "A write merges by key, and null removes one. ISO 8601 text is a time. Each name keeps one type."


OWN_FIELDS = {"item": ("item_id", "title", "categories"), "user": ("user_id", "interests")}
"""Rules know these names as the record's own fields."""


def _besides(own: tuple[str, ...]) -> AfterValidator:
    def check(given: dict[str, object] | None) -> dict[str, object] | None:
        for name in given or ():
            if name.lower() in own:
                raise ValueError(f"{name!r} is a field of its own, and cannot be an attribute")
        return given

    return AfterValidator(check)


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
        default=None,
        description="ISO 8601 (UTC unless it names a zone) or Unix time. Left out: now. 0: unknown.",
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
        default=None, description="An event is skipped if one with this id, user, item and type is stored."
    )
    order_id: Annotated[Id | None, forms.ID] = Field(
        default=None, description="The basket that it is part of."
    )
    price: Annotated[Number | None, forms.NUMBER] = Field(default=None, description="Of one unit.")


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
    attributes: Annotated[_Attributes | None, _besides(OWN_FIELDS["item"]), forms.ATTRIBUTES] = Field(
        default=None, description=f"What rules can read, such as a price or a brand. {_MERGES}"
    )


class UserRecord(BaseModel):
    """A new user, or changes to one. An omitted field keeps its value, and null clears it."""

    model_config = ConfigDict(extra="forbid")

    user_id: Id
    attributes: Annotated[_Attributes | None, _besides(OWN_FIELDS["user"]), forms.ATTRIBUTES] = Field(
        default=None, description=f"What rules can read as `user.NAME`. {_MERGES}"
    )
    interests: Annotated[Interests | None, forms.NAMES] = Field(
        default=None, description="Category names that stand in for a short history."
    )


ITEM_FIELDS = forms.declared_on(ItemRecord)
"""An item's fields besides its id. The library's `Item` has the same names."""

USER_FIELDS = forms.declared_on(UserRecord)

EVENT_DETAILS = forms.declared_on(EventRecord)
"""The fields of an event that are stored and exported as given, after the five that models learn from."""
