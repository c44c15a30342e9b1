"""The parameters that steer a list. Expressions are checked against the catalogue when the list is made."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from polytaste.api.schemas import limits
from polytaste.api.schemas.fields import Input
from polytaste.store.limits import (
    MAX_ATTRIBUTES,
    MAX_ID_LENGTH,
    NAME_PATTERN,
    NO_CONTROL_CHARACTERS,
)

_LONGEST_NUMBER = 6


def numbered(text: str, sign: str) -> tuple[str, int]:
    """`sku@9@2` is the item `sku@9` and 2."""
    name, _, number = text.rpartition(sign)
    return name, int(number)


def _numbered(sign: str, form: str) -> Any:
    def check(text: str) -> str:
        name, _, number = text.rpartition(sign)
        if not (
            name and number.isascii() and number.isdigit() and len(number) <= _LONGEST_NUMBER and int(number)
        ):
            raise ValueError(f"Write this as {form}")
        return text

    longest = MAX_ID_LENGTH + 1 + _LONGEST_NUMBER
    return Annotated[
        str, StringConstraints(max_length=longest, pattern=NO_CONTROL_CHARACTERS), AfterValidator(check)
    ]


Pin: Any = _numbered("@", "ITEM@PLACE, with places counted from 1, such as sku-9@1")
Cap: Any = _numbered(":", "ATTRIBUTE:COUNT, with a count of at least 1, such as brand:2")
Words = Annotated[
    str, StringConstraints(min_length=1, max_length=limits.MAX_LISTED_LENGTH, pattern=NO_CONTROL_CHARACTERS)
]
ScenarioName = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]


def repeats(most: int, description: str, example: str) -> Any:
    return Field(default_factory=list, max_length=most, description=description, examples=[[example]])


class RuleOptions(Input):
    filter: str | None = Field(
        default=None,
        description="A SQL condition that every item must meet, such as `price < 5 AND in_stock`.",
    )
    boost: str | None = Field(
        default=None,
        description="A SQL number for each item that multiplies its relevance, such as "
        "`CASE WHEN margin > 0.4 THEN 1.5 ELSE 1 END`.",
    )
    pin: list[Pin] = repeats(
        limits.MAX_PINS, "`ITEM@PLACE`, from 1. It gives way to `hidden` and the filter.", "2@1"
    )
    cap: list[Cap] = repeats(
        limits.MAX_CAPS, "`ATTRIBUTE:COUNT`: at most so many items with one value.", "title:1"
    )
    fields: list[Words] = repeats(MAX_ATTRIBUTES, "Attributes to return with each item. `*` is all.", "*")
    scenario: ScenarioName | None = Field(default=None, description="A saved set of these parameters.")


def one_or_more(kind: Any, most: int) -> BeforeValidator:
    """In a body, one value needs no list."""
    either = Annotated[list[kind], Field(max_length=most)] | kind
    return BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=either
    )


def as_in(model: type[Input], name: str) -> Any:
    return Field(default_factory=list, description=model.model_fields[name].description)


class RulesInJson(RuleOptions):
    pin: Annotated[list[Pin], Field(max_length=limits.MAX_PINS), one_or_more(Pin, limits.MAX_PINS)] = as_in(
        RuleOptions, "pin"
    )
    cap: Annotated[list[Cap], Field(max_length=limits.MAX_CAPS), one_or_more(Cap, limits.MAX_CAPS)] = as_in(
        RuleOptions, "cap"
    )
    fields: Annotated[list[Words], Field(max_length=MAX_ATTRIBUTES), one_or_more(Words, MAX_ATTRIBUTES)] = (
        as_in(RuleOptions, "fields")
    )
